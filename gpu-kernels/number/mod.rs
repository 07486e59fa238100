//! The types that kernels compute in.

#[cfg(complex)]
pub mod complex;
pub mod divisor;
#[cfg(any(decomposition, jacobi, large_spectrum, panel_qr, qr))]
pub mod orthogonal;
pub mod peak;
#[cfg(any(decomposition, jacobi, large_spectrum))]
pub mod power;
pub mod real;
#[cfg(any(decomposition, jacobi, large_spectrum, panel_qr, qr))]
pub mod scale;

use core::ops::{Add, Mul, Neg, Sub};

pub use self::divisor::Divisor;
pub use self::peak::Peak;
pub use self::real::Real;
use crate::abi::Format;
use crate::abi::scaling::{exponent, overflow_limit, scalbn};
use crate::arch::math::{self, Instructions};
use crate::arch::memory::{Chunk, Word};
use crate::arch::warp::Parts;

/// A real or a complex number. What a real one has no use for compiles to nothing.
pub trait Number:
    Word + Parts + PartialEq + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> + Neg<Output = Self>
{
    type Real: Real;
    /// The same kind of number, in `f64`.
    type Wide: Number<Real = f64>;
    const FORMAT: Format;
    const COMPLEX: bool = size_of::<Self>() > size_of::<Self::Real>();
    const IN_A_CHUNK: usize = size_of::<Chunk>() / size_of::<Self>();
    const ZERO: Self;
    const ONE: Self;
    const NAN: Self;

    /// A real number drops `im`.
    fn new(re: Self::Real, im: Self::Real) -> Self;
    fn re(self) -> Self::Real;
    fn im(self) -> Self::Real;

    /// `self * b + c`, in fused steps. Rust never fuses them by itself.
    fn fma(self, b: Self, c: Self) -> Self;

    /// Element `index` of a line, from the chunk that holds it.
    fn of_chunk(chunk: Chunk, index: usize) -> Self;

    /// Word `index` of those that it is stored as.
    fn word(self, index: usize) -> u32;

    fn real(re: Self::Real) -> Self {
        Self::new(re, Self::Real::ZERO)
    }

    /// With `change` made to each part.
    fn map<U: Number>(self, change: impl Fn(Self::Real) -> U::Real) -> U {
        if Self::COMPLEX { U::new(change(self.re()), change(self.im())) } else { U::real(change(self.re())) }
    }

    /// What `each` makes of its one part, or `both` of that for two.
    fn over_parts<V>(self, each: impl Fn(Self::Real) -> V, both: impl Fn(V, V) -> V) -> V {
        if Self::COMPLEX { both(each(self.re()), each(self.im())) } else { each(self.re()) }
    }

    /// `-self`, where that was loaded in a chunk or chosen: see [`Instructions::minus`].
    #[cfg(delayed)]
    fn negated(self) -> Self {
        self.map(Self::Real::minus)
    }

    fn conj(self) -> Self {
        Self::new(self.re(), -self.im())
    }

    fn conj_if(self, wanted: bool) -> Self {
        if Self::COMPLEX && wanted { self.conj() } else { self }
    }

    /// Without its imaginary part, if `wanted`.
    fn real_if(self, wanted: bool) -> Self {
        if Self::COMPLEX && wanted { Self::real(self.re()) } else { self }
    }

    fn times(self, factor: Self::Real) -> Self {
        self.map(|part| part * factor)
    }

    /// `self * factor + c`, fused.
    #[cfg_attr(not(decomposition), allow(dead_code, reason = "the decompositions use it"))]
    fn times_plus(self, factor: Self::Real, c: Self) -> Self {
        Self::new(self.re().fma(factor, c.re()), self.im().fma(factor, c.im()))
    }

    /// `self` less `multiplier * above`. With `flushes`, a part that the multiplier's rounding explains becomes zero.
    fn less_product(self, multiplier: Self, above: Self, flushes: bool) -> Self {
        let rest = (-multiplier).fma(above, self);
        let flushed = |rest: Self::Real, own: Self::Real| {
            if flushes & (rest.abs() < own.abs() * Self::Real::ROUNDOFF) { Self::Real::ZERO } else { rest }
        };
        Self::new(flushed(rest.re(), self.re()), flushed(rest.im(), self.im()))
    }

    /// `self * other.conj()`. Exchanging the two gives the exact conjugate.
    fn times_conjugate(self, other: Self) -> Self {
        if !Self::COMPLEX {
            return self * other;
        }
        let (a, b) = (self, other);
        Self::new(a.re().fma(b.re(), a.im() * b.im()), a.im() * b.re() - a.re() * b.im())
    }

    /// The square of the modulus, plus `sum`.
    fn square_plus(self, sum: Self::Real) -> Self::Real {
        self.re().fma(self.re(), if Self::COMPLEX { self.im().fma(self.im(), sum) } else { sum })
    }

    /// The modulus times `weight`, plus `sum`. No square is taken that could overflow.
    fn modulus_times_plus(self, weight: Self::Real, sum: Self::Real) -> Self::Real {
        if !Self::COMPLEX {
            return self.re().abs().fma(weight, sum);
        }
        let larger = self.larger_part().larger(Self::Real::TINY);
        let divisor = Divisor::new(larger);
        let squares = self.map::<Self>(|part| divisor.estimate(part)).square_plus(Self::Real::TINY);
        (larger * weight).fma(squares * squares.quick_reciprocal_root(), sum)
    }

    #[cfg_attr(not(decomposition), allow(dead_code, reason = "the decompositions use it"))]
    fn modulus(self) -> Self::Real {
        if Self::COMPLEX { self.modulus_times_plus(Self::Real::ONE, Self::Real::ZERO) } else { self.size() }
    }

    /// |re| + |im|, by which LAPACK ranks pivots.
    fn size(self) -> Self::Real {
        self.over_parts(Self::Real::abs, |re, im| re + im)
    }

    /// That, but for a sign, which callers mask away.
    fn signed_size(self) -> Self::Real {
        if Self::COMPLEX { self.size() } else { self.re() }
    }

    fn larger_part(self) -> Self::Real {
        self.over_parts(Self::Real::abs, Self::Real::larger)
    }

    /// Whether each part's magnitude is below `limit`, and so none is NaN.
    fn is_below(self, limit: Self::Real) -> bool {
        self.over_parts(|part| part.abs() < limit, |re, im| re & im)
    }

    fn is_finite(self) -> bool {
        self.is_below(Self::Real::INFINITY)
    }

    /// The larger part's [`exponent`].
    fn exponent(self) -> i32 {
        self.over_parts(|part| exponent(part.to_f64()), i32::max)
    }

    /// Times 2 to any `scale_exponent`.
    fn scalbn(self, scale_exponent: i32) -> Self {
        self.map(|part| Self::Real::of(scalbn(part.to_f64(), scale_exponent)))
    }

    /// The same number in another precision.
    fn cast<U: Number>(self) -> U {
        self.map(|part| U::Real::of(part.to_f64()))
    }

    /// `format`, as a constant where this type has only the one.
    fn narrow_down(format: Format) -> Format {
        if Self::FORMAT == Format::F32 { format } else { Self::FORMAT }
    }

    /// The least magnitude that is infinite once stored as `format`.
    fn overflow(format: Format) -> Self::Real {
        Self::Real::of_f32(overflow_limit(Self::narrow_down(format)))
    }

    /// Widens the bits of a 16-bit `format`.
    fn widen(format: Format, bits: u16) -> Self {
        let single = if format == Format::F16 { math::f16_to_f32(bits) } else { math::bf16_to_f32(bits) };
        Self::real(Self::Real::of_f32(single))
    }

    /// Rounds to a 16-bit `format`.
    fn narrow(self, format: Format) -> u16 {
        let single = self.re().to_f32();
        if format == Format::F16 { math::f32_to_f16(single) } else { math::f32_to_bf16(single) }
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

/// The chunk that holds these elements.
pub fn chunk_of<T: Number>(element: impl Fn(usize) -> T) -> Chunk {
    let words = T::BYTES as usize / 4;
    core::array::from_fn(|word| element(word / words).word(word % words))
}

/// A format that is fixed when the kernel is compiled.
pub trait Stored {
    type Number: Number;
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

impl<T: Number> Stored for T {
    type Number = T;
    const STORED: Format = T::FORMAT;
}

pub struct F16;
pub struct Bf16;

impl Stored for F16 {
    type Number = f32;
    const STORED: Format = Format::F16;
}

impl Stored for Bf16 {
    type Number = f32;
    const STORED: Format = Format::Bf16;
}
