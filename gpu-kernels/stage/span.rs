//! Whole small matrices, a span of them a block.

use crate::abi::{Format, Images, Place, RUN_ALIGNMENT, Route, Spans, Staged};
use crate::arch::memory::{Chunk, Word};
use crate::arch::shared::{commit_copies, copy_async, dynamic_shared_mem, wait_for_copies};
use crate::arch::thread::{block_dim_x, block_idx_x, sync_threads, thread_idx_x};
use crate::arch::warp::{WARP, lane_id};
use crate::image::{Image, strided};
use crate::real::Real;
use crate::team::Team;

/// The consecutive matrices that this block works on.
///
/// Shared memory starts with each team's scratch, and the operands' images follow.
#[derive(Clone, Copy)]
pub struct Span {
    first: u64,
    len: u32,
}

/// One team's matrix.
#[derive(Clone, Copy)]
pub struct Slot {
    span: Span,
    position: u32,
    /// A team past the span's end shadows the last matrix, to keep its warp in step, and writes nothing.
    pub live: bool,
}

#[derive(Clone, Copy)]
enum Direction {
    In,
    Out,
}

impl Span {
    pub fn of_block(spans: Spans) -> Self {
        let first = u64::from(block_idx_x()) * u64::from(spans.len);
        Self { first, len: (spans.count - first).min(spans.len.into()) as u32 }
    }

    /// Starts to bring an operand into shared memory.
    ///
    /// # Safety
    ///
    /// `operand` must be one of the launch.
    pub unsafe fn load<T: Real>(self, operand: &Staged) {
        let len = if operand.images.matrix == 0 { 1 } else { self.len };
        // SAFETY: passed on.
        unsafe { Self { len, ..self }.transfer::<T>(operand, Direction::In) }
    }

    /// Waits for the loads, and runs `body` for each matrix that falls to this thread's team.
    pub fn for_each<L: Team>(self, mut body: impl FnMut(Slot)) {
        commit_copies();
        wait_for_copies::<0>();
        sync_threads();
        if !L::IN_ONE_WARP {
            return body(Slot { span: self, position: 0, live: true });
        }
        for first in strided(thread_idx_x() / WARP * (WARP / L::SIZE), self.len, block_dim_x() / L::SIZE) {
            let position = first + lane_id() / L::SIZE;
            body(Slot { span: self, position: position.min(self.len - 1), live: position < self.len });
        }
    }

    /// Waits for every team, and writes an operand's images to device memory.
    ///
    /// # Safety
    ///
    /// `operand` must be an output of the launch.
    pub unsafe fn store<T: Real>(self, operand: &Staged) {
        sync_threads();
        // SAFETY: passed on.
        unsafe { self.transfer::<T>(operand, Direction::Out) }
    }

    fn address(self, operand: &Staged) -> u64 {
        operand.address.wrapping_add(self.first.wrapping_mul(operand.matrix_stride as u64))
    }

    /// How far into its area the first image starts.
    fn shift(self, operand: &Staged) -> u32 {
        if operand.route == Route::Run { self.address(operand) as u32 % RUN_ALIGNMENT } else { 0 }
    }

    unsafe fn transfer<T: Real>(self, operand: &Staged, direction: Direction) {
        // SAFETY: passed on, with pieces of the size that the route and the format call for.
        unsafe {
            match (operand.route, T::widens(operand.format)) {
                (Route::Run, false) => self.transfer_run::<T>(operand, direction),
                (Route::Run, true) => self.transfer_run::<u16>(operand, direction),
                (Route::Chunks, _) => self.transfer_lines::<Chunk>(operand, direction),
                (Route::Elements, false) => self.transfer_lines::<T>(operand, direction),
                (Route::Elements, true) => self.transfer_lines::<u16>(operand, direction),
            }
        }
    }

