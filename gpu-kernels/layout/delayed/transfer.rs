//! Coalesced moves between an operand, in any layout and format, and a work matrix.

use core::array;

use super::matrix::WorkMatrix;
use crate::abi::Strided;
use crate::abi::delayed::SEGMENT;
use crate::arch::memory::{Chunk, Word};
use crate::arch::{choose, stay_rolled};
use crate::layout::team::Team;
use crate::layout::view::strided;
use crate::number::{Number, chunk_of};

/// The neighbouring lanes that share a line.
const ALONG: u32 = 16;

/// Deals out so many `lines` of `len` units to the block `L`. `body` gets one place in `N` lines, so that it can have
/// all their loads in flight together. The first stands in for any that do not exist, since a branch would part the loads.
fn deal<L: Team, const N: usize>(lines: u32, len: u32, mut body: impl FnMut([u32; N], u32)) {
    let apart = L::SIZE / ALONG;
    let (mut first, mut start) = (L::lane() / ALONG, 0);
    // In two loops, every line's addresses would wait in registers.
    while first < lines {
        stay_rolled();
        let (place, line) = (start + L::lane() % ALONG, |index: usize| first + index as u32 * apart);
        if place < len {
            body(array::from_fn(|index| if line(index) < lines { line(index) } else { first }), place);
        }
        let is_last = start + ALONG >= len;
        (first, start) = (first + choose(is_last, N as u32 * apart, 0), choose(is_last, 0, start + ALONG));
    }
}

/// The operand from element (`i`, `j`) on. Only a `LOWER` triangle can be packed.
fn from_element<const LOWER: bool>(operand: Strided, i: u32, j: u32) -> Strided {
    let (i, j) = if LOWER && operand.packed { (0, i * (i + 1) / 2 + j) } else { (i, j) };
    operand.from(0, i.into(), j.into())
}

/// The whole block `L` calls each of these, and needs a barrier after it.
impl<T: Number, const ON_CHIP: bool> WorkMatrix<T, ON_CHIP> {
    /// Hands `write` each chunk that `read` gives, with its row and its first column. It may do so twice for one.
    pub fn move_chunks<L: Team>(
        self,
        read: impl Fn(u32, u32) -> Chunk,
        mut write: impl FnMut(u32, u32, Chunk),
    ) {
        let each = T::IN_A_CHUNK as u32;
        deal::<L, 8>(self.rows, self.columns.div_ceil(each), |rows, place| {
            let chunks = rows.map(|i| read(i, place * each));
            (0..rows.len()).for_each(|index| write(rows[index], place * each, chunks[index]));
        });
    }

    /// The same for elements, with neighbouring lanes on the neighbouring ones of `operand`.
    fn move_elements<L: Team, const ABREAST: usize>(
        self,
        operand: Strided,
        read: impl Fn(u32, u32) -> T,
        mut write: impl FnMut(u32, u32, T),
    ) {
        let mut body = |places: [(u32, u32); ABREAST]| {
            let values = places.map(|(i, j)| read(i, j));
            (0..ABREAST).for_each(|index| write(places[index].0, places[index].1, values[index]));
        };
        match !operand.packed && operand.row.unsigned_abs() < operand.column.unsigned_abs() {
            true => deal::<L, ABREAST>(self.columns, self.rows, |columns, i| body(columns.map(|j| (i, j)))),
            false => deal::<L, ABREAST>(self.rows, self.columns, |rows, j| body(rows.map(|i| (i, j)))),
        }
    }

    /// Where a chunk is read. The diagonal's stands in for those above a `LOWER` triangle.
    fn chunk<const LOWER: bool>(i: u32, j: u32) -> u32 {
        if LOWER { j.min(i - i % T::IN_A_CHUNK as u32) } else { j }
    }

    /// Whether the operand's rows are whole, aligned chunks of elements as they are.
    fn has_chunks(self, operand: Strided) -> bool {
        let is_as_stored =
            !(T::COMPLEX && operand.conjugated.is_set()) & !operand.packed & !T::widens(operand.format);
        let is_whole = self.columns.is_multiple_of(T::IN_A_CHUNK as u32);
        is_as_stored & is_whole & operand.chunked & (operand.column == T::BYTES.into())
    }

