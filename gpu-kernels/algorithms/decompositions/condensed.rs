//! Implicit QR sweeps over a *condensed form*, a tridiagonal or bidiagonal matrix, by one thread: LAPACK's `steqr` and `bdsqr`.
//!
//! An element counts as zero only beside its own neighbours, so the small values of a graded matrix keep their digits.

use crate::abi::decomposition::{STEEP_RISE, condition_for_a_shift};
use crate::arch::stay_rolled;
use crate::layout::work_area::List;
use crate::number::orthogonal::{Rotation, negligible, separates};
use crate::number::real::with_sign_of;
use crate::number::scale::epsilon;
use crate::number::{Divisor, Real};

/// LAPACK's bound. A value takes about two.
const SWEEPS_A_VALUE: u32 = 30;

/// A sweep itself finds only the splits that need no look at the neighbours.
const SWEEPS_A_SEARCH: u32 = 8;

/// Pair k is column k: the element above the diagonal, and the one on it. A pair of zeros ends them.
#[derive(Clone, Copy)]
pub struct Condensed<T>(pub List<T>);

impl<T: Real> Condensed<T> {
    pub fn diagonal(self, k: u32) -> T {
        self.0.get(2 * k + 1)
    }

    pub fn set_diagonal(self, k: u32, value: T) {
        self.0.set(2 * k + 1, value);
    }

    fn above(self, k: u32) -> T {
        self.0.get(2 * k)
    }

    pub fn set_above(self, k: u32, value: T) {
        self.0.set(2 * k, value);
    }

    /// Writes the zeros before and after condensed form of order `n`.
    pub fn set_ends(self, n: u32) {
        self.set_above(0, T::ZERO);
        self.0.set_pair(n, [T::ZERO; 2]);
    }
}

/// The iteration over a `SYMMETRIC` tridiagonal matrix, or else a bidiagonal one. It works on the last block.
///
/// If the sweeps are `UNROLLED` for condensed forms up to that order, each k that they record is a constant.
pub struct Chase<T, const SYMMETRIC: bool, const UNROLLED: usize = 0> {
    condensed: Condensed<T>,
    /// The block's first and last columns. The values beyond it have converged.
    pub start: u32,
    pub end: u32,
    /// Anywhere in the block, an element above the diagonal that is no larger counts as zero.
    negligible: T,
    /// Of a bidiagonal block: whether it is too ill conditioned for a shift.
    is_graded: bool,
    /// Of a tridiagonal block that was reversed: the vectors up to this one have yet to follow. Otherwise 0.
    turning: u32,
    sweeps_left: u32,
}

impl<T: Real, const SYMMETRIC: bool, const UNROLLED: usize> Chase<T, SYMMETRIC, UNROLLED> {
    /// Of order 1, it has nothing to do.
    pub fn new(condensed: Condensed<T>, n: u32) -> Self {
        let (negligible, sweeps_left) = (negligible(), SWEEPS_A_VALUE * n);
        Self { condensed, start: n, end: n - 1, negligible, is_graded: false, turning: 0, sweeps_left }
    }

    pub fn has_converged(&self) -> bool {
        self.end == 0
    }

    /// Finds the block for the next sweep, if there is to be one.
    pub fn advance(&mut self) -> bool {
        if !SYMMETRIC {
            self.find_bidiagonal_block();
        } else if self.turning == 0 {
            self.find_tridiagonal_block();
        }
        let goes_on = (self.end > 0) & (self.sweeps_left > 0);
        self.sweeps_left -= u32::from(goes_on);
        goes_on
    }

    /// `record` gets each k with the rotations of rows, and of columns, k and k + 1.
    pub fn sweep(&mut self, mut record: impl FnMut(u32, Rotation<T>, Rotation<T>)) {
        if !SYMMETRIC {
            self.sweep_bidiagonal(record);
        } else if self.turning == 0 {
            self.sweep_tridiagonal(|k, rotation| record(k, rotation, rotation));
        } else {
            self.turn_a_vector(|k, rotation| record(k, rotation, rotation));
        }
    }

    /// Sweeps look at the columns as they write them, which spares them a search for the next block.
    fn write(&mut self, k: u32, column @ [above, _]: [T; 2]) {
        self.condensed.0.set_pair(k, column);
        self.start = if above.abs() <= self.negligible { k } else { self.start };
    }

