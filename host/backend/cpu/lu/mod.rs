//! P A = L U with partial pivoting: LAPACK's `getrf`.

pub mod determinant;
pub mod equilibration;
pub mod from_factors;
pub mod growth;
pub mod recursive;
pub mod solve;

use std::ops::Range;

use warpmat_kernels::abi::growth::LARGEST_TINY;
use warpmat_kernels::abi::{NOT_FINITE, SUCCESS};

use crate::backend::cpu::lanes::{Kernel, Lanes};
use crate::backend::cpu::layout::matrices::Matrices;
use crate::backend::cpu::layout::tile::{Tile, Vectors};
use crate::backend::cpu::lu::equilibration::Attempt;
use crate::backend::cpu::lu::growth::Peaks;
use crate::backend::cpu::lu::recursive::factor_lu;
use crate::backend::cpu::number::Number;
use crate::backend::cpu::plan::{LARGEST_IN_LANES, Plan};
use crate::backend::cpu::triangular::exchange::{exchange_rows, swap_rows};
use crate::backend::cpu::triangular::recursive_solve::substitute_recursively;
use crate::backend::cpu::verdicts::{Statuses, Verdicts};
use crate::{Diagonal, Result, Shape, Triangle};

/// Writes A's own factors, so with no scales.
pub fn lu<T: Number>([a, factors, pivots]: [Matrices<'_>; 3], statuses: Statuses<'_>) -> Result<()> {
    let Shape { count, rows, columns } = a.shape();
    let plan = Plan::<T>::new([rows, rows.min(columns), columns], LARGEST_IN_LANES);
    plan.share(count, &|groups| {
        let mut lu = Lu::new(&plan, rows, columns)?;
        for group in groups {
            let mut verdicts = Verdicts::new(&group);
            a.load(&group, &mut lu.factors);
            lu.eliminate();
            verdicts.check_finite(&lu.factors);
            verdicts.check_pivots(lu.factors.diagonals(), |pivot| pivot == 0.0);
            factors.store(&group, &mut lu.factors);
            pivots.store_pivots(&group, &mut lu.swaps);
            for (lane, matrix) in group.enumerate() {
                if verdicts.status(lane) == NOT_FINITE {
                    factors.fill(matrix, f32::NAN);
                }
                statuses.set(matrix, verdicts.status(lane));
            }
        }
        Ok(())
    })
}

/// The factors of a group.
pub struct Lu<T> {
    /// U, and L below the diagonal.
    pub factors: Tile<T>,
    /// One column: step k exchanged row k with the row whose number is element k.
    pub swaps: Tile<T>,
    plan: Plan<T>,
}

impl<T: Number> Lu<T> {
    pub fn new(plan: &Plan<T>, rows: usize, columns: usize) -> Result<Self> {
        let (factors, swaps) = (Tile::new(plan, rows, columns)?, Tile::new(plan, rows.min(columns), 1)?);
        Ok(Self { factors, swaps, plan: *plan })
    }

    /// Loads and factors a group.
    pub fn factor(&mut self, a: Matrices<'_>, group: &Range<usize>, attempt: &mut Attempt) -> Verdicts {
        let mut verdicts = attempt.load(a, group, &mut self.factors);
        self.eliminate();
        attempt.check_growth(self.factors.rows, || Peaks::of_upper(&self.factors), &mut verdicts);
        verdicts.check_pivots(self.factors.diagonals(), attempt.refusal::<T>());
        verdicts
    }

    pub fn eliminate(&mut self) {
        if !self.plan.blocked {
            return self.plan.run(Eliminate { a: &mut self.factors, swaps: &mut self.swaps });
        }
        let steps = self.swaps.rows;
        let ([mut left, mut right], swaps) =
            (self.factors.matrix_mut().split_columns(steps), &mut self.swaps.values_mut()[..steps]);
        factor_lu(left.reborrow(), swaps);
        if right.size().1 > 0 {
            exchange_rows(right.reborrow(), swaps);
            substitute_recursively(left.view(), Triangle::Lower, Diagonal::Unit, right);
        }
    }
}

/// Fills `swaps` as [`Lu`] does. A pivot that is out of range fails, and exchanges nothing.
pub fn load_pivots<T: Number>(
    pivots: Matrices<'_>,
    group: &Range<usize>,
    swaps: &mut Tile<T>,
    verdicts: &mut Verdicts,
) {
    pivots.load_pivots(group, swaps);
    let n = swaps.rows;
    let is_a_row = |row: T| (0.0..n as f64).contains(&row.re());
    if swaps.values().iter().fold(true, |all, &row| all & is_a_row(row)) {
        return;
    }
    verdicts.judge(|lane| if (0..n).all(|k| is_a_row(swaps.get(lane, k, 0))) { SUCCESS } else { NOT_FINITE });
    for (lane, k) in (0..group.len()).flat_map(|lane| (0..n).map(move |k| (lane, k))) {
        if !is_a_row(swaps.get(lane, k, 0)) {
            swaps.set(lane, k, 0, T::real(k as f64));
        }
    }
}

struct Eliminate<'a, T> {
    a: &'a mut Tile<T>,
    swaps: &'a mut Tile<T>,
}

