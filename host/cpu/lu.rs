//! P A = L U with partial pivoting, and the pivoting that the inverse shares with it.

use std::mem::MaybeUninit;
use std::ops::Range;

use faer::Par;
use faer::dyn_stack::MemStack;
use faer::linalg::lu::partial_pivoting::factor::lu_in_place;
use warpmat_kernels::abi::SUCCESS;

use super::lanes::{Kernel, Lanes, Real};
use super::matrices::Matrices;
use super::memory::Block;
use super::plan::Plan;
use super::tile::{Tile, Vectors};
use super::verdicts::Verdicts;
use crate::{MAX_ORDER, Result};

/// Up to this n, as on a GPU's chip, a matrix with two equal rows always has a zero pivot.
const LARGEST_EXACT: usize = 128;

/// The factors of a group.
pub(super) struct Lu<T> {
    /// U, and L below the diagonal.
    pub factors: Tile<T>,
    /// One column: step k exchanged row k with the row whose number is element k.
    pub swaps: Tile<T>,
    /// faer's threads, if the factors are its work.
    pub faer: Option<Par>,
    /// Room for faer's permutation and its inverse.
    permutations: Block<usize>,
    plan: Plan<T>,
}

impl<T: Real> Lu<T> {
    pub fn new(plan: &Plan<T>, n: usize) -> Result<Self> {
        let (factors, swaps) = (Tile::new(plan, n, n)?, Tile::new(plan, n, 1)?);
        Ok(Self { factors, swaps, faer: None, permutations: Block::zeros(2 * n)?, plan: *plan })
    }

    /// Loads and factors a group.
    pub fn factor(&mut self, a: Matrices<'_>, group: &Range<usize>) -> Verdicts {
        let mut verdicts = Verdicts::new(group);
        a.load(group, &mut self.factors);
        verdicts.check_finite(&self.factors);
        self.faer = self.plan.faer;
        if let Some(par) = self.faer {
            self.factor_by_faer(par);
            if verdicts.status(0) == SUCCESS && self.needs_true_quotients() {
                a.load(group, &mut self.factors);
                self.faer = None;
            }
        }
        if self.faer.is_none() {
            self.plan.run(Eliminate { a: &mut self.factors, swaps: &mut self.swaps });
        }
        verdicts.check_pivots(|lane| self.factors.diagonal(lane), |pivot| pivot == 0.0);
        verdicts
    }

    /// Whether faer's factors are to be made again, slowly, by [`Eliminate`].
    ///
    /// faer multiplies by each pivot's reciprocal. That overflows for a subnormal pivot, and leaves
    /// rounding error where a duplicate row should give zero.
    fn needs_true_quotients(&self) -> bool {
        let n = self.factors.rows;
        let pivots = || self.factors.diagonal(0).map(f64::abs).filter(|&pivot| pivot > 0.0);
        let (smallest, largest) = (pivots().fold(f64::INFINITY, f64::min), pivots().fold(0.0, f64::max));
        let may_be_rounding_error = smallest < 16.0 * n as f64 * T::PRECISION * largest;
        smallest < T::SMALLEST_NORMAL || (n <= LARGEST_EXACT && may_be_rounding_error)
    }

    fn factor_by_faer(&mut self, par: Par) {
        let n = self.factors.rows;
        let (order, position) = self.permutations.split_at_mut(n);
        with_faer_stack(|stack| {
            lu_in_place(self.factors.matrix_mut(), order, position, par, stack, Default::default());
        });
        // Row i of A ends as row `position[i]`. Replay the exchanges that take it there.
        for k in 0..n {
            let other = order[k];
            self.swaps.set(0, k, 0, other as f64);
            order[position[k]] = other;
            position[other] = position[k];
        }
    }
}

/// Lends the scratch that faer's factorisations need: at most one word a row.
pub(super) fn with_faer_stack<R>(run: impl FnOnce(&mut MemStack) -> R) -> R {
    run(MemStack::new(&mut [MaybeUninit::uninit(); MAX_ORDER * size_of::<u64>() + 1024]))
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
    for i in k + 1..a.rows {
        let chosen = lanes.equal(other, lanes.splat(i as f64));
        if lanes.any(chosen) {
            for j in 0..a.columns {
                let (upper, lower) = (a[(k, j)], a[(i, j)]);
                a[(k, j)] = lanes.select(chosen, lower, upper);
                a[(i, j)] = lanes.select(chosen, upper, lower);
            }
        }
    }
}
