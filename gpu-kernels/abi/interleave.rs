//! The copy between interleaved and dense matrices.

use super::{Extent, Strided};

/// The elements that a block moves.
pub const PIECE: u32 = 2048;

/// Its threads.
pub const THREADS: u32 = 256;

/// One of the operands is interleaved, and the other has adjacent columns.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct InterleaveArgs {
    /// The matrices.
    pub count: u64,
    /// Their columns.
    pub len: u64,
    /// Of the matrices in a piece.
    pub log_matrices: u32,
    /// Which of the two is interleaved.
    pub is_from_interleaved: bool,
    /// The stretches of a row, the rows, and the groups of matrices.
    pub pieces: Extent,
    /// What is read.
    pub source: Strided,
    /// What is written.
    pub target: Strided,
}

impl InterleaveArgs {
    /// In a piece.
    pub const MOST_MATRICES: u32 = 32;
}
