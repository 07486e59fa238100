//! Implicit QR sweeps over a *condensed form*, a tridiagonal or bidiagonal matrix, in `f64`: LAPACK's `steqr` and `bdsqr`.
//!
//! An element counts as zero only beside its own neighbours, so the small values of a graded matrix keep their digits.

use warpmat_kernels::abi::decomposition::{STEEP_RISE, condition_for_a_shift};

use super::Field;

/// LAPACK's bound. A value takes about two.
pub(super) const SWEEPS_A_VALUE: usize = 30;

/// A cosine and a sine. They take (x, y) to (c x + s y, c y − s x).
pub(super) type Rotation = [f64; 2];

pub(super) struct Condensed<'a> {
    d: &'a mut [f64],
    /// Element k joins k and k + 1.
    e: &'a mut [f64],
    /// Those of the matrix's type.
    epsilon: f64,
    negligible: f64,
}

impl<'a> Condensed<'a> {
    /// Of a scaled matrix of `T`.
    pub fn new<T: Field>(d: &'a mut [f64], e: &'a mut [f64]) -> Self {
        Self { d, e, epsilon: T::EPSILON, negligible: T::NEGLIGIBLE }
    }

    /// The first row of the symmetric block whose last is `end`.
    fn start_of_block(&self, end: usize) -> usize {
        let separates = |&k: &usize| {
            let allowed = self.epsilon * self.epsilon * (self.d[k] * self.d[k + 1]).abs();
            self.e[k] * self.e[k] <= allowed + self.negligible * self.negligible
        };
        (0..end).rfind(separates).map_or(0, |k| k + 1)
    }

    /// Turns over the symmetric blocks that end far larger than they start. `swap` must exchange two vectors.
    ///
    /// Sweeps from the small end would carry large values through the small ones.
    pub fn turn_rising_blocks(&mut self, mut swap: impl FnMut(usize, usize)) {
        let mut len = self.d.len();
        while len > 1 {
            let (start, end) = (self.start_of_block(len - 1), len - 1);
            let size = |k: usize, beside: usize| self.d[k].abs() + self.e[beside].abs();
            if start < end && size(end, end - 1) > STEEP_RISE * size(start, start) {
                self.d[start..=end].reverse();
                self.e[start..end].reverse();
                self.e[end] = 0.0;
                self.e[start.saturating_sub(1)..start].fill(0.0);
                (0..(len - start) / 2).for_each(|k| swap(start + k, end - k));
            }
            len = start;
        }
    }

    /// Takes it as symmetric, and tells whether it converged. `rotate` gets the rotations of k and k + 1.
    pub fn diagonalise_tridiagonal(&mut self, mut rotate: impl FnMut(usize, Rotation)) -> bool {
        self.converge(|condensed, end| {
            let start = condensed.start_of_block(end);
            if start < end {
                condensed.sweep_tridiagonal(start, end, &mut rotate);
            }
            start
        })
    }

    /// The same for an upper bidiagonal matrix, with the rotations of its rows and of its columns.
    pub fn diagonalise_bidiagonal(&mut self, mut rotate: impl FnMut(usize, [Rotation; 2])) -> bool {
        self.converge(|condensed, end| {
            if condensed.e[end - 1].abs() <= condensed.epsilon * condensed.d[end].abs() {
                return end;
            }
            let (start, is_graded) = condensed.survey(end);
            match is_graded {
                _ if start == end => {}
                true => condensed.sweep_without_shift(start, end, &mut rotate),
                false => condensed.sweep_bidiagonal(start, end, &mut rotate),
            }
            start
        })
    }

    /// `step` gets the last block's end, sweeps over it unless it is a single row, and gives its start.
    fn converge(&mut self, mut step: impl FnMut(&mut Self, usize) -> usize) -> bool {
        let (mut end, mut sweeps_left) = (self.d.len() - 1, SWEEPS_A_VALUE * self.d.len());
        while end > 0 && sweeps_left > 0 {
            let start = step(self, end);
            self.e[start.saturating_sub(1)..start].fill(0.0);
            if start == end { end -= 1 } else { sweeps_left -= 1 }
        }
        end == 0
    }

