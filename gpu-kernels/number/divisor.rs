//! Division.

use super::{Number, Real};
use crate::arch::math::Instructions;

/// A number to divide by, several times and without the branches of a full division.
///
/// A number over itself is exactly 1, so equal rows cancel to an exact zero. Dividing by zero, infinity
/// or NaN gives NaN.
#[derive(Clone, Copy)]
pub struct Divisor<T: Number> {
    scale: T::Real,
    /// A complex divisor, brought near 1. Its conjugate makes the divisor real, with no square to overflow.
    direction: T,
    scaled: T::Real,
    reciprocal: T::Real,
}

impl<T: Number> Divisor<T> {
    pub fn new(value: T) -> Self {
        let (one, boost) = (T::Real::ONE, T::Real::BOOST);
        let scale = if value.larger_part() < T::Real::TINY * boost { boost } else { one };
        Self::with_scale(
            value,
            if value.larger_part() >= T::Real::HUGE { T::Real::of(0.0625) } else { scale },
        )
    }

    /// The same, where the caller already knows whether it is below `TINY` times `BOOST`, or from `HUGE` on.
    #[cfg(delayed)]
    pub fn knowing(value: T, is_tiny: bool, is_huge: bool) -> Self {
        let scale = if is_tiny { T::Real::BOOST } else { T::Real::ONE };
        Self::with_scale(value, if is_huge { T::Real::of(0.0625) } else { scale })
    }

    /// Right only for magnitudes from `TINY` to `HUGE`, or from four times `TINY` if it is complex.
    pub fn moderate(value: T) -> Self {
        Self::with_scale(value, T::Real::ONE)
    }

    /// What to multiply the dividends by, and the divisor for those products.
    pub fn scale_apart(value: T) -> (T::Real, Self) {
        let divisor = Self::new(value);
        (divisor.scale, Self { scale: T::Real::ONE, ..divisor })
    }

    fn with_scale(value: T, scale: T::Real) -> Self {
        let value = value.times(scale);
        let direction = if T::COMPLEX { value.times(below_half(value.larger_part())) } else { T::ONE };
        let scaled = Self::turned(value, direction).re();
        Self { scale, direction, scaled, reciprocal: scaled.rough_reciprocal() }
    }

    fn turned(value: T, direction: T) -> T {
        if T::COMPLEX { value.times_conjugate(direction) } else { value }
    }

    /// A quotient that may be an ulp or two off, in fewer instructions.
    pub fn estimate(self, dividend: T) -> T {
        Self::turned(dividend.times(self.scale), self.direction).times(self.reciprocal)
    }

    pub fn divide(self, dividend: T) -> T {
        Self::turned(dividend.times(self.scale), self.direction).map(|dividend| {
            let quotient = dividend * self.reciprocal;
            (-quotient).fma(self.scaled, dividend).fma(self.reciprocal, quotient)
        })
    }
}

/// The power of two that brings a normal number below `HUGE` between 1/4 and 1/2.
fn below_half<T: Real>(magnitude: T) -> T {
    let exponent = magnitude.to_lanes() & T::INFINITY.to_lanes();
    T::from_lanes(T::HUGE.to_lanes().wrapping_sub(exponent))
}
