//! The stages of eigh and the SVD above 32 columns.

pub mod condensed;
pub mod reduction;
pub mod weighted;

use crate::abi::Strided;
use crate::layout::work_area::{Global, WorkMatrix};
use crate::number::Number;

/// Matrix `m` of an array in the workspace.
///
/// # Safety
///
/// The array must have that matrix, with so many `rows`, unless the result goes unused.
unsafe fn work_matrix<T: Number>(array: &Strided, m: u32, rows: u32) -> WorkMatrix<T, Global> {
    // SAFETY: the caller vouches for the matrix.
    WorkMatrix::new(unsafe { Global::new(array.only(m.into()).address) }, array.column as u64, rows)
}
