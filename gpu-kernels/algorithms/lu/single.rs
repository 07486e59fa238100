//! The fast path for the smallest matrices, which one lane holds whole.
//!
//! Rows are exchanged in the registers, and a right-hand side comes along, so nothing passes through
//! shared memory. A matrix that is singular or near the ends of the range is left to the general way.

use core::array;

use super::determinant::Determinant;
use super::equilibration::is_small;
use crate::abi::growth::LARGEST_TINY;
use crate::arch::choose;
use crate::number::{Divisor, Number, Real};

/// An elimination of order `N` in one lane.
pub struct Single<T, const N: usize> {
    pivots: [T; N],
    exchanges: u32,
    pub x: [T; N],
    /// Whether the results stand without scales.
    pub is_right: bool,
}

impl<T: Number, const N: usize> Single<T, N> {
    /// Eliminates in `a`, and solves for `b` if that is given.
    pub fn new(mut a: [[T; N]; N], b: Option<[T; N]>) -> Self {
        let mut is_right =
            (0..N).fold(true, |all, i| (0..N).fold(all, |all, j| all & a[i][j].is_below(T::Real::LARGE)));
        let (mut x, mut exchanges) = (b.unwrap_or([T::ZERO; N]), 0);
        for k in 0..N {
            // Selecting, and not skipping, the rows above keeps the loops' lengths constant, so they unroll.
            for i in 0..N {
                let larger = (i > k) & (a[i][k].size() > a[k][k].size());
                let ordered =
                    |upper: T, lower: T| (choose(larger, lower, upper), choose(larger, upper, lower));
                (0..N).for_each(|j| (a[k][j], a[i][j]) = ordered(a[k][j], a[i][j]));
                (x[k], x[i]) = ordered(x[k], x[i]);
                exchanges += u32::from(larger);
            }
            is_right &= a[k][k].size() > T::Real::SMALL;
            for i in 0..N {
                let multiplier = Divisor::moderate(a[k][k]).divide(a[i][k]);
                let updated = |above: T, own: T, flushes| {
                    choose(i > k, own.less_product(multiplier, above, flushes), own)
                };
                (0..N).for_each(|j| a[i][j] = updated(a[k][j], a[i][j], N as u32 <= LARGEST_TINY));
                x[i] = updated(x[k], x[i], false);
            }
        }
        for k in (0..N).rev() {
            x[k] = Divisor::moderate(a[k][k]).divide(x[k]);
            x = array::from_fn(|i| if i < k { a[i][k].fma(-x[k], x[i]) } else { x[i] });
        }
        is_right &= b.is_none_or(|b| (0..N).fold(!is_small(b), |all, k| all & x[k].is_finite()));
        Self { pivots: array::from_fn(|k| a[k][k]), exchanges, x, is_right }
    }

    pub fn determinant(&self) -> Determinant<T> {
        let mut determinant = Determinant::ONE;
        (0..N).for_each(|k| determinant.multiply(self.pivots[k]));
        determinant.exchange_rows(self.exchanges);
        determinant
    }
}
