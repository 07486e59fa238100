//! Matrices of order 2, which the iteration leaves on the diagonal.

use super::Value;
use crate::number::real::{root_and_reciprocal, with_sign_of};
use crate::number::scale::{Scale, magnitude, scale_exponent_for};
use crate::number::{Divisor, Number, Real};

/// By rows.
#[derive(Clone, Copy)]
pub struct Block<T>(pub [T; 4]);

impl<T: Number> Block<T> {
    /// The second is the nearer to the last element. A real block's are real, or exact conjugates.
    pub fn values(self) -> [Value<T>; 2] {
        let largest = self.0.map(magnitude).into_iter().fold(0, u32::max);
        let scale_exponent = scale_exponent_for::<T::Real>(largest).unwrap_or(0);
        let [a, b, c, d] = self.0.map(|x| Scale::new(scale_exponent).apply(x));
        let (half_gap, product) = ((a - d).times(T::Real::of(0.5)), b * c);
        let root = square_root(half_gap.fma(half_gap, product));
        let [half_gap, product, d] = [half_gap, product, d].map(T::cast::<Value<T>>);
        let values = if !T::COMPLEX && root.im() != T::Real::ZERO {
            [d + half_gap + root, d + half_gap - root]
        } else {
            // The root with the sign that does not cancel.
            let far =
                half_gap + if root.times_conjugate(half_gap).re() < T::Real::ZERO { -root } else { root };
            let near = if far == Value::<T>::ZERO { far } else { Divisor::new(far).divide(product) };
            [d + far, d - near]
        };
        values.map(|value| Scale::new(-scale_exponent).apply(value))
    }

    pub fn less(self, value: Value<T>) -> Block<Value<T>> {
        let [a, b, c, d] = self.0.map(T::cast::<Value<T>>);
        Block([a - value, b, c, d - value])
    }

    /// What its larger row annihilates, with a size of about 1. It must not be zero.
    pub fn null_vector(self) -> [T; 2] {
        let Self([a, b, c, d]) = self;
        let [left, right] = if a.size() + b.size() > c.size() + d.size() { [a, b] } else { [c, d] };
        let divisor = Divisor::new(left.size() + right.size());
        [right, -left].map(|x| x.map(|part| divisor.divide(part)))
    }

    /// With complete pivoting, where no pivot is below `least`.
    pub fn solve(self, [y, z]: [T; 2], least: T::Real) -> [T; 2] {
        let Self([a, b, c, d]) = self;
        let is_lower = c.size().larger(d.size()) > a.size().larger(b.size());
        let [a, b, y, c, d, z] = if is_lower { [c, d, z, a, b, y] } else { [a, b, y, c, d, z] };
        let is_right = b.size() > a.size();
        let [a, b, c, d] = if is_right { [b, a, d, c] } else { [a, b, c, d] };
        let pivot = at_least(a, least);
        let multiplier = pivot.divide(c);
        let second = at_least(d - multiplier * b, least).divide(z - multiplier * y);
        let first = pivot.divide(y) - pivot.divide(b) * second;
        if is_right { [second, first] } else { [first, second] }
    }
}

/// A pivot that rounding has left at about zero is moved to `least`.
pub fn at_least<T: Number>(pivot: T, least: T::Real) -> Divisor<T> {
    Divisor::moderate(if pivot.size() < least { T::real(least) } else { pivot })
}

/// The one whose real part is not negative.
fn square_root<T: Number>(x: T) -> Value<T> {
    let half = T::Real::of(0.5);
    let square = if T::COMPLEX { (x.modulus() + x.re().size()) * half } else { x.size() };
    if square < T::Real::TINY {
        return Value::<T>::ZERO;
    }
    let (larger, reciprocal) = root_and_reciprocal(square);
    let smaller = x.im() * reciprocal * half;
    match x.re() < T::Real::ZERO {
        true => Value::<T>::new(smaller.size(), with_sign_of(larger, x.im())),
        false => Value::<T>::new(larger, smaller),
    }
}
