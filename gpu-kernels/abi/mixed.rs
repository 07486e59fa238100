//! Batches whose matrices differ in size.

#![allow(missing_docs, reason = "operands bear the names that they have in the formulas")]

use super::{Geometry, Report, Strided};
use crate::arch::warp::WARP;

pub const MAX_MIXED_ORDER: usize = 128;

/// Where one matrix is. A table has one for each, the smallest matrices first.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Place {
    /// Its first element's index in the flat data.
    pub offset: u64,
    /// Its index in the batch, and so in the status.
    pub index: u64,
    /// Its first row's index in a flat vector.
    pub first_row: u64,
}

/// The matrices of one size, and the blocks that they are dealt to. A block takes a *slice*: a few of them.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct SizeBin {
    pub n: u32,
    pub first_block: u32,
    /// The first [`Place`].
    pub places: u64,
    pub count: u64,
}

impl SizeBin {
    /// The most sizes that one launch takes.
    pub const MOST: usize = 32;
    pub const UNUSED: Self = Self { n: 0, first_block: u32::MAX, places: 0, count: 0 };
}

/// A launch's size bins, in the order of their blocks.
pub type SizeBins = [SizeBin; SizeBin::MOST];

/// Y = A⁻¹. Each operand is flat.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct MixedInverseArgs {
    pub a: Strided,
    pub y: Strided,
    pub status: Report,
    pub bins: SizeBins,
}

impl MixedInverseArgs {
    /// A kernel whose team fits in a warp has a further tile, for half the lanes, at every so many fewer rows.
    pub const ROWS_APART: u32 = 8;

    /// The lanes that invert a matrix of order `n`.
    pub fn team(kernel: Geometry, n: u32) -> u32 {
        if kernel.team > WARP { kernel.team } else { kernel.team >> ((kernel.rows - n) / Self::ROWS_APART) }
    }

    /// The elements from one row of a view to the next, and from one view to the next.
    ///
    /// They put the rows that a warp reads together in different banks.
    pub fn pitches(n: u32, team: u32) -> (u32, u32) {
        let row = n | 1;
        (row, n * row + (team.wrapping_sub(n).wrapping_mul(row)) % WARP)
    }
}

/// y = A x. Each operand is flat.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct MixedProductArgs {
    pub a: Strided,
    pub x: Strided,
    pub y: Strided,
    pub bins: SizeBins,
}

impl MixedProductArgs {
    pub const COLUMNS_A_LANE: usize = MAX_MIXED_ORDER / WARP as usize;

    /// The lanes that share a matrix of order `n`.
    pub fn team(n: u32) -> u32 {
        n.div_ceil(Self::COLUMNS_A_LANE as u32).next_power_of_two()
    }
}
