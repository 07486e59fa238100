//! The elements in the caller's memory, and their conversion to the numbers of a tile.

use half::{bf16, f16};
use warpmat_kernels::abi::Format;

use crate::backend::cpu::number::Number;

/// Evaluates `body` with `$stored` naming the type of `format`.
macro_rules! with_stored {
    ($format:expr, $stored:ident => $body:expr) => {
        with_stored!($format, $stored => $body; F32 f32, F64 f64, F16 half::f16, Bf16 half::bf16,
            #[cfg(feature = "complex")] C64 crate::Complex<f32>, #[cfg(feature = "complex")] C128 crate::Complex<f64>)
    };
    ($format:expr, $stored:ident => $body:expr; $($(#[$built:meta])? $variant:ident $type:ty),*) => {
        match $format {$(
            $(#[$built])?
            Format::$variant => {
                type $stored = $type;
                $body
            }
        )*}
    };
}

pub(crate) use with_stored;

/// `value`, rounded as storing it in `format` would round it.
#[inline(always)]
pub fn round_to<T: Number>(format: Format, value: T) -> T {
    with_stored!(format, S => S::narrow(value).widen())
}

/// Whether any operation moves elements `S` to or from a tile of `T`. No code is made for the other pairs.
pub const fn meets<S: Stored, T: Number>() -> bool {
    if T::COMPLEX { size_of::<S>() > 2 } else { !S::IS_COMPLEX }
}

/// An element in memory.
pub trait Stored: Copy {
    const IS_COMPLEX: bool = false;
    fn widen<T: Number>(self) -> T;
    /// The parts must be exact in the type that this one is computed in.
    fn of_parts(re: f64, im: f64) -> Self;

    #[inline(always)]
    fn narrow(value: impl Number) -> Self {
        Self::of_parts(value.re(), value.im())
    }
}

impl<S: Number> Stored for S {
    const IS_COMPLEX: bool = S::COMPLEX;

    #[inline(always)]
    fn widen<T: Number>(self) -> T {
        self.cast()
    }

    #[inline(always)]
    fn of_parts(re: f64, im: f64) -> Self {
        Self::new(re, im)
    }
}

macro_rules! half_floats {
    ($($type:ty),*) => {$(
        impl Stored for $type {
            #[inline(always)]
            fn widen<T: Number>(self) -> T {
                f32::from(self).cast()
            }

            #[inline(always)]
            fn of_parts(re: f64, _: f64) -> Self {
                Self::from_f32(re as f32)
            }
        }
    )*};
}

half_floats!(f16, bf16);
