//! A few whole columns in one warp, so that a row operation needs no barrier.

use core::array;

use crate::abi::{STRIP_ROWS, Strided};
use crate::arch::warp::{WARP, sync_warp, warp_vote_ballot};
use crate::layout::team::{Lanes, Team};
use crate::number::Number;

pub type Warp = Lanes<WARP, 1>;

/// The rows that each lane holds.
pub const STRIP_HEIGHT: usize = STRIP_ROWS / WARP as usize;
const R: usize = STRIP_HEIGHT;

/// From this one on, a lane's rows may be all padding, and are then skipped.
const FIRST_SPARE: usize = 3;

/// `columns[c][r]` is row `Warp::dealt_row(r)` of its column c.
///
/// Its matrices in device memory are column-major, and hold `T` as it is.
pub struct StripTile<T, const C: usize> {
    pub columns: [[T; R]; C],
    rows: u32,
}

impl<T: Number, const C: usize> StripTile<T, C> {
    /// The shared memory that [`store`](Self::store) takes.
    pub const BUFFER_BYTES: u32 = STRIP_ROWS as u32 * T::BYTES;

    /// Column c has a one in row `one(c)`.
    pub fn of_units(rows: u32, one: impl Fn(usize) -> u32) -> Self {
        let unit = |i: u32| array::from_fn(|r| if Warp::dealt_row(r) == i { T::ONE } else { T::ZERO });
        Self { columns: array::from_fn(|c| unit(one(c))), rows }
    }

    /// # Safety
    ///
    /// `matrix` must have so many `rows`, and each `column(c)`.
    pub unsafe fn load(matrix: Strided, rows: u32, column: impl Fn(usize) -> u32) -> Self {
        // SAFETY: the caller vouches for the columns.
        Self { columns: array::from_fn(|c| unsafe { Self::load_column(matrix, rows, column(c)) }), rows }
    }

    /// # Safety
    ///
    /// `matrix` must have so many `rows`, and a column `j`.
    pub unsafe fn load_column(matrix: Strided, rows: u32, j: u32) -> [T; R] {
        let offset = |r: usize| u64::from(Warp::dealt_row(r).min(rows - 1) * T::BYTES);
        // SAFETY: only rows that exist are read.
        array::from_fn(|r| unsafe { T::load_global(matrix.at(0u32, j) + offset(r)) })
    }

    /// # Safety
    ///
    /// `matrix` must be an output with so many `rows`, and a column `j`.
    pub unsafe fn store_column(matrix: Strided, rows: u32, j: u32, column: [T; R]) {
        let first = matrix.at(0u32, j) + u64::from(Warp::row() * T::BYTES);
        for r in 0..R {
            if Warp::dealt_row(r) < rows {
                // SAFETY: the row exists.
                unsafe { column[r].store_global(first + u64::from(r as u32 * WARP * T::BYTES)) };
            }
        }
    }

    /// Stores each row in its place, by way of the warp's `buffer`. A padding row's place is its own number.
    ///
    /// # Safety
    ///
    /// `matrix` must be an output with the tile's rows, and each `column(c)`.
    pub unsafe fn store(
        &self,
        matrix: Strided,
        places: [u32; R],
        column: impl Fn(usize) -> u32,
        buffer: u32,
    ) {
        for c in 0..C {
            sync_warp();
            (0..R).for_each(|r| self.columns[c][r].store_shared(buffer + places[r] * T::BYTES));
            sync_warp();
            let ordered = array::from_fn(|r| T::load_shared(buffer + Warp::dealt_row(r) * T::BYTES));
            // SAFETY: the caller vouches for the column.
            unsafe { Self::store_column(matrix, self.rows, column(c), ordered) };
        }
    }

    /// Subtracts `multipliers` times row `i`. The first `FINISHED` columns leave, and the others move down.
    pub fn subtract<const FINISHED: usize>(&mut self, i: u32, multipliers: [T; R]) {
        let row = self.row(i);
        for r in 0..R {
            if r >= FIRST_SPARE && r as u32 * WARP >= self.rows {
                break;
            }
            for c in FINISHED..C {
                self.columns[c - FINISHED][r] = (-multipliers[r]).fma(row[c], self.columns[c][r]);
            }
        }
    }

    /// Registers cannot be indexed, so the warp branches, by votes, which tell ptxas that it stays together.
    fn row(&self, i: u32) -> [T; C] {
        let has_bit: [bool; 3] = array::from_fn(|bit| warp_vote_ballot(i & WARP << bit != 0) != 0);
        let of_one = |r: usize| array::from_fn(|c| Warp::from_row(self.columns[c][r], i));
        let of_two = |r: usize| if has_bit[0] { of_one(r + 1) } else { of_one(r) };
        let of_four = |r: usize| if has_bit[1] { of_two(r + 2) } else { of_two(r) };
        if has_bit[2] { of_four(4) } else { of_four(0) }
    }
}
