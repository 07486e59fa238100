//! The scale of a right-hand side, which lets its sums keep their digits.

use crate::number::{Divisor, Real};

/// What takes a column away from either end of the range, and what takes it back, by the high bits of its `largest` part.
pub fn scales_into_range<T: Real>(largest: u32) -> [T; 2] {
    let shrink = Divisor::moderate(T::BOOST).divide(T::ONE);
    let small = largest < (T::TINY * T::BOOST).high_bits();
    let large = ((T::HUGE * shrink).high_bits() + 1..T::INFINITY.high_bits()).contains(&largest);
    let pick = |if_small, if_large| {
        if small {
            if_small
        } else if large {
            if_large
        } else {
            T::ONE
        }
    };
    [pick(T::BOOST, shrink), pick(shrink, T::BOOST)]
}
