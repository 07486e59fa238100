//! A tile of right-hand sides, on its way between device memory and the registers.

use core::array;
use core::marker::PhantomData;

use crate::abi::Strided;
use crate::arch::memory::{Chunk, Word};
use crate::layout::team::Team;
use crate::number::{Number, chunk_of};

/// The first `len` columns of B and X, dealt out across the lanes of `K`, `W` to each.
///
/// A team of few lanes would fill sectors slowly, so it takes a chunk at a time where the rows allow that.
/// Larger teams have no registers to spare for it.
#[derive(Clone, Copy)]
pub struct Columns<K, const W: usize> {
    b: Strided,
    x: Strided,
    len: u32,
    in_chunks: bool,
    team: PhantomData<K>,
}

impl<K: Team, const W: usize> Columns<K, W> {
    pub fn new<T: Number>(b: Strided, x: Strided, len: u32) -> Self {
        let has_chunks = |operand: Strided| {
            operand.chunked
                & !(T::COMPLEX && operand.conjugated.is_set())
                & (operand.column == T::BYTES.into())
        };
        let in_chunks = K::DOWN == 1
            && W.is_multiple_of(T::IN_A_CHUNK)
            && has_chunks(b) & has_chunks(x) & len.is_multiple_of(T::IN_A_CHUNK as u32);
        Self { b, x, len, in_chunks, team: PhantomData }
    }

    /// Padding repeats the last columns.
    ///
    /// # Safety
    ///
    /// B must have these `rows`, and `len` columns.
    pub unsafe fn load<T: Number, const H: usize>(&self, rows: [u32; H]) -> [[T; W]; H] {
        let each = T::IN_A_CHUNK;
        if !self.in_chunks {
            // SAFETY: the row exists, and the column is below `len`.
            let load =
                |r: usize, w: usize| unsafe { self.b.get(rows[r], K::dealt_column(w).min(self.len - 1)) };
            return array::from_fn(|r| array::from_fn(|w| load(r, w)));
        }
        let mut values = [[T::ZERO; W]; H];
        for index in 0..W / each {
            let j = (K::dealt_column(index) * each as u32).min(self.len - each as u32);
            for r in 0..H {
                // SAFETY: the row exists, is aligned, and has a whole chunk from `j` on.
                let chunk = unsafe { Chunk::load_global(self.b.at(rows[r], j)) };
                (0..each).for_each(|c| values[r][index * each + c] = T::of_chunk(chunk, c));
            }
        }
        values
    }

    /// The rows of `values` are dealt out down the lanes. Only a `live` team stores them.
    ///
    /// # Safety
    ///
    /// X must be an output with so many `rows`, and `len` columns.
    pub unsafe fn store<T: Number, const H: usize>(&self, values: [[T; W]; H], rows: u32, live: bool) {
        let each = T::IN_A_CHUNK;
        let row = |r: usize| self.x.from(0, K::dealt_row(r).min(rows - 1).into(), 0);
        let exists = |r: usize, j: u32| live & (K::dealt_row(r) < rows) & (j < self.len);
        if self.in_chunks {
            for r in 0..H {
                for index in 0..W / each {
                    let (j, chunk) =
                        (K::dealt_column(index) * each as u32, chunk_of(|c| values[r][index * each + c]));
                    if exists(r, j) {
                        // SAFETY: the row is aligned, and has a whole chunk there.
                        unsafe { chunk.store_global(row(r).at(0u32, j)) };
                    }
                }
            }
            return;
        }
        for r in 0..H {
            let row = row(r);
            for w in 0..W {
                if exists(r, K::dealt_column(w)) {
                    // SAFETY: the element exists.
                    unsafe { row.set(0u32, K::dealt_column(w).min(self.len - 1), values[r][w]) };
                }
            }
        }
    }
}
