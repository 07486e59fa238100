//! The parameters of the stages of eigh and the SVD above 32 columns.
//!
//! Their arrays in the workspace are column-major, as those of [`PanelQrArgs`](super::decomposition::PanelQrArgs) are.

#![allow(missing_docs, reason = "operands bear the names that they have in the formulas")]

use super::decomposition::{Raising, Records, Shaped};
use super::{Report, Strided};

/// The columns of one block in a step of the reduction in memory.
pub const STEP_COLUMNS: u32 = 32;

/// Of that step's shared memory: the lists with a pack for each thread, and the numbers for each warp.
pub const STEP_LISTS: u32 = 3;
pub const STEP_TOTALS: u32 = STEP_COLUMNS + 4;

/// The pairs that divide and conquer keeps in shared memory for each column.
pub const MERGE_PAIRS: u32 = 4;

/// Some steps of Householder's reduction to tridiagonal or bidiagonal form.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct ReductionArgs {
    pub count: u32,
    pub records: Records,
    /// It is never wide. Unless a tile takes it whole, it is in the workspace.
    pub a: Strided,
    pub rows: u32,
    /// The steps that earlier launches have made.
    pub done: u32,
    /// In memory: whether the launch only completes the last step, so that a tile can go on.
    pub hands_over: bool,
    /// In memory: what each step leaves to the next, in two halves that they use in turn.
    pub carried: Strided,
    /// If given, the reflections from each side. Column i is the one that starts in row i.
    pub left: Strided,
    pub right: Strided,
    /// As in [`WorkLayout`](super::decomposition::WorkLayout).
    pub earlier: u64,
    pub status: Report,
}

/// The values of the condensed forms.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct BisectionArgs {
    pub records: Records,
    /// The blocks of a matrix, and the lanes of a value, a power of two.
    pub blocks: u32,
    pub lanes: u32,
    /// If given, they also go here, in the scale of the input.
    pub values: Strided,
    pub status: Report,
}

/// The merges of divide and conquer.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct MergeArgs {
    pub records: Records,
    pub status: Report,
}

/// The condensed forms' vectors, from those merges.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct BasisArgs {
    pub records: Records,
    /// Whether they are a bidiagonal matrix's left ones.
    pub is_left: bool,
    /// If so, these are the real parts, and each is followed by a zero.
    pub is_complex: bool,
    pub basis: Strided,
}

/// What weighs each pair of vectors.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum Weights {
    Raised,
    Reciprocals,
    Signs,
    Values,
}

/// Y = L diag(w) Rᴴ.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct WeightedArgs {
    pub records: Records,
    pub left: Strided,
    pub right: Strided,
    pub y: Shaped,
    pub weights: Weights,
    pub raising: Raising,
    /// As in [`Fit`](super::decomposition::Fit).
    pub ranks: Strided,
    pub cutoff: f64,
    /// Whether the signs must make a rotation.
    pub proper: bool,
    pub status: Report,
}
