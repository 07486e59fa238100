//! Solves with a triangle, with factors, or with a positive definite matrix.

use warpmat_kernels::abi::scaling::{Band, INFINITE_EXPONENT, power_of_two};
use warpmat_kernels::abi::substitution::{Exchanged, Half, Sweep};

use super::lanes::{Kernel, Lanes};
use super::lu::{load_pivots, swap_rows};
use super::matrices::{Matrices, Part};
use super::number::Number;
use super::plan::Plan;
use super::shifts::{largest, shift_column};
use super::tile::Tile;
use super::verdicts::{Statuses, Verdicts};
use super::{blocked, cholesky, growth};
use crate::backend::{Sweeps, System};
use crate::base::region::Region;
use crate::{Diagonal, Result, Shape, Triangle};

/// The right-hand sides held at once, which bounds the tile however many there are.
pub(super) const COLUMNS_AT_ONCE: usize = 256;

/// With `factor_first`, the system's matrix is replaced by its Cholesky factor.
pub(super) fn solve<'a, T: Number>(
    system: System,
    matrices: impl Fn(Region) -> Matrices<'a>,
    factor_first: bool,
    statuses: Option<Statuses<'_>>,
) -> Result<()> {
    let Shape { count, rows: n, columns } = system.b.shape;
    let part = match (system.pivots, system.sweeps.reads_diagonal()) {
        (Some(_), _) => Part::All,
        (None, true) => Part::Lower,
        (None, false) => Part::StrictlyLower,
    };
    let (a, b, x) = (matrices(system.a).only(part), matrices(system.b), matrices(system.x));
    let pivots = system.pivots.map(matrices);
    // Lanes across a few matrices would leave most of them idle, where one matrix's columns fill them.
    let plan = if columns > COLUMNS_AT_ONCE { Plan::<T>::new([n, n, columns], 0) } else { Plan::square(n) };
    plan.share(count, &|groups| {
        let (mut triangles, mut swaps) = (Tile::new(&plan, n, n)?, Tile::new(&plan, n, 1)?);
        let mut sides = Tile::new(&plan, n, columns.min(COLUMNS_AT_ONCE))?;
        for group in groups {
            let mut verdicts = Verdicts::new(&group);
            if columns > 0 {
                a.load(&group, &mut triangles);
                pivots.inspect(|&pivots| load_pivots(pivots, &group, &mut swaps, &mut verdicts));
                if factor_first {
                    cholesky::factor(&plan, &mut triangles, &mut verdicts);
                } else if system.sweeps.reads_diagonal() {
                    verdicts.check_pivots(triangles.diagonals(), |element| element == 0.0);
                }
                if pivots.is_some() {
                    growth::check_factors(
                        &triangles,
                        system.sweeps.exchanged == Exchanged::After,
                        &mut verdicts,
                    );
                }
            }
            for first in (0..columns).step_by(COLUMNS_AT_ONCE) {
                let piece = first..columns.min(first + COLUMNS_AT_ONCE);
                sides.columns = piece.len();
                b.columns(piece.clone()).load(&group, &mut sides);
                let shifts = bring_into_range(&mut sides, group.len());
                substitute(&plan, system.sweeps, &mut triangles, &mut swaps, &mut sides);
                shifts.into_iter().for_each(|(lane, j, shift)| shift_column(&mut sides, lane, j, |_| -shift));
                verdicts.check_finite(&sides);
                x.columns(piece).store(&group, &mut sides);
            }
            statuses.inspect(|&statuses| verdicts.report(&group, x, statuses));
        }
        Ok(())
    })
}

/// Shifts the columns that are near either end of the range, and gives each one's lane, number and shift.
fn bring_into_range<T: Number>(sides: &mut Tile<T>, lanes: usize) -> Vec<(usize, usize, i32)> {
    let band = Band::of_right_hand_side(T::FORMAT);
    let (below, above) =
        (sides.lanes_below(power_of_two(band.ceiling)), sides.lanes_above(power_of_two(band.floor - 1)));
    let mut shifts = Vec::new();
    for lane in (0..lanes).filter(|&lane| !below[lane] || !above[lane]) {
        for j in 0..sides.columns {
            let exponents = (0..sides.rows).map(|i| sides.get(lane, i, j).exponent());
            let shift = band.shift(largest(exponents.filter(|&exponent| exponent != INFINITE_EXPONENT)));
            if shift != 0 {
                shift_column(sides, lane, j, |_| shift);
                shifts.push((lane, j, shift));
            }
        }
    }
    shifts
}

