//! The largest magnitude among many numbers, in one instruction a part.

use core::marker::PhantomData;

use super::{Number, Real};
use crate::arch::math::{Instructions, larger_or_nan};
use crate::arch::warp::{Shuffled, warp_reduce};

/// It compares the high words as if they were `f32`. So an `f64` keeps 20 bits of its fraction, and one
/// from 2¹⁰¹⁷ on counts as NaN. NaN is above all.
#[derive(Clone, Copy)]
pub struct Peak<T>(f32, PhantomData<T>);

impl<T: Number> Peak<T> {
    pub fn of<const A: usize, const B: usize>(values: &[[T; B]; A]) -> Self {
        let of_line = |line: &[T; B]| {
            (0..B)
                .fold(0.0, |peak, b| larger_or_nan(peak, line[b].over_parts(Self::magnitude, larger_or_nan)))
        };
        Self(
            (1..A).fold(of_line(&values[0]), |peak, a| larger_or_nan(peak, of_line(&values[a]))),
            PhantomData,
        )
    }

    /// With one more number.
    #[cfg(delayed)]
    pub fn with(self, value: T) -> Self {
        Self(larger_or_nan(self.0, value.over_parts(Self::magnitude, larger_or_nan)), PhantomData)
    }

    fn magnitude(part: T::Real) -> f32 {
        Instructions::abs(f32::from_bits(part.high_bits()))
    }

    /// That of each group of `lanes`.
    pub fn over(self, lanes: u32) -> Self {
        Self(warp_reduce(self.0, lanes, larger_or_nan), PhantomData)
    }

    pub fn get(self) -> T::Real {
        T::Real::from_lanes(u64::from(self.0.to_bits()) << (8 * size_of::<T::Real>() - 32))
    }
}
