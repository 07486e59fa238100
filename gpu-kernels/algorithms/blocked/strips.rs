//! LU or the inverse of a matrix whose columns a warp can hold, a block a matrix.
//!
//! The warps take strips of columns in turn. A warp repeats all earlier steps on its strip, and then makes
//! its own, whose multipliers go to device memory for the others. Rows never move until the end.
//! For the inverse a step clears the whole column, as on chip, and all steps are then repeated on the identity.

use core::array;
use core::marker::PhantomData;
use core::ops::Range;

use crate::Program;
use crate::abi::{Geometry, STRIP_ROWS, SUCCESS, Strided, StripsArgs};
use crate::algorithms::pivot::{Pivot, Pivoting, RowOrder, first_failure};
use crate::arch::shared::dynamic_shared_mem;
use crate::arch::stay_rolled;
use crate::arch::thread::{block_dim_x, block_idx_x, sync_threads, thread_idx_x};
use crate::arch::warp::{WARP, warp_reduce_max};
use crate::layout::image::strided;
use crate::layout::team::Team;
use crate::layout::tile::{STRIP_HEIGHT, StripTile, Warp};
use crate::number::{Divisor, Number};

const MOST_WARPS: u32 = 8;

/// A strip has `C` columns.
pub struct Strips<T, const C: usize, const INVERTS: bool>(PhantomData<T>);

impl<T: Number, const C: usize, const INVERTS: bool> Program for Strips<T, C, INVERTS> {
    type Args = StripsArgs;
    const GEOMETRY: Geometry = Geometry {
        scratch: Elimination::<T, C, INVERTS>::BUFFERS + MOST_WARPS * StripTile::<T, C>::BUFFER_BYTES,
        ..Geometry::unbounded(T::FORMAT)
    };

    unsafe fn run(args: &StripsArgs) {
        let m = u64::from(block_idx_x());
        let mut elimination = Elimination::<T, C, INVERTS> {
            matrix: args.matrix.only(m),
            rows: args.rows,
            columns: args.columns,
            pivoting: Pivoting::new(args.rows),
            order: RowOrder(dynamic_shared_mem()),
            // The reduction tells ptxas that the warp stays together.
            warp: warp_reduce_max(thread_idx_x() / WARP),
            element: PhantomData,
        };
        // SAFETY: the operands have the block's matrix, in the shapes that `StripsArgs` states.
        unsafe {
            elimination.run(|status| args.status.write(m, status));
            if INVERTS {
                elimination.store_inverse(args.result.only(m));
            } else {
                elimination.store_factors(args.result.only(m));
            }
        }
    }
}

/// One warp's view of it. Each `unsafe fn` needs `matrix` to be the block's own, with that shape.
struct Elimination<T, const C: usize, const CLEARS_ABOVE: bool> {
    /// A finished column holds its multipliers. In the other rows it holds U, or zero if it `CLEARS_ABOVE`.
    matrix: Strided,
    rows: u32,
    columns: u32,
    pivoting: Pivoting<Warp, STRIP_HEIGHT>,
    order: RowOrder,
    warp: u32,
    element: PhantomData<T>,
}

impl<T: Number, const C: usize, const CLEARS_ABOVE: bool> Elimination<T, C, CLEARS_ABOVE> {
    const WIDTH: u32 = C as u32;

    /// Shared memory holds the order, each row's pivot for the inverse, and a buffer for each warp.
    const PIVOTS: u32 = 4 * STRIP_ROWS as u32;
    const BUFFERS: u32 = Self::PIVOTS + STRIP_ROWS as u32 * T::BYTES;

    /// One lane hands `report` the status of each strip's steps, in their order.
    unsafe fn run(&mut self, report: impl Fn(i32)) {
        let (mut own, mut repeated) = (self.warp * Self::WIDTH, 0);
        // SAFETY: a strip is loaded only by its warp, and a barrier comes between a step and its repeats.
        unsafe {
            let mut tile = StripTile::of_units(self.rows, |_| 0);
            if own < self.columns {
                tile = self.load(own);
            }
            for first in strided(0, self.columns, Self::WIDTH) {
                stay_rolled();
                let steps = first..self.columns.min(first + Self::WIDTH);
                if own < self.columns {
                    // Catching up is spread over the turns before the warp's own, so that none waits for it.
                    let turns = ((own - first) / Self::WIDTH).max(1);
                    let end = first.min(repeated + (own - repeated).div_ceil(turns));
                    self.repeat(&mut tile, repeated..end);
                    repeated = end;
                }
                if first == own {
                    let status = self.eliminate(&mut tile, steps.clone());
                    if Warp::lane() == 0 {
                        report(status);
                    }
                }
                sync_threads();
                for k in steps {
                    stay_rolled();
                    self.pivoting.retire(self.order.source(k), k);
                }
                if first == own {
                    (own, repeated) = (own + Self::round(), 0);
                    if own < self.columns {
                        tile = self.load(own);
                    }
                }
            }
        }
    }

