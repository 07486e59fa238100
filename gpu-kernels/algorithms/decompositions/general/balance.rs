//! Balancing, as in LAPACK's `gebal`: an exact similarity that uncovers eigenvalues, and lowers the norm.

use super::{Eig, Team, sum};
use crate::number::scale::Scale;
use crate::number::{Number, Real};

/// The rows and columns from the first up to the second, outside which H is triangular.
pub type Active = [u32; 2];

/// Unless some row's norm is so many times its column's, or the reverse, scales would gain less than their check costs.
const LOPSIDED: f64 = 8.0;

const MOST_PASSES: u32 = 64;

impl<T: Number, W: Team<T::Real>> Eig<T, W> {
    /// No scale goes beyond this exponent, so that no vector can overflow.
    const MOST_SCALE: i32 = if size_of::<T::Real>() == size_of::<f64>() { 480 } else { 56 };

    /// Moves the rows and columns that have nothing but their diagonal element out of the way.
    pub(super) fn isolate(self) -> Active {
        let (h, mut start, mut end) = (self.h(), 0, self.n());
        while let Some(i) = (0..end).rev().find(|&i| (0..end).all(|j| i == j || h.get(i, j) == T::ZERO)) {
            end -= 1;
            self.exchange(i, end);
        }
        while let Some(j) = (start..end).find(|&j| (start..end).all(|i| i == j || h.get(i, j) == T::ZERO)) {
            self.exchange(j, start);
            start += 1;
        }
        [start, end]
    }

    fn exchange(self, first: u32, second: u32) {
        let (h, origins) = (self.h(), self.origins());
        let exchange = |[i, j]: [u32; 2], [k, l]: [u32; 2]| {
            let kept = h.get(i, j);
            h.set(i, j, h.get(k, l));
            h.set(k, l, kept);
        };
        self.team.sync();
        self.share(0, self.n()).for_each(|j| exchange([first, j], [second, j]));
        self.team.sync();
        self.share(0, self.n()).for_each(|i| exchange([i, first], [i, second]));
        if self.has_vectors() && self.leads() {
            let kept = origins.get(first, 0);
            origins.set(first, 0, origins.get(second, 0));
            origins.set(second, 0, kept);
        }
        self.team.sync();
    }

    /// Brings each row's norm near its column's, by powers of two, and tells whether that changed anything.
    ///
    /// The norms take in the diagonal, so that a nearly triangular matrix is left alone.
    pub(super) fn equilibrate(self, [start, end]: Active) -> bool {
        let is_lopsided = |k| {
            let (column, row) = self.norms(k);
            column.larger(row) > T::Real::of(LOPSIDED) * if column < row { column } else { row }
        };
        if !(start..end).any(is_lopsided) {
            return false;
        }
        let mut passes = 0;
        while passes < MOST_PASSES && (start..end).fold(false, |any, i| self.equilibrate_one(i) | any) {
            passes += 1;
        }
        passes > 0
    }

    /// Of column `k`, and of that row.
    fn norms(self, k: u32) -> (T::Real, T::Real) {
        let (h, n) = (self.h(), self.n());
        (sum((0..n).map(|i| h.get(i, k).size())), sum((0..n).map(|j| h.get(k, j).size())))
    }

    fn equilibrate_one(self, k: u32) -> bool {
        let (h, n, (column, row)) = (self.h(), self.n(), self.norms(k));
        let so_far = self.scales().get(k, 0).to_f32() as i32;
        let total =
            (so_far + (row.exponent() - column.exponent()) / 2).clamp(-Self::MOST_SCALE, Self::MOST_SCALE);
        let (up, down) = (Scale::new(total - so_far), Scale::new(so_far - total));
        let gains = up.apply(column) + down.apply(row) < T::Real::of(0.95) * (column + row);
        if gains {
            self.team.sync();
            for other in self.share(0, n).filter(|&other| other != k) {
                h.change(other, k, |x| up.apply(x));
                h.change(k, other, |x| down.apply(x));
            }
            if self.leads() {
                self.scales().set(k, 0, T::Real::of_f32(total as f32));
            }
            self.team.sync();
        }
        gains
    }
}
