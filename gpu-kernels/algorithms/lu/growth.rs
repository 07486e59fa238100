//! Seeing and curing pivot growth, by the rules of [`growth`](crate::abi::growth).

use crate::abi::growth::{limit, shuffle};
use crate::arch::math::Instructions;
use crate::arch::stay_rolled;
use crate::number::{Number, Real};

/// What the elements of U must stay below, if A's `largest` is this. It is not finite if that is not.
pub fn bound<T: Real>(largest: T, n: u32) -> T {
    largest.fma(T::of_f32(limit(n)), T::TINY)
}

/// Shuffles one row of a matrix.
pub fn shuffle_row<T: Number>(n: u32, get: impl Fn(u32) -> T, set: impl Fn(u32, T)) {
    exchange(shuffle(n), get, set);
}

/// Makes one column of A's solution, or inverse, from the shuffled matrix's.
pub fn unshuffle_column<T: Number>(n: u32, get: impl Fn(u32) -> T, set: impl Fn(u32, T)) {
    exchange(shuffle(n).rev(), get, set);
}

fn exchange<T: Number>(
    pairs: impl Iterator<Item = (u32, u32)>,
    get: impl Fn(u32) -> T,
    set: impl Fn(u32, T),
) {
    for (k, other) in pairs {
        stay_rolled();
        let (first, second) = (get(k), get(other));
        set(k, second);
        set(other, first);
    }
}

/// Whether pivot `j` of the factors `lu` has outgrown its column of A, which is formed from them.
///
/// The first pivot is an element of A, and clears nearly every other. One more element clears most of the rest.
pub fn has_outgrown<T: Number>(n: u32, j: u32, lu: impl Fn(u32, u32) -> T) -> bool {
    let floor = lu(j, j).size() * T::Real::of_f32(limit(n).rough_reciprocal());
    let in_a = |i: u32| {
        let terms = (0..i.min(j + 1)).inspect(|_| stay_rolled());
        terms.fold(if i <= j { lu(i, j) } else { T::ZERO }, |sum, k| lu(i, k).fma(lu(k, j), sum))
    };
    floor > lu(0, 0).size() && (j..j + n).all(|i| in_a(if i < n { i } else { i - n }).size() < floor)
}
