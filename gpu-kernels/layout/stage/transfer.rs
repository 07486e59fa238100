//! The routes by which a span moves between device memory and shared memory.

use core::array;

use super::Span;
use crate::abi::{Route, Staged};
use crate::arch::memory::{Chunk, Word};
use crate::arch::shared::{copy_async, copy_chunk_cached, dynamic_shared_mem};
use crate::arch::thread::{block_dim_x, thread_idx_x};
use crate::arch::warp::WARP;
use crate::layout::image::strided;
use crate::number::Number;

#[derive(Clone, Copy)]
pub enum Direction {
    In,
    Out,
}

/// A piece's address in shared memory, and in device memory.
type Addresses = (u32, u64);

impl Span {
    /// # Safety
    ///
    /// `operand` must be one of the launch, and an output for `Direction::Out`.
    pub(super) unsafe fn transfer<T: Number>(self, operand: &Staged, direction: Direction) {
        let narrow = T::widens(operand.format);
        // SAFETY: it is an operand, moved in pieces of the size that its route and format call for.
        unsafe {
            match operand.route {
                Route::Run => {
                    // Narrow elements go in pairs where they can, as one alone has no asynchronous copy.
                    let ends = self.shift(operand) | (self.len * operand.pieces.get());
                    let narrow = narrow && !ends.is_multiple_of(T::BYTES);
                    match self.transfer_run(operand, direction, if narrow { 2 } else { T::BYTES }) {
                        Some(ragged) if narrow => direction.move_piece::<u16>(ragged),
                        Some(ragged) => direction.move_piece::<T>(ragged),
                        None => {}
                    }
                }
                Route::Chunks if operand.gapless => self.transfer_gapless::<Chunk>(operand, direction),
                Route::Chunks => self.transfer_pieces::<Chunk>(operand, direction),
                Route::Elements if operand.interleaved && narrow => {
                    self.transfer_across::<u16>(operand, direction)
                }
                Route::Elements if operand.interleaved => self.transfer_across::<T>(operand, direction),
                Route::Elements if narrow => self.transfer_pieces::<u16>(operand, direction),
                Route::Elements if operand.gapless => self.transfer_gapless::<T>(operand, direction),
                Route::Elements => self.transfer_pieces::<T>(operand, direction),
            }
        }
    }

    /// Conjugates the operand's images where they lie.
    pub(super) fn conjugate<T: Number>(self, operand: &Staged) {
        let (pieces, each) = (self.pieces(operand), T::IN_A_CHUNK as u32);
        let elements = match operand.route {
            Route::Run => pieces / T::BYTES,
            Route::Chunks => pieces * each,
            Route::Elements => pieces,
        };
        for index in strided(thread_idx_x(), elements, block_dim_x()) {
            let address = match operand.route {
                Route::Run => {
                    dynamic_shared_mem() + operand.images.offset + self.shift(operand) + index * T::BYTES
                }
                Route::Chunks => {
                    Piece::locate::<Chunk>(operand, index / each).shared + index % each * T::BYTES
                }
                Route::Elements => Piece::locate::<T>(operand, index).shared,
            };
            T::load_shared(address).conj().store_shared(address);
        }
    }

    /// Moves the whole chunks, and gives each of the first threads an `element` before or after them.
    unsafe fn transfer_run(self, operand: &Staged, direction: Direction, element: u32) -> Option<Addresses> {
        // Offsets count from the aligned line in which the run starts, in both spaces.
        let start = self.shift(operand);
        let end = start + self.len * operand.pieces.get();
        let (shared, global) =
            (dynamic_shared_mem() + operand.images.offset, self.address(operand) - u64::from(start));
        let at = |offset: u32| (shared + offset, global + u64::from(offset));
        let body_start = start.next_multiple_of(Chunk::BYTES);
        let body_end = (end - end % Chunk::BYTES).max(body_start);

        let first =
            thread_idx_x() + if thread_idx_x() * Chunk::BYTES < body_start { block_dim_x() } else { 0 };
        // SAFETY: these chunks lie within the run.
        unsafe {
            direction
                .move_all::<Chunk>(first, body_end / Chunk::BYTES, false, |chunk| at(chunk * Chunk::BYTES))
        };

        let ragged = start + thread_idx_x() * element;
        let offset = if ragged < body_start { ragged } else { ragged + (body_end - body_start) };
        (offset < end).then(|| at(offset))
    }

    unsafe fn transfer_gapless<W: Word>(self, operand: &Staged, direction: Direction) {
        let addresses = |index| {
            (
                Piece::locate::<W>(operand, index).shared,
                self.address(operand) + u64::from(index) * u64::from(W::BYTES),
            )
        };
        // SAFETY: these are the pieces of the span's matrices.
        unsafe { direction.move_all::<W>(thread_idx_x(), self.pieces(operand), operand.scattered, addresses) }
    }

