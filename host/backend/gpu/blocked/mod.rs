//! Matrices too large for one block: recursive algorithms whose work is nearly all products.
//!
//! A batch goes through the workspace a piece at a time. No step waits for the host, so a failed
//! matrix runs on to the end with the status of its first failure, and is then filled with NaN.

mod exchange;
mod growth;
mod lu;
mod shifts;
mod strips;
mod triangular;

use std::ops::Range;

use warpmat_kernels::abi::{Format, Report};

use super::operand::report;
use super::{Gpu, Queue};
use crate::backend::Scratch;
use crate::base::description::Sizes;
use crate::base::region::Region;
use crate::base::task::Task;
use crate::{MatmulOptions, Result, Shape, Strides};

// The vectors that follow each matrix's squares in an LU. The last one holds its status.
const PIVOTS: Range<usize> = 0..1;
const ROW_SHIFTS: Range<usize> = 1..2;
const COLUMN_SHIFTS: Range<usize> = 2..3;
/// The first holds the columns' exponents until A is factored. A solve's shifts then use them all.
const SPARE: Range<usize> = 3..7;
const A_MEANS: Range<usize> = 4..5;
const Y_MEANS: Range<usize> = 5..6;
/// Its first element says whether the columns are shuffled against growth.
const IS_SHUFFLED: Range<usize> = 7..8;
const VECTORS: usize = IS_SHUFFLED.end + 1;

/// C -= A B.
pub(super) const SUBTRACT: MatmulOptions = MatmulOptions::new().alpha(-1.0).beta(1.0);

/// Lines are padded so that each starts on a 32-byte sector.
fn line_len(n: usize) -> usize {
    n.next_multiple_of(8)
}

/// What the workspace holds for each matrix: copies of the first input's shape, and columns of it.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Room {
    squares: usize,
    vectors: usize,
    /// Further bytes, which the kernel lays out.
    bytes: usize,
}

impl Room {
    pub fn squares(squares: usize) -> Self {
        Self { squares, vectors: 0, bytes: 0 }
    }

    pub fn for_lu(squares: usize) -> Self {
        Self { squares, vectors: VECTORS, bytes: 0 }
    }

    pub fn bytes(bytes: usize) -> Self {
        Self { squares: 0, vectors: 0, bytes }
    }
}

/// Where that lies.
#[derive(Clone, Copy)]
pub(super) struct Layout {
    room: Room,
    format: Format,
    /// Of the transpose, so that a line is a column.
    shape: Shape,
}

impl Layout {
    pub fn new(room: Room, task: Task, format: Format, sizes: Sizes) -> Self {
        let Shape { count, rows, columns } = task.description().inputs[0].full_shape(sizes);
        Self { room, format: format.widened(), shape: Shape::new(count, columns, rows) }
    }

    pub fn bytes_per_matrix(self) -> usize {
        (self.room.squares * self.shape.rows + self.room.vectors)
            * line_len(self.shape.columns)
            * self.format.bytes()
            + self.room.bytes
    }

    pub fn pieces(self, scratch: Scratch) -> impl Iterator<Item = Piece> {
        let (Self { room, format, shape }, most) = (self, scratch.bytes / self.bytes_per_matrix());
        let line = line_len(shape.columns) as isize;
        let strides = Strides::new(shape.rows as isize * line, line, 1);
        (0..shape.count).step_by(most).map(move |start| {
            let matrices = start..shape.count.min(start + most);
            let first = Region::row_major(scratch.address, format, Shape { count: matrices.len(), ..shape });
            Piece { matrices, first: Region { strides, ..first }, room }
        })
    }
}

/// Where a recursion splits `n`: near the middle, on a multiple of `leaf`.
pub(super) fn halves(n: usize, leaf: usize) -> (Range<usize>, Range<usize>) {
    let middle = n.div_ceil(2 * leaf) * leaf;
    (0..middle, middle..n)
}

/// The matrices that are in the workspace together.
pub(super) struct Piece {
    matrices: Range<usize>,
    /// The first square of each, row-major, in the format of the arithmetic.
    first: Region,
    room: Room,
}

impl Piece {
    pub fn matrices(&self) -> Range<usize> {
        self.matrices.clone()
    }

    pub fn square(&self, index: usize) -> Region {
        Region { address: self.first.at(index * self.matrices.len(), 0, 0), ..self.first }
    }

    /// Rows of `n` elements for each matrix, from its vectors.
    fn vectors(&self, rows: Range<usize>) -> Region {
        assert_eq!(self.room.vectors, VECTORS, "only an LU's room has vectors");
        let Region { address, shape, strides, .. } = self.square(self.room.squares);
        let strides = Strides { matrix: (VECTORS - 1) as isize * strides.row, ..strides };
        Region { address, strides, ..self.first }.block(rows, 0..shape.columns)
    }

    /// A status of the piece's own, in the room of each matrix's last vector.
    pub fn own_status(&self) -> usize {
        self.vectors(0..1).at(self.matrices.len(), 0, 0)
    }
}

impl<Q: Queue> Gpu<Q> {
    /// Clears a piece's status, for steps that each add their failures.
    pub(super) unsafe fn start(&self, piece: &Piece, status: usize) -> Result<Report> {
        // SAFETY: the status has an entry for each of the piece's matrices.
        unsafe { self.queue.zero(status, size_of::<i32>() * piece.matrices.len())? };
        Ok(Report { merge: true, ..report(status) })
    }
}

/// The report of a step that starts `pivots` further down the diagonal.
fn after(status: Report, pivots: usize) -> Report {
    Report { earlier_pivots: status.earlier_pivots + pivots as i32, ..status }
}
