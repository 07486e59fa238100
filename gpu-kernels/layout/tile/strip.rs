//! A few whole columns in one warp, so that a row operation needs no barrier.

use core::array;
use core::marker::PhantomData;
use core::ops::Range;

use crate::abi::Strided;
use crate::arch::memory::{Chunk, Word};
use crate::arch::shared::{commit_copies, copy_async};
use crate::arch::stay_rolled;
use crate::arch::thread::{block_dim_x, thread_idx_x};
use crate::arch::warp::{WARP, sync_warp, warp_vote_ballot};
use crate::layout::team::{Lanes, Team};
use crate::layout::view::strided;
use crate::number::Number;

pub type Warp = Lanes<WARP, 1>;

/// `columns[c][r]` is row `Warp::dealt_row(r)` of its column c. `R` is 4 or 8.
///
/// Its matrices in device memory are column-major, and hold `T` as it is.
pub struct StripTile<T, const R: usize, const C: usize> {
    pub columns: [[T; R]; C],
    rows: u32,
}

impl<T: Number, const R: usize, const C: usize> StripTile<T, R, C> {
    /// Column c has a one in row `one(c)`.
    pub fn of_units(rows: u32, one: impl Fn(usize) -> u32) -> Self {
        let unit = |i: u32| array::from_fn(|r| if Warp::dealt_row(r) == i { T::ONE } else { T::ZERO });
        Self { columns: array::from_fn(|c| unit(one(c))), rows }
    }

    /// Row i comes from row `source(i)`.
    ///
    /// # Safety
    ///
    /// `matrix` must have the source of each of the `rows`, and each `column(c)`.
    pub unsafe fn load(
        matrix: Strided,
        rows: u32,
        source: impl Fn(u32) -> u32,
        column: impl Fn(usize) -> u32,
    ) -> Self {
        let sources: [u32; R] = array::from_fn(|r| source(Warp::dealt_row(r).min(rows - 1)));
        let load = |c: usize| {
            // SAFETY: the caller vouches for the elements.
            sources.map(|i| unsafe { T::load_global(matrix.at(0u32, column(c)) + u64::from(i * T::BYTES)) })
        };
        Self { columns: array::from_fn(load), rows }
    }

    /// Stores it as the columns from `first` on, but for those from `end` on.
    ///
    /// # Safety
    ///
    /// `matrix` must be an output with the tile's rows, and those columns.
    pub unsafe fn store(&self, matrix: Strided, first: u32, end: u32) {
        for c in 0..C {
            if first + (c as u32) < end {
                // SAFETY: the caller vouches for the column.
                unsafe { store_column(matrix, self.rows, first + c as u32, self.columns[c]) };
            }
        }
    }

    /// Subtracts `multipliers` times `row`. The first `FINISHED` columns leave, and the others move down.
    pub fn subtract<const FINISHED: usize>(&mut self, multipliers: [T; R], row: [T; C]) {
        for r in 0..R {
            for c in FINISHED..C {
                self.columns[c - FINISHED][r] = (-multipliers[r]).fma(row[c], self.columns[c][r]);
            }
        }
    }

    /// The row that lane `lane` has in its register `r`, which must be a constant.
    pub fn row_in(&self, r: usize, lane: u32) -> [T; C] {
        array::from_fn(|c| Warp::from_row(self.columns[c][r], lane))
    }

    /// Registers cannot be indexed, so the warp branches, by votes, which tell ptxas that it stays together.
    pub fn row(&self, i: u32) -> [T; C] {
        let has_bit: [bool; 3] =
            array::from_fn(|bit| R > 1 << bit && warp_vote_ballot(i & WARP << bit != 0) != 0);
        let of_one = |r: usize| self.row_in(r % R, i);
        let of_two = |r: usize| if has_bit[0] { of_one(r + 1) } else { of_one(r) };
        let of_four = |r: usize| if has_bit[1] { of_two(r + 2) } else { of_two(r) };
        if has_bit[2] { of_four(4) } else { of_four(0) }
    }
}

/// # Safety
///
/// `matrix` must be an output with so many `rows`, and a column `j`.
pub unsafe fn store_column<T: Number, const R: usize>(matrix: Strided, rows: u32, j: u32, column: [T; R]) {
    let first = matrix.at(0u32, j) + u64::from(Warp::row() * T::BYTES);
    for r in 0..R {
        if Warp::dealt_row(r) < rows {
            // SAFETY: the row exists.
            unsafe { column[r].store_global(first + u64::from(r as u32 * WARP * T::BYTES)) };
        }
    }
}

/// Columns as high as a strip, in shared memory.
#[derive(Clone, Copy)]
pub struct SharedColumns<T, const R: usize>(u32, PhantomData<T>);

impl<T: Number, const R: usize> SharedColumns<T, R> {
    /// The bytes of each.
    pub const PITCH: u32 = R as u32 * WARP * T::BYTES;

    pub fn at(address: u32) -> Self {
        Self(address, PhantomData)
    }

    fn address(self, i: u32, j: u32) -> u32 {
        self.0 + j * Self::PITCH + i * T::BYTES
    }

    pub fn get(self, i: u32, j: u32) -> T {
        T::load_shared(self.address(i, j))
    }

    pub fn column(self, j: u32) -> [T; R] {
        array::from_fn(|r| self.get(Warp::dealt_row(r), j))
    }

    pub fn set_column(self, j: u32, column: [T; R]) {
        (0..R).for_each(|r| column[r].store_shared(self.address(Warp::dealt_row(r), j)));
    }

    /// `column` with each row in its place, by way of column `j`. A padding row's place is its own number.
    pub fn reorder(self, j: u32, column: [T; R], places: [u32; R]) -> [T; R] {
        sync_warp();
        (0..R).for_each(|r| column[r].store_shared(self.address(places[r], j)));
        sync_warp();
        self.column(j)
    }

    /// The whole block starts to copy these `columns` of `matrix` to the first ones. Zeros pad them.
    ///
    /// # Safety
    ///
    /// `matrix` must have those columns, in whole chunks that hold so many `rows`.
    pub unsafe fn fetch(self, matrix: Strided, rows: u32, columns: Range<u32>) {
        let chunks = Self::PITCH / Chunk::BYTES;
        for index in strided(thread_idx_x(), (columns.end - columns.start) * chunks, block_dim_x()) {
            stay_rolled();
            let (j, offset) = (columns.start + index / chunks, index % chunks * Chunk::BYTES);
            let (offset, valid) = if offset < rows * T::BYTES { (offset, Chunk::BYTES) } else { (0, 0) };
            // SAFETY: only chunks that hold one of the rows are read.
            unsafe {
                copy_async::<Chunk>(
                    self.0 + index * Chunk::BYTES,
                    matrix.at(0u32, j) + u64::from(offset),
                    valid,
                )
            };
        }
        commit_copies();
    }
}
