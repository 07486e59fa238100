//! The eigenproblem of a general matrix, as in LAPACK's `geev`. The CPU runs this source too.
//!
//! A is balanced, reduced to Hessenberg form, and then by Francis's double-shift QR iteration to a block
//! triangle, with blocks of order 1 and 2. A complex matrix takes the same steps as a real one.
//!
//! The lanes of a [`Team`] share the loops over rows and columns. Each works out every scalar for itself.

mod balance;
mod blocks;
#[cfg(not(target_arch = "nvptx64"))]
pub mod on_host;
mod schur;
mod vectors;

use core::marker::PhantomData;

use crate::abi::general::EigLayout;
use crate::abi::{NOT_CONVERGED, NOT_FINITE, SUCCESS};
use crate::layout::view::strided;
use crate::number::complex::Complex;
use crate::number::scale::{Scale, magnitude, scale_exponent_for};
use crate::number::{Number, Real};

/// The type of a matrix's eigenvalues.
pub type Value<T> = Complex<<T as Number>::Real>;

/// The lanes that share a matrix, and the array of real numbers that they work in.
pub trait Team<R>: Copy {
    fn lane(self) -> u32;
    fn lanes(self) -> u32;
    /// Waits for the other lanes, and orders their accesses.
    #[track_caller]
    fn sync(self);
    fn get(self, index: u32) -> R;
    fn set(self, index: u32, value: R);
}

/// One matrix, and its results.
pub trait Operands<T: Number> {
    fn element(&self, i: u32, j: u32) -> T;
    fn set_value(&self, j: u32, value: Value<T>);
    fn set_vector(&self, i: u32, j: u32, value: Value<T>);
}

/// A column-major matrix or a vector, in a team's array.
#[derive(Clone, Copy)]
struct Array<V, W> {
    team: W,
    start: u32,
    pitch: u32,
    element: PhantomData<V>,
}

impl<V: Number, W: Team<V::Real>> Array<V, W> {
    fn index(self, i: u32, j: u32) -> u32 {
        self.start + (j * self.pitch + i) * if V::COMPLEX { 2 } else { 1 }
    }

    fn get(self, i: u32, j: u32) -> V {
        let index = self.index(i, j);
        V::new(self.team.get(index), if V::COMPLEX { self.team.get(index + 1) } else { V::Real::ZERO })
    }

    fn set(self, i: u32, j: u32, value: V) {
        self.team.set(self.index(i, j), value.re());
        if V::COMPLEX {
            self.team.set(self.index(i, j) + 1, value.im());
        }
    }

    fn change(self, i: u32, j: u32, change: impl FnOnce(V) -> V) {
        self.set(i, j, change(self.get(i, j)));
    }
}

#[derive(Clone, Copy)]
pub struct Eig<T, W> {
    team: W,
    layout: EigLayout,
    element: PhantomData<T>,
}

impl<T: Number, W: Team<T::Real>> Eig<T, W> {
    pub fn new(team: W, layout: EigLayout) -> Self {
        Self { team, layout, element: PhantomData }
    }

    /// Writes the results, which are NaN after a failure, and gives the status.
    pub fn solve(self, operands: &impl Operands<T>) -> i32 {
        let mut may_scale = true;
        let status = loop {
            match self.attempt(operands, may_scale) {
                Some(status) => break status,
                None => may_scale = false,
            }
            self.team.sync();
        };
        if status != SUCCESS {
            self.team.sync();
            for j in self.share(0, self.n()) {
                operands.set_value(j, Value::<T>::NAN);
                (0..self.rows_of_q()).for_each(|i| operands.set_vector(i, j, Value::<T>::NAN));
            }
        }
        status
    }