    fn for_each_step(start: u32, end: u32, mut step: impl FnMut(u32)) {
        if UNROLLED == 0 {
            for k in start..end {
                stay_rolled();
                step(k);
            }
        }
        for next in 1..UNROLLED as u32 {
            if next > start {
                step(next - 1);
                if next == end {
                    break;
                }
            }
        }
    }

    fn find_tridiagonal_block(&mut self) {
        let condensed = self.condensed;
        let splits = |k: u32| {
            let [above, diagonal] = condensed.0.pair(k);
            separates(condensed.diagonal(k - 1), above, diagonal)
        };
        while self.end > 0 && splits(self.end) {
            stay_rolled();
            self.end -= 1;
        }
        let is_new = self.start >= self.end;
        if (self.end > 0) & (is_new | self.sweeps_left.is_multiple_of(SWEEPS_A_SEARCH)) {
            self.start = if is_new { 0 } else { self.start };
            for k in self.start + 1..self.end {
                stay_rolled();
                self.start = if splits(k) { k } else { self.start };
            }
            let size = |k: u32, beside: u32| condensed.diagonal(k).abs() + condensed.above(beside).abs();
            if is_new && size(self.end, self.end) > T::of(STEEP_RISE) * size(self.start, self.start + 1) {
                self.turn_over();
            }
        }
    }

    /// Sweeps must run from the large end, or they would carry large values through the small ones.
    ///
    /// The vectors will change places with alternating signs, which negates what lies between them.
    fn turn_over(&mut self) {
        // The diagonal and what lies between it alternate in the list.
        let (list, mut low, mut high) = (self.condensed.0, 2 * self.start + 1, 2 * self.end + 1);
        self.condensed.set_above(self.start, T::ZERO);
        while low <= high {
            stay_rolled();
            let sign = if low % 2 == 0 { -T::ONE } else { T::ONE };
            let (first, last) = (list.get(low), list.get(high));
            list.set(low, sign * last);
            list.set(high, sign * first);
            (low, high) = (low + 1, high - 1);
        }
        self.turning = self.end;
    }

    /// Carries the block's first vector to the last place that has yet to be filled.
    fn turn_a_vector(&mut self, mut record: impl FnMut(u32, Rotation<T>)) {
        let place = self.turning;
        Self::for_each_step(self.start, self.end, |k| {
            record(k, if k < place { Rotation::QUARTER } else { Rotation::NONE });
        });
        self.turning = if place - 1 > self.start { place - 1 } else { 0 };
    }

    /// With Wilkinson's shift.
    fn sweep_tridiagonal(&mut self, mut record: impl FnMut(u32, Rotation<T>)) {
        let (Condensed(condensed), start, end) = (self.condensed, self.start, self.end);
        let ([corner, last], before) = (condensed.pair(end), condensed.pair(end - 1)[1]);
        let ([_, mut diagonal], mut next) = (condensed.pair(start), condensed.pair(start + 1));
        let correction = corner * Rotation::diagonalising(before, corner, last).1;
        let (mut x, mut bulge, mut beside) = (diagonal - last + correction, next[0], next[0]);
        Self::for_each_step(start, end, |k| {
            let after = condensed.pair(k + 2);
            let (rotation @ Rotation { cosine, sine }, above) = Rotation::clearing(x, bulge);
            let mixed = cosine.fma(beside + beside, (next[1] - diagonal) * sine);
            self.write(k, [if k > start { above } else { T::ZERO }, sine.fma(mixed, diagonal)]);
            record(k, rotation);
            (diagonal, x) = ((-sine).fma(mixed, next[1]), cosine.fma(mixed, -beside));
            (bulge, beside, next) = (sine * after[0], cosine * after[0], after);
        });
        condensed.set_pair(end, [x, diagonal]);
    }

