//! Each kernel's one parameter.

#![allow(missing_docs, reason = "operands bear the names that they have in the formulas")]

use super::scaling::SafeRange;
use super::{Partition, Report, SharedLayout, Staged, Strided};

/// Y = A⁻¹, on chip.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct InverseArgs {
    pub partition: Partition,
    pub n: u32,
    pub a: Staged,
    pub y: Staged,
    /// If not, only rcond is wanted, and Y need not fit the type.
    pub keeps_inverse: bool,
    pub rcond: Strided,
    pub status: Report,
}

/// What becomes of the elements above the diagonal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum Above {
    /// They are left as they are, or do not exist.
    Keep,
    Zero,
    /// They are the conjugates of those below the diagonal, and the diagonal is real.
    Mirror,
    /// They are copied like the rest.
    Copy,
}

/// What a triangular kernel runs, a bit a stage. It is the launch's variant.
#[derive(Clone, Copy, Debug)]
#[repr(u32)]
pub enum Stages {
    Factor = 1,
    Invert = 2,
    /// And then the product that makes the symmetric inverse.
    Both = 3,
}

/// Cholesky, the triangular inverse or the positive definite inverse, on chip.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct TriangularArgs {
    pub partition: Partition,
    pub n: u32,
    pub a: Staged,
    pub y: Staged,
    pub status: Report,
    pub above: Above,
    pub stages: Stages,
    pub unit: bool,
    pub keep_diagonal: bool,
    pub packed: bool,
}

/// Cholesky with no view in shared memory, a matrix a block.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct UnstagedArgs {
    pub n: u32,
    pub a: Strided,
    pub l: Strided,
    pub status: Report,
    pub zero_above: bool,
}

/// How many right-hand sides an LU kernel has code for. It is the launch's variant.
#[derive(Clone, Copy, Debug)]
#[repr(u32)]
pub enum Sides {
    None = 1,
    One = 2,
    Many = 3,
}

/// LU on chip, and whichever of its results are given.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct LuArgs {
    pub partition: Partition,
    pub rows: u32,
    pub columns: u32,
    pub a: Staged,
    /// A once more, if it may be read again and scaled after the factors have replaced its view.
    pub source: Strided,
    pub factors: Staged,
    pub keeps_factors: bool,
    /// A row of one `i32` a step.
    pub pivots: Strided,
    pub sides: Sides,
    pub b: Strided,
    pub x: Strided,
    pub right_hand_sides: u64,
    /// A row of two elements.
    pub slogdet: Strided,
    /// One element.
    pub det: Strided,
    pub status: Report,
    pub groups: Groups,
}

/// How the right-hand sides of each matrix are shared among teams, which all factor it.
///
/// The partition then counts groups, and each team fills its own view from the source.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Groups {
    /// For each matrix.
    pub count: u64,
    /// The strides between groups.
    pub b: i64,
    pub x: i64,
}

/// The real or the imaginary parts of the factors in C = alpha A B + beta C, already rounded to the precision of the sums.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Scaling {
    pub alpha: f64,
    pub beta: f64,
}

/// A product whose operands fit in shared memory.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct StagedProductArgs {
    pub partition: Partition,
    pub rows: u32,
    pub columns: u32,
    pub depth: u32,
    pub a: Staged,
    pub b: Staged,
    pub c: Staged,
    pub scaling: Scaling,
    pub imaginary: Scaling,
}

/// The elements that a grid covers.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Extent {
    pub count: u64,
    pub rows: u64,
    pub columns: u64,
    /// Neighbouring threads take neighbouring rows, not columns.
    pub down_columns: bool,
}

/// A product of any size.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct ProductArgs {
    /// Of C.
    pub extent: Extent,
    pub depth: u64,
    /// C has a matrix for each slice of each pair.
    pub slices: SplitK,
    pub a: Strided,
    pub b: Strided,
    pub c: Strided,
    pub scaling: Scaling,
    /// In the thin and the long kernel, a sum is shared among 2 to this power lanes.
    pub lanes_log2: u32,
    /// In the naive kernel, round each partial sum to the element type.
    pub native: bool,
    /// In the thin kernel, neighbouring threads take the same element of neighbouring matrices.
    pub across: bool,
    pub imaginary: Scaling,
}

/// How split-K cuts a product's k, so that many blocks can work on one result.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct SplitK {
    pub count: u64,
    /// Of each but the last.
    pub depth: u64,
}

/// C = alpha (the sum of its slices' products) + beta C.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct TotalArgs {
    /// Of C.
    pub extent: Extent,
    pub slices: u64,
    /// So many matrices for each of C.
    pub products: Strided,
    pub c: Strided,
    pub scaling: Scaling,
    /// A sum is shared among 2 to this power lanes.
    pub lanes_log2: u32,
    pub imaginary: Scaling,
}

/// In the long kernel, a lane holds so many rows and columns of sums.
pub const PATCH: usize = 4;

/// D = -Yᵀ G Yᵀ with Y and G in shared memory.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct StagedGradientArgs {
    pub partition: Partition,
    pub n: u32,
    pub y: Staged,
    pub g: Staged,
    pub d: Staged,
    /// Where Yᵀ G goes, if it cannot replace G.
    pub middle: SharedLayout,
    pub middle_replaces_g: bool,
    pub status: u64,
}

