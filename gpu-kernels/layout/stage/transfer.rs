//! The routes by which a block's matrices move between device memory and shared memory.

use core::array;

use super::BlockMatrices;
use crate::abi::{Route, Staged};
use crate::arch::memory::{Chunk, Word};
use crate::arch::shared::{copy_async, copy_chunk_cached, dynamic_shared_mem};
use crate::arch::thread::{block_dim_x, thread_idx_x};
use crate::arch::warp::WARP;
use crate::layout::view::strided;
use crate::number::Number;

#[derive(Clone, Copy)]
pub enum Direction {
    In,
    Out,
}

/// A unit's address in shared memory, and in device memory.
type Addresses = (u32, u64);

impl BlockMatrices {
    /// # Safety
    ///
    /// `operand` must be one of the launch, and an output for `Direction::Out`.
    pub(super) unsafe fn transfer<T: Number>(self, operand: &Staged, direction: Direction) {
        let narrow = T::widens(operand.format);
        // SAFETY: it is an operand, moved in units of the size that its route and format call for.
        unsafe {
            match operand.route {
                Route::Run => {
                    // Narrow elements go in pairs where they can, as one alone has no asynchronous copy.
                    let ends = self.misalignment(operand) | (self.len * operand.units.get());
                    let narrow = narrow && !ends.is_multiple_of(T::BYTES);
                    match self.transfer_run(operand, direction, if narrow { 2 } else { T::BYTES }) {
                        Some(ragged) if narrow => direction.move_unit::<u16>(ragged),
                        Some(ragged) => direction.move_unit::<T>(ragged),
                        None => {}
                    }
                }
                Route::Chunks if operand.gapless => self.transfer_gapless::<Chunk>(operand, direction),
                Route::Chunks => self.transfer_units::<Chunk>(operand, direction),
                Route::Elements if operand.interleaved && narrow => {
                    self.transfer_across::<u16>(operand, direction)
                }
                Route::Elements if operand.interleaved => self.transfer_across::<T>(operand, direction),
                Route::Elements if narrow => self.transfer_units::<u16>(operand, direction),
                Route::Elements if operand.gapless => self.transfer_gapless::<T>(operand, direction),
                Route::Elements => self.transfer_units::<T>(operand, direction),
            }
        }
    }

    /// Conjugates the operand's views where they lie.
    pub(super) fn conjugate<T: Number>(self, operand: &Staged) {
        let (units, each) = (self.units(operand), T::IN_A_CHUNK as u32);
        let elements = match operand.route {
            Route::Run => units / T::BYTES,
            Route::Chunks => units * each,
            Route::Elements => units,
        };
        for index in strided(thread_idx_x(), elements, block_dim_x()) {
            let address = match operand.route {
                Route::Run => {
                    dynamic_shared_mem()
                        + operand.views.offset
                        + self.misalignment(operand)
                        + index * T::BYTES
                }
                Route::Chunks => {
                    Unit::locate::<Chunk>(operand, index / each).shared + index % each * T::BYTES
                }
                Route::Elements => Unit::locate::<T>(operand, index).shared,
            };
            T::load_shared(address).conj().store_shared(address);
        }
    }