    /// The status, or none if the scales of the balancing have spoilt a vector.
    fn attempt(self, operands: &impl Operands<T>, may_scale: bool) -> Option<i32> {
        self.load(operands);
        let Some(of_a) = self.level() else { return Some(NOT_FINITE) };
        let norm = self.norm();
        let active = self.isolate();
        let is_scaled = may_scale && self.equilibrate(active);
        let of_h = if is_scaled { self.level().unwrap_or(0) } else { 0 };
        self.reduce_to_hessenberg(active);
        if !self.iterate() {
            return Some(NOT_CONVERGED);
        }
        for j in 0..self.n() {
            let value = self.value(j);
            let unscaled = value.scalbn(-of_a - of_h);
            if !unscaled.is_finite() {
                return Some(NOT_FINITE);
            }
            if self.leads() {
                operands.set_value(j, unscaled);
            }
            if self.has_vectors() {
                self.find_vector(j, value);
                let a = |i, l| Scale::new(of_a).apply(operands.element(i, l));
                if is_scaled && !self.has_small_residual(a, norm, Scale::new(-of_h).apply(value)) {
                    return None;
                }
                self.share(0, self.n()).for_each(|i| operands.set_vector(i, j, self.v().get(i, 0)));
            }
        }
        Some(SUCCESS)
    }

    fn load(self, operands: &impl Operands<T>) {
        for i in 0..self.n() {
            for j in self.share(0, self.n()) {
                self.h().set(i, j, operands.element(i, j));
                if self.has_vectors() {
                    self.q().set(i, j, if i == j { T::ONE } else { T::ZERO });
                }
            }
        }
        for i in self.share(0, self.n()) {
            self.scales().set(i, 0, T::Real::ZERO);
            if self.has_vectors() {
                self.origins().set(i, 0, T::Real::of_f32(i as f32));
            }
        }
        self.team.sync();
    }

    /// Brings H to the decompositions' level, and gives the exponent of that scale, unless H is not finite.
    fn level(self) -> Option<i32> {
        let (h, n) = (self.h(), self.n());
        let of_column = |j| (0..n).map(|i| magnitude(h.get(i, j))).fold(0, u32::max);
        let scale_exponent = scale_exponent_for::<T::Real>((0..n).map(of_column).fold(0, u32::max))?;
        self.team.sync();
        for j in self.share(0, n) {
            (0..n).for_each(|i| h.change(i, j, |x| Scale::new(scale_exponent).apply(x)));
        }
        self.team.sync();
        Some(scale_exponent)
    }

    /// H's 1-norm, if it has vectors to be judged by that.
    fn norm(self) -> T::Real {
        let of_column = |j| sum((0..self.n()).map(|i| self.h().get(i, j).size()));
        (0..self.rows_of_q()).map(of_column).fold(T::Real::ZERO, Real::larger)
    }

    fn n(self) -> u32 {
        self.layout.n
    }

    fn has_vectors(self) -> bool {
        self.layout.q != 0
    }

    fn rows_of_q(self) -> u32 {
        if self.has_vectors() { self.n() } else { 0 }
    }

    fn leads(self) -> bool {
        self.team.lane() == 0
    }

    /// This lane's share of the numbers from `start` up to `end`.
    fn share(self, start: u32, end: u32) -> impl Iterator<Item = u32> {
        strided(start + self.team.lane(), end, self.team.lanes())
    }

    fn array<V>(self, start: u32) -> Array<V, W> {
        Array { team: self.team, start, pitch: self.layout.pitch, element: PhantomData }
    }

    fn h(self) -> Array<T, W> {
        self.array(0)
    }

    fn q(self) -> Array<T, W> {
        self.array(self.layout.q)
    }

    fn origins(self) -> Array<T::Real, W> {
        self.array(self.layout.origins)
    }

    fn scales(self) -> Array<T::Real, W> {
        self.array(self.layout.scales)
    }

    fn x(self) -> Array<Value<T>, W> {
        self.array(self.layout.x)
    }

    fn v(self) -> Array<Value<T>, W> {
        self.array(self.layout.v)
    }
}

fn sum<V: Number>(terms: impl Iterator<Item = V>) -> V {
    terms.fold(V::ZERO, |sum, term| sum + term)
}

/// `element` times a complex number, in half the steps if it is real.
fn times<T: Number>(element: T, factor: Value<T>) -> Value<T> {
    if T::COMPLEX { element.cast::<Value<T>>() * factor } else { factor.times(element.re()) }
}