/// Replaces B by X.
pub(super) fn substitute<T: Number>(
    plan: &Plan<T>,
    sweeps: Sweeps,
    triangles: &mut Tile<T>,
    swaps: &mut Tile<T>,
    sides: &mut Tile<T>,
) {
    if !plan.blocked {
        return plan.run(Substitute { sweeps, triangles, swaps, sides });
    }
    let (a, swaps) = (triangles.matrix(), &swaps.values()[..swaps.rows]);
    if sweeps.exchanged == Exchanged::Before {
        blocked::exchange_rows(sides.matrix_mut(), swaps);
    }
    for Sweep { half, unit, conjugated } in sweeps.iter() {
        let (a, triangle) = match half {
            Half::Lower => (a, Triangle::Lower),
            Half::Upper => (a, Triangle::Upper),
            Half::Mirror => (a.transposed(), Triangle::Upper),
        };
        blocked::substitute(
            a.conjugated_if(conjugated.is_set()),
            triangle,
            if unit { Diagonal::Unit } else { Diagonal::NonUnit },
            sides.matrix_mut(),
        );
    }
    if sweeps.exchanged == Exchanged::After {
        for j in 0..sides.columns {
            let mut x = sides.matrix_mut();
            swaps.iter().enumerate().rev().for_each(|(k, other)| x.column(j).swap(k, other.re() as usize));
        }
    }
}

struct Substitute<'a, T> {
    sweeps: Sweeps,
    triangles: &'a mut Tile<T>,
    swaps: &'a mut Tile<T>,
    sides: &'a mut Tile<T>,
}

impl<T: Number> Kernel<T> for Substitute<'_, T> {
    #[inline(always)]
    fn run<L: Lanes<Number = T>>(self, lanes: L) {
        let (mut a, swaps, mut sides) =
            (self.triangles.vectors(lanes), self.swaps.vectors(lanes), self.sides.vectors(lanes));
        let n = sides.rows;
        if self.sweeps.exchanged == Exchanged::Before {
            for k in 0..n {
                swap_rows(lanes, &mut sides, k, swaps[(k, 0)], 0);
            }
        }
        for Sweep { half, unit, conjugated } in self.sweeps.iter() {
            for j in 0..sides.columns {
                let x = sides.column(j);
                conjugate_if(lanes, conjugated.is_set(), x);
                for step in 0..n {
                    let k = if half == Half::Lower { step } else { n - 1 - step };
                    if half == Half::Mirror {
                        for i in k + 1..n {
                            x[k] = lanes.mul_add(lanes.neg(a[(i, k)]), x[i], x[k]);
                        }
                    }
                    if !unit {
                        x[k] = lanes.div(x[k], a[(k, k)]);
                    }
                    let factor = lanes.neg(x[k]);
                    match half {
                        Half::Lower => lanes.add_scaled(&mut x[k + 1..], &a.column(k)[k + 1..], factor),
                        Half::Upper => lanes.add_scaled(&mut x[..k], a.column(k), factor),
                        Half::Mirror => {}
                    }
                }
                conjugate_if(lanes, conjugated.is_set(), x);
            }
        }
        if self.sweeps.exchanged == Exchanged::After {
            for k in (0..n).rev() {
                swap_rows(lanes, &mut sides, k, swaps[(k, 0)], 0);
            }
        }
    }
}

/// A solve with a triangle's conjugate is one with the triangle, between two of these.
#[inline(always)]
fn conjugate_if<L: Lanes>(lanes: L, wanted: bool, column: &mut [L::Vector]) {
    if L::Number::COMPLEX && wanted {
        for element in column {
            *element = lanes.conj(*element);
        }
    }
}
