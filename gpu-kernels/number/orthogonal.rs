//! The numbers of one reflection and of one plane rotation, in a matrix that has been scaled.

use crate::abi::decomposition;
use crate::number::real::{root_and_reciprocal, with_sign_of};
use crate::number::scale::epsilon;
use crate::number::{Divisor, Number, Real};

/// Whether a sum of squares has kept its digits. What has not is [`negligible`].
fn is_significant<T: Real>(squares: T) -> bool {
    squares >= T::TINY * T::BOOST
}

/// See [`decomposition::negligible`].
pub fn negligible<T: Real>() -> T {
    T::of(const { decomposition::negligible(T::FORMAT) })
}

/// Whether the element `between` two on the diagonal is a rounding error of their geometric mean.
pub fn separates<T: Real>(first: T, between: T, last: T) -> bool {
    let (twice, least) = (epsilon::<T>() + epsilon(), negligible::<T>());
    between * between <= (first * last).abs().fma(twice * twice, least * least)
}

/// Householder's I + `factor` v vᴴ, which takes a vector x to `beta` times the first unit vector.
///
/// v is x with `head` for its first element, so the rest of x needs no pass. Its inverse has the conjugate factor.
#[derive(Clone, Copy)]
pub struct Reflection<T: Number> {
    pub head: T,
    pub factor: T,
    pub beta: T::Real,
}

impl<T: Number> Reflection<T> {
    /// From x's first element and the sum of the others' squares, with LAPACK's signs.
    pub fn new(first: T, rest: T::Real) -> Self {
        let squares = first.square_plus(rest);
        let beta = -with_sign_of(root_and_reciprocal(squares).0, first.re());
        let head = T::new(first.re() - beta, first.im());
        let factor = Divisor::moderate(head.map::<T>(|part| beta * part)).divide(T::ONE);
        let is_needed = ((rest > T::Real::ZERO) | (first.im() != T::Real::ZERO)) & is_significant(squares);
        let if_needed = |value| if is_needed { value } else { T::ZERO };
        Self {
            head: if_needed(head),
            factor: if_needed(factor),
            beta: if is_needed { beta } else { first.re() },
        }
    }
}

#[derive(Clone, Copy)]
pub struct Rotation<T> {
    pub cosine: T,
    pub sine: T,
}

impl<T: Real> Rotation<T> {
    pub const NONE: Self = Self { cosine: T::ONE, sine: T::ZERO };
    /// It takes (x, y) to (y, -x).
    pub const QUARTER: Self = Self { cosine: T::ZERO, sine: T::ONE };

    /// The rotation that takes (x, y) to (r, 0), and r.
    pub fn clearing(x: T, y: T) -> (Self, T) {
        let squares = x.fma(x, y * y);
        let reciprocal = squares.quick_reciprocal_root();
        let either = |needed, idle| if is_significant(squares) { needed } else { idle };
        let (cosine, sine) = (either(x * reciprocal, T::ONE), either(y * reciprocal, T::ZERO));
        (Self { cosine, sine }, either(squares * reciprocal, x))
    }

    /// The smaller rotation that makes a symmetric 2 x 2 matrix diagonal, and its tangent.
    pub fn diagonalising(first: T, corner: T, last: T) -> (Self, T) {
        let (gap, twice) = (first - last, corner + corner);
        let squares = gap.fma(gap, twice * twice);
        let tangent =
            twice * (gap + with_sign_of(squares * squares.quick_reciprocal_root(), gap)).rough_reciprocal();
        let tangent = if is_significant(squares) { tangent } else { T::ZERO };
        let cosine = tangent.fma(tangent, T::ONE).quick_reciprocal_root();
        (Self { cosine, sine: tangent * cosine }, tangent)
    }

    /// Without the error of `f32`'s rough root. Among equal values that is the same each time, and would add up.
    pub fn normalised(self) -> Self {
        if T::WIDE {
            return self;
        }
        let Self { cosine, sine } = self;
        let half_defect = (-sine).fma(sine, (-cosine).fma(cosine, T::ONE)) * T::of(0.5);
        Self { cosine: cosine.fma(half_defect, cosine), sine: sine.fma(half_defect, sine) }
    }

    pub fn apply<V: Number<Real = T>>(self, x: V, y: V) -> (V, V) {
        let turn = |x: T, y: T| (self.cosine.fma(x, self.sine * y), (-self.sine).fma(x, self.cosine * y));
        let (re, im) = (turn(x.re(), y.re()), turn(x.im(), y.im()));
        (V::new(re.0, im.0), V::new(re.1, im.1))
    }
}