    fn find_bidiagonal_block(&mut self) {
        // No part of a block is worse conditioned than the whole, so one that may be shifted needs one survey.
        let mut needs_survey = self.is_graded | (self.start > self.end);
        while self.end > 0 {
            stay_rolled();
            let [above, diagonal] = self.condensed.0.pair(self.end);
            if self.start == self.end {
                (self.end, self.negligible, needs_survey) = (self.end - 1, negligible(), true);
            } else if above.abs() <= diagonal.abs().fma(epsilon(), self.negligible) {
                self.end -= 1;
            } else if needs_survey {
                self.survey();
                needs_survey = false;
            } else {
                break;
            }
        }
    }

    /// Finds the block's start and its condition, by Demmel and Kahan's estimate of the smallest singular value.
    fn survey(&mut self) {
        let first = if self.start > self.end { 0 } else { self.start };
        let (mut estimate, mut smallest, mut largest) = (T::INFINITY, T::ZERO, T::ZERO);
        for k in first..self.end + 1 {
            stay_rolled();
            let [above, diagonal] = self.condensed.0.pair(k).map(T::abs);
            let splits = above <= estimate.fma(epsilon(), negligible());
            let either = |if_split: T, if_not: T| if splits { if_split } else { if_not };
            estimate = diagonal * either(T::ONE, estimate * (estimate + above).rough_reciprocal());
            smallest = if splits | (estimate < smallest) { estimate } else { smallest };
            largest = diagonal.larger(either(T::ZERO, largest.larger(above)));
            self.start = if splits { k } else { self.start };
        }
        let condition = T::of_f32(condition_for_a_shift(self.end + 1) as f32);
        self.is_graded = (smallest - negligible()) * condition <= largest;
        self.negligible = if self.is_graded { negligible() } else { largest.fma(epsilon(), negligible()) };
    }

    /// Golub and Kahan's sweep. A graded block has no shift, and it is then Demmel and Kahan's, which never subtracts.
    fn sweep_bidiagonal(&mut self, mut record: impl FnMut(u32, Rotation<T>, Rotation<T>)) {
        let (Condensed(condensed), start, end, is_graded) =
            (self.condensed, self.start, self.end, self.is_graded);
        let either = |if_graded: T, if_shifted: T| if is_graded { if_graded } else { if_shifted };
        let ([_, mut diagonal], mut next) = (condensed.pair(start), condensed.pair(start + 1));
        let (mut x, mut bulge, mut beside) = (either(diagonal, self.shifted(diagonal)), next[0], next[0]);
        // Without a shift, `x` and the `bulge` have a common factor that could underflow, and is kept apart.
        let mut common = T::ZERO;
        Self::for_each_step(start, end, |k| {
            let after = condensed.pair(k + 2);
            let (right, above) = Rotation::clearing(x, bulge);
            (diagonal, beside) = right.apply(diagonal, beside);
            let (left, finished) = Rotation::clearing(diagonal, right.sine * next[1]);
            self.write(k, [above * common, finished]);
            record(k, left, right);
            let (sine, remainder, lower) =
                (either(T::ONE, left.sine), either(T::ZERO, beside), right.cosine * next[1]);
            (x, diagonal) = (sine.fma(lower, left.cosine * remainder), left.apply(remainder, lower).1);
            (bulge, beside, next) = (sine * after[0], left.cosine * after[0], after);
            common = either(left.sine, T::ONE);
        });
        condensed.set_pair(end, [x * common, diagonal]);
    }

    /// The first element of BᵀB less Wilkinson's shift, over the `first` of the block B.
    fn shifted(&self, first: T) -> T {
        let ([corner, last], [above, before]) =
            (self.condensed.0.pair(self.end), self.condensed.0.pair(self.end - 1));
        let above = if self.end - 1 > self.start { above } else { T::ZERO };
        // As products of sums and differences, the squares of close values keep what tells them apart.
        let squares_apart = |a: T, b: T| (a - b) * (a + b);
        let gap = squares_apart(before, last) + squares_apart(above, corner);
        let root = smaller_root(Divisor::moderate((corner + corner) * before).estimate(gap));
        Divisor::moderate(first).estimate(corner.fma(before.fma(root, -corner), squares_apart(first, last)))
    }
}

/// The root of t² + 2 `half` t = 1 that is nearer to zero.
fn smaller_root<T: Real>(half: T) -> T {
    let squares = half.fma(half, T::ONE);
    (half + with_sign_of(squares * squares.quick_reciprocal_root(), half)).rough_reciprocal()
}