    /// With Wilkinson's shift.
    fn sweep_tridiagonal(&mut self, start: usize, end: usize, rotate: &mut impl FnMut(usize, Rotation)) {
        let Self { d, e, .. } = self;
        let correction = e[end - 1] * tangent(d[end - 1] - d[end], e[end - 1]);
        let (mut x, mut bulge, mut beside) = (d[start] - d[end] + correction, e[start], e[start]);
        for k in start..end {
            let (rotation @ [c, s], above) = clearing(x, bulge);
            if k > start {
                e[k - 1] = above;
            }
            let mixed = 2.0 * beside * c + (d[k + 1] - d[k]) * s;
            (d[k], d[k + 1]) = (d[k] + s * mixed, d[k + 1] - s * mixed);
            (x, bulge, beside) = (c * mixed - beside, s * e[k + 1], c * e[k + 1]);
            rotate(k, rotation);
        }
        e[end - 1] = x;
    }

    /// The first row of the bidiagonal block whose last is `end`, and whether it is too ill conditioned for a shift.
    ///
    /// Both come from Demmel and Kahan's estimate of the smallest singular value, taken upwards.
    fn survey(&self, end: usize) -> (usize, bool) {
        let (mut start, mut estimate) = (end, self.d[end].abs());
        let (mut smallest, mut largest) = (estimate, estimate);
        while start > 0 && self.e[start - 1].abs() > self.epsilon * estimate + self.negligible {
            start -= 1;
            let (diagonal, beside) = (self.d[start].abs(), self.e[start].abs());
            estimate = diagonal * (estimate / (estimate + beside));
            (smallest, largest) = (smallest.min(estimate), largest.max(diagonal).max(beside));
        }
        let condition = f64::from(condition_for_a_shift(self.d.len() as u32));
        (start, (smallest - self.negligible) * condition <= largest)
    }

    /// Golub and Kahan's sweep, with Wilkinson's shift of BᵀB.
    fn sweep_bidiagonal(&mut self, start: usize, end: usize, rotate: &mut impl FnMut(usize, [Rotation; 2])) {
        let Self { d, e, .. } = self;
        // In units of the first element, no fourth power leaves the range.
        let above = if end - 1 > start { e[end - 2] } else { 0.0 };
        let [above, before, corner, last] = [above, d[end - 1], e[end - 1], d[end]].map(|x| x / d[start]);
        // As products of sums and differences, the squares of close values keep what tells them apart.
        let squares_apart = |a: f64, b: f64| (a - b) * (a + b);
        let root = tangent(squares_apart(before, last) + squares_apart(above, corner), corner * before);
        let shifted = squares_apart(1.0, last) + corner * (before * root - corner);
        let (mut x, mut bulge, mut beside) = (shifted * d[start], e[start], e[start]);
        for k in start..end {
            let (right @ [c, s], above) = clearing(x, bulge);
            if k > start {
                e[k - 1] = above;
            }
            let (remainder, lower, left) = (c * beside - s * d[k], c * d[k + 1], c * d[k] + s * beside);
            let (left @ [c, s], finished) = clearing(left, s * d[k + 1]);
            (d[k], d[k + 1]) = (finished, c * lower - s * remainder);
            (x, bulge, beside) = (c * remainder + s * lower, s * e[k + 1], c * e[k + 1]);
            rotate(k, [left, right]);
        }
        e[end - 1] = x;
    }

    /// Demmel and Kahan's sweep, which never subtracts.
    fn sweep_without_shift(
        &mut self,
        start: usize,
        end: usize,
        rotate: &mut impl FnMut(usize, [Rotation; 2]),
    ) {
        let Self { d, e, .. } = self;
        let (mut left, mut right) = ([1.0, 0.0], [1.0, 0.0]);
        for k in start..end {
            let length;
            (right, length) = clearing(d[k] * right[0], e[k]);
            if k > start {
                e[k - 1] = left[1] * length;
            }
            (left, d[k]) = clearing(left[0] * length, d[k + 1] * right[1]);
            rotate(k, [left, right]);
        }
        [d[end], e[end - 1]] = left.map(|part| part * (d[end] * right[0]));
    }
}

/// The rotation that takes (x, y) to (r, 0), and r.
fn clearing(x: f64, y: f64) -> (Rotation, f64) {
    let squares = x * x + y * y;
    let length = squares.sqrt();
    if squares > f64::SIGNIFICANT { ([x / length, y / length], length) } else { ([1.0, 0.0], x) }
}

/// Of the smaller rotation that clears the `corner` of a symmetric 2 x 2 matrix with this `gap` on its diagonal.
fn tangent(gap: f64, corner: f64) -> f64 {
    2.0 * corner / (gap + (gap * gap + 4.0 * corner * corner).sqrt().copysign(gap))
}