/// D = -Yᵀ G Yᵀ, a strip of rows a block.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct StripGradientArgs {
    pub n: u32,
    pub y: Strided,
    pub g: Strided,
    pub d: Strided,
    pub status: u64,
}

/// What the threads of a copy's warp take together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Walk {
    /// Neighbouring elements.
    Lines,
    /// A part of their block's [`COPIED_SQUARE`](super::COPIED_SQUARE).
    Squares,
    /// Neighbouring elements of [`INTERLEAVED_LANES`](super::INTERLEAVED_LANES) neighbouring matrices.
    Across,
}

/// A copy that can convert, pack, unpack and replace failed matrices.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct CopyArgs {
    pub extent: Extent,
    /// If absent, only `constant` is written: without a status, everywhere.
    pub source: Strided,
    pub target: Strided,
    pub above: Above,
    pub keep_diagonal: bool,
    pub walk: Walk,
    /// If given, every element of a failed matrix is `constant`.
    pub status: u64,
    pub constant: f32,
}

/// Fails the matrices that hold an element which is not finite once stored as `stored`.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct ScanArgs {
    pub extent: Extent,
    pub source: Strided,
    pub stored: super::Format,
    pub status: Report,
}

/// LU of a tall panel in place, a block a matrix.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct PanelArgs {
    pub rows: u32,
    pub columns: u32,
    pub panel: Strided,
    /// As LAPACK has them. The panel starts `status.earlier_pivots` down the diagonal.
    pub pivots: Strided,
    pub status: Report,
}

/// Makes one panel's row exchanges in the factors' other columns.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct PanelExchangeArgs {
    pub count: u64,
    pub columns: u32,
    pub steps: u32,
    /// The panel's first column, a multiple of [`PANEL_COLUMNS`](super::PANEL_COLUMNS).
    pub first_step: u32,
    pub lu: Strided,
    pub pivots: Strided,
}

/// Makes a factorisation's row exchanges, a block a group of `width` columns.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct ExchangeArgs {
    /// For each matrix.
    pub groups: u64,
    pub columns: u64,
    pub width: u32,
    pub rows: u32,
    pub backwards: bool,
    /// Neighbouring threads take neighbouring rows, not columns.
    pub down_columns: bool,
    pub target: Strided,
    pub pivots: Strided,
}

/// Finds the scales of large matrices. Each vector holds an `i32` a row or a column.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct MeasureArgs {
    pub count: u64,
    pub rows: u32,
    pub columns: u64,
    /// So many consecutive columns share a scale.
    pub group: u64,
    pub source: Strided,
    pub range: SafeRange,
    /// Of each column's largest element.
    pub exponents: Strided,
    pub row_scales: Strided,
    pub column_scales: Strided,
    /// For right-hand sides, the factors. The spread of their pivots lowers the safe range's ceiling.
    pub lu: Strided,
    pub status: Report,
}

/// Multiplies each element by 2 to the scales of its row and its column.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct RescaleArgs {
    pub count: u64,
    pub rows: u32,
    pub columns: u64,
    /// So many consecutive columns share a scale.
    pub group: u64,
    pub target: Strided,
    pub row_scales: Strided,
    pub column_scales: Strided,
    /// The columns' scales count negative.
    pub undo_columns: bool,
    /// The rows' scales count from the one that they have in common.
    pub is_relative: bool,
}

/// Finds the large matrices that have pivot growth, or shuffles them.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct GrowthArgs {
    pub count: u64,
    pub n: u32,
    pub a: Strided,
    pub lu: Strided,
    pub pivots: Strided,
    /// Of each column's largest element.
    pub exponents: Strided,
    pub row_scales: Strided,
    pub column_scales: Strided,
    /// A flag for each matrix.
    pub is_shuffled: Strided,
    pub status: u64,
}

/// Puts the rows of X in order, where the matrix was shuffled.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct UnshuffleArgs {
    pub count: u64,
    pub n: u32,
    pub columns: u64,
    pub x: Strided,
    pub is_shuffled: Strided,
}

/// A summary of large matrices, a warp to each result.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct SummaryArgs {
    pub count: u64,
    pub n: u32,
    pub source: Strided,
    /// For the determinant, the pivots, the scales and a flag.
    pub pivots: Strided,
    pub row_scales: Strided,
    pub column_scales: Strided,
    pub is_shuffled: Strided,
    /// Means are taken with the scale that the columns have in common.
    pub is_lifted: bool,
    /// The determinant itself, and not its sign and logarithm.
    pub plain: bool,
    pub status: u64,
    pub result: Strided,
}

/// Runs each primitive once, so that a test can compare the emulator with the hardware.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct ProbeArgs {
    /// Four `f64` a thread.
    pub input: u64,
    /// [`ProbeArgs::RESULTS`] `f64` a thread.
    pub output: u64,
}

impl ProbeArgs {
    pub const RESULTS: usize = 44;
    /// The results before this one are approximations, good to two units in the last place.
    pub const FIRST_EXACT: usize = 6;
}
