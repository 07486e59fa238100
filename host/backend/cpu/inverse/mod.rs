//! The general inverse: Gauss-Jordan across the lanes, and a blocked LU for large matrices.

pub mod gauss_jordan;
pub mod gradient;
pub mod triangular;

use std::array::from_fn;
use std::ops::Range;

use warpmat_kernels::abi::SUCCESS;
use warpmat_kernels::abi::scaling::{SafeRange, exponent};

use crate::backend::cpu::inverse::gauss_jordan::{GaussJordan, invert_tiny_groups};
use crate::backend::cpu::layout::matrices::Matrices;
use crate::backend::cpu::layout::tile::Tile;
use crate::backend::cpu::lu::Lu;
use crate::backend::cpu::lu::equilibration::{Attempt, scale_column};
use crate::backend::cpu::lu::growth::Peaks;
use crate::backend::cpu::lu::solve::solve;
use crate::backend::cpu::number::Number;
use crate::backend::cpu::plan::{MAX_WIDTH, Plan};
use crate::backend::cpu::triangular::recursive::invert_lower;
use crate::backend::cpu::triangular::recursive_solve::substitute_recursively;
use crate::backend::cpu::verdicts::{Statuses, Verdicts};
use crate::{Diagonal, MAX_ORDER, Result, Shape, Triangle};

pub fn inverse<T: Number>(
    a: Matrices<'_>,
    y: Option<Matrices<'_>>,
    rcond: Option<Matrices<'_>>,
    statuses: Statuses<'_>,
) -> Result<()> {
    let Shape { count, rows: n, .. } = a.shape();
    let plan = Plan::<T>::square(n);
    plan.share(count, &|mut groups| {
        let mut tile = Tile::new(&plan, n, n)?;
        let mut method = match plan.blocked {
            true => Method::Factor(Lu::new(&plan, n, n)?),
            false => Method::GaussJordan {
                swaps: Tile::new(&plan, n, 1)?,
                pivots: Tile::new(&plan, n, 1)?,
                peak: Tile::new(&plan, 1, 1)?,
            },
        };
        let mut rconds = Tile::new(&plan, 1, 1)?;
        let plain = y.filter(|y| rcond.is_none() && a.is_plain::<T>() && y.is_plain::<T>());
        while let Some(group) = match plain {
            Some(y) => invert_tiny_groups(&plan, a, y, statuses, &mut groups),
            None => groups.next(),
        } {
            let mut lifts = [0; MAX_WIDTH];
            let a_norms = rcond.map(|_| {
                a.load(&group, &mut tile);
                if y.is_none() {
                    lifts = lift(&mut tile, group.len());
                }
                norms(&tile)
            });
            let mut y_norms = None;
            let (_, verdicts) = Attempt::run(|attempt| {
                let mut verdicts = method.invert(&plan, a, &group, &mut tile, attempt);
                attempt.unshuffle(&mut tile);
                for lane in
                    (0..group.len()).filter(|&lane| attempt.scales(lane).is_some() || lifts[lane] != 0)
                {
                    let scale_exponent = |i: usize, j: usize| {
                        attempt.scales(lane).map_or(0, |scales| scales.columns[i] + scales.rows[j])
                    };
                    (0..n).for_each(|j| {
                        scale_column(&mut tile, lane, j, |i| scale_exponent(i, j) - lifts[lane])
                    });
                }
                y_norms = rcond.map(|_| norms(&tile));
                verdicts.check_fits(&tile, a.format());
                verdicts
            });
            if let Some(y) = y {
                y.store(&group, &mut tile);
                verdicts.report(&group, y, statuses);
            }

            if let (Some(rcond), Some(a_norms), Some(y_norms)) = (rcond, a_norms, y_norms) {
                for lane in 0..group.len() {
                    let succeeded = verdicts.status(lane) == SUCCESS;
                    let value = if succeeded { 1.0 / a_norms[lane].times(y_norms[lane]) } else { 0.0 };
                    rconds.set(lane, 0, 0, T::real(value));
                }
                rcond.store(&group, &mut rconds);
            }
        }
        Ok(())
    })
}

/// Raises each matrix that is small throughout, and gives the scales. It then has the same rcond, and an inverse that fits.
fn lift<T: Number>(a: &mut Tile<T>, lanes: usize) -> [i32; MAX_WIDTH] {
    let lifts =
        Peaks::of(a).0.map(|peak| SafeRange::of_matrix(T::FORMAT).scale_exponent(exponent(peak)).max(0));
    for lane in (0..lanes).filter(|&lane| lifts[lane] != 0) {
        (0..a.columns).for_each(|j| scale_column(a, lane, j, |_| lifts[lane]));
    }
    lifts
}

