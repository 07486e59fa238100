//! What a plan keeps in the workspace, through which a batch goes a chunk at a time.
//!
//! No step waits for the host, so a failed matrix runs on to the end with the status of its first
//! failure, and is then filled with NaN.

use std::ops::Range;

use crate::backend::Job;
use crate::base::region::Region;
use crate::{Shape, Strides};

// The vectors that follow each matrix's squares in an LU. The last one holds its status.
pub const PIVOTS: Range<usize> = 0..1;
pub const ROW_SCALES: Range<usize> = 1..2;
pub const COLUMN_SCALES: Range<usize> = 2..3;
/// The first holds the columns' exponents until A is factored. A solve's scale exponents then use them all.
pub const SPARE: Range<usize> = 3..7;
pub const A_MEANS: Range<usize> = 4..5;
pub const Y_MEANS: Range<usize> = 5..6;
/// Its first element says whether the columns are shuffled against growth.
pub const IS_SHUFFLED: Range<usize> = 7..8;
const VECTORS: usize = IS_SHUFFLED.end + 1;

/// Each array of the workspace starts on one.
pub const SECTOR: usize = 32;

/// Lines are padded so that each starts on a sector.
fn line_len(n: usize) -> usize {
    n.next_multiple_of(8)
}

/// What the workspace holds for each matrix: copies of the first input's shape, and columns of it.
#[derive(Clone, Copy, Default)]
pub struct Needs {
    squares: usize,
    vectors: usize,
    /// Or else copies that are row-major.
    work_matrices: usize,
    /// Or else so many bytes, which the launch lays out.
    bytes: usize,
}

impl Needs {
    pub fn squares(squares: usize) -> Self {
        Self { squares, ..Self::default() }
    }

    pub fn for_lu(squares: usize) -> Self {
        Self { squares, vectors: VECTORS, ..Self::default() }
    }

    pub fn work_matrices(work_matrices: usize) -> Self {
        Self { work_matrices, ..Self::default() }
    }

    pub fn bytes(bytes: usize) -> Self {
        Self { bytes, ..Self::default() }
    }

    /// For a first input like `a`.
    pub fn bytes_per_matrix(self, a: Region) -> usize {
        let (Shape { rows, columns, .. }, element) = (a.shape, a.format.widened().bytes());
        match self.squares * columns + self.vectors {
            0 if self.work_matrices > 0 => self.work_matrices * rows * line_len(columns) * element,
            0 => self.bytes,
            lines => lines * line_len(rows) * element,
        }
    }
}

/// Row-major squares of a plan whose steps have plans of their own. They follow what those need.
#[cfg(feature = "decompositions")]
#[derive(Clone, Copy)]
pub struct OwnSquares<const N: usize> {
    for_steps: usize,
    square: usize,
}

#[cfg(feature = "decompositions")]
impl<const N: usize> OwnSquares<N> {
    pub fn after(for_steps: usize, format: warpmat_kernels::abi::Format, n: usize) -> Self {
        let [for_steps, square] =
            [for_steps, n * n * format.bytes()].map(|bytes| bytes.next_multiple_of(SECTOR));
        Self { for_steps, square }
    }

    pub fn bytes_per_matrix(self) -> usize {
        self.for_steps + N * self.square
    }

    pub fn like(self, a: Region, workspace: usize) -> [Region; N] {
        let address = |index: usize| workspace + a.shape.count * (self.for_steps + index * self.square);
        std::array::from_fn(|index| Region::row_major(address(index), a.format, a.shape))
    }
}

/// The matrices that are in the workspace together.
pub struct BatchChunk<'a> {
    pub job: &'a Job<'a>,
    /// Where their workspace starts.
    pub address: usize,
    pub needs: Needs,
}

impl BatchChunk<'_> {
    /// A work matrix for each, with the shape of Aᵀ, row-major, in the format of the arithmetic.
    pub fn square(&self, index: usize) -> Region {
        let Shape { rows, columns, .. } = self.job.operands[0].shape;
        self.matrices([columns, rows], index)
    }

    /// The same with the shape of A.
    pub fn work_matrix(&self) -> Region {
        let Shape { rows, columns, .. } = self.job.operands[0].shape;
        self.matrices([rows, columns], 0)
    }

    fn matrices(&self, [rows, columns]: [usize; 2], index: usize) -> Region {
        let (a, line) = (self.job.operands[0], line_len(columns) as isize);
        let count = a.shape.count;
        let dense = Region::row_major(self.address, a.format.widened(), Shape::new(count, rows, columns));
        let first = Region { strides: Strides::new(rows as isize * line, line, 1), ..dense };
        Region { address: first.at(index * count, 0, 0), ..first }
    }

    /// Rows of `n` elements for each matrix, from its vectors.
    pub fn vectors(&self, rows: Range<usize>) -> Region {
        assert_eq!(self.needs.vectors, VECTORS, "only an LU's workspace has vectors");
        let end @ Region { shape, strides, .. } = self.square(self.needs.squares);
        let strides = Strides { matrix: (VECTORS - 1) as isize * strides.row, ..strides };
        Region { strides, ..end }.block(rows, 0..shape.columns)
    }

    /// A status of the chunk's own, in the place of each matrix's last vector.
    pub fn own_status(&self) -> usize {
        self.vectors(0..1).at(self.job.sizes.count, 0, 0)
    }
}
