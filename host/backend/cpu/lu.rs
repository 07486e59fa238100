//! P A = L U with partial pivoting, and the pivoting that the inverse shares with it.

use std::ops::Range;
use std::{iter, slice};

use super::blocked;
use super::lanes::{Kernel, Lanes, Real};
use super::matrices::Matrices;
use super::plan::Plan;
use super::shifts::Attempt;
use super::tile::{Tile, Vectors};
use super::verdicts::Verdicts;
use crate::Result;

/// The factors of a group.
pub(super) struct Lu<T> {
    /// U, and L below the diagonal.
    pub factors: Tile<T>,
    /// One column: step k exchanged row k with the row whose number is element k.
    pub swaps: Tile<T>,
    plan: Plan<T>,
}

impl<T: Real> Lu<T> {
    pub fn new(plan: &Plan<T>, n: usize) -> Result<Self> {
        let (factors, swaps) = (Tile::new(plan, n, n)?, Tile::new(plan, n, 1)?);
        Ok(Self { factors, swaps, plan: *plan })
    }

    /// Loads and factors a group.
    pub fn factor(&mut self, a: Matrices<'_>, group: &Range<usize>, attempt: &mut Attempt) -> Verdicts {
        let mut verdicts = attempt.load(a, group, &mut self.factors);
        if self.plan.blocked {
            let n = self.factors.rows;
            blocked::factor_lu(self.factors.matrix_mut(), &mut self.swaps.values_mut()[..n]);
        } else {
            self.plan.run(Eliminate { a: &mut self.factors, swaps: &mut self.swaps });
        }
        verdicts.check_pivots(|lane| self.factors.diagonal(lane), attempt.refusal::<T>());
        verdicts
    }

    /// The swaps of a group of one.
    pub fn exchanges(&self) -> &[T] {
        &self.swaps.values()[..self.swaps.rows]
    }
}

struct Eliminate<'a, T> {
    a: &'a mut Tile<T>,
    swaps: &'a mut Tile<T>,
}

impl<T: Real> Kernel<T> for Eliminate<'_, T> {
    #[inline(always)]
    fn run<L: Lanes<Real = T>>(self, lanes: L) {
        let (mut a, mut swaps) = (self.a.vectors(lanes), self.swaps.vectors(lanes));
        for k in 0..a.rows {
            swaps[(k, 0)] = bring_up_pivot(lanes, &mut a, k);
            let pivot = a[(k, k)];
            for multiplier in &mut a.column(k)[k + 1..] {
                *multiplier = lanes.div(*multiplier, pivot);
            }
            for j in k + 1..a.columns {
                let [multipliers, column] = a.column_pair(k, j);
                let factor = lanes.neg(column[k]);
                lanes.add_scaled(&mut column[k + 1..], &multipliers[k + 1..], factor);
            }
        }
    }
}

/// Exchanges row `k` with the first row from `k` on that is largest in column `k`, and gives its number.
#[inline(always)]
pub(super) fn bring_up_pivot<L: Lanes>(lanes: L, a: &mut Vectors<'_, L::Vector>, k: usize) -> L::Vector {
    let (mut largest, mut row) = (lanes.abs(a[(k, k)]), lanes.splat(k as f64));
    for i in k + 1..a.rows {
        let magnitude = lanes.abs(a[(i, k)]);
        let larger = lanes.greater(magnitude, largest);
        largest = lanes.select(larger, magnitude, largest);
        row = lanes.select(larger, lanes.splat(i as f64), row);
    }
    swap_rows(lanes, a, k, row);
    row
}

/// Exchanges row `k` with each lane's `other` row, which is not above it.
#[inline(always)]
pub(super) fn swap_rows<L: Lanes>(lanes: L, a: &mut Vectors<'_, L::Vector>, k: usize, other: L::Vector) {
    for i in partners::<L>(k, other) {
        let chosen = lanes.equal(other, lanes.splat(i as f64));
        for column in a.each_column() {
            let (upper, lower) = column[..=i].split_at_mut(i);
            lanes.swap(chosen, &mut upper[k], &mut lower[0]);
        }
    }
}

/// The numbers besides `k` that some lane of `others` holds, each once. All are below 64.
#[inline(always)]
pub(super) fn partners<L: Lanes>(k: usize, others: L::Vector) -> impl Iterator<Item = usize> {
    let numbers: &[L::Real] = bytemuck::cast_slice(slice::from_ref(&others));
    let mut set = numbers.iter().fold(0u64, |set, number| set | 1 << number.widened() as u8) & !(1 << k);
    iter::from_fn(move || {
        let lowest = (set != 0).then(|| set.trailing_zeros() as usize);
        set &= set.wrapping_sub(1);
        lowest
    })
}
