//! The factorisations that delay their updates, a block a matrix.
//!
//! Such a kernel's geometry gives the most rows of a matrix, and as its columns the width of a panel.

#![allow(missing_docs, reason = "operands bear the names that they have in the formulas")]

use super::{Format, Report, Sides, Strided};

/// A panel's buffer is cut into segments of so many rows or columns, so that its steps lie at constant offsets.
pub const SEGMENT: u32 = 32;

/// From one step of a segment to the next. The gap in `f64` keeps the tensor cores' operands in different banks.
pub const fn step_bytes(format: Format) -> u32 {
    (SEGMENT + if matches!(format, Format::F64) { 4 } else { 0 }) * format.bytes() as u32
}

/// From one row of a work matrix in shared memory to the next: an odd number of chunks, against bank conflicts.
pub const fn pitch_on_chip(format: Format, columns: u32) -> u32 {
    16 * ((columns * format.bytes() as u32).div_ceil(16) | 1)
}

/// Shared memory for so many right-hand sides at once, which are no more than the block's threads.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct SidesRoom {
    pub offset: u32,
    pub columns: u32,
}

/// Where a block works. Shared memory starts with the kernel's scratch, and offsets count from there.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct DelayedLayout {
    /// The offset of the buffer for a panel's columns of L.
    pub left: u32,
    /// The same for its rows of U.
    pub right: u32,
    pub sides: SidesRoom,
    /// The stride between the work matrix's rows, which are whole chunks.
    pub pitch: u32,
    /// The work matrix's offset, or the first block's in the workspace.
    pub work: u64,
    /// The stride between the blocks' work matrices there.
    pub stride: u64,
}

/// Y = A⁻¹, rcond, or both.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct DelayedInverseArgs {
    pub layout: DelayedLayout,
    pub n: u32,
    pub a: Strided,
    pub y: Strided,
    pub rcond: Strided,
    pub status: Report,
    /// In a mixed batch, the first [`Place`](super::mixed::Place) of these matrices.
    pub places: u64,
}

/// An LU, and whichever of its results are given. With `factors`, those and the pivots are the only ones.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct DelayedLuArgs {
    pub layout: DelayedLayout,
    pub rows: u32,
    pub columns: u32,
    pub a: Strided,
    pub factors: Strided,
    /// A row of one `i32` a step.
    pub pivots: Strided,
    pub sides: Sides,
    /// So many blocks factor each matrix, and each takes up to `width` of its right-hand sides.
    pub groups: u32,
    pub width: u64,
    pub b: Strided,
    pub x: Strided,
    pub right_hand_sides: u64,
    /// A row of two elements.
    pub slogdet: Strided,
    /// One element.
    pub det: Strided,
    pub status: Report,
}

/// A = L Lᴴ. Either is absent if it is the work matrix itself.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct DelayedCholeskyArgs {
    pub layout: DelayedLayout,
    pub n: u32,
    pub zero_above: bool,
    pub a: Strided,
    pub l: Strided,
    pub status: Report,
}
