//! One matrix in shared memory.

use crate::abi::Format;
use crate::arch::memory::{Chunk, Word};
use crate::arch::warp::warp_vote_ballot;
use crate::arch::{opaque, stay_rolled};
use crate::layout::team::Team;
use crate::number::Number;

/// An address and two strides, in bytes. An element's address is its row's plus its column's offset.
#[derive(Clone, Copy)]
pub struct SharedView {
    pub address: u32,
    pub row: u32,
    pub column: u32,
    pub format: Format,
    /// Row i starts i(i+1)/2 columns in.
    pub packed: bool,
}

impl SharedView {
    pub fn new(address: u32, row: u32, column: u32, format: Format) -> Self {
        Self { address, row, column, format, packed: false }
    }

    pub fn transposed(self) -> Self {
        Self { row: self.column, column: self.row, ..self }
    }

    /// The same view, with a format that the compiler knows.
    pub fn holding(self, format: Format) -> Self {
        Self { format, ..self }
    }

    /// Runs `body` on this view with its format as a constant.
    pub fn specialise<T: Number, R>(self, mut body: impl FnMut(Self) -> R) -> R {
        T::specialise(self.format, |format| body(self.holding(format)))
    }

    pub fn row_address(self, i: u32) -> u32 {
        self.address + if self.packed { i * (i + 1) / 2 * self.column } else { i * self.row }
    }

    /// The offsets of columns `first`, `first + step` and so on, where any beyond `last` repeats it.
    pub fn column_offsets<const C: usize>(self, first: u32, step: u32, last: u32) -> [u32; C] {
        let mut next = first * self.column;
        core::array::from_fn(|_| {
            // Hidden from rustc, each is one instruction, and not a multiplication for every element.
            let offset = opaque(next.min(last * self.column));
            next = offset + step * self.column;
            offset
        })
    }

    /// Whether rows of `n` elements of `bytes` are whole, aligned chunks, in all the warp's views.
    pub fn has_chunks(self, n: u32, bytes: u32) -> bool {
        let aligned = (self.address | self.row | (n * bytes)).is_multiple_of(Chunk::BYTES);
        self.column == bytes && warp_vote_ballot(!aligned) == 0
    }

    /// Element `index` of one of its chunks.
    pub fn of_chunk<T: Number>(self, chunk: Chunk, index: usize) -> T {
        if T::widens(self.format) {
            T::widen(self.format, (chunk[index / 2] >> (index % 2 * 16)) as u16)
        } else {
            T::of_chunk(chunk, index)
        }
    }

    pub fn at(self, i: u32, j: u32) -> u32 {
        self.row_address(i) + j * self.column
    }

    pub fn get<T: Number>(self, i: u32, j: u32) -> T {
        self.load(self.at(i, j))
    }

    pub fn set<T: Number>(self, i: u32, j: u32, value: T) {
        self.store(self.at(i, j), value);
    }

    pub fn load<T: Number>(self, address: u32) -> T {
        if T::widens(self.format) {
            T::widen(self.format, u16::load_shared(address))
        } else {
            T::load_shared(address)
        }
    }

    pub fn store<T: Number>(self, address: u32, value: T) {
        if T::widens(self.format) {
            value.narrow(self.format).store_shared(address)
        } else {
            value.store_shared(address)
        }
    }

    /// Writes a matrix of order `n` with the whole team, and waits for that.
    pub fn fill<T: Number, L: Team>(self, n: u32, element: impl Fn(u32, u32) -> T) {
        for j in strided(L::lane(), n, L::SIZE) {
            stay_rolled();
            (0..n).for_each(|i| self.set(i, j, element(i, j)));
        }
        L::sync();
    }

    /// Marks a failed matrix of order `n`, with the whole team.
    pub fn fill_with_nan<T: Number, L: Team>(self, n: u32) {
        for i in strided(L::lane(), n, L::SIZE) {
            for j in 0..if self.packed { i + 1 } else { n } {
                self.set(i, j, T::NAN);
            }
        }
    }
}

/// `start`, `start + step` and so on below `end`. Unlike `step_by`, it needs no division.
pub fn strided(start: u32, end: u32, step: u32) -> impl Iterator<Item = u32> {
    let mut next = start;
    core::iter::from_fn(move || {
        let current = next;
        next += step;
        (current < end).then_some(current)
    })
}
