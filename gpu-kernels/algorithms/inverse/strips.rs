//! The inverse in strips, by Gauss-Jordan, a block a matrix.
//!
//! The warps take strips in turn. A warp repeats all earlier steps on its strip, and then makes its own, whose
//! multipliers go to device memory for the others. All steps are then repeated on the identity. Rows never move until the end.

use core::array;
use core::marker::PhantomData;
use core::ops::Range;

use crate::abi::{STRIP_ROWS, SUCCESS, Strided};
use crate::algorithms::lu::growth::bound;
use crate::algorithms::lu::pivot::{Pivot, Pivoting, RowOrder, first_failure};
use crate::arch::memory::prefetch;
use crate::arch::shared::dynamic_shared_mem;
use crate::arch::stay_rolled;
use crate::arch::thread::{block_dim_x, sync_threads};
use crate::arch::warp::WARP;
use crate::layout::team::Team;
use crate::layout::tile::{SharedColumns, StripTile, Warp, store_column};
use crate::layout::view::strided;
use crate::number::{Divisor, Number, Peak};

/// A step's multipliers start for the nearest cache so many steps before they are needed.
const STEPS_AHEAD: u32 = 4;

/// One warp's view of it. Each `unsafe fn` needs `matrix` to be the block's own, of order `n`.
pub struct Elimination<T, const R: usize, const C: usize> {
    /// A finished column holds its multipliers, and zero in the pivot's row.
    pub matrix: Strided,
    pub n: u32,
    pub pivoting: Pivoting<Warp, R>,
    pub order: RowOrder,
    pub warp: u32,
    pub element: PhantomData<T>,
}

impl<T: Number, const R: usize, const C: usize> Elimination<T, R, C> {
    const WIDTH: u32 = C as u32;

    /// Shared memory holds the order, each row's pivot, and a column for each warp.
    const PIVOTS: u32 = 4 * STRIP_ROWS as u32;
    pub const BUFFERS: u32 = Self::PIVOTS + STRIP_ROWS as u32 * T::BYTES;

    /// One lane hands `report` the status of each strip's steps, in their order. It tells whether the warp's
    /// strips of U stayed within the limit on growth.
    pub unsafe fn run(&mut self, report: impl Fn(i32)) -> bool {
        let (mut own, mut repeated, mut is_bounded) = (self.warp * Self::WIDTH, 0, true);
        let n = self.n;
        let bound_of = |tile: &StripTile<T, R, C>| bound(Peak::of(&tile.columns).over(WARP).get(), n);
        // SAFETY: a strip is loaded only by its warp, and a barrier comes between a step and its repeats.
        unsafe {
            let mut tile = StripTile::of_units(self.n, |_| 0);
            if own < self.n {
                tile = self.load(own);
            }
            let mut bound = bound_of(&tile);
            for first in strided(0, self.n, Self::WIDTH) {
                stay_rolled();
                let mut watch = |row: [T; C]| is_bounded &= Peak::of(&[row]).get().is_below(bound);
                let steps = first..self.n.min(first + Self::WIDTH);
                if own < self.n {
                    // Repeating the earlier steps is spread over the turns before the warp's own, so that none waits for it.
                    let turns = ((own - first) / Self::WIDTH).max(1);
                    let end = first.min(repeated + (own - repeated).div_ceil(turns));
                    self.repeat(&mut tile, repeated..end, &mut watch);
                    repeated = end;
                }
                if first == own {
                    let status = self.eliminate(&mut tile, steps.clone(), &mut watch);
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
                    if own < self.n {
                        tile = self.load(own);
                        bound = bound_of(&tile);
                    }
                }
            }
        }
        is_bounded
    }

