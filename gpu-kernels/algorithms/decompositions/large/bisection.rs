//! The values of a condensed form by bisection on Sturm counts: LAPACK's `stebz`, and `laneg` for a bidiagonal matrix.
//!
//! It halves the range of a number's bits, so every value gets all its digits in as many passes as it has bits.

use crate::arch::stay_rolled;
use crate::arch::warp::{WARP, lane_id, warp_shuffle_idx};
use crate::layout::pack::Pack;
use crate::layout::work_area::List;
use crate::number::Real;
use crate::number::orthogonal::negligible;
use crate::number::scale::power_of_two;

/// Pair k is what [`Self::pair`] makes of column k.
#[derive(Clone, Copy)]
pub struct Sturm<T, const SYMMETRIC: bool> {
    pub pairs: List<T>,
    pub n: u32,
}

impl<T: Real, const SYMMETRIC: bool> Sturm<T, SYMMETRIC> {
    const SIGN: u64 = 1 << (8 * T::BYTES - 1);

    pub fn pair(diagonal: T, above: T) -> [T; 2] {
        [if SYMMETRIC { diagonal } else { diagonal * diagonal }, above * above]
    }

    /// The value with `index` others before it, in ascending order.
    ///
    /// Several `lanes` try the next few halvings at once, and find the same bits as one does.
    pub fn value(self, index: u32, lanes: u32) -> T {
        // Keys ascend as numbers do. Those of singular values have no sign to find.
        let (mut key, mut unknown) =
            if SYMMETRIC { (0, 8 * T::BYTES) } else { (Self::SIGN, 8 * T::BYTES - 1) };
        // At first, all values of a warp have the same bits.
        let mut width = WARP;
        while unknown > 0 {
            stay_rolled();
            let bits = width.trailing_zeros().max(1).min(unknown);
            unknown -= bits;
            let count = self.count_below(Self::number(
                key | u64::from((lane_id() & (width - 1) & ((1 << bits) - 1)).max(1)) << unknown,
            ));
            let digit = (0..bits).rev().fold(0, |digit, bit| {
                stay_rolled();
                digit | u32::from(warp_shuffle_idx(count, digit | 1 << bit, width) <= index) << bit
            });
            (key, width) = (key | u64::from(digit) << unknown, lanes);
        }
        if Self::number(key).abs() <= Self::least_pivot() { T::ZERO } else { Self::number(key) }
    }

    fn number(key: u64) -> T {
        T::from_lanes(if key & Self::SIGN != 0 { key ^ Self::SIGN } else { !key })
    }

    /// A smaller pivot counts as this one. Its reciprocal times a square is finite, or in `f32` at least no NaN.
    fn least_pivot() -> T {
        if SYMMETRIC { power_of_two(if T::WIDE { -900 } else { -120 }) } else { T::TINY }
    }

    /// The negative pivots of T - x I, or of BᵀB - x² I.
    fn count_below(self, x: T) -> u32 {
        let (least, mut count) = (Self::least_pivot(), 0);
        // No singular value of a scaled matrix counts outside these, and their squares are normal.
        let within = if x < power_of_two(48) { x.larger(negligible()) } else { power_of_two(48) };
        let shift = if SYMMETRIC { x } else { within * within };
        // Of the last pivot: its reciprocal, or what it has gained over itself.
        let mut carried = T::ZERO;
        let mut step = |[diagonal, above]: [T; 2]| {
            let gain = carried.fma(above, -shift);
            let pivot = if SYMMETRIC { (-carried).fma(above, diagonal - shift) } else { diagonal + gain };
            let is_zero = pivot.abs() < least;
            let pivot = if is_zero { least } else { pivot };
            count += pivot.high_bits() >> 31;
            carried = match SYMMETRIC {
                true => pivot.rough_reciprocal(),
                false if is_zero => -T::BOOST,
                false => gain * pivot.rough_reciprocal(),
            };
        };
        const TOGETHER: u32 = 16;
        let len = Pack::<T>::LEN;
        for group in 0..self.n / TOGETHER {
            stay_rolled();
            for index in 0..2 * TOGETHER / len {
                let pack = self.pairs.pack(group * 2 * TOGETHER / len + index);
                (0..len / 2).for_each(|pair| step([pack.get(2 * pair), pack.get(2 * pair + 1)]));
            }
        }
        for k in self.n / TOGETHER * TOGETHER..self.n {
            stay_rolled();
            step(self.pairs.pair(k));
        }
        count
    }
}
