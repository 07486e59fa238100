//! Householder QR in registers: LAPACK's `geqr2` and `org2r`.
//!
//! R takes the place of A, with the reflections' vectors below it. Once R is stored, Q takes the place
//! of both. Reflections are linear, so each column has a scale of its own.
//!
//! The code is unrolled over a lane's columns, and each copy serves as many steps as the team is wide.

use core::array;

use crate::arch::warp::warp_reduce;
use crate::arch::{choose, stay_rolled};
use crate::layout::team::{Relay, Team};
use crate::layout::tile::ColumnTile;
use crate::number::Number;
use crate::number::orthogonal::Reflection;
use crate::number::scale::{Scale, magnitude, scale_exponent_for};

/// A matrix on its way to R, and then to Q.
pub struct Factors<T, L, const R: usize, const C: usize> {
    pub tile: ColumnTile<T, L, R, C>,
    /// Of the reflection that cleared each of the lane's columns.
    pub heads: [T; C],
    pub factors: [T; C],
}

impl<T: Number, L: Team, const R: usize, const C: usize> Factors<T, L, R, C> {
    /// Gives the exponent of each column's scale, and whether one has none, as it is not finite.
    pub fn scale(&mut self) -> ([i32; C], bool) {
        let mut fails = false;
        let scales = array::from_fn(|c| {
            let own = (0..R).fold(0, |own, r| own.max(magnitude(self.tile.columns[c][r])));
            let scale_exponent = scale_exponent_for::<T::Real>(warp_reduce(own, L::DOWN, u32::max));
            let scale = Scale::new(scale_exponent.unwrap_or(0));
            self.tile.columns[c] = self.tile.columns[c].map(|value| scale.apply(value));
            fails |= scale_exponent.is_none();
            scale_exponent.unwrap_or(0)
        });
        (scales, fails)
    }

    /// The steps whose columns are the lanes' column `c`.
    fn steps_of(c: usize, steps: u32) -> core::ops::Range<u32> {
        c as u32 * L::ACROSS..steps.min((c as u32 + 1) * L::ACROSS)
    }

    pub fn factor(&mut self, relay: &mut Relay, steps: u32) {
        for c in 0..C {
            let first = ColumnTile::<T, L, R, C>::first_row(c);
            for k in Self::steps_of(c, steps) {
                stay_rolled();
                let column = relay.column::<T, L, R>(self.tile.columns[c], first, k % L::ACROSS);
                let on_diagonal = |own, r| choose(Self::is_row(r, c, k), column[r], own);
                let own = (0..R)
                    .filter(|&r| r > first && Self::can_be_diagonal(r, c))
                    .fold(column[first], on_diagonal);
                let rest = Self::vector(column, c, k, T::ZERO);
                let Reflection { head, factor, beta } = Reflection::new(
                    L::from_row(own, k),
                    ColumnTile::<T, L, R, C>::dot(rest, rest, first).re(),
                );
                self.reflect(Self::vector(column, c, k, head), factor, c, k + 1);

                let is_own = L::dealt_column(c) == k;
                (self.heads[c], self.factors[c]) =
                    if is_own { (head, factor) } else { (self.heads[c], self.factors[c]) };
                let old = self.tile.columns[c];
                self.tile.columns[c] =
                    array::from_fn(|r| if is_own & Self::is_row(r, c, k) { T::real(beta) } else { old[r] });
            }
        }
    }

    /// Makes Q, from the last reflection to the first.
    pub fn multiply_out(&mut self, relay: &mut Relay, steps: u32) {
        let unit = |i, j| if i == j { T::ONE } else { T::ZERO };
        for c in (0..C).rev() {
            let (first, j) = (ColumnTile::<T, L, R, C>::first_row(c), L::dealt_column(c));
            let restart = |column: [T; R], now: bool| {
                array::from_fn(|r| match r {
                    _ if r < first => T::ZERO,
                    _ if now && Self::can_be_diagonal(r, c) => unit(L::dealt_row(r), j),
                    _ if now => T::ZERO,
                    _ => column[r],
                })
            };
            self.tile.columns[c] = restart(self.tile.columns[c], j >= steps);
            for k in Self::steps_of(c, steps).rev() {
                stay_rolled();
                let column = relay.column::<T, L, R>(self.tile.columns[c], first, k % L::ACROSS);
                let [head, factor] =
                    relay.column::<T, L, 2>([self.heads[c], self.factors[c]], 0, k % L::ACROSS);
                self.tile.columns[c] = restart(self.tile.columns[c], j == k);
                self.reflect(Self::vector(column, c, k, head), factor.conj(), c, k);
            }
        }
    }

    fn can_be_diagonal(r: usize, c: usize) -> bool {
        r >= ColumnTile::<T, L, R, C>::first_row(c) && ColumnTile::<T, L, R, C>::reaches_diagonal(r, c)
    }

    /// Whether the lane's row `r` is row `k`, of a step in its column `c`.
    fn is_row(r: usize, c: usize, k: u32) -> bool {
        Self::can_be_diagonal(r, c) & (L::dealt_row(r) == k)
    }

    /// `column` with `head` in row `k`, and zeros above.
    fn vector(column: [T; R], c: usize, k: u32, head: T) -> [T; R] {
        array::from_fn(|r| match L::dealt_row(r) {
            i if Self::can_be_diagonal(r, c) & (i < k) => T::ZERO,
            _ if Self::is_row(r, c, k) => head,
            _ => column[r],
        })
    }

    /// Multiplies the columns from `from` on by I + `factor` v vᴴ, in a step of the lanes' column `c`.
    fn reflect(&mut self, v: [T; R], factor: T, c: usize, from: u32) {
        let first = ColumnTile::<T, L, R, C>::first_row(c);
        for later in 0..C {
            if later < c {
                continue;
            }
            let old = self.tile.columns[later];
            let weight = factor * ColumnTile::<T, L, R, C>::dot(v, old, first);
            let weight = if later > c || L::dealt_column(c) >= from { weight } else { T::ZERO };
            self.tile.columns[later] =
                array::from_fn(|r| if r < first { old[r] } else { v[r].fma(weight, old[r]) });
        }
    }
}
