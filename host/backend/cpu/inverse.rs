//! The general inverse: Gauss-Jordan across the lanes, and a blocked LU for large matrices.

use std::ops::Range;

use warpmat_kernels::abi::SUCCESS;

use super::blocked;
use super::lanes::{Kernel, Lanes, Real};
use super::lu::{Lu, bring_up_pivot, partners};
use super::matrices::Matrices;
use super::plan::{MAX_WIDTH, Plan};
use super::shifts::{Attempt, shift_column};
use super::tile::{Tile, Vectors};
use super::verdicts::{Statuses, Verdicts};
use crate::{Diagonal, MAX_ORDER, Result, Shape, Triangle};

pub(super) fn inverse<T: Real>(
    a: Matrices<'_>,
    y: Option<Matrices<'_>>,
    rcond: Option<Matrices<'_>>,
    statuses: Statuses<'_>,
) -> Result<()> {
    let Shape { count, rows: n, .. } = a.shape();
    let plan = Plan::<T>::square(n);
    plan.share(count, &|groups| {
        let mut tile = Tile::new(&plan, n, n)?;
        let mut method = match plan.blocked {
            true => Method::Factor(Lu::new(&plan, n, n)?),
            false => Method::GaussJordan { swaps: Tile::new(&plan, n, 1)?, pivots: Tile::new(&plan, n, 1)? },
        };
        let mut rconds = Tile::new(&plan, 1, 1)?;
        for group in groups {
            let a_norms = rcond.map(|_| {
                a.load(&group, &mut tile);
                norms(&tile)
            });
            let mut y_norms = None;
            let (_, verdicts) = Attempt::run(|attempt| {
                let mut verdicts = method.invert(&plan, a, &group, &mut tile, attempt);
                for (lane, shifts) in attempt.shifted() {
                    (0..n).for_each(|j| {
                        shift_column(&mut tile, lane, j, |i| shifts.columns[i] + shifts.rows[j])
                    });
                }
                y_norms = rcond.map(|_| norms(&tile));
                verdicts.check_fits(&mut tile, a.format());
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
                    rconds.set(lane, 0, 0, value);
                }
                rcond.store(&group, &mut rconds);
            }
        }
        Ok(())
    })
}

/// A way to invert, and its working memory.
enum Method<T> {
    GaussJordan { swaps: Tile<T>, pivots: Tile<T> },
    Factor(Lu<T>),
}

impl<T: Real> Method<T> {
    fn invert(
        &mut self,
        plan: &Plan<T>,
        a: Matrices<'_>,
        group: &Range<usize>,
        y: &mut Tile<T>,
        attempt: &mut Attempt,
    ) -> Verdicts {
        match self {
            Self::GaussJordan { swaps, pivots } => {
                let mut verdicts = attempt.load(a, group, y);
                plan.run(GaussJordan { a: y, swaps, pivots });
                let pivots = &*pivots;
                verdicts.check_pivots(
                    |lane| (0..y.rows).map(move |k| pivots.get(lane, k, 0)),
                    attempt.refusal::<T>(),
                );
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
fn invert_factors<T: Real>(lu: &Lu<T>, y: &mut Tile<T>) {
    let transposed = lu.factors.matrix().transposed();
    bytemuck::fill_zeroes(y.values_mut());
    blocked::invert_lower(transposed, y.matrix_mut().transposed());
    blocked::substitute(transposed, Triangle::Upper, Diagonal::Unit, y.matrix_mut().transposed());
    let mut y = y.vectors(T::lanes(pulp::Scalar));
    for k in (0..y.rows).rev() {
        let other = lu.swaps.get(0, k, 0) as usize;
        if other != k {
            let [left, right] = y.column_pair(k, other);
            left.swap_with_slice(right);
        }
    }
}

/// In place: each step's column of the identity takes the place of the column that it clears.
struct GaussJordan<'a, T> {
    a: &'a mut Tile<T>,
    swaps: &'a mut Tile<T>,
    pivots: &'a mut Tile<T>,
}

impl<T: Real> Kernel<T> for GaussJordan<'_, T> {
    #[inline(always)]
    fn run<L: Lanes<Real = T>>(self, lanes: L) {
        let mut a = self.a.vectors(lanes);
        let (mut swaps, mut pivots) = (self.swaps.vectors(lanes), self.pivots.vectors(lanes));
        let n = a.rows;
        for k in 0..n {
            swaps[(k, 0)] = bring_up_pivot(lanes, &mut a, k);
            let pivot = a[(k, k)];
            pivots[(k, 0)] = pivot;
            // True quotients, applied to the unscaled pivot row, clear a duplicate of it exactly.
            for multiplier in a.column(k) {
                *multiplier = lanes.div(*multiplier, lanes.neg(pivot));
            }
            let reciprocal = lanes.div(lanes.splat(1.0), pivot);
            for j in 0..n {
                if j != k {
                    let [multipliers, column] = a.column_pair(k, j);
                    let in_pivot_row = column[k];
                    lanes.add_scaled(column, multipliers, in_pivot_row);
                    column[k] = lanes.mul(in_pivot_row, reciprocal);
                }
            }
            a[(k, k)] = reciprocal;
        }
        for k in (0..n).rev() {
            swap_columns(lanes, &mut a, k, swaps[(k, 0)]);
        }
    }
}

/// Exchanges column `k` with each lane's `other` column, which is not left of it.
#[inline(always)]
fn swap_columns<L: Lanes>(lanes: L, a: &mut Vectors<'_, L::Vector>, k: usize, other: L::Vector) {
    for j in partners::<L>(k, other) {
        let chosen = lanes.equal(other, lanes.splat(j as f64));
        let [left, right] = a.column_pair(k, j);
        for (left, right) in left.iter_mut().zip(right) {
            lanes.swap(chosen, left, right);
        }
    }
}

/// A 1-norm, which is `scaled / scale` and may be too large for an `f64`.
#[derive(Clone, Copy, Default)]
struct Norm {
    scaled: f64,
    scale: f64,
}

impl Norm {
    fn times(self, other: Self) -> f64 {
        self.scaled * other.scaled / (self.scale * other.scale)
    }
}

fn norms<T: Real>(tile: &Tile<T>) -> [Norm; MAX_WIDTH] {
    let mut norms = [Norm::default(); MAX_WIDTH];
    for (lane, norm) in norms[..tile.width].iter_mut().enumerate() {
        // No column of finite elements overflows at the second scale.
        for scale in [1.0, 0.5 / MAX_ORDER as f64] {
            let column_sum = |j| (0..tile.rows).map(|i| tile.get(lane, i, j).abs() * scale).sum::<f64>();
            *norm = Norm { scaled: (0..tile.columns).map(column_sum).fold(0.0, f64::max), scale };
            if norm.scaled.is_finite() {
                break;
            }
        }
    }
    norms
}
