//! C = alpha A B + beta C.

pub mod by_element;
pub mod long;
pub mod staged;
pub mod tiled;

use crate::abi::{ProductArgs, Scaling, Strided};
use crate::layout::strided::split;
use crate::layout::sums::Sums;
use crate::number::{Number, Real};

impl ProductArgs {
    /// The A and the B of matrix `m` of C, and their depth.
    fn factors(&self, m: u64) -> (Strided, Strided, u64) {
        if self.slices.count == 1 {
            return (self.a.only(m), self.b.only(m), self.depth);
        }
        let (m, slice) = split(m, self.slices.count);
        let first = slice * self.slices.depth;
        (self.a.from(m, 0, first), self.b.from(m, first, 0), (self.depth - first).min(self.slices.depth))
    }
}

/// Has `add` take the term of each k from `first` below `end`. `TOGETHER` of their loads are in flight at once.
pub fn add_terms<V: Copy, const TOGETHER: usize>(
    first: u32,
    end: u64,
    step: u32,
    load: impl Fn(u64) -> V,
    mut add: impl FnMut(V),
) {
    let (mut k, step) = (u64::from(first), u64::from(step));
    while k + (TOGETHER as u64 - 1) * step < end {
        let terms: [V; TOGETHER] = core::array::from_fn(|term| load(k + term as u64 * step));
        (0..TOGETHER).for_each(|term| add(terms[term]));
        k += TOGETHER as u64 * step;
    }
    while k < end {
        add(load(k));
        k += step;
    }
}

/// alpha and beta.
#[derive(Clone, Copy)]
pub struct Weights {
    real: Scaling,
    imaginary: Scaling,
}

impl Weights {
    fn new(real: Scaling, imaginary: Scaling) -> Self {
        Self { real, imaginary }
    }

    fn alpha<T: Number>(self) -> T {
        T::new(T::Real::of(self.real.alpha), T::Real::of(self.imaginary.alpha))
    }

    fn beta<T: Number>(self) -> T {
        T::new(T::Real::of(self.real.beta), T::Real::of(self.imaginary.beta))
    }

    fn reads_c<T: Number>(self) -> bool {
        self.real.beta != 0.0 || T::COMPLEX && self.imaginary.beta != 0.0
    }

    /// Turns one sum into the first element of `c`.
    ///
    /// # Safety
    ///
    /// That element must exist, and be this thread's alone.
    unsafe fn finish<T: Number>(self, sum: T, c: Strided) {
        let mut value = self.alpha::<T>() * sum;
        // SAFETY: the caller vouches for the element.
        unsafe {
            if self.reads_c::<T>() {
                value = value + self.beta::<T>() * c.get(0u32, 0u32);
            }
            c.set(0u32, 0u32, value);
        }
    }

    /// Turns each sum within `rows` and `columns` into its element of the result.
    fn apply<M: Sums>(self, sums: &mut M, rows: u32, columns: u32, c: impl Fn(u32, u32) -> M::Number) {
        let (alpha, beta) = (self.alpha::<M::Number>(), self.beta::<M::Number>());
        sums.for_each(|_, _, sum| *sum = alpha * *sum);
        if self.reads_c::<M::Number>() {
            // Clamped, not skipped, so that the loads need no branches and can overlap.
            sums.for_each(|i, j, sum| *sum = *sum + beta * c(i.min(rows - 1), j.min(columns - 1)));
        }
    }
}