    /// Makes the `steps` of the tile's own columns, and gives their status.
    unsafe fn eliminate(&mut self, tile: &mut StripTile<T, C>, steps: Range<u32>) -> i32 {
        let mut status = SUCCESS;
        for k in steps {
            stay_rolled();
            let column = tile.columns[0];
            let Pivot { row, value, quotients } = self.pivoting.choose_and_divide(column, |row| row);
            self.pivoting.retire(row, k);
            let is_cleared = |r: usize| {
                if CLEARS_ABOVE { Warp::dealt_row(r) != row } else { self.pivoting.is_candidate(r) }
            };
            let quotients_or = |others: [T; STRIP_HEIGHT]| {
                array::from_fn(|r| if is_cleared(r) { quotients[r] } else { others[r] })
            };
            let multipliers = quotients_or([T::ZERO; _]);
            let kept = if CLEARS_ABOVE { multipliers } else { quotients_or(column) };
            tile.subtract::<1>(row, multipliers);
            // SAFETY: the column is one of the matrix, and this warp's.
            unsafe { StripTile::<T, C>::store_column(self.matrix, self.rows, k, kept) };
            if Warp::lane() == 0 {
                self.order.set_source(k, row);
                if CLEARS_ABOVE {
                    value.store_shared(Self::pivot_of(row));
                }
            }
            status = first_failure(status, k, value != T::ZERO, value.is_finite());
        }
        status
    }

    /// Repeats finished `steps` on a tile. Each one's multipliers are on their way during the one before.
    unsafe fn repeat(&self, tile: &mut StripTile<T, C>, steps: Range<u32>) {
        if steps.is_empty() {
            return;
        }
        // SAFETY: each step has a column.
        let column = |k: u32| unsafe { StripTile::<T, C>::load_column(self.matrix, self.rows, k) };
        let fetch = |k: u32| (self.order.source(k), column(k));
        let (last, mut next) = (steps.end - 1, fetch(steps.start));
        for k in steps {
            stay_rolled();
            let ((row, column), steps) = (next, self.pivoting.steps());
            let multipliers =
                array::from_fn(|r| if CLEARS_ABOVE || steps[r] > k { column[r] } else { T::ZERO });
            next = fetch(last.min(k + 1));
            tile.subtract::<0>(row, multipliers);
        }
    }

    /// The identity's columns are taken in the order of the steps, as none changes before its own.
    unsafe fn store_inverse(&self, inverse: Strided) {
        for (turn, start) in strided(0, self.columns, Self::round()).enumerate() {
            stay_rolled();
            // Later strips take fewer steps, so every other round goes backwards.
            let offset = self.warp * Self::WIDTH;
            let first = start + if turn % 2 == 0 { offset } else { Self::round() - Self::WIDTH - offset };
            if first >= self.columns {
                break;
            }
            let column = |c: usize| self.order.source(self.column(first, c));
            let mut tile = StripTile::<T, C>::of_units(self.rows, column);
            // SAFETY: all steps are finished, and each of the inverse's columns is in one strip.
            unsafe {
                self.repeat(&mut tile, first..self.columns);
                for r in 0..STRIP_HEIGHT {
                    let pivot =
                        Divisor::new(T::load_shared(Self::pivot_of(Warp::dealt_row(r).min(self.rows - 1))));
                    (0..C).for_each(|c| tile.columns[c][r] = pivot.divide(tile.columns[c][r]));
                }
                tile.store(inverse, self.pivoting.steps(), column, self.buffer());
            }
        }
    }

    /// Makes LAPACK's row exchanges in the matrix, and writes them to `pivots`, counted from 1.
    unsafe fn store_factors(&self, pivots: Strided) {
        let places = array::from_fn(|r| match self.pivoting.is_candidate(r) {
            true => self.order.place_before_step(Warp::dealt_row(r), self.columns),
            false => self.pivoting.steps()[r],
        });
        // SAFETY: no step is repeated any more, each strip has one warp, and `pivots` has an entry a step.
        unsafe {
            for first in strided(self.warp * Self::WIDTH, self.columns, Self::round()) {
                stay_rolled();
                self.load(first).store(self.matrix, places, |c| self.column(first, c), self.buffer());
            }
            self.order.store_exchanges(pivots, strided(thread_idx_x(), self.columns, block_dim_x()));
        }
    }

    unsafe fn load(&self, first: u32) -> StripTile<T, C> {
        // SAFETY: these are columns of the matrix.
        unsafe { StripTile::load(self.matrix, self.rows, |c| self.column(first, c)) }
    }

    /// Column `c` of the strip that starts at `first`. Padding repeats the last.
    fn column(&self, first: u32, c: usize) -> u32 {
        (first + c as u32).min(self.columns - 1)
    }

    /// The columns in a strip for each warp.
    fn round() -> u32 {
        block_dim_x() / WARP * Self::WIDTH
    }

    fn pivot_of(row: u32) -> u32 {
        dynamic_shared_mem() + Self::PIVOTS + row * T::BYTES
    }

    fn buffer(&self) -> u32 {
        dynamic_shared_mem() + Self::BUFFERS + self.warp * StripTile::<T, C>::BUFFER_BYTES
    }
}
