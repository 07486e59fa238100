//! Real powers and logarithms, which the GPU does not have in `f64`.

use core::f64::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E};

use crate::abi::decomposition::Raising;
use crate::abi::scaling::{exponent, scalbn};
use crate::arch::math::Instructions;
use crate::number::{Divisor, Number, Real};

/// No result with an exponent beyond this is finite and not zero.
const REACH: f64 = 2048.0;

impl Raising {
    /// What becomes of the eigenvalue `value` 2^`scale_exponent`.
    pub(crate) fn apply<T: Real>(&self, value: T, scale_exponent: i32) -> T {
        T::of(match value.to_f64() {
            value if self.floors(value, scale_exponent) => self.of_floor,
            value if self.is_logarithm => logarithm_of(value, scale_exponent),
            value => raised(value, scale_exponent, self.exponent),
        })
    }
}

/// For a positive `value` times 2^`scale_exponent`, the nearest power of two, and the logarithm of the rest.
fn split(value: f64, scale_exponent: i32) -> (f64, f64) {
    let top = exponent(value);
    let fraction = scalbn(value, -top);
    let (fraction, top) = if fraction < FRAC_1_SQRT_2 { (2.0 * fraction, top - 1) } else { (fraction, top) };
    (f64::from(top + scale_exponent), logarithm(fraction))
}

/// ln(`value` 2^`scale_exponent`), for a positive `value`.
fn logarithm_of(value: f64, scale_exponent: i32) -> f64 {
    let (whole, rest) = split(value, scale_exponent);
    whole.fma(LN_2, rest)
}

/// (`value` 2^`scale_exponent`)^`power`, for a positive `value`.
fn raised(value: f64, scale_exponent: i32, power: f64) -> f64 {
    let (whole, rest) = split(value, scale_exponent);
    let part = rest * LOG2_E;
    let total = power * (whole + part);
    if Instructions::abs(total) > REACH {
        return if total > 0.0 { f64::INFINITY } else { 0.0 };
    }
    // The large terms cancel before anything is rounded.
    let nearest = (total + REACH + 0.5) as i32 - REACH as i32;
    let rest = power.fma(part, power.fma(whole, -f64::from(nearest)));
    scalbn(exponential(rest * LN_2), nearest)
}

/// Within a factor √2 of 1, as 2 atanh((x - 1) / (x + 1)).
fn logarithm(x: f64) -> f64 {
    let ratio = Divisor::moderate(x + 1.0).divide(x - 1.0);
    ratio * (0..11).rev().fold(0.0, |sum, k| (ratio * ratio).fma(sum, 2.0 / f64::from(2 * k + 1)))
}

/// Within ln √2 of 0, by Taylor's series.
fn exponential(x: f64) -> f64 {
    (1..15).rev().fold(1.0, |sum, k| (x * (1.0 / f64::from(k))).fma(sum, 1.0))
}
