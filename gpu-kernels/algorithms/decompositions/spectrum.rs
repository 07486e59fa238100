//! What eigh and the SVD do alike with the values that they have found.

use super::lists::{SORTED, WEIGHTS};
use crate::abi::{NOT_CONVERGED, NOT_FINITE, SUCCESS};
use crate::arch::stay_rolled;
use crate::arch::thread::sync_threads;
use crate::layout::work_area::{Address, State, WorkArea, WorkMatrix};
use crate::number::{Number, Real};

pub fn status(is_finite: bool, has_converged: bool) -> i32 {
    match (is_finite, has_converged) {
        (false, _) => NOT_FINITE,
        (true, false) => NOT_CONVERGED,
        (true, true) => SUCCESS,
    }
}

impl<T: Number, A: Address> WorkArea<'_, T, A> {
    /// The largest of `value` over the columns.
    pub fn largest(self, value: impl Fn(u32) -> T::Real) -> T::Real {
        let mut largest = -T::Real::INFINITY;
        for l in self.group().share(0, self.order()) {
            stay_rolled();
            largest = largest.larger(value(l));
        }
        self.group().largest(largest)
    }

    /// Lists the columns by ascending `key`, and records the `scale_exponent` that undoes the scaling. No column moves.
    pub fn sort(self, scale_exponent: i32, key: impl Fn(u32) -> T::Real) {
        for l in self.group().share(0, self.order()) {
            stay_rolled();
            let own = key(l);
            let precedes = |other: u32| (key(other) < own) | (key(other) == own) & (other < l);
            self.list(SORTED).set((0..self.order()).map(|other| u32::from(precedes(other))).sum(), l);
        }
        self.publish(scale_exponent);
    }

    /// The column that comes `j`th. Those that complete a basis keep their places.
    pub fn sorted(self, j: u32) -> u32 {
        if j < self.order() { self.list(SORTED).get(j) } else { j }
    }

    /// Gives each column its `weight`, and records the `scale_exponent` that undoes the scaling of the weights.
    pub fn weigh(self, scale_exponent: i32, mut weight: impl FnMut(u32) -> T::Real) {
        sync_threads(); // the last weights may still be in use
        for l in self.group().share(0, self.order()) {
            stay_rolled();
            self.list(WEIGHTS).set(l, weight(l));
        }
        self.publish(scale_exponent);
    }

    /// An element of `left` times the weights times the adjoint of `right`. It is Hermitian to the bit.
    pub fn weighted(self, left: WorkMatrix<T, A>, i: u32, right: WorkMatrix<T, A>, j: u32) -> T {
        let term = |sum, l| {
            left.get(i, l).times_conjugate(right.get(j, l)).times_plus(self.list(WEIGHTS).get(l), sum)
        };
        self.unscaled((0..self.order()).fold(T::ZERO, term))
    }

    /// Records the `scale_exponent` of the next result, and lets the whole block see what the group has written.
    pub fn publish(self, scale_exponent: i32) {
        if self.group().leads() {
            self.set_state(State::Rescale, scale_exponent);
        }
        sync_threads();
    }
}
