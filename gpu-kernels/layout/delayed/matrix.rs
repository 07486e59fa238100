//! A row-major work matrix, in shared memory or in the workspace.

use core::array;
use core::marker::PhantomData;

use crate::arch::memory::{Chunk, Word};
use crate::arch::stay_rolled;
use crate::layout::team::Team;
use crate::layout::view::strided;
use crate::number::{Number, chunk_of};

/// Each row is padded with zeros to whole chunks.
#[derive(Clone, Copy)]
pub struct WorkMatrix<T, const ON_CHIP: bool> {
    address: u64,
    pitch: u32,
    pub rows: u32,
    pub columns: u32,
    element: PhantomData<T>,
}

impl<T: Number, const ON_CHIP: bool> WorkMatrix<T, ON_CHIP> {
    /// # Safety
    ///
    /// The block must have that memory to itself, and may name only elements of the padded matrix.
    pub unsafe fn new(address: u64, pitch: u32, rows: u32, columns: u32) -> Self {
        Self { address, pitch, rows, columns, element: PhantomData }
    }

    pub fn padded_columns(self) -> u32 {
        self.columns.next_multiple_of(T::IN_A_CHUNK as u32)
    }

    fn on_chip(self, i: u32, j: u32) -> u32 {
        (self.address as u32 + j * T::BYTES).wrapping_add(i.wrapping_mul(self.pitch))
    }

    fn in_workspace(self, i: u32, j: u32) -> u64 {
        self.address + u64::from(j * T::BYTES) + u64::from(i) * u64::from(self.pitch)
    }

    /// The element, or the chunk that starts with it.
    pub fn get<V: Word>(self, i: u32, j: u32) -> V {
        match ON_CHIP {
            true => V::load_shared(self.on_chip(i, j)),
            // SAFETY: see `new`.
            false => unsafe { V::load_global(self.in_workspace(i, j)) },
        }
    }

    pub fn set<V: Word>(self, i: u32, j: u32, value: V) {
        match ON_CHIP {
            true => value.store_shared(self.on_chip(i, j)),
            // SAFETY: see `new`.
            false => unsafe { value.store_global(self.in_workspace(i, j)) },
        }
    }

    /// Runs `body` with a test of whether the matrix has a chunk, for chunks up to that of element (`i`, `j`).
    /// Most patches lie within it, and get code with no tests.
    fn up_to<V>(self, i: u32, j: u32, body: impl Fn(&dyn Fn(u32, u32) -> bool) -> V) -> V {
        let has = |i: u32, j: u32| (i < self.rows) & (j < self.columns);
        if has(i, j) { body(&|_, _| true) } else { body(&has) }
    }

    /// Chunks of some rising `rows`, which start at column `first` and then `apart` columns on. Zeros lie beyond the matrix.
    pub fn patch<const R: usize, const C: usize>(
        self,
        rows: [u32; R],
        first: u32,
        apart: u32,
    ) -> [[T; C]; R] {
        let (each, column) = (T::IN_A_CHUNK, |c: usize| first + (c / T::IN_A_CHUNK) as u32 * apart);
        let chunks: [[Chunk; C]; R] = self.up_to(rows[R - 1], column(C - 1), |has| {
            let chunk = |i: u32, c: usize| {
                if c.is_multiple_of(each) && has(i, column(c)) {
                    self.get(i, column(c))
                } else {
                    Chunk::default()
                }
            };
            rows.map(|i| array::from_fn(|c| chunk(i, c)))
        });
        chunks.map(|row| array::from_fn(|c| T::of_chunk(row[c - c % each], c % each)))
    }

    /// Stores those of them that the matrix has.
    pub fn set_patch<const R: usize, const C: usize>(
        self,
        rows: [u32; R],
        first: u32,
        apart: u32,
        values: [[T; C]; R],
    ) {
        let (each, column) = (T::IN_A_CHUNK, |index: usize| first + index as u32 * apart);
        self.up_to(rows[R - 1], column(C / each - 1), |has| {
            for r in 0..R {
                for index in 0..C / each {
                    let chunk = chunk_of(|c| values[r][index * each + c]);
                    if has(rows[r], column(index)) {
                        self.set(rows[r], column(index), chunk);
                    }
                }
            }
        });
    }

    /// A [`patch`](Self::patch) of adjacent elements of one row.
    pub fn line<const N: usize>(self, i: u32, first: u32) -> [T; N] {
        self.patch([i], first, T::IN_A_CHUNK as u32)[0]
    }

    pub fn set_line<const N: usize>(self, i: u32, first: u32, values: [T; N]) {
        self.set_patch([i], first, T::IN_A_CHUNK as u32, [values]);
    }

    /// Stores column `j` from row `first` on, as far as the matrix goes.
    pub fn set_column<const N: usize>(self, first: u32, j: u32, values: [T; N]) {
        self.up_to(first + N as u32 - 1, 0, |has| {
            for index in 0..N {
                if has(first + index as u32, 0) {
                    self.set(first + index as u32, j, values[index]);
                }
            }
        });
    }

    /// Visits each element with the block `L`, a thread a column. It is for the few matrices that need care.
    pub fn for_each_slowly<L: Team>(self, mut visit: impl FnMut(u32, u32, T)) {
        for j in strided(L::lane(), self.columns, L::SIZE) {
            for i in 0..self.rows {
                stay_rolled();
                visit(i, j, self.get(i, j));
            }
        }
    }
}

impl<T: Number> WorkMatrix<T, true> {
    pub fn address(self, i: u32, j: u32) -> u32 {
        self.on_chip(i, j)
    }

    /// The same matrix from its last row to its first.
    pub fn upside_down(self) -> Self {
        Self { address: self.on_chip(self.rows - 1, 0).into(), pitch: self.pitch.wrapping_neg(), ..self }
    }
}
