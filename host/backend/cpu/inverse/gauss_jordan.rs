//! Gauss-Jordan across the lanes: on a tile, or for tiny matrices in registers.

use std::ops::Range;

use warpmat_kernels::abi::scaling::moderate_limit;

use crate::backend::cpu::lanes::{Kernel, Lanes};
use crate::backend::cpu::layout::matrices::Matrices;
use crate::backend::cpu::layout::tile::{Tile, Vectors};
use crate::backend::cpu::lu::{bring_up_pivot, update};
use crate::backend::cpu::number::Number;
use crate::backend::cpu::plan::{Groups, Plan};
use crate::backend::cpu::triangular::exchange::partners;
use crate::backend::cpu::verdicts::Statuses;

pub struct GaussJordan<'a, T> {
    pub a: &'a mut Tile<T>,
    pub swaps: &'a mut Tile<T>,
    pub pivots: &'a mut Tile<T>,
    /// One element: the largest size in U.
    pub peak: &'a mut Tile<T>,
}

impl<T: Number> Kernel<T> for GaussJordan<'_, T> {
    #[inline(always)]
    fn run<L: Lanes<Number = T>>(self, lanes: L) {
        let mut a = self.a.vectors(lanes);
        let (mut swaps, mut pivots) = (self.swaps.vectors(lanes), self.pivots.vectors(lanes));
        let mut peak = lanes.splat(0.0);
        for k in 0..a.rows {
            (swaps[(k, 0)], pivots[(k, 0)]) = clear_column(lanes, &mut a, k, &mut peak);
        }
        self.peak.vectors(lanes)[(0, 0)] = peak;
        for k in (0..a.rows).rev() {
            swap_columns(lanes, &mut a, k, swaps[(k, 0)]);
        }
    }
}

/// One step, in place: the identity's column takes the place of column `k`. It gives the pivot's row and value.
///
/// It raises `peak` to the sizes in its row of U, but for NaN.
#[inline(always)]
pub fn clear_column<L: Lanes>(
    lanes: L,
    a: &mut Vectors<'_, L::Vector>,
    k: usize,
    peak: &mut L::Vector,
) -> (L::Vector, L::Vector) {
    let row = bring_up_pivot(lanes, a, k);
    let (pivot, n) = (a[(k, k)], a.columns);
    for j in k..n {
        let size = lanes.abs(a[(k, j)]);
        *peak = lanes.select(lanes.greater(size, *peak), size, *peak);
    }
    // True quotients, applied to the unscaled pivot row, clear a duplicate of it exactly.
    for multiplier in a.column(k) {
        *multiplier = lanes.div(*multiplier, lanes.neg(pivot));
    }
    let reciprocal = lanes.div(lanes.splat(1.0), pivot);
    for j in 0..n {
        if j != k {
            let [multipliers, column] = a.column_pair(k, j);
            let in_pivot_row = column[k];
            if j > k {
                update(lanes, n, column, multipliers, in_pivot_row);
            } else {
                lanes.add_scaled(column, multipliers, in_pivot_row);
            }
            column[k] = lanes.mul(in_pivot_row, reciprocal);
        }
    }
    a[(k, k)] = reciprocal;
    (row, pivot)
}

/// Exchanges column `k` with each lane's `other` column, which is not left of it.
#[inline(always)]
pub fn swap_columns<L: Lanes>(lanes: L, a: &mut Vectors<'_, L::Vector>, k: usize, other: L::Vector) {
    for j in partners::<L>(k, other, k..a.columns) {
        let chosen = lanes.equal(other, lanes.splat(j as f64));
        let [left, right] = a.column_pair(k, j);
        for (left, right) in left.iter_mut().zip(right) {
            lanes.swap(chosen, left, right);
        }
    }
}

/// Inverts groups of plain matrices, and gives the first that needs a tile, of which it has written nothing.
///
/// That is any group above n = 6, a short one, or one with a matrix that a first [`Attempt`] would fail.
///
/// [`Attempt`]: crate::backend::cpu::lu::equilibration::Attempt
pub fn invert_tiny_groups<T: Number>(
    plan: &Plan<T>,
    a: Matrices<'_>,
    y: Matrices<'_>,
    statuses: Statuses<'_>,
    groups: &mut Groups,
) -> Option<Range<usize>> {
    let mut refused = None;
    plan.run(Tiny { a, y, statuses, groups, refused: &mut refused });
    refused
}

/// rustc would leave these loops rolled, and then the matrix in memory.
macro_rules! unrolled {
    ($k:ident in [$($value:literal),*] below $end:ident => $body:expr) => {
        $(for $k in $value..$end.min($value + 1) {
            $body
        })*
    };
}

struct Tiny<'a> {
    a: Matrices<'a>,
    y: Matrices<'a>,
    statuses: Statuses<'a>,
    groups: &'a mut Groups,
    refused: &'a mut Option<Range<usize>>,
}

impl<T: Number> Kernel<T> for Tiny<'_> {
    #[inline(always)]
    fn run<L: Lanes<Number = T>>(mut self, lanes: L) {
        *self.refused = match self.a.shape().rows {
            1 => self.invert::<L, 1>(lanes),
            2 => self.invert::<L, 2>(lanes),
            3 => self.invert::<L, 3>(lanes),
            4 => self.invert::<L, 4>(lanes),
            5 => self.invert::<L, 5>(lanes),
            6 => self.invert::<L, 6>(lanes),
            _ => self.groups.next(),
        };
    }
}

impl Tiny<'_> {
    #[inline(always)]
    fn invert<L: Lanes, const N: usize>(&mut self, lanes: L) -> Option<Range<usize>> {
        let Self { a, y, statuses, .. } = *self;
        let limit = moderate_limit(L::Number::FORMAT);
        let [zero, one, least, most, infinity] = [
            lanes.splat(0.0),
            lanes.splat(1.0),
            lanes.splat(limit.recip()),
            lanes.splat(limit),
            lanes.splat(f64::INFINITY),
        ];
        for group in &mut *self.groups {
            if group.len() < L::WIDTH {
                return Some(group);
            }
            let mut squares = a.load_squares::<L, N>(lanes, group.start);
            let (mut swaps, mut pivots, mut doubts) = ([zero; N], [zero; N], zero);
            for &element in squares.as_flattened() {
                doubts = lanes.select(lanes.greater(most, lanes.abs(element)), doubts, one);
            }
            let mut vectors = Vectors::of_columns(&mut squares);
            unrolled!(k in [0, 1, 2, 3, 4, 5] below N => (swaps[k], pivots[k]) = clear_column(lanes, &mut vectors, k, &mut { zero }));
            unrolled!(k in [5, 4, 3, 2, 1, 0] below N => swap_columns(lanes, &mut vectors, k, swaps[k]));
            for pivot in pivots {
                doubts = lanes.select(lanes.greater(lanes.abs(pivot), least), doubts, one);
                doubts = lanes.select(lanes.greater(infinity, lanes.abs(pivot)), doubts, one);
            }
            for &element in squares.as_flattened() {
                doubts = lanes.select(lanes.greater(infinity, lanes.abs(element)), doubts, one);
            }
            if !lanes.is_clear(doubts) {
                return Some(group);
            }
            y.store_squares::<L, N>(lanes, group.start, squares);
            statuses.succeed(&group);
        }
        None
    }
}
