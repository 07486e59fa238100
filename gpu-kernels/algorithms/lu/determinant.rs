//! A product of pivots that cannot overflow.

use core::f64::consts::{LN_2, SQRT_2};

use crate::abi::scaling::power_of_two;
use crate::abi::{SUCCESS, Strided};
use crate::arch::warp::warp_reduce;
use crate::number::real::root_and_reciprocal;
use crate::number::{Divisor, Number, Real};

const MANTISSA_BITS: u32 = f64::MANTISSA_DIGITS - 1;
const BIAS: i32 = f64::MAX_EXP - 1;

/// `mantissa` times 2 to the `exponent`, with the magnitude of the mantissa's larger part from 1 to 2.
#[derive(Clone, Copy)]
pub struct Determinant<T: Number> {
    mantissa: T::Wide,
    exponent: i32,
}

impl<T: Number> Determinant<T> {
    pub const ONE: Self = Self { mantissa: T::Wide::ONE, exponent: 0 };

    pub fn multiply(&mut self, pivot: T) {
        let pivot = pivot.cast::<T::Wide>();
        let (subnormal, boosted) = (larger_part(pivot) < f64::TINY, pivot.times(f64::BOOST));
        let pivot = Self::split(if subnormal { boosted } else { pivot });
        let boost = if subnormal { Determinant::<f64>::split(f64::BOOST).exponent } else { 0 };
        let product = Self::split(self.mantissa * pivot.mantissa);
        *self = Self { exponent: self.exponent + pivot.exponent + product.exponent - boost, ..product };
    }

    pub fn undo_scale(&mut self, scale_exponent: i32) {
        self.exponent -= scale_exponent;
    }

    pub fn exchange_rows(&mut self, times: u32) {
        self.mantissa = if times % 2 == 1 { -self.mantissa } else { self.mantissa };
    }

    /// The product over each group of `lanes`.
    pub fn product_over(self, lanes: u32) -> Self {
        let product = Self::split(warp_reduce(self.mantissa, lanes, |a, b| a * b));
        let exponents = warp_reduce(self.exponent as u32, lanes, u32::wrapping_add) as i32;
        Self { exponent: product.exponent + exponents, ..product }
    }

    /// The determinant of a matrix whose LU had this `status`.
    pub fn value(self, status: i32) -> T {
        let value = match status {
            SUCCESS => self.mantissa.scalbn(self.exponent),
            1.. => T::Wide::ZERO,
            _ => T::Wide::NAN,
        };
        value.cast()
    }

    /// Writes the sign and the logarithm of a matrix whose LU had this `status`.
    ///
    /// # Safety
    ///
    /// `result` must be an output with a row of two elements.
    pub unsafe fn write(self, result: Strided, status: i32) {
        let (sign, logarithm) = match status {
            SUCCESS => self.sign_and_logarithm(),
            1.. => (T::Wide::ZERO, f64::NEG_INFINITY),
            _ => (T::Wide::NAN, f64::NAN),
        };
        // SAFETY: the caller vouches for the elements.
        unsafe {
            result.holding(T::FORMAT).set(0u32, 0u32, sign.cast::<T>());
            result.holding(T::FORMAT).set(0u32, 1u32, logarithm.cast::<T>());
        }
    }

    fn sign_and_logarithm(self) -> (T::Wide, f64) {
        let Self { mantissa, exponent } = self;
        if !T::COMPLEX {
            let sign = if mantissa.re() < 0.0 { -1.0 } else { 1.0 };
            return (T::Wide::real(sign), logarithm::<T::Real>(mantissa.re(), exponent));
        }
        let modulus = root_and_reciprocal(mantissa.square_plus(0.0)).0;
        let (divisor, split) = (Divisor::moderate(modulus), Determinant::<f64>::split(modulus));
        (
            mantissa.map(|part| divisor.divide(part)),
            logarithm::<T::Real>(split.mantissa, exponent + split.exponent),
        )
    }

    fn split(normal: T::Wide) -> Self {
        let exponent = (larger_part(normal).to_bits() >> MANTISSA_BITS) as i32 - BIAS;
        let mantissa = if T::COMPLEX {
            // In two steps, as 2 to the lowest of these exponents is subnormal.
            normal.times(power_of_two(1 - exponent)).times(0.5)
        } else {
            let bits = normal.re().to_bits().wrapping_sub((i64::from(exponent) << MANTISSA_BITS) as u64);
            T::Wide::real(f64::from_bits(bits))
        };
        Self { mantissa, exponent }
    }
}

/// With `core`'s own magnitude, which rustc can work out for a constant.
fn larger_part(value: impl Number<Real = f64>) -> f64 {
    value.over_parts(f64::abs, f64::larger)
}

/// The GPU has no logarithm in `f64`. With m near 1, ln m = 2 atanh((m - 1) / (m + 1)) converges fast.
fn logarithm<T: Real>(mantissa: f64, exponent: i32) -> f64 {
    let terms: u32 = if T::WIDE { 11 } else { 6 };
    let halve = mantissa.abs() > SQRT_2;
    let m = mantissa.abs() * if halve { 0.5 } else { 1.0 };
    let z = Divisor::moderate(m + 1.0).divide(m - 1.0);
    let series = (0..terms).rfold(0.0, |sum: f64, term| sum.fma(z * z, 2.0 / f64::from(2 * term + 1)));
    f64::from(exponent + i32::from(halve)).fma(LN_2, z * series)
}
