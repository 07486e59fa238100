//! Right-looking Cholesky in registers: LAPACK's `potf2`.

use crate::algorithms::triangular::inverse::first_failure_in;
use crate::layout::team::Team;
use crate::layout::tile::LowerTile;
use crate::number::real::root_and_reciprocal;
use crate::number::{Number, Real};

pub fn cholesky_status<T: Real, L: Team, const R: usize>(pivots: [T; R]) -> i32 {
    // NaN is no bad pivot, but something that is not finite.
    first_failure_in::<L, R>(pivots.map(|pivot| (!T::le(&pivot, &T::ZERO), pivot.is_finite())))
}

impl<T: Number, L: Team, const R: usize, const C: usize> LowerTile<T, L, R, C> {
    /// A = L Lᴴ, a column a step. It gives the pivots of this lane's rows, which alone decide the
    /// status: whatever is not finite in a row reaches that row's pivot.
    pub fn factor(&mut self, n: u32) -> [T::Real; R] {
        let mut pivots = [T::Real::ONE; R];
        Self::for_each_step(n, |step| {
            let column = self.column(step);
            let pivot = L::from_row(column[step.r].re(), step.k);
            let (root, reciprocal) = root_and_reciprocal(pivot);
            let mut l = column.map(|value| value.times(reciprocal));
            if L::dealt_row(step.r) == step.k {
                (l[step.r], pivots[step.r]) = (T::real(root), pivot);
            }
            self.set_column(step, l);

            // Every later column j loses l times the conjugate of l[j].
            for c in 0..C {
                if c > step.c || (c == step.c && L::ACROSS > 1) {
                    let l_j = L::from_row(l[Self::diagonal_row(c)], L::dealt_column(c));
                    let is_later = c > step.c || L::dealt_column(c) > step.k;
                    for r in 0..R {
                        self.add_if((r >= Self::diagonal_row(c)) & is_later, r, c, -l[r], l_j.conj());
                    }
                }
            }
        });
        pivots
    }
}
