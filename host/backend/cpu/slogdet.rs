//! The determinant's sign and logarithm, from the LU factors.

use std::f64::consts::LN_2;

use warpmat_kernels::abi::scaling::{Band, GROWTH_SHIFT, power_of_two};
use warpmat_kernels::abi::{Format, NOT_FINITE, SUCCESS};

use super::lanes::Real;
use super::lu::Lu;
use super::matrices::Matrices;
use super::plan::Plan;
use super::shifts::{Attempt, Shifts, shift_column};
use super::tile::Tile;
use crate::{Result, Shape};

const SINGULAR: (f64, f64) = (0.0, f64::NEG_INFINITY);

pub(super) fn slogdet<T: Real>(a: Matrices<'_>, result: Matrices<'_>) -> Result<()> {
    let Shape { count, rows: n, .. } = a.shape();
    let plan = Plan::<T>::square(n);
    plan.share(count, &|groups| {
        let (mut lu, mut tile) = (Lu::new(&plan, n)?, Tile::new(&plan, 1, 2)?);
        for group in groups {
            let (attempt, verdicts) = Attempt::run(|attempt| lu.factor(a, &group, attempt));
            for lane in 0..group.len() {
                let (sign, logarithm) = match verdicts.status(lane) {
                    SUCCESS => {
                        let exchanged = (0..n).map(|k| lu.swaps.get(lane, k, 0) != k as f64);
                        let shift = attempt.shifts(lane).map_or(0, Shifts::total);
                        sign_and_logarithm(lu.factors.diagonal(lane).zip(exchanged), shift)
                    }
                    NOT_FINITE => refactor(a, group.start + lane)?,
                    _ => SINGULAR,
                };
                tile.set(lane, 0, 0, sign);
                tile.set(lane, 0, 1, logarithm);
            }
            result.store(&group, &mut tile);
        }
        Ok(())
    })
}

/// The answer for a matrix that is not finite, or whose growth has overflowed.
///
/// Growth can reach 2ⁿ⁻¹, which no shift beforehand has room for. So this elimination shifts a
/// column down whenever it nears the top. It is slow, and all but never runs.
#[cold]
fn refactor(a: Matrices<'_>, matrix: usize) -> Result<(f64, f64)> {
    let n = a.shape().rows;
    let mut tile = Tile::<f64>::new(&Plan::one_by_one([n; 3]), n, n)?;
    a.load(&(matrix..matrix + 1), &mut tile);
    if !tile.lanes_below(f64::INFINITY)[0] {
        return Ok((f64::NAN, f64::NAN));
    }
    let ceiling = power_of_two(Band::of_matrix(Format::F64).ceiling);
    let (mut shift, mut pivots) = (Shifts::apply(&mut tile, 0).total(), Vec::new());
    for k in 0..n {
        let magnitude = |i| tile.get(0, i, k).abs();
        let chosen = (k..n).fold(k, |best, i| if magnitude(i) > magnitude(best) { i } else { best });
        for j in k..n {
            tile.matrix_mut().column(j).swap(k, chosen);
            if tile.get(0, k, j).abs() >= ceiling {
                shift_column(&mut tile, 0, j, |_| GROWTH_SHIFT);
                shift += GROWTH_SHIFT;
            }
        }
        let pivot = tile.get(0, k, k);
        if pivot == 0.0 {
            return Ok(SINGULAR);
        }
        pivots.push((pivot, chosen != k));
        let multipliers: Vec<_> = (k + 1..n).map(|i| tile.get(0, i, k) / pivot).collect();
        let mut rest = tile.matrix_mut();
        for j in k + 1..n {
            let (done, below) = rest.column(j).split_at_mut(k + 1);
            below.iter_mut().zip(&multipliers).for_each(|(value, multiplier)| *value -= multiplier * done[k]);
        }
    }
    Ok(sign_and_logarithm(pivots.into_iter(), shift))
}

/// From each pivot and whether its step exchanged rows, and the determinant's `shift`.
fn sign_and_logarithm(pivots: impl Iterator<Item = (f64, bool)>, shift: i32) -> (f64, f64) {
    // Logarithms are slow, so pivots are multiplied for as long as their product stays in range.
    let (mut sign, mut logarithm, mut product) = (1.0, f64::from(-shift) * LN_2, 1.0f64);
    for (pivot, exchanged) in pivots {
        if exchanged != (pivot < 0.0) {
            sign = -sign;
        }
        match product * pivot.abs() {
            longer if longer.is_normal() => product = longer,
            _ => (logarithm, product) = (logarithm + product.ln(), pivot.abs()),
        }
    }
    (sign, logarithm + product.ln())
}
