//! The untyped record behind every view, which is all that a back end sees of an operand.

use std::ops::Range;

use warpmat_kernels::abi::Format;

use crate::{Error, Result, Shape, Strides};

/// Matrices somewhere in a device's memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Region {
    /// Where element (0, 0, 0) is.
    pub address: usize,
    pub format: Format,
    pub shape: Shape,
    pub strides: Strides,
    /// Only the lower triangle exists, and (i, j) is `i(i+1)/2 + j` column strides into a matrix.
    pub packed: bool,
    /// Memory holds the conjugate of each element. It is never set for a real format.
    pub conjugated: bool,
}

impl Region {
    pub fn row_major(address: usize, format: Format, shape: Shape) -> Self {
        Self { address, format, shape, strides: Strides::row_major(shape), packed: false, conjugated: false }
    }

    /// The address of element (`matrix`, `row`, `column`).
    pub fn at(&self, matrix: usize, row: usize, column: usize) -> usize {
        let (row, column) = if self.packed { (0, packed_len(row) + column) } else { (row, column) };
        // Wrapping, because the strides of an empty or single-element dimension are arbitrary.
        [(matrix, self.strides.matrix), (row, self.strides.row), (column, self.strides.column)]
            .into_iter()
            .fold(self.address, |address, (index, stride)| {
                address.wrapping_add(index.wrapping_mul(stride as usize).wrapping_mul(self.format.bytes()))
            })
    }

    pub fn transposed(self) -> Self {
        debug_assert!(!self.packed);
        let Self { shape, strides, .. } = self;
        Self {
            shape: Shape::new(shape.count, shape.columns, shape.rows),
            strides: Strides::new(strides.matrix, strides.column, strides.row),
            ..self
        }
    }

    pub fn conjugated_if(self, wanted: bool) -> Self {
        Self { conjugated: self.conjugated ^ (wanted && self.format.is_complex()), ..self }
    }

    pub fn adjoint(self) -> Self {
        self.transposed().conjugated_if(true)
    }

    pub fn real_parts(self) -> Self {
        let (format, Strides { matrix, row, column }) = (self.format.real(), self.strides);
        // Wrapping, because the strides of an empty or single-element dimension are arbitrary.
        let [matrix, row, column] = [matrix, row, column]
            .map(|stride| stride.wrapping_mul(1 + isize::from(self.format.is_complex())));
        Self { format, strides: Strides::new(matrix, row, column), conjugated: false, ..self }
    }

    pub fn matrices(self, range: Range<usize>) -> Self {
        let shape = Shape { count: range.len(), ..self.shape };
        Self { address: self.at(range.start, 0, 0), shape, ..self }
    }

    pub fn block(self, rows: Range<usize>, columns: Range<usize>) -> Self {
        debug_assert!(!self.packed);
        let shape = Shape::new(self.shape.count, rows.len(), columns.len());
        Self { address: self.at(0, rows.start, columns.start), shape, ..self }
    }

    /// Each matrix of one row, as a packed triangle of order `n`.
    pub fn as_packed(self, n: usize) -> Self {
        // The stride of a single row was arbitrary, and must not count now that there are n.
        let strides = Strides { row: 0, ..self.strides };
        Self { shape: Shape::new(self.shape.count, n, n), strides, packed: true, ..self }
    }

    /// The same memory with each packed matrix as one row; a full region is unchanged.
    pub fn as_stored(self) -> Self {
        match self.packed {
            true => {
                let shape = Shape::new(self.shape.count, 1, packed_len(self.shape.rows));
                Self { shape, packed: false, ..self }
            }
            false => self,
        }
    }

    /// Whether the elements are in row-major order with no gaps.
    pub fn is_contiguous(&self) -> bool {
        let stored = self.as_stored();
        let dense = Self::row_major(self.address, self.format, stored.shape);
        self.shape.is_empty()
            || (stored.dimensions().into_iter().zip(dense.dimensions()))
                .all(|(actual, dense)| actual.0 == 1 || actual == dense)
    }

    /// Whether its bytes are those of a batch with the same elements.
    pub fn is_like_a_batch(&self) -> bool {
        self.is_contiguous() && !self.conjugated
    }

    pub fn check_contiguous(&self, operation: &'static str) -> Result<()> {
        if self.is_contiguous() {
            return Ok(());
        }
        let Self { shape, strides, .. } = self;
        let what = format!("a view that is not contiguous and row-major (shape {shape}, strides {strides})");
        Err(Error::Unsupported { operation, what })
    }

    /// The lowest offset of an element from `address`, up to one past the highest.
    pub fn reach(&self) -> Range<i128> {
        if self.shape.is_empty() {
            return 0..0;
        }
        self.dimensions().into_iter().fold(0..1, |reach, (extent, stride)| {
            let last = (extent as i128 - 1) * stride as i128;
            reach.start + last.min(0)..reach.end + last.max(0)
        })
    }

    /// Refuses strides under which two elements could share an address: each dimension must step
    /// over all the finer ones.
    pub fn check_distinct(&self, operation: &'static str) -> Result<()> {
        let mut dimensions = self.dimensions().map(|(extent, stride)| (stride.unsigned_abs(), extent));
        dimensions.sort_unstable();
        let mut covered = 1;
        for (stride, extent) in dimensions {
            if extent > 1 && !self.shape.is_empty() {
                if (stride as u128) < covered {
                    let other = format!("itself, as strides {} of shape {} do", self.strides, self.shape);
                    return Err(Error::Overlap { operation, operand: "view", other });
                }
                covered += stride as u128 * (extent as u128 - 1);
            }
        }
        Ok(())
    }

    /// The extent and the stride of the matrices, the rows and the columns.
    pub fn dimensions(&self) -> [(usize, isize); 3] {
        let Self { shape, strides, .. } = self.as_stored();
        [(shape.count, strides.matrix), (shape.rows, strides.row), (shape.columns, strides.column)]
    }
}

/// The elements in a triangle of order `n`.
pub(crate) fn packed_len(n: usize) -> usize {
    usize::try_from(n as u128 * (n as u128 + 1) / 2).unwrap_or(usize::MAX)
}

/// The largest order whose triangle has at most `len` elements.
pub(crate) fn packed_order(len: usize) -> usize {
    (((8 * len as u128 + 1).isqrt() - 1) / 2) as usize
}
