//! The general inverse: Gauss-Jordan across the lanes, and a blocked LU for large matrices.

use std::array::from_fn;
use std::ops::Range;

use warpmat_kernels::abi::SUCCESS;
use warpmat_kernels::abi::scaling::{Band, exponent};

use super::blocked;
use super::gauss_jordan::{GaussJordan, invert_tiny_groups};
use super::growth::Peaks;
use super::lu::Lu;
use super::matrices::Matrices;
use super::number::Number;
use super::plan::{MAX_WIDTH, Plan};
use super::shifts::{Attempt, shift_column};
use super::tile::Tile;
use super::verdicts::{Statuses, Verdicts};
use crate::{Diagonal, MAX_ORDER, Result, Shape, Triangle};

pub(super) fn inverse<T: Number>(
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
                    (0..group.len()).filter(|&lane| attempt.shifts(lane).is_some() || lifts[lane] != 0)
                {
                    let shift = |i: usize, j: usize| {
                        attempt.shifts(lane).map_or(0, |shifts| shifts.columns[i] + shifts.rows[j])
                    };
                    (0..n).for_each(|j| shift_column(&mut tile, lane, j, |i| shift(i, j) - lifts[lane]));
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

/// Raises each matrix that is small throughout, and gives the shifts. It then has the same rcond, and an inverse that fits.
fn lift<T: Number>(a: &mut Tile<T>, lanes: usize) -> [i32; MAX_WIDTH] {
    let lifts = Peaks::of(a).0.map(|peak| Band::of_matrix(T::FORMAT).shift(exponent(peak)).max(0));
    for lane in (0..lanes).filter(|&lane| lifts[lane] != 0) {
        (0..a.columns).for_each(|j| shift_column(a, lane, j, |_| lifts[lane]));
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
    blocked::invert_lower(transposed, y.matrix_mut().transposed());
    blocked::substitute(transposed, Triangle::Upper, Diagonal::Unit, y.matrix_mut().transposed());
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