/// A way to invert, and its working memory.
enum Method<T> {
    GaussJordan { swaps: Tile<T>, pivots: Tile<T>, peak: Tile<T> },
    Factor(Lu<T>),
}

impl<T: Number> Method<T> {
    fn invert(
        &mut self,
        plan: &Plan<T>,
        a: Matrices<'_>,
        group: &Range<usize>,
        y: &mut Tile<T>,
        attempt: &mut Attempt,
    ) -> Verdicts {
        match self {
            Self::GaussJordan { swaps, pivots, peak } => {
                let mut verdicts = attempt.load(a, group, y);
                plan.run(GaussJordan { a: y, swaps, pivots, peak });
                let of_u = || Peaks(from_fn(|lane| peak.values().get(lane).map_or(0.0, |size| size.re())));
                attempt.check_growth(y.rows, of_u, &mut verdicts);
                verdicts.check_pivots((0..y.rows).map(|k| pivots.across(k, 0)), attempt.refusal::<T>());
                verdicts
            }
            Self::Factor(lu) => {
                let verdicts = lu.factor(a, group, attempt);
                if verdicts.status(0) == SUCCESS {
                    invert_factors(lu, y);
                }
                verdicts
            }
        }
    }
}

/// Solves Y Pᵀ L = U⁻¹ as LAPACK does. The product U⁻¹ L⁻¹ would not bound the residual Y A − I.
fn invert_factors<T: Number>(lu: &Lu<T>, y: &mut Tile<T>) {
    let transposed = lu.factors.matrix().transposed();
    bytemuck::fill_zeroes(y.values_mut());
    invert_lower(transposed, y.matrix_mut().transposed());
    substitute_recursively(transposed, Triangle::Upper, Diagonal::Unit, y.matrix_mut().transposed());
    let mut y = y.vectors(T::lanes(pulp::Scalar));
    for k in (0..y.rows).rev() {
        let other = lu.swaps.get(0, k, 0).re() as usize;
        if other != k {
            let [left, right] = y.column_pair(k, other);
            left.swap_with_slice(right);
        }
    }
}

/// A 1-norm, which is `scaled / scale` and may be too large for an `f64`.
#[derive(Clone, Copy)]
struct Norm {
    scaled: f64,
    scale: f64,
}

impl Norm {
    fn times(self, other: Self) -> f64 {
        self.scaled * other.scaled / (self.scale * other.scale)
    }
}

fn norms<T: Number>(tile: &Tile<T>) -> [Norm; MAX_WIDTH] {
    let norms = norms_at(tile, 1.0);
    if norms.iter().all(|norm| norm.scaled.is_finite()) {
        return norms;
    }
    // No column of finite elements overflows at this scale.
    let smaller = norms_at(tile, 0.5 / MAX_ORDER as f64);
    from_fn(|lane| if norms[lane].scaled.is_finite() { norms[lane] } else { smaller[lane] })
}

fn norms_at<T: Number>(tile: &Tile<T>, scale: f64) -> [Norm; MAX_WIDTH] {
    let mut largest = [0.0; MAX_WIDTH];
    for column in tile.values().chunks_exact(tile.stride * tile.width) {
        let mut sums = [0.0; MAX_WIDTH];
        for elements in column.chunks_exact(tile.width).take(tile.rows) {
            for (sum, element) in sums.iter_mut().zip(elements) {
                *sum += element.cast::<T::Wide>().map(|part| part * scale).modulus();
            }
        }
        largest = from_fn(|lane| if sums[lane] > largest[lane] { sums[lane] } else { largest[lane] });
    }
    largest.map(|scaled| Norm { scaled, scale })
}

/// rcond comes from an inverse that is not stored.
pub fn solve_with_rcond<T: Number>(
    [a, b, x, rcond]: [Matrices<'_>; 4],
    statuses: Statuses<'_>,
) -> Result<()> {
    inverse::<T>(a, None, Some(rcond), statuses)?;
    solve::<T>(a, b, x, statuses)?;
    (0..a.shape().count)
        .filter(|&matrix| statuses.get(matrix) != SUCCESS)
        .for_each(|matrix| rcond.fill(matrix, 0.0));
    Ok(())
}
