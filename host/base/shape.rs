//! The extents and strides of a batch.

use std::fmt;

use crate::{Error, Result};

/// How many matrices a batch has, and their size.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Shape {
    /// The number of matrices.
    pub count: usize,
    /// The rows of each matrix.
    pub rows: usize,
    /// The columns of each matrix.
    pub columns: usize,
}

impl Shape {
    /// `count` matrices of `rows` by `columns`.
    pub const fn new(count: usize, rows: usize, columns: usize) -> Self {
        Self { count, rows, columns }
    }

    pub(crate) fn is_empty(self) -> bool {
        self.count == 0 || self.rows == 0 || self.columns == 0
    }

    /// The number of elements, if so many of `element_bytes` each can be addressed.
    pub(crate) fn checked_len(self, operation: &'static str, element_bytes: usize) -> Result<usize> {
        // An empty dimension counts as 1, so that the strides of an empty batch fit too.
        [self.count, self.rows, self.columns]
            .into_iter()
            .try_fold(element_bytes, |bytes, extent| bytes.checked_mul(extent.max(1)))
            .filter(|&bytes| isize::try_from(bytes).is_ok())
            .map(|_| self.len())
            .ok_or(Error::SizeOverflow { operation, shape: self })
    }

    /// The number of elements of a shape that has passed `checked_len`.
    pub(crate) fn len(self) -> usize {
        self.count * self.rows * self.columns
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "({}, {}, {})", self.count, self.rows, self.columns)
    }
}

/// The distances, in elements, from one matrix, row and column to the next.
///
/// A stride may be negative. In an input it may be 0, which repeats the same elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Strides {
    /// From one matrix to the next.
    pub matrix: isize,
    /// From one row to the next.
    pub row: isize,
    /// From one column to the next.
    pub column: isize,
}

impl Strides {
    /// Element (m, i, j) lies `m * matrix + i * row + j * column` after element (0, 0, 0).
    pub const fn new(matrix: isize, row: isize, column: isize) -> Self {
        Self { matrix, row, column }
    }

    /// Matrices back to back, each row after row.
    pub const fn row_major(shape: Shape) -> Self {
        Self::new(shape.rows.wrapping_mul(shape.columns) as isize, shape.columns as isize, 1)
    }

    /// Matrices back to back, each column after column.
    pub const fn column_major(shape: Shape) -> Self {
        Self::new(shape.rows.wrapping_mul(shape.columns) as isize, 1, shape.rows as isize)
    }
}

impl fmt::Display for Strides {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "({}, {}, {})", self.matrix, self.row, self.column)
    }
}

/// The one stride that these axes amount to, if each steps over exactly the elements of those after it.
pub(crate) fn even_stride(extents: &[usize], strides: &[isize]) -> Option<isize> {
    let mut axes = extents.iter().zip(strides).rev().filter(|&(&extent, _)| extent > 1).peekable();
    let first = axes.peek().map_or(0, |&(_, &stride)| stride);
    let next = |reach: isize, (&extent, &stride): (&usize, &isize)| {
        (stride == reach).then(|| reach.wrapping_mul(extent as isize))
    };
    axes.try_fold(first, next).map(|_| first)
}
