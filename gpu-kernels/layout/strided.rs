//! Single elements and statuses in device memory.

use crate::abi::{Extent, Format, Report, SUCCESS, Strided};
use crate::arch::memory::Word;
use crate::number::Number;

impl Strided {
    pub(crate) fn is_given(&self) -> bool {
        self.address != 0
    }

    /// The same matrices, each from element (`i`, `j`) on, and starting at matrix `m`.
    pub(crate) fn from(self, m: u64, i: u64, j: u64) -> Self {
        let offset = |index: u64, stride: i64| index.wrapping_mul(stride as u64);
        let address = (self.address.wrapping_add(offset(m, self.matrix)))
            .wrapping_add(offset(i, self.row))
            .wrapping_add(offset(j, self.column));
        Self { address, ..self }
    }

    /// Matrix `m` on its own.
    pub(crate) fn only(self, m: u64) -> Self {
        self.from(m, 0, 0)
    }

    pub(crate) fn transposed(self) -> Self {
        Self { row: self.column, column: self.row, ..self }
    }

    /// The same operand, with a format that the compiler knows.
    pub(crate) fn holding(self, format: Format) -> Self {
        Self { format, ..self }
    }

    /// The address of an element of the first matrix, which is not packed.
    pub(crate) fn at(self, i: impl Into<u64>, j: impl Into<u64>) -> u64 {
        self.from(0, i.into(), j.into()).address
    }

    /// # Safety
    ///
    /// The first matrix must have such an element.
    pub(crate) unsafe fn get<T: Number>(self, i: impl Into<u64>, j: impl Into<u64>) -> T {
        let address = self.at(i, j);
        // SAFETY: the caller vouches for the element.
        unsafe {
            if T::widens(self.format) {
                T::widen(self.format, u16::load_global(address))
            } else {
                T::load_global(address).conj_if(self.conjugated.is_set())
            }
        }
    }

    /// # Safety
    ///
    /// The first matrix must have such an element, and be an output.
    pub(crate) unsafe fn set<T: Number>(self, i: impl Into<u64>, j: impl Into<u64>, value: T) {
        let address = self.at(i, j);
        // SAFETY: the caller vouches for the element.
        unsafe {
            if T::widens(self.format) {
                value.narrow(self.format).store_global(address)
            } else {
                value.conj_if(self.conjugated.is_set()).store_global(address)
            }
        }
    }
}

impl Extent {
    /// The matrix, row and column of element `index`. The matrix may be past the end.
    pub(crate) fn locate(&self, index: u64) -> (u64, u64, u64) {
        let (line, lines) =
            if self.down_columns { (self.rows, self.columns) } else { (self.columns, self.rows) };
        let (rest, inner) = split(index, line);
        let (matrix, outer) = split(rest, lines);
        if self.down_columns { (matrix, inner, outer) } else { (matrix, outer, inner) }
    }

    /// The same, but if it goes `across` the matrices, those change fastest.
    #[cfg(matmul)]
    pub(crate) fn locate_either_way(&self, index: u64, across: bool) -> (u64, u64, u64) {
        if !across {
            return self.locate(index);
        }
        let (element, matrix) = split(index, self.count);
        let (beyond, i, j) = self.locate(element);
        (matrix + beyond * self.count, i, j)
    }
}

/// The quotient and the remainder, with no branch for a divisor of 0.
pub fn split(dividend: u64, divisor: u64) -> (u64, u64) {
    let quotient = dividend / divisor.max(1);
    (quotient, dividend - quotient * divisor)
}

impl Report {
    /// # Safety
    ///
    /// The launch must have a matrix `m`.
    pub(crate) unsafe fn write(&self, m: u64, status: i32) {
        // SAFETY: the status has an entry for each matrix.
        unsafe {
            if !self.merge {
                status.store_global(self.address + 4 * m);
            } else if status != SUCCESS && status_of(self.address, m) == SUCCESS {
                (if status > 0 { self.earlier_pivots + status } else { status })
                    .store_global(self.address + 4 * m);
            }
        }
    }
}

/// Entry `m` of an optional status.
///
/// # Safety
///
/// If given, it must have that entry.
pub unsafe fn status_of(status: u64, m: u64) -> i32 {
    // SAFETY: the caller vouches for the entry.
    if status == 0 { SUCCESS } else { unsafe { i32::load_global(status + 4 * m) } }
}
