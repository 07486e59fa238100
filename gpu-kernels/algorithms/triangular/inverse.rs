//! The inverse of a triangle in registers, and its product with its adjoint: LAPACK's `trti2` and `lauu2`.

use core::array;

use crate::abi::{Above, NOT_FINITE, SUCCESS};
use crate::layout::team::Team;
use crate::layout::tile::LowerTile;
use crate::layout::view::SharedView;
use crate::number::{Divisor, Number};

/// The status, from whether each of this lane's pivots is usable, and whether it is finite.
pub fn first_failure_in<L: Team, const R: usize>(pivots: [(bool, bool); R]) -> i32 {
    // The complement makes the first row's key the largest. Its lowest bit tells the two failures apart.
    let key = |r: usize| match pivots[r] {
        (true, true) => 0,
        (usable, _) => !(2 * L::dealt_row(r) + u32::from(usable)),
    };
    match L::largest_in_column((0..R).map(key).fold(0, u32::max)) {
        0 => SUCCESS,
        key if !key & 1 == 1 => NOT_FINITE,
        key => (!key / 2 + 1) as i32,
    }
}

impl<T: Number, L: Team, const R: usize, const C: usize> LowerTile<T, L, R, C> {
    /// Solves L X = I by forward substitution, with X taking the place of L a column a step.
    pub fn invert(&mut self, n: u32, diagonal: [T; R]) {
        let reciprocals = diagonal.map(|value| Divisor::new(value).divide(T::ONE));
        Self::for_each_step(n, |step| {
            let (mut l, i) = (self.column(step), L::dealt_row(step.r));
            let scale = if i == step.k { reciprocals[step.r] } else { T::ONE };
            l[step.r] = if i > step.k { l[step.r] } else { T::ZERO };
            self.set_column(
                step,
                array::from_fn(|r| if r == step.r && i == step.k { T::ONE } else { T::ZERO }),
            );

            // Row k of X is complete once scaled, and every later row i loses l[i] times it.
            for c in 0..C {
                if c <= step.c {
                    self.values[step.r][c] = self.values[step.r][c] * scale;
                    let x_k = L::from_row(self.values[step.r][c], step.k);
                    let is_solved = c < step.c || L::dealt_column(c) <= step.k;
                    for r in 0..R {
                        self.add_if((r >= step.r) & is_solved, r, c, -l[r], x_k);
                    }
                }
            }
        });
    }

    /// Replaces X by the lower triangle of Xᴴ X. X passes through `buffer`, where any lane can read any row.
    pub fn multiply_by_adjoint(&mut self, buffer: SharedView, n: u32, live: bool) {
        if live {
            self.store(buffer, n, Above::Keep, false);
        }
        L::sync();
        self.values = [[T::ZERO; C]; R];
        for last in 0..R {
            let first = last as u32 * L::DOWN;
            for k in first..n.min(first + L::DOWN) {
                // Row k of X ends in register row `last`.
                let x = |j: u32, may_end: bool| if !may_end || j <= k { buffer.get(k, j) } else { T::ZERO };
                let by_row: [T; R] =
                    array::from_fn(|r| if r <= last { x(L::dealt_row(r), r == last) } else { T::ZERO });
                for c in 0..C {
                    if Self::diagonal_row(c) <= last {
                        let by_column = x(L::dealt_column(c), Self::diagonal_row(c) == last);
                        for r in 0..R {
                            self.add_if(
                                (r >= Self::diagonal_row(c)) & (r <= last),
                                r,
                                c,
                                by_row[r].conj(),
                                by_column,
                            );
                        }
                    }
                }
            }
        }
        L::sync();
    }
}
