//! The values of a condensed form by bisection on Sturm counts: LAPACK's `stebz`, and `laneg` for a bidiagonal matrix.
//!
//! It halves the range of a number's bits, so every value gets all its digits in as many passes as it has bits.

use crate::arch::stay_rolled;
use crate::arch::warp::{lane_id, warp_vote_ballot};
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
        let own = lane_id() & (lanes - 1);
        while unknown > 0 {
            stay_rolled();
            let bits = lanes.trailing_zeros().max(1).min(unknown);
            unknown -= bits;
            let trial = key | u64::from((own & ((1 << bits) - 1)).max(1)) << unknown;
            let reached =
                warp_vote_ballot(self.count_below(Self::number(trial)) <= index) >> (lane_id() - own);
            let digit = (0..bits).rev().fold(0, |digit, bit| {
                stay_rolled();
                digit | (reached >> ((digit | 1 << bit) & (lanes - 1)) & 1) << bit
            });
            key |= u64::from(digit) << unknown;
        }
        let (value, least) = (Self::number(key), if SYMMETRIC { Self::least_pivot() } else { negligible() });
        if value.abs() <= least { T::ZERO } else { value }
    }

    fn number(key: u64) -> T {
        T::from_lanes(if key & Self::SIGN != 0 { key ^ Self::SIGN } else { !key })
    }

    /// A smaller pivot counts as this one, whose reciprocal is finite.
    fn least_pivot() -> T {
        power_of_two(if T::WIDE { -900 } else { -120 })
    }

    /// The negative pivots of T - x I, or of BᵀB - x² I.
    fn count_below(self, x: T) -> u32 {
        let (least, mut count) = (Self::least_pivot(), 0);
        // No singular value of a scaled matrix comes near this, and its square is finite.
        let most = power_of_two(48);
        let shift = if SYMMETRIC {
            x
        } else if x < most {
            x * x
        } else {
            most * most
        };
        // Of the last pivot: its reciprocal, or what it has gained over itself.
        let mut carried = T::ZERO;
        let mut step = |k| {
            let [diagonal, above] = self.pairs.pair(k);
            let gain = carried.fma(above, -shift);
            let pivot = if SYMMETRIC { (-carried).fma(above, diagonal - shift) } else { diagonal + gain };
            let is_zero = pivot.abs() < least;
            if SYMMETRIC {
                let pivot = if is_zero { least } else { pivot };
                (count, carried) = (count + (pivot.high_bits() >> 31), pivot.rough_reciprocal());
            } else {
                count += pivot.high_bits() >> 31;
                let ratio = gain * pivot.rough_reciprocal();
                carried = if is_zero { -T::ONE * T::BOOST } else { ratio };
            }
        };
        const TOGETHER: u32 = 8;
        for first in 0..self.n / TOGETHER {
            stay_rolled();
            (0..TOGETHER).for_each(|k| step(first * TOGETHER + k));
        }
        for k in self.n / TOGETHER * TOGETHER..self.n {
            stay_rolled();
            step(k);
        }
        count
    }
}
