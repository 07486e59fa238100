//! One root of a secular equation, by Gragg's method within a bracket. LAPACK's `laed4` and `lasd4` do that job.
//!
//! The equation is c + Σ wᵢ / (pᵢ - λ) = 0, with the *poles* p and their weights w. For an arrowhead matrix c is λ less
//! the arrow's tip. For a bidiagonal matrix it is 1, and λ and p are squares of singular values.

use crate::arch::stay_rolled;
use crate::layout::work_area::List;
use crate::number::Real;
use crate::number::scale::power_of_two;

/// Convergence is cubic, and takes about four. After these come only halvings, at most one for each bit.
const MOST_RATIONAL_STEPS: u32 = 24;

/// Beyond all poles. Deflated ones are moved here, and have no weight.
pub fn far<T: Real>() -> T {
    power_of_two(120)
}

/// The nearest pole plus an offset. So its distance from every pole has all its digits.
#[derive(Clone, Copy)]
pub struct Root<T> {
    pub origin: T,
    pub offset: T,
}

impl<T: Real> Root<T> {
    pub fn less(self, pole: T) -> T {
        (self.origin - pole) + self.offset
    }

    /// Its distance from its origin, over that from `pole`. The magnitude is at most 1, so no square overflows.
    pub fn nearness(self, pole: T) -> T {
        self.offset * self.less(pole).rough_reciprocal()
    }
}

/// Its pairs from `start` up to `end` are the poles with their weights.
#[derive(Clone, Copy)]
pub struct Secular<T, const ARROWHEAD: bool> {
    pub poles: List<T>,
    pub start: u32,
    pub end: u32,
    pub tip: T,
}

/// The equation near a trial, times its offset. It is modelled as a constant, and two poles with these slopes.
struct Model<T> {
    value: T,
    /// What its rounding errors are relative to.
    size: T,
    of_origin: T,
    of_other: T,
}

impl<T: Real, const ARROWHEAD: bool> Secular<T, ARROWHEAD> {
    /// The root between two neighbouring poles.
    ///
    /// If the second is [`far`], it is the root beyond the first, which lies within the signed `reach`.
    pub fn root(self, pole: T, next: T, reach: T) -> Root<T> {
        let (gap, is_inside) = (next - pole, next < far());
        let mut root = Root { origin: pole, offset: if is_inside { gap * T::of(0.5) } else { reach } };
        let (mut low, mut high, mut steps) = (T::TINY, (root.offset + root.offset).abs(), 0);
        loop {
            stay_rolled();
            let distance = root.offset.abs();
            let ratio = distance * (gap - distance).rough_reciprocal();
            let mut model = self.model(root, ratio);
            if (steps == 0) & is_inside & (model.value < T::ZERO) {
                root = Root { origin: next, offset: -distance };
                model = Model {
                    value: -model.value,
                    of_origin: model.of_other,
                    of_other: model.of_origin,
                    ..model
                };
            }
            (low, high) = if model.value < T::ZERO { (distance, high) } else { (low, distance) };
            let factor = model.root(ratio);
            // The error after a step is the cube of that step.
            if (factor - T::ONE).abs() <= power_of_two(if T::WIDE { -19 } else { -9 }) {
                return Root { offset: root.offset * factor, ..root };
            }
            let middle = T::from_lanes((low.to_lanes() + high.to_lanes()) / 2);
            if !((model.value.abs() > model.size * T::ROUNDOFF * T::of(2.0)) & (low < middle)) {
                return root;
            }
            let (proposed, sign) = (distance * factor, if root.offset < T::ZERO { -T::ONE } else { T::ONE });
            let is_taken = (low < proposed) & (proposed < high) & (steps < MOST_RATIONAL_STEPS);
            (root.offset, steps) = (sign * if is_taken { proposed } else { middle }, steps + 1);
        }
    }

    /// It matches two derivatives. `ratio` is the distance from the origin over that from the other pole.
    fn model(self, root: Root<T>, ratio: T) -> Model<T> {
        let (offset, lead) = (root.offset, if ARROWHEAD { root.origin - self.tip } else { T::ONE });
        let square = if ARROWHEAD { offset * offset } else { T::ZERO };
        let (mut sum, mut size) = (T::ZERO, (offset * lead).abs() + square);
        let (mut slope, mut near) = (square, square * ratio);
        for i in self.start..self.end {
            let [pole, weight] = self.poles.pair(i);
            let nearness = root.nearness(pole);
            let term = weight * nearness;
            let derivative = term * nearness;
            (sum, size, slope) = (sum + term, size + term.abs(), slope + derivative);
            near = derivative.fma(nearness + ratio, near);
        }
        let (of_origin, least) = (near * (T::ONE + ratio).rough_reciprocal(), slope * T::ROUNDOFF);
        let value = offset.fma(lead, square) - sum;
        Model { value, size, of_origin, of_other: (slope - of_origin).larger(least) }
    }
}

impl<T: Real> Model<T> {
    /// Its root, as a multiple of the trial's offset. Underflow may leave NaN, which no bracket holds.
    fn root(&self, ratio: T) -> T {
        let scale = (self.of_origin + self.of_other + self.value.abs()).rough_reciprocal();
        let (near, other) = (self.of_origin * scale, self.of_other * scale);
        let (constant, span) = (self.value.fma(scale, near), T::ONE + ratio);
        // a x² + b x = c
        let (a, b, c) =
            ((-ratio).fma(constant, other), constant.fma(span, near.fma(ratio, -other)), near * span);
        let squares = b.fma(b, T::of(4.0) * a * c);
        let sum = squares.fma(squares.quick_reciprocal_root(), b.abs());
        let (dividend, divisor) = if b > T::ZERO { (c + c, sum) } else { (sum, a + a) };
        dividend * divisor.rough_reciprocal()
    }
}
