//! Cholesky, the triangular inverse, and from the two the inverse of a positive definite matrix.
//!
//! They are stages of one kernel, because they share the tile and everything around it.

use core::array;
use core::marker::PhantomData;

use crate::Program;
use crate::abi::{Above, Geometry, NOT_FINITE, SUCCESS, TriangularArgs};
use crate::image::Image;
use crate::pivot::first_failure;
use crate::real::{Divisor, Real, root_and_reciprocal};
use crate::stage::Span;
use crate::team::Team;
use crate::tile::LowerTile;

pub struct Triangular<T, L, const R: usize, const C: usize>(PhantomData<(T, L)>);

impl<T: Real, L: Team, const R: usize, const C: usize> Program for Triangular<T, L, R, C> {
    type Args = TriangularArgs;
    const GEOMETRY: Geometry = LowerTile::<T, L, R, C>::GEOMETRY;

    unsafe fn run(args: &TriangularArgs) {
        let (span, n) = (Span::of_block(args.spans), args.n);
        // SAFETY: `a` is an operand.
        unsafe { span.load::<T>(&args.a) };
        span.for_each::<L>(Self::GEOMETRY, |slot| {
            let [a, y] =
                [&args.a, &args.y].map(|operand| Image { packed: args.packed, ..slot.image(operand) });
            let mut tile = LowerTile::<T, L, R, C>::load(a, n, slot.scratch::<L>(Self::GEOMETRY.scratch));
            L::sync();

            let mut status = if args.factor { tile.factor(n) } else { SUCCESS };
            if args.invert {
                status = tile.invert(n, args.unit, status);
                if args.factor {
                    tile.multiply_by_transpose(Image { packed: false, ..y.holding(T::FORMAT) }, n, slot.live);
                }
                if L::any(!tile.is_below(T::overflow(y.format), n)) && status == SUCCESS {
                    status = NOT_FINITE;
                }
            }

            if slot.live && status == SUCCESS {
                tile.store(y, n, args.above, args.keep_diagonal);
            } else if slot.live {
                y.fill_with_nan::<T, L>(n);
            }
            if slot.leads::<L>() {
                // SAFETY: the slot is a matrix of the launch.
                unsafe { args.status.write(slot.index(), status) };
            }
        });
        // SAFETY: `y` is an output.
        unsafe { span.store::<T>(&args.y) };
    }
}

impl<T: Real, L: Team, const R: usize, const C: usize> LowerTile<T, L, R, C> {
    /// A = L Lᵀ, a column a step. Whatever is not finite in a row reaches that row's pivot, so the
    /// pivots alone give the status.
    fn factor(&mut self, n: u32) -> i32 {
        let mut status = SUCCESS;
        Self::for_each_step(n, |step| {
            let (column, pivot) = self.column(step);
            status = first_failure(status, step.k, pivot > T::ZERO, pivot != T::INFINITY);
            let (root, reciprocal) = root_and_reciprocal(pivot);
            let mut l = column.map(|value| value * reciprocal);
            l[step.r] = if L::dealt_row(step.r) == step.k { root } else { l[step.r] };
            self.set_column(step, l);

            // Every later column j loses l times l[j].
            for c in 0..C {
                if c > step.c || (c == step.c && L::ACROSS > 1) {
                    let l_j = L::from_row(l[Self::diagonal_row(c)], L::dealt_column(c));
                    let is_later = c > step.c || L::dealt_column(c) > step.k;
                    for r in 0..R {
                        if r >= Self::diagonal_row(c) && is_later {
                            self.values[r][c] = (-l[r]).fma(l_j, self.values[r][c]);
                        }
                    }
                }
            }
        });
        status
    }

    /// Solves L X = I by forward substitution, with X taking the place of L a column a step.
    fn invert(&mut self, n: u32, unit: bool, mut status: i32) -> i32 {
        Self::for_each_step(n, |step| {
            let (mut l, diagonal) = self.column(step);
            let diagonal = if unit { T::ONE } else { diagonal };
            status = first_failure(status, step.k, diagonal != T::ZERO, true);
            let i = L::dealt_row(step.r);
            let scale = if i == step.k { Divisor::new(diagonal).divide(T::ONE) } else { T::ONE };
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
                        if r >= step.r && is_solved {
                            self.values[r][c] = (-l[r]).fma(x_k, self.values[r][c]);
                        }
                    }
                }
            }
        });
        status
    }

    /// Replaces X by the lower triangle of Xᵀ X. X passes through `buffer`, where any lane can read any row.
    fn multiply_by_transpose(&mut self, buffer: Image, n: u32, live: bool) {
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
                            if r >= Self::diagonal_row(c) && r <= last {
                                self.values[r][c] = by_row[r].fma(by_column, self.values[r][c]);
                            }
                        }
                    }
                }
            }
        }
        L::sync();
    }
}
