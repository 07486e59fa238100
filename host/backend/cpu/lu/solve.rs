//! A X = B, from the LU factors: LAPACK's `gesv`.

use warpmat_kernels::abi::scaling::{SafeRange, power_of_two};

use super::equilibration::{Attempt, largest, scale_column};
use crate::backend::Sweeps;
use crate::backend::cpu::layout::matrices::Matrices;
use crate::backend::cpu::layout::tile::Tile;
use crate::backend::cpu::lu::Lu;
use crate::backend::cpu::number::Number;
use crate::backend::cpu::plan::Plan;
use crate::backend::cpu::triangular::sweeps::{COLUMNS_AT_ONCE, substitute};
use crate::backend::cpu::verdicts::{Statuses, Verdicts};
use crate::{Result, Shape};

pub fn solve<T: Number>(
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
                    solve_scaled(&mut tile, load, solve, &attempt, verdicts);
                    verdicts.check_finite(&tile);
                }
                x.columns(piece).store(&group, &mut tile);
            }
            verdicts.report(&group, x, statuses);
        }
        Ok(())
    })
}

/// Replaces B by X, unless some lane that has not failed needs scales.
fn solve_plainly<T: Number>(
    b: &mut Tile<T>,
    solve: impl FnOnce(&mut Tile<T>),
    attempt: &Attempt,
    verdicts: Verdicts,
) -> bool {
    let in_range = b.lanes_above(power_of_two(SafeRange::of_matrix(T::FORMAT).floor - 1));
    if !verdicts.succeeding().all(|lane| in_range[lane] && attempt.scales(lane).is_none()) {
        return false;
    }
    solve(b);
    let mut after = verdicts;
    after.check_finite(b);
    after == verdicts
}

/// Writes X. Each right-hand side is scaled down only once it has overflowed, and most not at all.
#[cold]
fn solve_scaled<T: Number>(
    tile: &mut Tile<T>,
    load: impl Fn(&mut Tile<T>),
    mut solve: impl FnMut(&mut Tile<T>),
    attempt: &Attempt,
    verdicts: Verdicts,
) {
    struct Side {
        lane: usize,
        column: usize,
        range: SafeRange,
        scale_exponent: i32,
    }
    let (n, columns, range) = (tile.rows, tile.columns, SafeRange::with_headroom(T::FORMAT, 0));
    let sides_of = |lane| (0..columns).map(move |column| Side { lane, column, range, scale_exponent: 0 });
    let mut sides: Vec<_> = verdicts.succeeding().flat_map(sides_of).collect();
    for _ in 0..2 {
        load(tile);
        for Side { lane, column, range, scale_exponent } in &mut sides {
            let of_row = |i: usize| attempt.scales(*lane).map_or(0, |scales| scales.rows[i]);
            *scale_exponent = range
                .scale_exponent(largest((0..n).map(|i| tile.get(*lane, i, *column).exponent() + of_row(i))));
            scale_column(tile, *lane, *column, |i| of_row(i) + *scale_exponent);
        }
        solve(tile);
        let overflowed = |side: &&mut Side| (0..n).any(|i| !tile.get(side.lane, i, side.column).is_finite());
        let mut any = false;
        for side in sides.iter_mut().filter(overflowed) {
            (side.range, any) = (SafeRange::after_overflow(T::FORMAT), true);
        }
        if !any {
            break;
        }
    }
    attempt.unshuffle(tile);
    for Side { lane, column, scale_exponent, .. } in sides {
        scale_column(tile, lane, column, |i| {
            attempt.scales(lane).map_or(0, |scales| scales.columns[i]) - scale_exponent
        });
    }
}