    /// Moves the whole chunks, and gives each of the first threads an `element` before or after them.
    unsafe fn transfer_run(self, operand: &Staged, direction: Direction, element: u32) -> Option<Addresses> {
        // Offsets count from the aligned line in which the run starts, in both spaces.
        let start = self.misalignment(operand);
        let end = start + self.len * operand.units.get();
        let (shared, global) =
            (dynamic_shared_mem() + operand.views.offset, self.address(operand) - u64::from(start));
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
                Unit::locate::<W>(operand, index).shared,
                self.address(operand) + u64::from(index) * u64::from(W::BYTES),
            )
        };
        // SAFETY: these are the units of the block's matrices.
        unsafe { direction.move_all::<W>(thread_idx_x(), self.units(operand), operand.scattered, addresses) }
    }

    unsafe fn transfer_units<W: Word>(self, operand: &Staged, direction: Direction) {
        let (lines, units) = (operand.lines.get(), operand.units.get());
        // What a line adds beyond its units, and a matrix beyond its lines.
        let line_gap = operand.line_stride.wrapping_sub(operand.unit_stride.wrapping_mul(units.into()));
        let matrix_gap = operand.matrix_stride.wrapping_sub(operand.line_stride.wrapping_mul(lines.into()));
        for index in strided(thread_idx_x(), self.units(operand), block_dim_x()) {
            let Unit { matrix, line, shared } = Unit::locate::<W>(operand, index);
            let line_start = advance(advance(self.address(operand), matrix, matrix_gap), line, line_gap);
            let global = advance(line_start, index, operand.unit_stride);
            // SAFETY: the unit is one of a matrix of the block.
            unsafe { direction.move_unit::<W>((shared, global)) };
        }
    }

    /// Neighbouring lanes move the same element of neighbouring matrices.
    unsafe fn transfer_across<W: Word>(self, operand: &Staged, direction: Direction) {
        let (lines, units) = (operand.lines.get(), operand.units.get());
        let line_gap = operand.line_stride.wrapping_sub(operand.unit_stride.wrapping_mul(units.into()));
        let view_gap = operand.line_pitch - units * W::BYTES;
        let lanes_log2 = (2 * self.len.clamp(1, WARP) - 1).ilog2();
        for matrix in strided(thread_idx_x() % (1 << lanes_log2), self.len, WARP) {
            let view = dynamic_shared_mem() + operand.views.offset + matrix * operand.views.matrix;
            let start = advance(self.address(operand), matrix, operand.matrix_stride);
            for index in strided(thread_idx_x() >> lanes_log2, lines * units, block_dim_x() >> lanes_log2) {
                let line = operand.units.divide(index);
                let global = advance(advance(start, line, line_gap), index, operand.unit_stride);
                // SAFETY: the element is one of a matrix of the block.
                unsafe { direction.move_unit::<W>((view + index * W::BYTES + line * view_gap, global)) };
            }
        }
    }

    fn units(self, operand: &Staged) -> u32 {
        self.len * operand.lines.get() * operand.units.get()
    }
}

/// Where a unit is. Lines and units are counted through all the block's matrices.
struct Unit {
    matrix: u32,
    line: u32,
    shared: u32,
}

impl Unit {
    fn locate<W: Word>(operand: &Staged, index: u32) -> Self {
        let line = operand.units.divide(index);
        let matrix = operand.lines.divide(line);
        let line_gap = operand.line_pitch.wrapping_sub(operand.units.get() * W::BYTES);
        let matrix_gap = operand.views.matrix.wrapping_sub(operand.lines.get() * operand.line_pitch);
        let gaps = line.wrapping_mul(line_gap).wrapping_add(matrix.wrapping_mul(matrix_gap));
        Self {
            matrix,
            line,
            shared: (dynamic_shared_mem() + operand.views.offset + index * W::BYTES).wrapping_add(gaps),
        }
    }
}

fn advance(address: u64, steps: u32, stride: i64) -> u64 {
    address.wrapping_add(u64::from(steps).wrapping_mul(stride as u64))
}

impl Direction {
    /// Moves this thread's units, from number `first` up to `end`.
    pub(super) unsafe fn move_all<W: Word>(
        self,
        first: u32,
        end: u32,
        scattered: bool,
        addresses: impl Fn(u32) -> Addresses,
    ) {
        /// The units that share one turn of the loop, and whose loads are in flight together.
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
            strided(next, end, step).for_each(|unit| self.move_group::<W, 1>([addresses(unit)], scattered));
        }
    }

    unsafe fn move_group<W: Word, const N: usize>(self, group: [Addresses; N], scattered: bool) {
        // SAFETY: the caller vouches for the addresses.
        unsafe {
            match self {
                Self::In if W::ALIGNMENT == Chunk::BYTES && scattered => {
                    (0..N).for_each(|index| copy_chunk_cached(group[index].0, group[index].1))
                }
                Self::In => (0..N).for_each(|index| self.move_unit::<W>(group[index])),
                Self::Out => {
                    let words: [_; N] = array::from_fn(|index| W::load_shared(group[index].0));
                    (0..N).for_each(|index| words[index].store_global(group[index].1));
                }
            }
        }
    }

    unsafe fn move_unit<W: Word>(self, (shared, global): Addresses) {
        // SAFETY: the caller vouches for `global`.
        unsafe {
            match self {
                Self::In => copy_async::<W>(shared, global, W::BYTES),
                Self::Out => W::load_shared(shared).store_global(global),
            }
        }
    }
}
