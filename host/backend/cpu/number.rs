//! The types that arithmetic is done in.

use std::ops::{Add, AddAssign, Div, Mul, Neg};

use bytemuck::Pod;
use pulp::Simd;
use warpmat_kernels::abi::Format;
use warpmat_kernels::abi::scaling::{exponent, scalbn};

use super::lanes::Lanes;

/// A real or a complex number. Its parts pass through `f64`, which is exact and compiles to nothing.
pub(super) trait Number:
    Pod
    + Send
    + Sync
    + PartialEq
    + Add<Output = Self>
    + AddAssign
    + Mul<Output = Self>
    + Div<Output = Self>
    + Neg<Output = Self>
{
    type Lanes<S: Simd>: Lanes<Number = Self>;
    /// The type of its real part.
    type Part: Number;
    /// The same kind of number, in `f64`.
    type Wide: Number;
    const FORMAT: Format;
    const COMPLEX: bool = Self::FORMAT.is_complex();
    const PARTS: usize = size_of::<Self>() / size_of::<Self::Part>();

    fn lanes<S: Simd>(simd: S) -> Self::Lanes<S>;
    /// Rounds each part. A real number drops `im`.
    fn new(re: f64, im: f64) -> Self;
    fn re(self) -> f64;
    fn im(self) -> f64;

    #[inline(always)]
    fn real(re: f64) -> Self {
        Self::new(re, 0.0)
    }

    #[inline(always)]
    fn cast<U: Number>(self) -> U {
        U::new(self.re(), self.im())
    }

    /// With `change` made to each part.
    #[inline(always)]
    fn map(self, change: impl Fn(f64) -> f64) -> Self {
        Self::new(change(self.re()), if Self::COMPLEX { change(self.im()) } else { 0.0 })
    }

    #[inline(always)]
    fn conj(self) -> Self {
        if Self::COMPLEX { Self::new(self.re(), -self.im()) } else { self }
    }

    #[inline(always)]
    fn conj_if(self, wanted: bool) -> Self {
        if wanted { self.conj() } else { self }
    }

    #[inline(always)]
    fn times(self, factor: Self::Part) -> Self {
        self.map(|part| (factor * Self::Part::real(part)).re())
    }

    /// |re| + |im|, by which LAPACK ranks pivots.
    #[inline(always)]
    fn size(self) -> f64 {
        if Self::COMPLEX { Self::real(self.re().abs() + self.im().abs()).re() } else { self.re().abs() }
    }

    /// The larger of the parts' magnitudes, or NaN if either is.
    #[inline(always)]
    fn larger_part(self) -> f64 {
        let (re, im) = (self.re().abs(), self.im().abs());
        if Self::COMPLEX && (im > re || im.is_nan()) { im } else { re }
    }

    #[inline(always)]
    fn modulus(self) -> f64 {
        if Self::COMPLEX { self.re().hypot(self.im()) } else { self.re().abs() }
    }

    #[inline(always)]
    fn is_finite(self) -> bool {
        self.larger_part().is_finite()
    }

    #[inline(always)]
    fn exponent(self) -> i32 {
        exponent(self.larger_part())
    }

    /// Times 2 to any `scale_exponent`.
    #[inline(always)]
    fn scalbn(self, scale_exponent: i32) -> Self {
        self.map(|part| scalbn(part, scale_exponent))
    }
}

/// Evaluates `body` with `$number` naming the type that `format` is computed in.
macro_rules! with_number {
    ($format:expr, $number:ident => $body:expr) => {
        match $format {
            Format::F32 | Format::F16 | Format::Bf16 => {
                type $number = f32;
                $body
            }
            Format::F64 => {
                type $number = f64;
                $body
            }
            #[cfg(feature = "complex")]
            Format::C64 => {
                type $number = crate::Complex<f32>;
                $body
            }
            #[cfg(feature = "complex")]
            Format::C128 => {
                type $number = crate::Complex<f64>;
                $body
            }
        }
    };
}
pub(super) use with_number;
