//! Cholesky, the triangular inverse, and from the two the inverse of a positive definite matrix.
//!
//! They are stages of one kernel, because they share the tile and everything around it.

use core::array;
use core::marker::PhantomData;

use crate::Program;
use crate::abi::{Above, Geometry, NOT_FINITE, SUCCESS, Stages, TriangularArgs, UnstagedArgs};
use crate::arch::shared::dynamic_shared_mem;
use crate::arch::thread::block_idx_x;
use crate::arch::variant;
use crate::layout::image::Image;
use crate::layout::stage::Span;
use crate::layout::team::Team;
use crate::layout::tile::LowerTile;
use crate::number::real::root_and_reciprocal;
use crate::number::{Divisor, Number, Real};

/// A `PACKED` kernel takes only packed triangles of `T`, and so never runs all three stages.
pub struct Triangular<T, L, const R: usize, const C: usize, const PACKED: bool = false>(PhantomData<(T, L)>);

impl<T: Number, L: Team, const R: usize, const C: usize, const PACKED: bool> Program
    for Triangular<T, L, R, C, PACKED>
{
    type Args = TriangularArgs;
    const GEOMETRY: Geometry = LowerTile::<T, L, R, C>::GEOMETRY;

    unsafe fn run(args: &TriangularArgs) {
        let (span, n) = (Span::of_block(args.spans), args.n);
        let [factor, invert] =
            [Stages::Factor, Stages::Invert].map(|stage| variant(args.stages as u32) & stage as u32 != 0);
        // SAFETY: `a` is an operand.
        unsafe { span.load::<T>(&args.a) };
        span.for_each::<L>(Self::GEOMETRY, |slot| {
            let [a, y] = [&args.a, &args.y].map(|operand| match PACKED {
                true => Image { packed: true, ..slot.image(operand).holding(T::FORMAT) },
                false => Image { packed: args.packed, ..slot.image(operand) },
            });
            let mut tile = LowerTile::<T, L, R, C>::load(a, n, slot.scratch::<L>(Self::GEOMETRY.scratch));
            let mut diagonal = [T::ONE; R];
            if !factor && !args.unit {
                diagonal = LowerTile::<T, L, R, C>::load_diagonal(a, n);
            }
            L::sync();

            let mut status = if factor {
                let pivots = tile.factor(n);
                diagonal =
                    pivots.map(|pivot| T::real(if invert { root_and_reciprocal(pivot).0 } else { pivot }));
                cholesky_status::<_, L, R>(pivots)
            } else {
                first_failure_in::<L, R>(diagonal.map(|value| (value != T::ZERO, true)))
            };
            if invert {
                tile.invert(n, diagonal);
                if factor && !PACKED {
                    tile.multiply_by_adjoint(Image { packed: false, ..y.holding(T::FORMAT) }, n, slot.live);
                }
                if L::any(!tile.is_below(T::overflow(y.format), n)) && status == SUCCESS {
                    status = NOT_FINITE;
                }
            }

            if slot.live && status == SUCCESS {
                tile.store(y, n, if PACKED { Above::Keep } else { args.above }, args.keep_diagonal);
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

/// Cholesky of full storage, straight between device memory and the registers of a whole block.
pub struct UnstagedCholesky<T, L, const R: usize, const C: usize>(PhantomData<(T, L)>);

impl<T: Real, L: Team, const R: usize, const C: usize> Program for UnstagedCholesky<T, L, R, C> {
    type Args = UnstagedArgs;
    const GEOMETRY: Geometry = LowerTile::<T, L, R, C>::GEOMETRY;

    unsafe fn run(args: &UnstagedArgs) {
        let (m, n) = (u64::from(block_idx_x()), args.n);
        let [a, l] = [args.a, args.l].map(|operand| operand.only(m));
        // SAFETY: the block has matrix `m` to itself, and the barriers of `factor` lie between the
        // reads of the triangle and its writes.
        unsafe {
            let mut tile = LowerTile::<T, L, R, C>::fetch(a, n, dynamic_shared_mem());
            if args.zero_above {
                LowerTile::<T, L, R, C>::fill_above(l, n, T::ZERO);
            }
            let status = cholesky_status::<_, L, R>(tile.factor(n));
            tile.deliver(l, n, status != SUCCESS);
            if status != SUCCESS {
                LowerTile::<T, L, R, C>::fill_above(l, n, T::NAN);
            }
            if L::lane() == 0 {
                args.status.write(m, status);
            }
        }
    }
}

pub fn cholesky_status<T: Real, L: Team, const R: usize>(pivots: [T; R]) -> i32 {
    // NaN is no bad pivot, but something that is not finite.
    first_failure_in::<L, R>(pivots.map(|pivot| (!T::le(&pivot, &T::ZERO), pivot.is_finite())))
}

/// The status, from whether each of this lane's pivots is usable, and whether it is finite.
fn first_failure_in<L: Team, const R: usize>(pivots: [(bool, bool); R]) -> i32 {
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

    /// Solves L X = I by forward substitution, with X taking the place of L a column a step.
    fn invert(&mut self, n: u32, diagonal: [T; R]) {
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
    fn multiply_by_adjoint(&mut self, buffer: Image, n: u32, live: bool) {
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
