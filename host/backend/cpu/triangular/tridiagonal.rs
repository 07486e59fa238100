//! Tridiagonal systems, by elimination with partial pivoting, as in LAPACK's `gtsv`.

use warpmat_kernels::abi::SUCCESS;

use crate::backend::cpu::layout::matrices::Matrices;
use crate::backend::cpu::layout::tile::Tile;
use crate::backend::cpu::number::Number;
use crate::backend::cpu::plan::Plan;
use crate::backend::cpu::verdicts::{Statuses, Verdicts};
use crate::{Result, Shape};

pub fn solve<T: Number>(
    [diagonal, lower, upper, b, x]: [Matrices<'_>; 5],
    statuses: Statuses<'_>,
) -> Result<()> {
    let Shape { count, rows: n, columns: sides } = b.shape();
    let plan = &Plan::<T>::one_by_one([n, 3, sides]);
    plan.share(count, &|groups| {
        let row = |len| Tile::<T>::new(plan, 1, len);
        let (mut bands, mut columns) = ([row(n - 1)?, row(n)?, row(n - 1)?], Tile::new(plan, n, sides)?);
        for group in groups {
            let mut verdicts = Verdicts::new(&group);
            let tiles = bands.iter_mut().chain([&mut columns]);
            for (source, tile) in [lower, diagonal, upper, b].iter().zip(tiles) {
                if !source.shape().is_empty() {
                    source.load(&group, tile);
                    verdicts.check_finite(tile);
                }
            }
            let status = eliminate(bands.each_mut().map(Tile::values_mut), &mut columns);
            verdicts.judge(|_| status);
            verdicts.check_finite(&bands[1]);
            if sides > 0 {
                substitute(bands.each_ref().map(Tile::values), &mut columns);
                verdicts.check_finite(&columns);
                x.store(&group, &mut columns);
            }
            verdicts.report(&group, x, statuses);
        }
        Ok(())
    })
}

/// Leaves U, with its second superdiagonal in `lower`, and gives the number of a zero pivot.
fn eliminate<T: Number>([lower, diagonal, upper]: [&mut [T]; 3], b: &mut Tile<T>) -> i32 {
    let (zero, stride) = (T::real(0.0), b.stride);
    for i in 0..lower.len() {
        let own = [diagonal[i], upper[i], zero];
        let next = [lower[i], diagonal[i + 1], upper.get(i + 1).copied().unwrap_or(zero)];
        let is_exchanged = next[0].size() > own[0].size();
        let (pivot, other) = if is_exchanged { (next, own) } else { (own, next) };
        if pivot[0] == zero {
            return i as i32 + 1;
        }
        let multiplier = -quotient(other[0], pivot[0]);
        [diagonal[i], upper[i], lower[i]] = pivot;
        diagonal[i + 1] = other[1] + multiplier * pivot[1];
        if let Some(beside) = upper.get_mut(i + 1) {
            *beside = other[2] + multiplier * pivot[2];
        }
        for column in b.values_mut().chunks_mut(stride) {
            column.swap(i, i + usize::from(is_exchanged));
            column[i + 1] += multiplier * column[i];
        }
    }
    if diagonal[lower.len()] == zero { diagonal.len() as i32 } else { SUCCESS }
}

/// A complex division squares its divisor, which must then be near 1.
fn quotient<T: Number>(dividend: T, divisor: T) -> T {
    let scale_exponent = if T::COMPLEX { -divisor.exponent() } else { 0 };
    dividend.scalbn(scale_exponent) / divisor.scalbn(scale_exponent)
}

fn substitute<T: Number>([second, diagonal, first]: [&[T]; 3], b: &mut Tile<T>) {
    let (zero, stride) = (T::real(0.0), b.stride);
    for column in b.values_mut().chunks_mut(stride) {
        let mut later = [zero; 2];
        for i in (0..diagonal.len()).rev() {
            let known = if i < first.len() { first[i] * later[0] + second[i] * later[1] } else { zero };
            column[i] = quotient(column[i] + -known, diagonal[i]);
            later = [column[i], later[0]];
        }
    }
}