    unsafe fn transfer_pieces<W: Word>(self, operand: &Staged, direction: Direction) {
        let (lines, pieces) = (operand.lines.get(), operand.pieces.get());
        // What a line adds beyond its pieces, and a matrix beyond its lines.
        let line_gap = operand.line_stride.wrapping_sub(operand.piece_stride.wrapping_mul(pieces.into()));
        let matrix_gap = operand.matrix_stride.wrapping_sub(operand.line_stride.wrapping_mul(lines.into()));
        for index in strided(thread_idx_x(), self.pieces(operand), block_dim_x()) {
            let Piece { matrix, line, shared } = Piece::locate::<W>(operand, index);
            let line_start = advance(advance(self.address(operand), matrix, matrix_gap), line, line_gap);
            let global = advance(line_start, index, operand.piece_stride);
            // SAFETY: the piece is one of a matrix of the span.
            unsafe { direction.move_piece::<W>((shared, global)) };
        }
    }

    /// Neighbouring lanes move the same element of neighbouring matrices.
    unsafe fn transfer_across<W: Word>(self, operand: &Staged, direction: Direction) {
        let (lines, pieces) = (operand.lines.get(), operand.pieces.get());
        let line_gap = operand.line_stride.wrapping_sub(operand.piece_stride.wrapping_mul(pieces.into()));
        let image_gap = operand.line_pitch - pieces * W::BYTES;
        let lanes_log2 = (2 * self.len.clamp(1, WARP) - 1).ilog2();
        for matrix in strided(thread_idx_x() % (1 << lanes_log2), self.len, WARP) {
            let image = dynamic_shared_mem() + operand.images.offset + matrix * operand.images.matrix;
            let start = advance(self.address(operand), matrix, operand.matrix_stride);
            for index in strided(thread_idx_x() >> lanes_log2, lines * pieces, block_dim_x() >> lanes_log2) {
                let line = operand.pieces.divide(index);
                let global = advance(advance(start, line, line_gap), index, operand.piece_stride);
                // SAFETY: the element is one of a matrix of the span.
                unsafe { direction.move_piece::<W>((image + index * W::BYTES + line * image_gap, global)) };
            }
        }
    }

    fn pieces(self, operand: &Staged) -> u32 {
        self.len * operand.lines.get() * operand.pieces.get()
    }
}

/// Where a piece is. Lines and pieces are counted through the whole span.
struct Piece {
    matrix: u32,
    line: u32,
    shared: u32,
}

impl Piece {
    fn locate<W: Word>(operand: &Staged, index: u32) -> Self {
        let line = operand.pieces.divide(index);
        let matrix = operand.lines.divide(line);
        let line_gap = operand.line_pitch.wrapping_sub(operand.pieces.get() * W::BYTES);
        let matrix_gap = operand.images.matrix.wrapping_sub(operand.lines.get() * operand.line_pitch);
        let gaps = line.wrapping_mul(line_gap).wrapping_add(matrix.wrapping_mul(matrix_gap));
        Self {
            matrix,
            line,
            shared: (dynamic_shared_mem() + operand.images.offset + index * W::BYTES).wrapping_add(gaps),
        }
    }
}

fn advance(address: u64, steps: u32, stride: i64) -> u64 {
    address.wrapping_add(u64::from(steps).wrapping_mul(stride as u64))
}

impl Direction {
    /// Moves this thread's pieces, from number `first` up to `end`.
    pub(super) unsafe fn move_all<W: Word>(
        self,
        first: u32,
        end: u32,
        scattered: bool,
        addresses: impl Fn(u32) -> Addresses,
    ) {
        /// The pieces that share one turn of the loop, and whose loads are in flight together.
        const GROUP: usize = 4;
        let (mut next, step) = (first, block_dim_x());
        // SAFETY: the caller vouches for the addresses.
        unsafe {
            while next + (GROUP as u32 - 1) * step < end {
                self.move_group::<W, GROUP>(
                    array::from_fn(|index| addresses(next + index as u32 * step)),
                    scattered,
                );
                next += GROUP as u32 * step;
            }
            strided(next, end, step).for_each(|piece| self.move_group::<W, 1>([addresses(piece)], scattered));
        }
    }

    unsafe fn move_group<W: Word, const N: usize>(self, group: [Addresses; N], scattered: bool) {
        // SAFETY: the caller vouches for the addresses.
        unsafe {
            match self {
                Self::In if W::ALIGNMENT == Chunk::BYTES && scattered => {
                    (0..N).for_each(|index| copy_chunk_cached(group[index].0, group[index].1))
                }
                Self::In => (0..N).for_each(|index| self.move_piece::<W>(group[index])),
                Self::Out => {
                    let words: [_; N] = array::from_fn(|index| W::load_shared(group[index].0));
                    (0..N).for_each(|index| words[index].store_global(group[index].1));
                }
            }
        }
    }

    unsafe fn move_piece<W: Word>(self, (shared, global): Addresses) {
        // SAFETY: the caller vouches for `global`.
        unsafe {
            match self {
                Self::In => copy_async::<W>(shared, global, W::BYTES),
                Self::Out => W::load_shared(shared).store_global(global),
            }
        }
    }
}
