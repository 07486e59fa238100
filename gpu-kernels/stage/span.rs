//! Whole small matrices, a span of them a block.

use core::array;

use crate::abi::{Format, Images, Place, RUN_ALIGNMENT, Route, Spans, Staged};
use crate::arch::memory::{Chunk, Word};
use crate::arch::shared::{NARROWEST_COPY, commit_copies, copy_async, dynamic_shared_mem, wait_for_copies};
use crate::arch::thread::{block_dim_x, block_idx_x, sync_threads, thread_idx_x};
use crate::arch::warp::{WARP, lane_id, warp_vote_ballot};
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

    /// Waits for the loads, and runs `body` for each matrix that falls to this thread's team: at
    /// most one, unless the team is a single lane.
    pub fn for_each<L: Team>(self, mut body: impl FnMut(Slot)) {
        commit_copies();
        wait_for_copies::<0>();
        sync_threads();
        let first = thread_idx_x() / WARP * (WARP / L::SIZE);
        let slot = |first: u32| {
            let position = first + lane_id() / L::SIZE;
            Slot { span: self, position: position.min(self.len - 1), live: position < self.len }
        };
        // A loop would hoist every address out of `body`, and only the smallest tiles have room for that.
        if L::SIZE == 1 {
            strided(first, self.len, block_dim_x()).map(slot).for_each(body);
        } else if !L::IN_ONE_WARP {
            body(Slot { span: self, position: 0, live: true });
        } else if warp_vote_ballot(first < self.len) != 0 {
            // The vote tells ptxas that the warp stays together, which spares each shuffle a test.
            body(slot(first));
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

        let first =
            thread_idx_x() + if thread_idx_x() * Chunk::BYTES < body_start { block_dim_x() } else { 0 };
        let addresses =
            |chunk: u32| (shared + chunk * Chunk::BYTES, global + u64::from(chunk) * u64::from(Chunk::BYTES));
        // SAFETY: these chunks lie within the run.
        unsafe { direction.transfer_all::<Chunk>(first, body_end / Chunk::BYTES, addresses) };

        // The first threads take the elements before the chunks and after them.
        let ragged = start + thread_idx_x() * Element::BYTES;
        let offset = if ragged < body_start { ragged } else { ragged + (body_end - body_start) };
        if offset < end {
            // SAFETY: the element lies within the run.
            unsafe { direction.transfer::<Element, 1>([(shared + offset, global + u64::from(offset))]) };
        }
    }

    unsafe fn transfer_lines<Piece: Word>(self, operand: &Staged, direction: Direction) {
        let (address, lines, pieces) = (self.address(operand), operand.lines.get(), operand.pieces.get());
        // What a line adds beyond its pieces, and a matrix beyond its lines.
        let line_gap = operand.line_stride.wrapping_sub(operand.piece_stride.wrapping_mul(pieces.into()));
        let matrix_gap = operand.matrix_stride.wrapping_sub(operand.line_stride.wrapping_mul(lines.into()));
        // SAFETY: passed on. With places, there is one for each matrix, and each lies within the flat data.
        unsafe {
            if Piece::BYTES < Chunk::BYTES && operand.places != 0 {
                self.transfer_pieces::<Piece>(operand, direction, |matrix, _, piece| {
                    let start = Place::load(operand.places, self.first + u64::from(matrix)).offset;
                    let element = start + u64::from(piece - matrix * lines * pieces);
                    operand.address + element * u64::from(Piece::BYTES)
                })
            } else if operand.gapless {
                self.transfer_pieces::<Piece>(operand, direction, |_, _, piece| {
                    address + u64::from(piece) * u64::from(Piece::BYTES)
                })
            } else {
                self.transfer_pieces::<Piece>(operand, direction, |matrix, line, piece| {
                    advance(
                        advance(advance(address, matrix, matrix_gap), line, line_gap),
                        piece,
                        operand.piece_stride,
                    )
                })
            }
        }
    }

    /// `global` gives a piece's address from its matrix, line and number, all counted through the span.
    unsafe fn transfer_pieces<Piece: Word>(
        self,
        operand: &Staged,
        direction: Direction,
        global: impl Fn(u32, u32, u32) -> u64,
    ) {
        let (lines, pieces) = (operand.lines.get(), operand.pieces.get());
        let line_gap = operand.line_pitch.wrapping_sub(pieces * Piece::BYTES);
        let matrix_gap = operand.images.matrix.wrapping_sub(lines * operand.line_pitch);
        let images = dynamic_shared_mem() + operand.images.offset;
        let addresses = |piece: u32| {
            let line = operand.pieces.divide(piece);
            let matrix = operand.lines.divide(line);
            let gaps = line.wrapping_mul(line_gap).wrapping_add(matrix.wrapping_mul(matrix_gap));
            ((images + piece * Piece::BYTES).wrapping_add(gaps), global(matrix, line, piece))
        };
        // SAFETY: these are the pieces of the span's matrices.
        unsafe { direction.transfer_all::<Piece>(thread_idx_x(), self.len * lines * pieces, addresses) }
    }
}

fn advance(address: u64, steps: u32, stride: i64) -> u64 {
    address.wrapping_add(u64::from(steps).wrapping_mul(stride as u64))
}

impl Direction {
    /// Moves this thread's pieces from `first` up to `end`, given each one's shared and global address.
    unsafe fn transfer_all<W: Word>(self, first: u32, end: u32, addresses: impl Fn(u32) -> (u32, u64)) {
        /// The pieces whose loads are in flight together.
        const GROUP: usize = 4;
        let (mut piece, step) = (first, block_dim_x());
        // SAFETY: the caller vouches for the addresses.
        unsafe {
            while piece + (GROUP as u32 - 1) * step < end {
                self.transfer::<W, GROUP>(array::from_fn(|index| addresses(piece + index as u32 * step)));
                piece += GROUP as u32 * step;
            }
            strided(piece, end, step).for_each(|piece| self.transfer::<W, 1>([addresses(piece)]));
        }
    }

    unsafe fn transfer<W: Word, const N: usize>(self, addresses: [(u32, u64); N]) {
        // SAFETY: the caller vouches for the global addresses.
        unsafe {
            match self {
                Self::In if W::BYTES >= NARROWEST_COPY => {
                    for (shared, global) in addresses {
                        copy_async::<W>(shared, global, W::BYTES);
                    }
                }
                Self::In => {
                    for (shared, word) in addresses.map(|(shared, global)| (shared, W::load_global(global))) {
                        word.store_shared(shared);
                    }
                }
                Self::Out => {
                    for (word, global) in addresses.map(|(shared, global)| (W::load_shared(shared), global)) {
                        word.store_global(global);
                    }
                }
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
