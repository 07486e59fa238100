//! A product of pivots that cannot overflow.

use core::f64::consts::{LN_2, SQRT_2};

use crate::abi::scaling::shifted;
use crate::abi::{SUCCESS, Strided};
use crate::arch::math::Instructions;
use crate::arch::warp::warp_reduce;
use crate::number::real::{Divisor, Real};

const MANTISSA_BITS: u32 = f64::MANTISSA_DIGITS - 1;
const BIAS: i32 = f64::MAX_EXP - 1;

/// `mantissa` times 2 to the `exponent`, with the mantissa's magnitude from 1 to 2.
#[derive(Clone, Copy)]
pub struct Determinant {
    mantissa: f64,
    exponent: i32,
}

impl Determinant {
    pub const ONE: Self = Self { mantissa: 1.0, exponent: 0 };

    pub fn multiply(&mut self, pivot: f64) {
        let subnormal = pivot.abs() < f64::TINY;
        let pivot = Self::split(if subnormal { pivot * f64::BOOST } else { pivot });
        let boost = if subnormal { Self::split(f64::BOOST).exponent } else { 0 };
        let product = Self::split(self.mantissa * pivot.mantissa);
        *self = Self { exponent: self.exponent + pivot.exponent + product.exponent - boost, ..product };
    }

    pub fn undo_shift(&mut self, shift: i32) {
        self.exponent -= shift;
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
    pub fn value(self, status: i32) -> f64 {
        match status {
            SUCCESS => shifted(self.mantissa, self.exponent),
            1.. => 0.0,
            _ => f64::NAN,
        }
    }

    /// Writes the sign and the logarithm of a matrix whose LU had this `status`.
    ///
    /// # Safety
    ///
    /// `result` must be an output with a row of two elements.
    pub unsafe fn write<T: Real>(self, result: Strided, status: i32) {
        let (sign, logarithm) = match status {
            SUCCESS => (if self.mantissa < 0.0 { -1.0 } else { 1.0 }, self.logarithm::<T>()),
            1.. => (0.0, f64::NEG_INFINITY),
            _ => (f64::NAN, f64::NAN),
        };
        // SAFETY: the caller vouches for the elements.
        unsafe {
            result.holding(T::FORMAT).set(0u32, 0u32, T::of(sign));
            result.holding(T::FORMAT).set(0u32, 1u32, T::of(logarithm));
        }
    }

    fn split(normal: f64) -> Self {
        let exponent = (normal.abs().to_bits() >> MANTISSA_BITS) as i32 - BIAS;
        Self {
            mantissa: f64::from_bits(
                normal.to_bits().wrapping_sub((i64::from(exponent) << MANTISSA_BITS) as u64),
            ),
            exponent,
        }
    }

    /// The GPU has no logarithm in `f64`. With m near 1, ln m = 2 atanh((m - 1) / (m + 1)) converges fast.
    fn logarithm<T: Real>(self) -> f64 {
        let terms: u32 = if T::WIDE { 11 } else { 6 };
        let halve = self.mantissa.abs() > SQRT_2;
        let m = self.mantissa.abs() * if halve { 0.5 } else { 1.0 };
        let z = Divisor::moderate(m + 1.0).divide(m - 1.0);
        let series = (0..terms).rfold(0.0, |sum: f64, term| sum.fma(z * z, 2.0 / f64::from(2 * term + 1)));
        f64::from(self.exponent + i32::from(halve)).fma(LN_2, z * series)
    }
}
