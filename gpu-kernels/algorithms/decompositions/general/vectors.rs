//! Eigenvectors, by back substitution in the block triangle, as in LAPACK's `trevc`.

use super::blocks::at_least;
use super::{Eig, Team, Value, sum, times};
use crate::number::orthogonal::negligible;
use crate::number::real::root_and_reciprocal;
use crate::number::scale::{Scale, epsilon};
use crate::number::{Divisor, Number, Real};

/// A solution that outgrows this is scaled down, so that one more division cannot overflow.
const LARGEST: f64 = 256.0;
/// A residual may be so many times n ε ‖A‖.
const MOST_RESIDUAL: f64 = 4.0;

impl<T: Number, W: Team<T::Real>> Eig<T, W> {
    /// Leaves A's vector for `value`, which is H's number `j`, in v.
    pub(super) fn find_vector(self, j: u32, value: Value<T>) {
        let end = self.substitute(j, value);
        for i in self.share(0, self.n()) {
            let element = sum((0..end).map(|l| times(self.q().get(i, l), self.x().get(l, 0))));
            let (origin, scale) = (self.origins().get(i, 0).to_f32(), self.scales().get(i, 0).to_f32());
            self.v().set(origin as u32, 0, Scale::new(scale as i32).apply(element));
        }
        self.team.sync();
        self.normalise();
    }

    /// Leaves H's vector in x, and gives its length: the rest is zero. What is not solved yet is the right-hand side.
    fn substitute(self, j: u32, value: Value<T>) -> u32 {
        let (h, x, zero) = (self.h(), self.x(), Value::<T>::ZERO);
        let least = (epsilon::<T::Real>() * value.size()).larger(negligible());
        let [mut top, mut bottom] = self.block_of(j);
        let end = bottom + 1;
        let mut found =
            if top == bottom { [Value::<T>::ONE, zero] } else { self.block(top).less(value).null_vector() };
        self.team.sync();
        self.share(0, end).for_each(|i| x.set(i, 0, zero));
        loop {
            let size = found[0].size() + found[1].size();
            let factor = if size > T::Real::of(LARGEST) {
                Divisor::new(size).estimate(T::Real::ONE)
            } else {
                T::Real::ONE
            };
            let [first, second] = found.map(|element| element.times(factor));
            for i in self.share(0, end) {
                x.change(i, 0, |element| match i {
                    _ if i < top => {
                        element.times(factor) - times(h.get(i, top), first) - times(h.get(i, bottom), second)
                    }
                    _ if i > bottom => element.times(factor),
                    _ if i == top => first,
                    _ => second,
                });
            }
            self.team.sync();
            if top == 0 {
                return end;
            }
            [top, bottom] = self.block_of(top - 1);
            found = match top == bottom {
                true => {
                    [at_least(h.get(top, top).cast::<Value<T>>() - value, least).divide(x.get(top, 0)), zero]
                }
                false => self.block(top).less(value).solve([x.get(top, 0), x.get(bottom, 0)], least),
            };
            self.team.sync();
        }
    }

    /// Gives v the length 1, and makes its largest element real and positive.
    fn normalise(self) {
        let (v, n) = (self.v(), self.n());
        let scale =
            Scale::new(-(0..n).map(|i| v.get(i, 0).size()).fold(T::Real::ZERO, Real::larger).exponent());
        let (mut place, mut largest, mut squares) = (0, T::Real::ZERO, T::Real::ZERO);
        for i in 0..n {
            let square = scale.apply(v.get(i, 0)).square_plus(T::Real::ZERO);
            (place, largest) = if square > largest { (i, square) } else { (place, largest) };
            squares = squares + square;
        }
        let divisor = Divisor::moderate(root_and_reciprocal(largest * squares).0);
        let factor = scale.apply(v.get(place, 0)).conj();
        self.team.sync();
        for i in self.share(0, n) {
            v.change(i, 0, |element| {
                (scale.apply(element) * factor).real_if(i == place).map(|part| divisor.divide(part))
            });
        }
        self.team.sync();
    }

    /// Whether v is a vector of the matrix with the elements `a` and this `norm`, to rounding. It overwrites x.
    pub(super) fn has_small_residual(
        self,
        a: impl Fn(u32, u32) -> T,
        norm: T::Real,
        value: Value<T>,
    ) -> bool {
        let (x, v, n) = (self.x(), self.v(), self.n());
        for i in self.share(0, n) {
            x.set(i, 0, sum((0..n).map(|l| times(a(i, l), v.get(l, 0)))) - value * v.get(i, 0));
        }
        self.team.sync();
        sum((0..n).map(|i| x.get(i, 0).size()))
            <= T::Real::of(MOST_RESIDUAL * f64::from(n)) * epsilon() * norm
    }
}
