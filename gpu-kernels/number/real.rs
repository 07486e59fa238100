//! The two precisions.

use super::Number;
use crate::abi::Format;
use crate::abi::scaling::moderate_limit;
use crate::arch::math::{self, Instructions};
use crate::arch::memory::Chunk;
use crate::arch::warp::Shuffled;

pub trait Real: Number<Real = Self> + Instructions + Shuffled + PartialOrd {
    const INFINITY: Self;
    /// The smallest normal number.
    const TINY: Self;
    /// Below this, a number's reciprocal is normal.
    const HUGE: Self;
    /// Pivots between these two are moderate: see [`moderate_limit`].
    const SMALL: Self;
    const LARGE: Self;
    /// A power of two that makes every subnormal number normal.
    const BOOST: Self;
    /// Half of epsilon.
    const ROUNDOFF: Self;

    fn of(value: f64) -> Self;
    fn of_f32(value: f32) -> Self;
    fn to_f32(self) -> f32;
    fn to_f64(self) -> f64;
    /// The sign, the exponent and the top of the mantissa.
    fn high_bits(self) -> u32;

    /// The larger of two numbers, neither of them NaN.
    fn larger(self, other: Self) -> Self {
        if other > self { other } else { self }
    }
}

macro_rules! real {
    ($type:ident, $format:ident) => {
        impl Number for $type {
            type Real = Self;
            type Wide = f64;
            const FORMAT: Format = Format::$format;
            const ZERO: Self = 0.0;
            const ONE: Self = 1.0;
            const NAN: Self = $type::NAN;

            fn new(re: Self, _: Self) -> Self {
                re
            }
            fn re(self) -> Self {
                self
            }
            fn im(self) -> Self {
                0.0
            }
            fn fma(self, b: Self, c: Self) -> Self {
                self.fused(b, c)
            }
            fn of_chunk(chunk: Chunk, index: usize) -> Self {
                let word = |index: usize| chunk[index % chunk.len()];
                Self::from_lanes(if Self::WIDE {
                    math::join(word(2 * index), word(2 * index + 1))
                } else {
                    word(index).into()
                })
            }
            fn word(self, index: usize) -> u32 {
                (self.to_lanes() >> (32 * index)) as u32
            }
        }

        impl Real for $type {
            const INFINITY: Self = $type::INFINITY;
            const TINY: Self = $type::MIN_POSITIVE;
            const HUGE: Self = 0.5 / $type::MIN_POSITIVE;
            const SMALL: Self = 1.0 / Self::LARGE;
            const LARGE: Self = moderate_limit(Format::$format) as Self;
            const BOOST: Self = 256.0 / $type::EPSILON;
            const ROUNDOFF: Self = 0.5 * $type::EPSILON;

            fn of(value: f64) -> Self {
                value as Self
            }
            fn of_f32(value: f32) -> Self {
                value as Self
            }
            fn to_f32(self) -> f32 {
                self as f32
            }
            fn to_f64(self) -> f64 {
                self as f64
            }
            fn high_bits(self) -> u32 {
                (self.to_bits() >> (8 * size_of::<Self>() - 32)) as u32
            }
        }
    };
}
real!(f32, F32);
real!(f64, F64);

/// `magnitude`, which is not negative, with the sign bit of `sign`.
pub fn with_sign_of<T: Real>(magnitude: T, sign: T) -> T {
    T::from_lanes(magnitude.to_lanes() | sign.to_lanes() & 1 << (8 * T::BYTES - 1))
}

/// The square root and its reciprocal. Both are NaN unless `value` is positive and finite.
pub fn root_and_reciprocal<T: Real>(value: T) -> (T, T) {
    let guess = value.rough_reciprocal_root();
    let root = value * guess;
    let root = (-root).fma(root, value).fma(guess * T::of(0.5), root);
    (root, (-root).fma(guess, T::ONE).fma(guess, guess))
}
