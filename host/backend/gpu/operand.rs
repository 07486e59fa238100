//! Regions, as the kernels take them.

use std::ops::Range;

use warpmat_kernels::abi::{Conjugated, Extent, Report, Strided};

use crate::base::region::Region;
use crate::{Shape, Strides};

/// The widest access, and the alignment that it needs.
pub(super) const CHUNK: usize = 16;

/// A status that is written afresh.
pub(super) fn report(status: usize) -> Report {
    Report { address: status as u64, earlier_pivots: 0, merge: false }
}

/// A status to which each step adds its failures.
pub(super) fn merging(status: usize) -> Report {
    Report { merge: true, ..report(status) }
}

/// The report of a step that starts `pivots` further down the diagonal.
pub fn after(status: Report, pivots: usize) -> Report {
    Report { earlier_pivots: status.earlier_pivots + pivots as i32, ..status }
}

/// Where a recursion splits `n`: near the middle, on a multiple of `leaf`.
pub(super) fn bisect(n: usize, leaf: usize) -> (Range<usize>, Range<usize>) {
    let middle = n.div_ceil(2 * leaf) * leaf;
    (0..middle, middle..n)
}

impl Region {
    /// The matrix, row and column strides in bytes. A dimension of one element has none, and nor has
    /// an empty region: such strides are arbitrary.
    pub(super) fn byte_strides(&self) -> [i64; 3] {
        let (Shape { count, rows, columns }, Strides { matrix, row, column }) = (self.shape, self.strides);
        [(count, matrix), (rows, row), (columns, column)].map(|(extent, stride)| {
            if extent > 1 && !self.shape.is_empty() { stride as i64 * self.format.bytes() as i64 } else { 0 }
        })
    }

    /// Whether a column's elements lie closer together than a row's.
    pub(super) fn is_column_major(&self) -> bool {
        let [_, row, column] = self.byte_strides().map(i64::unsigned_abs);
        !self.packed && self.shape.rows > 1 && (self.shape.columns == 1 || row < column)
    }

    pub(super) fn strided(&self) -> Strided {
        let [matrix, row, column] = self.byte_strides();
        let (inner, outer) = if row.abs() < column.abs() { (row, column) } else { (column, row) };
        let chunked = inner == self.format.bytes() as i64
            && [self.address as i64, matrix, outer].iter().all(|bytes| bytes % CHUNK as i64 == 0);
        let Self { format, packed, .. } = *self;
        let conjugated = Conjugated::new(self.conjugated);
        Strided { address: self.address as u64, matrix, row, column, format, packed, chunked, conjugated }
    }

    /// Its elements, with neighbouring threads on neighbouring addresses.
    pub(super) fn extent(&self) -> Extent {
        let Shape { count, rows, columns } = self.shape;
        let down_columns = self.is_column_major();
        Extent { count: count as u64, rows: rows as u64, columns: columns as u64, down_columns }
    }

    /// Whether neighbouring matrices lie closer together than any two elements of one.
    pub(super) fn is_interleaved(&self) -> bool {
        let [matrix, row, column] = self.byte_strides().map(i64::unsigned_abs);
        matrix != 0 && [row, column].iter().all(|&stride| stride == 0 || stride > matrix)
    }

    /// From the last element to the first, so that an upper triangle is a lower one.
    pub(super) fn reversed(self) -> Self {
        self.upside_down().transposed().upside_down().transposed()
    }

    /// The same matrices from the last row to the first.
    pub(super) fn upside_down(self) -> Self {
        let strides = Strides { row: self.strides.row.wrapping_neg(), ..self.strides };
        Self { address: self.at(0, self.shape.rows - 1, 0), strides, ..self }
    }
}

pub(super) fn optional(region: Option<Region>) -> Strided {
    region.map_or(Strided::ABSENT, |region| region.strided())
}
