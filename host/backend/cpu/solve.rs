//! A X = B, from the LU factors.

use warpmat_kernels::abi::scaling::{Band, exponent, power_of_two};

use super::blocked;
use super::lanes::{Kernel, Lanes, Real};
use super::lu::{Lu, swap_rows};
use super::matrices::Matrices;
use super::plan::Plan;
use super::shifts::{Attempt, largest, shift_column};
use super::tile::Tile;
use super::verdicts::{Statuses, Verdicts};
use crate::{Diagonal, Result, Shape, Triangle};

/// The right-hand sides held at once, which bounds the tile however many there are.
const COLUMNS_AT_ONCE: usize = 256;

pub(super) fn solve<T: Real>(
    a: Matrices<'_>,
    b: Matrices<'_>,
    x: Matrices<'_>,
    statuses: Statuses<'_>,
) -> Result<()> {
    let Shape { count, rows: n, columns } = b.shape();
    let plan = Plan::<T>::square(n);
    plan.share(count, &|groups| {
        let mut lu = Lu::new(&plan, n)?;
        let mut tile = Tile::new(&plan, n, columns.min(COLUMNS_AT_ONCE))?;
        for group in groups {
            let (attempt, mut verdicts) = Attempt::run(|attempt| lu.factor(a, &group, attempt));
            for first in (0..columns).step_by(COLUMNS_AT_ONCE) {
                let piece = first..columns.min(first + COLUMNS_AT_ONCE);
                tile.columns = piece.len();
                let load = |tile: &mut Tile<T>| b.columns(piece.clone()).load(&group, tile);
                let mut solve = |tile: &mut Tile<T>| substitute(&plan, &mut lu, tile);
                load(&mut tile);
                if !solve_plainly(&mut tile, &mut solve, &attempt, verdicts) {
                    solve_shifted(&mut tile, load, solve, &attempt, verdicts);
                    verdicts.check_finite(&tile);
                }
                x.columns(piece).store(&group, &mut tile);
            }
            verdicts.report(&group, x, statuses);
        }
        Ok(())
    })
}

/// Replaces B by X, unless some lane that has not failed needs shifts.
fn solve_plainly<T: Real>(
    b: &mut Tile<T>,
    solve: impl FnOnce(&mut Tile<T>),
    attempt: &Attempt,
    verdicts: Verdicts,
) -> bool {
    let in_band = b.lanes_above(power_of_two(Band::of_matrix(T::FORMAT).floor - 1));
    if !verdicts.succeeding().all(|lane| in_band[lane] && attempt.shifts(lane).is_none()) {
        return false;
    }
    solve(b);
    let mut after = verdicts;
    after.check_finite(b);
    after == verdicts
}

/// Writes X. Each right-hand side is shifted down only once it has overflowed, and most not at all.
#[cold]
fn solve_shifted<T: Real>(
    tile: &mut Tile<T>,
    load: impl Fn(&mut Tile<T>),
    mut solve: impl FnMut(&mut Tile<T>),
    attempt: &Attempt,
    verdicts: Verdicts,
) {
    struct Side {
        lane: usize,
        column: usize,
        band: Band,
        shift: i32,
    }
    let (n, columns, band) = (tile.rows, tile.columns, Band::with_room(T::FORMAT, 0));
    let sides_of = |lane| (0..columns).map(move |column| Side { lane, column, band, shift: 0 });
    let mut sides: Vec<_> = verdicts.succeeding().flat_map(sides_of).collect();
    for _ in 0..2 {
        load(tile);
        for Side { lane, column, band, shift } in &mut sides {
            let of_row = |i: usize| attempt.shifts(*lane).map_or(0, |shifts| shifts.rows[i]);
            *shift = band.shift(largest((0..n).map(|i| exponent(tile.get(*lane, i, *column)) + of_row(i))));
            shift_column(tile, *lane, *column, |i| of_row(i) + *shift);
        }
        solve(tile);
        let overflowed = |side: &&mut Side| (0..n).any(|i| !tile.get(side.lane, i, side.column).is_finite());
        let mut any = false;
        for side in sides.iter_mut().filter(overflowed) {
            (side.band, any) = (Band::after_overflow(T::FORMAT), true);
        }
        if !any {
            break;
        }
    }
    for Side { lane, column, shift, .. } in sides {
        shift_column(tile, lane, column, |i| {
            attempt.shifts(lane).map_or(0, |shifts| shifts.columns[i]) - shift
        });
    }
}

fn substitute<T: Real>(plan: &Plan<T>, lu: &mut Lu<T>, b: &mut Tile<T>) {
    if !plan.blocked {
        return plan.run(Substitute { lu, b });
    }
    blocked::exchange_rows(b.matrix_mut(), lu.exchanges());
    blocked::substitute(lu.factors.matrix(), Triangle::Lower, Diagonal::Unit, b.matrix_mut());
    blocked::substitute(lu.factors.matrix(), Triangle::Upper, Diagonal::NonUnit, b.matrix_mut());
}

struct Substitute<'a, T> {
    lu: &'a mut Lu<T>,
    b: &'a mut Tile<T>,
}

impl<T: Real> Kernel<T> for Substitute<'_, T> {
    #[inline(always)]
    fn run<L: Lanes<Real = T>>(self, lanes: L) {
        let (mut factors, swaps) = (self.lu.factors.vectors(lanes), self.lu.swaps.vectors(lanes));
        let mut b = self.b.vectors(lanes);
        let n = b.rows;
        for k in 0..n {
            swap_rows(lanes, &mut b, k, swaps[(k, 0)]);
        }
        for j in 0..b.columns {
            let x = b.column(j);
            for k in 0..n {
                let factor = lanes.neg(x[k]);
                lanes.add_scaled(&mut x[k + 1..], &factors.column(k)[k + 1..], factor);
            }
            for k in (0..n).rev() {
                x[k] = lanes.div(x[k], factors[(k, k)]);
                let factor = lanes.neg(x[k]);
                lanes.add_scaled(&mut x[..k], factors.column(k), factor);
            }
        }
    }
}
