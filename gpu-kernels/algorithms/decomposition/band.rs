//! Implicit QR sweeps over a tridiagonal or bidiagonal matrix, by one thread.

use crate::arch::stay_rolled;
use crate::layout::desk::List;
use crate::number::orthogonal::{Rotation, with_sign_of};
use crate::number::scale::epsilon;
use crate::number::{Divisor, Real};

/// LAPACK's bound. A value takes about two.
const SWEEPS_A_VALUE: u32 = 30;

/// Pair k is column k: the element above the diagonal, and the one on it. A pair of zeros ends them.
#[derive(Clone, Copy)]
pub struct Band<T>(pub List<T>);

impl<T: Real> Band<T> {
    pub fn diagonal(self, k: u32) -> T {
        self.0.get(2 * k + 1)
    }

    pub fn set_diagonal(self, k: u32, value: T) {
        self.0.set(2 * k + 1, value);
    }

    pub fn set_above(self, k: u32, value: T) {
        self.0.set(2 * k, value);
    }

    /// Writes the zeros before and after a band of order `n`.
    pub fn set_ends(self, n: u32) {
        self.set_above(0, T::ZERO);
        self.0.set_pair(n, [T::ZERO; 2]);
    }
}

/// The iteration. It works on the last block that has no negligible element above its diagonal.
///
/// If the sweeps are `UNROLLED` for bands up to that order, each k that they record is a constant.
pub struct Chase<T, const UNROLLED: usize = 0> {
    band: List<T>,
    /// The block's first and last columns. The values beyond it have converged.
    pub start: u32,
    pub end: u32,
    /// A rounding error of the band's norm.
    negligible: T,
    /// Whether the block's diagonal has a negligible element before its last.
    singular: bool,
    sweeps_left: u32,
}

impl<T: Real, const UNROLLED: usize> Chase<T, UNROLLED> {
    /// Of order 1, it has nothing to do.
    pub fn new(Band(band): Band<T>, n: u32) -> Self {
        let mut norm = T::ZERO;
        for k in 1..n {
            stay_rolled();
            let [above, diagonal] = band.pair(k);
            norm = norm.larger(above.abs() + diagonal.abs().larger(band.get(2 * k - 1).abs()));
        }
        let (negligible, sweeps_left) = (norm * epsilon(), SWEEPS_A_VALUE * n);
        Self { band, start: n, end: n - 1, negligible, singular: false, sweeps_left }
    }

    pub fn has_converged(&self) -> bool {
        self.end == 0
    }

    /// Finds the block for the next sweep, if there is to be one.
    pub fn advance(&mut self) -> bool {
        while self.end > 0 && self.is_negligible(self.band.get(2 * self.end)) {
            stay_rolled();
            self.end -= 1;
        }
        if self.end == 0 || self.sweeps_left == 0 {
            return false;
        }
        self.sweeps_left -= 1;
        if self.start >= self.end {
            for k in 0..self.end {
                stay_rolled();
                self.observe(k, self.band.pair(k));
            }
        }
        true
    }

    fn is_negligible(&self, value: T) -> bool {
        value.abs() <= self.negligible
    }

    /// Sweeps look at the columns as they write them, which spares them a search for the next block.
    fn observe(&mut self, k: u32, [above, diagonal]: [T; 2]) {
        let splits = self.is_negligible(above);
        self.start = if splits { k } else { self.start };
        self.singular = self.singular & !splits | self.is_negligible(diagonal);
    }