impl<T: Number> Kernel<T> for Eliminate<'_, T> {
    #[inline(always)]
    fn run<L: Lanes<Number = T>>(self, lanes: L) {
        let (mut a, mut swaps) = (self.a.vectors(lanes), self.swaps.vectors(lanes));
        let order = a.rows.max(a.columns);
        for k in 0..swaps.rows {
            swaps[(k, 0)] = bring_up_pivot(lanes, &mut a, k);
            // Below a zero pivot all is zero, and stays so.
            let is_zero = lanes.equal(lanes.abs(a[(k, k)]), lanes.splat(0.0));
            let pivot = lanes.select(is_zero, lanes.splat(1.0), a[(k, k)]);
            clear_below(lanes, order, &mut a, k, pivot);
        }
    }
}

/// Step `k` of an elimination, once its `pivot` has been brought up.
#[inline(always)]
pub fn clear_below<L: Lanes>(
    lanes: L,
    order: usize,
    a: &mut Vectors<'_, L::Vector>,
    k: usize,
    pivot: L::Vector,
) {
    for multiplier in &mut a.column(k)[k + 1..] {
        *multiplier = lanes.div(*multiplier, pivot);
    }
    for j in k + 1..a.columns {
        let [multipliers, column] = a.column_pair(k, j);
        let factor = lanes.neg(column[k]);
        update(lanes, order, &mut column[k + 1..], &multipliers[k + 1..], factor);
    }
}

/// `column` += `multipliers` times `factor`. In a tiny matrix, a part that a multiplier's rounding explains becomes zero.
#[inline(always)]
pub fn update<L: Lanes>(
    lanes: L,
    order: usize,
    column: &mut [L::Vector],
    multipliers: &[L::Vector],
    factor: L::Vector,
) {
    if order > LARGEST_TINY as usize {
        return lanes.add_scaled(column, multipliers, factor);
    }
    let is_single = size_of::<<L::Number as Number>::Part>() == 4;
    let roundoff = 0.5 * if is_single { f32::EPSILON.into() } else { f64::EPSILON };
    for (element, &multiplier) in column.iter_mut().zip(multipliers) {
        *element = lanes.flushed(lanes.mul_add(multiplier, factor, *element), *element, roundoff);
    }
}

/// Exchanges row `k` with the first row from `k` on that is largest in column `k`, and gives its number.
#[inline(always)]
pub fn bring_up_pivot<L: Lanes>(lanes: L, a: &mut Vectors<'_, L::Vector>, k: usize) -> L::Vector {
    let (mut largest, mut row) = (lanes.abs(a[(k, k)]), lanes.splat(k as f64));
    for i in k + 1..a.rows {
        let magnitude = lanes.abs(a[(i, k)]);
        let larger = lanes.greater(magnitude, largest);
        largest = lanes.select(larger, magnitude, largest);
        row = lanes.select(larger, lanes.splat(i as f64), row);
    }
    swap_rows(lanes, a, k, row, k);
    row
}
