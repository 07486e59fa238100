//! The two precisions that kernels compute in, and the formats that they store.

use core::ops::{Add, Mul, Neg, Sub};

use crate::abi::Format;
use crate::abi::scaling::moderate_limit;
use crate::arch::math::{self, Instructions};
use crate::arch::memory::{Chunk, Word};
use crate::arch::warp::Shuffled;

pub trait Real:
    Instructions
    + Word
    + Shuffled
    + PartialOrd
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Neg<Output = Self>
{
    const FORMAT: Format;
    const IN_A_CHUNK: usize = size_of::<Chunk>() / size_of::<Self>();
    const ZERO: Self;
    const ONE: Self;
    const NAN: Self;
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

    fn of(value: f64) -> Self;
    fn of_f32(value: f32) -> Self;
    fn to_f32(self) -> f32;
    fn to_f64(self) -> f64;
    /// The sign, the exponent and the top of the mantissa.
    fn high_bits(self) -> u32;

    /// Element `index` of a line, from the chunk that holds it.
    fn of_chunk(chunk: Chunk, index: usize) -> Self {
        let word = |index: usize| chunk[index % chunk.len()];
        Self::from_lanes(if Self::WIDE {
            math::join(word(2 * index), word(2 * index + 1))
        } else {
            word(index).into()
        })
    }

    fn is_finite(self) -> bool {
        self.abs() < Self::INFINITY
    }

    /// The larger of two numbers, neither of them NaN.
    fn larger(self, other: Self) -> Self {
        if other > self { other } else { self }
    }

    /// `format`, as a constant where this precision has only the one.
    fn narrow_down(format: Format) -> Format {
        if Self::FORMAT == Format::F64 { Format::F64 } else { format }
    }

    /// The least magnitude that is infinite once stored as `format`.
    #[expect(clippy::wildcard_enum_match_arm, reason = "LLVM makes a full match a table in device memory")]
    fn overflow(format: Format) -> Self {
        match Self::narrow_down(format) {
            Format::F16 => Self::of(65520.0),
            Format::Bf16 => Self::of_f32(f32::from_bits(0x7f7f_8000)),
            _ => Self::INFINITY,
        }
    }

    /// Widens the bits of a 16-bit `format`.
    fn widen(format: Format, bits: u16) -> Self {
        Self::of_f32(if format == Format::F16 { math::f16_to_f32(bits) } else { math::bf16_to_f32(bits) })
    }

    /// Rounds to a 16-bit `format`.
    fn narrow(self, format: Format) -> u16 {
        if format == Format::F16 { math::f32_to_f16(self.to_f32()) } else { math::f32_to_bf16(self.to_f32()) }
    }

    /// Whether elements stored as `format` need widening.
    fn widens(format: Format) -> bool {
        Self::narrow_down(format).bytes() == 2
    }

    /// Runs `body` with `format` as a constant, so that its loops hold no branch on it.
    #[expect(clippy::wildcard_enum_match_arm, reason = "LLVM makes a full match a table in device memory")]
    fn specialise<R>(format: Format, mut body: impl FnMut(Format) -> R) -> R {
        match Self::narrow_down(format) {
            Format::F16 => body(Format::F16),
            Format::Bf16 => body(Format::Bf16),
            _ => body(Self::FORMAT),
        }
    }
}

macro_rules! real {
    ($type:ident, $format:ident) => {
        impl Real for $type {
            const FORMAT: Format = Format::$format;
            const ZERO: Self = 0.0;
            const ONE: Self = 1.0;
            const NAN: Self = $type::NAN;
            const INFINITY: Self = $type::INFINITY;
            const TINY: Self = $type::MIN_POSITIVE;
            const HUGE: Self = 0.5 / $type::MIN_POSITIVE;
            const SMALL: Self = 1.0 / Self::LARGE;
            const LARGE: Self = moderate_limit(Format::$format) as Self;
            const BOOST: Self = 256.0 / $type::EPSILON;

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

        impl Stored for $type {
            type Real = Self;
            const STORED: Format = Format::$format;
        }
    };
}
real!(f32, F32);
real!(f64, F64);

/// A format that is fixed when the kernel is compiled.
pub trait Stored {
    type Real: Real;
    const STORED: Format;

    /// Runs `body` with the format of a product, which is this one or the sums', as a constant.
    fn specialise_product<R>(format: Format, mut body: impl FnMut(Format) -> R) -> R {
        if Self::STORED.bytes() == 2 && format == Format::F32 {
            body(Format::F32)
        } else {
            body(Self::STORED)
        }
    }
}

pub struct F16;
pub struct Bf16;

impl Stored for F16 {
    type Real = f32;
    const STORED: Format = Format::F16;
}

impl Stored for Bf16 {
    type Real = f32;
    const STORED: Format = Format::Bf16;
}

/// A number to divide by, several times and without the branches of a full division.
///
/// A quotient that is representable comes out exact, so equal rows cancel to an exact zero.
/// Dividing by zero, infinity or NaN gives NaN.
#[derive(Clone, Copy)]
pub struct Divisor<T> {
    scale: T,
    scaled: T,
    reciprocal: T,
}

impl<T: Real> Divisor<T> {
    pub fn new(value: T) -> Self {
        let scale = if value.abs() < T::TINY * T::BOOST { T::BOOST } else { T::ONE };
        Self::with_scale(value, if value.abs() >= T::HUGE { T::of(0.0625) } else { scale })
    }

    /// Right only for magnitudes from `TINY` to `HUGE`.
    pub fn moderate(value: T) -> Self {
        Self::with_scale(value, T::ONE)
    }

    /// What to multiply the dividends by, and the divisor for those products.
    pub fn scale_apart(value: T) -> (T, Self) {
        let divisor = Self::new(value);
        (divisor.scale, Self { scale: T::ONE, ..divisor })
    }

    fn with_scale(value: T, scale: T) -> Self {
        Self { scale, scaled: value * scale, reciprocal: (value * scale).rough_reciprocal() }
    }

    /// A quotient that may be an ulp or two off, in half the instructions.
    pub fn estimate(self, dividend: T) -> T {
        dividend * self.scale * self.reciprocal
    }

    pub fn divide(self, dividend: T) -> T {
        let dividend = dividend * self.scale;
        let quotient = dividend * self.reciprocal;
        (-quotient).fma(self.scaled, dividend).fma(self.reciprocal, quotient)
    }
}

/// The square root and its reciprocal. Both are NaN unless `value` is positive and finite.
pub fn root_and_reciprocal<T: Real>(value: T) -> (T, T) {
    let guess = value.rough_reciprocal_root();
    let root = value * guess;
    let root = (-root).fma(root, value).fma(guess * T::of(0.5), root);
    (root, (-root).fma(guess, T::ONE).fma(guess, guess))
}
