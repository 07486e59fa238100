//! A X = B, from the LU factors.

use warpmat_kernels::abi::SUCCESS;
use warpmat_kernels::abi::scaling::{Band, power_of_two};

use super::lu::Lu;
use super::matrices::Matrices;
use super::number::Number;
use super::plan::Plan;
use super::shifts::{Attempt, largest, shift_column};
use super::tile::Tile;
use super::triangular_solve::{COLUMNS_AT_ONCE, substitute};
use super::verdicts::{Statuses, Verdicts};
use crate::backend::Sweeps;
use crate::{Result, Shape};

pub(super) fn solve<T: Number>(
    a: Matrices<'_>,
    b: Matrices<'_>,
    x: Matrices<'_>,
    statuses: Statuses<'_>,
) -> Result<()> {
    let Shape { count, rows: n, columns } = b.shape();
    let plan = Plan::<T>::square(n);
    plan.share(count, &|groups| {
        let mut lu = Lu::new(&plan, n, n)?;
        let mut tile = Tile::new(&plan, n, columns.min(COLUMNS_AT_ONCE))?;
        for group in groups {
            let (attempt, mut verdicts) = Attempt::run(|attempt| lu.factor(a, &group, attempt));
            for first in (0..columns).step_by(COLUMNS_AT_ONCE) {
                let piece = first..columns.min(first + COLUMNS_AT_ONCE);
                tile.columns = piece.len();
                let load = |tile: &mut Tile<T>| b.columns(piece.clone()).load(&group, tile);
                let mut solve =
                    |tile: &mut Tile<T>| substitute(&plan, Sweeps::LU, &mut lu.factors, &mut lu.swaps, tile);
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

/// rcond comes from an inverse that is not stored.
pub(super) fn with_rcond<T: Number>(
    [a, b, x, rcond]: [Matrices<'_>; 4],
    statuses: Statuses<'_>,
) -> Result<()> {
    super::inverse::inverse::<T>(a, None, Some(rcond), statuses)?;
    solve::<T>(a, b, x, statuses)?;
    (0..a.shape().count)
        .filter(|&matrix| statuses.get(matrix) != SUCCESS)
        .for_each(|matrix| rcond.fill(matrix, 0.0));
    Ok(())
}

/// Replaces B by X, unless some lane that has not failed needs shifts.
fn solve_plainly<T: Number>(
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
fn solve_shifted<T: Number>(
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
            *shift = band.shift(largest((0..n).map(|i| tile.get(*lane, i, *column).exponent() + of_row(i))));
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
    attempt.unshuffle(tile);
    for Side { lane, column, shift, .. } in sides {
        shift_column(tile, lane, column, |i| {
            attempt.shifts(lane).map_or(0, |shifts| shifts.columns[i]) - shift
        });
    }
}
