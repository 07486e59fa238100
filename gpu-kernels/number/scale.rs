//! The power of two that brings a whole matrix to a size at which squares neither overflow nor vanish.

use crate::abi::decomposition::LEVEL;
use crate::number::{Number, Real};

const fn fraction_bits<T: Real>() -> u32 {
    if T::WIDE { f64::MANTISSA_DIGITS - 1 } else { f32::MANTISSA_DIGITS - 1 }
}

const fn bias<T: Real>() -> i32 {
    if T::WIDE { f64::MAX_EXP - 1 } else { f32::MAX_EXP - 1 }
}

/// The distance from 1 to the next number.
pub fn epsilon<T: Real>() -> T {
    power_of_two(-(fraction_bits::<T>() as i32))
}

pub fn power_of_two<T: Real>(exponent: i32) -> T {
    T::from_lanes(((exponent + bias::<T>()) as u64) << fraction_bits::<T>())
}

/// A key that grows with the magnitude, and is highest for NaN.
pub fn magnitude<T: Number>(value: T) -> u32 {
    value.over_parts(|part| part.high_bits() & u32::MAX >> 1, u32::max)
}

/// The scale exponent for a matrix whose largest element has this [`magnitude`], unless that is not finite.
pub fn scale_exponent_for<T: Real>(magnitude: u32) -> Option<i32> {
    let exponent = (magnitude >> (fraction_bits::<T>() % u32::BITS)) as i32 - bias::<T>();
    (exponent <= bias::<T>()).then_some(LEVEL - exponent)
}

/// A power of two, as two factors, since it may lie outside the type's range.
#[derive(Clone, Copy)]
pub struct Scale<T>([T; 2]);

impl<T: Real> Scale<T> {
    pub fn new(scale_exponent: i32) -> Self {
        let limit = 2 * (bias::<T>() - 1);
        let scale_exponent = scale_exponent.max(-limit).min(limit);
        Self([power_of_two(scale_exponent >> 1), power_of_two(scale_exponent - (scale_exponent >> 1))])
    }

    pub fn apply<V: Number<Real = T>>(self, value: V) -> V {
        value.times(self.0[0]).times(self.0[1])
    }
}