    fn write(&mut self, k: u32, column: [T; 2]) {
        self.band.set_pair(k, column);
        self.observe(k, column);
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

    /// A sweep over a symmetric tridiagonal matrix, with Wilkinson's shift.
    ///
    /// `record` gets each k with the rotation of columns k and k + 1.
    pub fn sweep_tridiagonal(&mut self, mut record: impl FnMut(u32, Rotation<T>)) {
        let (band, start, end) = (self.band, self.start, self.end);
        let ([corner, last], before) = (band.pair(end), band.pair(end - 1)[1]);
        let ([_, mut diagonal], mut next) = (band.pair(start), band.pair(start + 1));
        let correction = corner * smaller_root(Divisor::moderate(corner + corner).estimate(before - last));
        let (mut x, mut bulge, mut beside) = (diagonal - last + correction, next[0], next[0]);
        Self::for_each_step(start, end, |k| {
            let after = band.pair(k + 2);
            let (rotation @ Rotation { cosine, sine }, above) = Rotation::clearing(x, bulge);
            let mixed = cosine.fma(beside + beside, (next[1] - diagonal) * sine);
            self.write(k, [if k > start { above } else { T::ZERO }, sine.fma(mixed, diagonal)]);
            record(k, rotation);
            (diagonal, x) = ((-sine).fma(mixed, next[1]), cosine.fma(mixed, -beside));
            (bulge, beside, next) = (sine * after[0], cosine * after[0], after);
        });
        band.set_pair(end, [x, diagonal]);
    }

    /// Golub and Kahan's sweep over an upper bidiagonal matrix.
    ///
    /// `record` gets each k with the rotations of rows, and of columns, k and k + 1.
    pub fn sweep_bidiagonal(&mut self, mut record: impl FnMut(u32, Rotation<T>, Rotation<T>)) {
        if self.singular {
            return self.sweep_without_shift(record);
        }
        let (band, start, end) = (self.band, self.start, self.end);
        let ([_, mut diagonal], mut next) = (band.pair(start), band.pair(start + 1));
        let ((mut x, mut bulge), mut beside) = (self.shifted_column(diagonal, next[0]), next[0]);
        Self::for_each_step(start, end, |k| {
            let after = band.pair(k + 2);
            let (right, above) = Rotation::clearing(x, bulge);
            (diagonal, beside) = right.apply(diagonal, beside);
            let (left, finished) = Rotation::clearing(diagonal, right.sine * next[1]);
            self.write(k, [if k > start { above } else { T::ZERO }, finished]);
            record(k, left, right);
            (x, diagonal) = left.apply(beside, right.cosine * next[1]);
            (bulge, beside, next) = (left.sine * after[0], left.cosine * after[0], after);
        });
        band.set_pair(end, [x, diagonal]);
    }

    /// The first column of BᵀB less Wilkinson's shift, over the norm, from the first row of the block B.
    fn shifted_column(&self, diagonal: T, beside: T) -> (T, T) {
        let ([corner, last], [above, before]) = (self.band.pair(self.end), self.band.pair(self.end - 1));
        // As products of sums and differences, the squares of close values keep what tells them apart.
        let squares_apart = |a: T, b: T| (a - b) * (a + b);
        let gap = squares_apart(before, last) + squares_apart(above, corner);
        let root = smaller_root(Divisor::moderate((corner + corner) * before).estimate(gap));
        let shifted = corner.fma(before.fma(root, -corner), squares_apart(diagonal, last));
        let scale = Divisor::moderate(self.negligible).estimate(epsilon());
        (shifted * scale, diagonal * beside * scale)
    }

    /// Demmel and Kahan's sweep, which takes a zero on the diagonal to the end and splits it off.
    fn sweep_without_shift(&mut self, mut record: impl FnMut(u32, Rotation<T>, Rotation<T>)) {
        let (band, start, end) = (self.band, self.start, self.end);
        let (mut left, mut right) = (Rotation::<T>::NONE, Rotation::<T>::NONE);
        let mut diagonal = band.pair(start)[1];
        Self::for_each_step(start, end, |k| {
            let [beside, next] = band.pair(k + 1);
            let kept = if self.is_negligible(diagonal) { T::ZERO } else { diagonal };
            let (length, finished);
            (right, length) = Rotation::clearing(kept * right.cosine, beside);
            let above = left.sine * length;
            (left, finished) = Rotation::clearing(left.cosine * length, next * right.sine);
            self.write(k, [above, finished]);
            record(k, left, right);
            diagonal = next;
        });
        let last = diagonal * right.cosine;
        band.set_pair(end, [last * left.sine, last * left.cosine]);
    }
}

/// The root of t² + 2 `half` t = 1 that is nearer to zero.
fn smaller_root<T: Real>(half: T) -> T {
    let squares = half.fma(half, T::ONE);
    (half + with_sign_of(squares * squares.quick_reciprocal_root(), half)).rough_reciprocal()
}