    unsafe fn transfer_run<Element: Word>(self, operand: &Staged, direction: Direction) {
        // Offsets count from the aligned line in which the run starts, in both spaces.
        let start = self.shift(operand);
        let end = start + self.len * operand.pieces.get();
        let shared = dynamic_shared_mem() + operand.images.offset;
        let global = self.address(operand) - u64::from(start);
        let body_start = start.next_multiple_of(Chunk::BYTES);
        let body_end = (end - end % Chunk::BYTES).max(body_start);

        let (own, step) = (thread_idx_x() * Chunk::BYTES, block_dim_x() * Chunk::BYTES);
        for offset in strided(if own < body_start { own + step } else { own }, body_end, step) {
            // SAFETY: the chunk lies within the run.
            unsafe { direction.transfer::<Chunk>(shared + offset, global + u64::from(offset)) };
        }

        // The first threads take the elements before the chunks and after them.
        let ragged = start + thread_idx_x() * Element::BYTES;
        let offset = if ragged < body_start { ragged } else { ragged + (body_end - body_start) };
        if offset < end {
            // SAFETY: the element lies within the run.
            unsafe { direction.transfer::<Element>(shared + offset, global + u64::from(offset)) };
        }
    }

    unsafe fn transfer_lines<Piece: Word>(self, operand: &Staged, direction: Direction) {
        if operand.places == 0 {
            let address = self.address(operand);
            // SAFETY: passed on.
            unsafe {
                self.transfer_pieces::<Piece>(operand, direction, |matrix| {
                    advance(address, matrix, operand.matrix_stride)
                })
            }
        } else if Piece::BYTES < Chunk::BYTES {
            // SAFETY: there is a place for each matrix, and each lies within the flat data.
            unsafe {
                self.transfer_pieces::<Piece>(operand, direction, |matrix| {
                    operand.address
                        + Place::load(operand.places, self.first + u64::from(matrix)).offset
                            * u64::from(Piece::BYTES)
                })
            }
        }
    }

    unsafe fn transfer_pieces<Piece: Word>(
        self,
        operand: &Staged,
        direction: Direction,
        matrix_address: impl Fn(u32) -> u64,
    ) {
        let images = dynamic_shared_mem() + operand.images.offset;
        let per_matrix = operand.lines.get() * operand.pieces.get();
        let offsets = |line: u32, piece: u32| {
            let global = advance(advance(0, line, operand.line_stride), piece, operand.piece_stride);
            (images + line * operand.line_pitch + piece * Piece::BYTES, global)
        };
        for index in strided(thread_idx_x(), self.len * per_matrix, block_dim_x()) {
            let (rest, piece) = operand.pieces.split(index);
            let (matrix, line) = operand.lines.split(rest);
            let (shared, global) = offsets(line, piece);
            // SAFETY: the piece is one of a matrix of the span.
            unsafe {
                direction.transfer::<Piece>(
                    shared + matrix * operand.images.matrix,
                    matrix_address(matrix).wrapping_add(global),
                )
            };
        }
    }
}

fn advance(address: u64, steps: u32, stride: i64) -> u64 {
    address.wrapping_add(u64::from(steps).wrapping_mul(stride as u64))
}

impl Direction {
    unsafe fn transfer<W: Word>(self, shared: u32, global: u64) {
        // SAFETY: the caller vouches for `global`.
        unsafe {
            match self {
                Self::In => copy_async::<W>(shared, global, W::BYTES),
                Self::Out => W::load_shared(shared).store_global(global),
            }
        }
    }
}

impl Slot {
    /// The matrix's index in the launch.
    pub fn index(self) -> u64 {
        self.span.first + u64::from(self.position)
    }

    /// Whether this is the one lane that speaks for the matrix.
    pub fn leads<L: Team>(self) -> bool {
        self.live && L::lane() == 0
    }

    pub fn image(self, operand: &Staged) -> Image {
        let image = self.image_in(operand.images, operand.format);
        Image { address: image.address + self.span.shift(operand), ..image }
    }

    /// The matrix's image in an area that is never staged.
    pub fn image_in(self, images: Images, format: Format) -> Image {
        Image::new(
            dynamic_shared_mem() + images.offset + self.position * images.matrix,
            images.row,
            images.column,
            format,
        )
    }

    /// The team's own shared memory, where each team has `bytes`.
    pub fn scratch<L: Team>(self, bytes: u32) -> u32 {
        dynamic_shared_mem() + thread_idx_x() / L::SIZE * bytes
    }
}