    /// Makes the `steps` of the tile's own columns, and gives their status. `watch` sees each row of U.
    unsafe fn eliminate(
        &mut self,
        tile: &mut StripTile<T, R, C>,
        steps: Range<u32>,
        mut watch: impl FnMut([T; C]),
    ) -> i32 {
        let mut status = SUCCESS;
        for k in steps {
            stay_rolled();
            let Pivot { row, value, quotients } = self.pivoting.choose_and_divide(tile.columns[0], |row| row);
            self.pivoting.retire(row, k);
            let multipliers =
                array::from_fn(|r| if Warp::dealt_row(r) != row { quotients[r] } else { T::ZERO });
            let in_u = tile.row(row);
            tile.subtract::<1>(multipliers, in_u);
            watch(in_u);
            // SAFETY: the column is one of the matrix, and this warp's.
            unsafe { store_column(self.matrix, self.n, k, multipliers) };
            if Warp::lane() == 0 {
                self.order.set_source(k, row);
                value.store_shared(Self::pivot_of(row));
            }
            status = first_failure(status, k, value != T::ZERO, value.is_finite());
        }
        status
    }

    /// Repeats finished `steps` on a tile. Each one's multipliers are on their way during the one before.
    unsafe fn repeat(&self, tile: &mut StripTile<T, R, C>, steps: Range<u32>, mut watch: impl FnMut([T; C])) {
        if steps.is_empty() {
            return;
        }
        // SAFETY: each step has a column.
        let column =
            |k: u32| unsafe { StripTile::<T, R, 1>::load(self.matrix, self.n, |i| i, |_| k).columns[0] };
        let fetch = |k: u32| (self.order.source(k), column(k));
        let (last, mut next) = (steps.end - 1, fetch(steps.start));
        let own_part = (Warp::row() * R as u32).min(self.n - 1);
        for k in steps {
            stay_rolled();
            let (row, multipliers) = next;
            next = fetch(last.min(k + 1));
            prefetch(self.matrix.at(own_part, last.min(k + STEPS_AHEAD)));
            let in_u = tile.row(row);
            tile.subtract::<0>(multipliers, in_u);
            watch(in_u);
        }
    }

    /// The identity's columns are taken in the order of the steps, as none changes before its own.
    pub unsafe fn store_inverse(&self, inverse: Strided) {
        let buffers = SharedColumns::<T, R>::at(dynamic_shared_mem() + Self::BUFFERS);
        for (turn, start) in strided(0, self.n, Self::round()).enumerate() {
            stay_rolled();
            // Later strips take fewer steps, so every other round goes backwards.
            let offset = self.warp * Self::WIDTH;
            let first = start + if turn % 2 == 0 { offset } else { Self::round() - Self::WIDTH - offset };
            if first >= self.n {
                break;
            }
            let column = |c: usize| self.order.source(self.column(first, c));
            let mut tile = StripTile::<T, R, C>::of_units(self.n, column);
            // SAFETY: all steps are finished, and each of the inverse's columns is in one strip.
            unsafe {
                self.repeat(&mut tile, first..self.n, |_| {});
                for r in 0..R {
                    let pivot =
                        Divisor::new(T::load_shared(Self::pivot_of(Warp::dealt_row(r).min(self.n - 1))));
                    (0..C).for_each(|c| tile.columns[c][r] = pivot.divide(tile.columns[c][r]));
                }
                for c in 0..C {
                    let ordered = buffers.reorder(self.warp, tile.columns[c], self.pivoting.steps());
                    store_column(inverse, self.n, column(c), ordered);
                }
            }
        }
    }

    unsafe fn load(&self, first: u32) -> StripTile<T, R, C> {
        // SAFETY: these are columns of the matrix.
        unsafe { StripTile::load(self.matrix, self.n, |i| i, |c| self.column(first, c)) }
    }

    /// Column `c` of the strip that starts at `first`. Padding repeats the last.
    fn column(&self, first: u32, c: usize) -> u32 {
        (first + c as u32).min(self.n - 1)
    }

    /// The columns in a strip for each warp.
    fn round() -> u32 {
        block_dim_x() / WARP * Self::WIDTH
    }

    fn pivot_of(row: u32) -> u32 {
        dynamic_shared_mem() + Self::PIVOTS + row * T::BYTES
    }
}