    /// Row i comes from row `source_row(i)`, and `watch` sees each element. Above a `LOWER` triangle it leaves junk.
    ///
    /// # Safety
    ///
    /// `source` must have those rows, and the matrix's columns.
    pub unsafe fn load<L: Team, const LOWER: bool>(
        self,
        source: Strided,
        source_row: impl Fn(u32) -> u32,
        mut watch: impl FnMut(T),
    ) {
        // An update reaches the end of the diagonal's segment.
        let is_used = |i: u32, j: u32| !LOWER || j / SEGMENT <= i / SEGMENT;
        if self.has_chunks(source) {
            // SAFETY: the row is aligned, and has a whole chunk there.
            let read =
                |i, j| unsafe { Chunk::load_global(source.at(source_row(i), Self::chunk::<LOWER>(i, j))) };
            return self.move_chunks::<L>(read, |i, j, chunk| {
                (0..T::IN_A_CHUNK).for_each(|c| watch(T::of_chunk(chunk, c)));
                if is_used(i, j) {
                    self.set(i, j, chunk);
                }
            });
        }
        for i in strided(L::lane(), self.rows, L::SIZE) {
            for j in self.columns..self.padded_columns() {
                stay_rolled();
                self.set(i, j, T::ZERO);
            }
        }
        T::specialise(source.format, |format| {
            let element = |i: u32, j: u32| {
                from_element::<LOWER>(source.holding(format), source_row(i), if LOWER { j.min(i) } else { j })
            };
            // SAFETY: the element exists.
            let read = |i, j| unsafe { element(i, j).get(0u32, 0u32) };
            self.move_elements::<L, 16>(source, read, |i, j, value| {
                watch(value);
                if is_used(i, j) {
                    self.set(i, j, value);
                }
            });
        });
    }

    /// Stores what `replace` makes of each element, and of a `LOWER` triangle nothing above it unless it `is_whole`.
    /// A table in shared memory may have the `sources` of the columns.
    ///
    /// # Safety
    ///
    /// `target` must be an output with those of the matrix's elements.
    pub unsafe fn store<L: Team, const LOWER: bool>(
        self,
        target: Strided,
        is_whole: bool,
        sources: Option<u32>,
        replace: impl Fn(u32, u32, T) -> T,
    ) {
        let source = |j: u32| sources.map_or(j, |table| u32::load_shared(table + 4 * j));
        if is_whole & self.has_chunks(target) {
            let gather = |i: u32, j: u32| {
                let elements: [T; 4] = array::from_fn(|c| {
                    if c < T::IN_A_CHUNK { self.get(i, source(j + c as u32)) } else { T::ZERO }
                });
                chunk_of(|c| elements[c])
            };
            let read =
                |i, j| if sources.is_some() { gather(i, j) } else { self.get(i, Self::chunk::<LOWER>(i, j)) };
            return self.move_chunks::<L>(read, |i, j, chunk| {
                let chunk = chunk_of(|c| replace(i, j + c as u32, T::of_chunk(chunk, c)));
                // SAFETY: the row is aligned, and has a whole chunk there.
                unsafe { chunk.store_global(target.at(i, j)) }
            });
        }
        // The diagonal stands in for what lies above it.
        let column = |i: u32, j: u32, is_clamped: bool| if LOWER && is_clamped { j.min(i) } else { j };
        T::specialise(target.format, |format| {
            let read = |i, j| self.get(i, source(column(i, j, true)));
            self.move_elements::<L, 8>(target, read, |i, j, value| {
                let (j, target) = (column(i, j, !is_whole), target.holding(format));
                // SAFETY: the caller vouches for the element, and threads that share one give it the same value.
                unsafe { from_element::<LOWER>(target, i, j).set(0u32, 0u32, replace(i, j, value)) }
            });
        });
    }
}
