//! The sizes from which the host plans a launch.

use super::Format;

/// The oldest compute capability that is supported. The kernel builder replaces the instructions that it lacks.
pub const TURING: u32 = 75;

/// What a kernel's team of threads can hold.
#[derive(Clone, Copy, Debug)]
pub struct Geometry {
    /// The input's format or, for a kernel that takes several, the format it computes in.
    pub format: Format,
    /// The most rows of a result, or of a tile of it.
    pub rows: u32,
    /// The most columns of the same.
    pub columns: u32,
    /// The threads that work on one matrix. A team of more than a warp is a whole block.
    pub team: u32,
    /// The shared memory that each team needs besides its operands.
    pub scratch: u32,
    /// Whether a team can take several matrices in turn. The loop hoists addresses into registers,
    /// which only small tiles have room for.
    pub repeats: bool,
    /// The lowest compute capability that runs it, as in `sm_80`.
    pub capability: u32,
}

impl Geometry {
    /// A kernel whose threads work alone, on matrices of any size.
    pub const fn unbounded(format: Format) -> Self {
        Self {
            format,
            rows: u32::MAX,
            columns: u32::MAX,
            team: 1,
            scratch: 0,
            repeats: false,
            capability: TURING,
        }
    }
}

/// A run keeps its place within a line of this many bytes, so that a warp's accesses fill whole lines.
pub const RUN_ALIGNMENT: u32 = 128;

/// Lines of up to this many bytes come to shared memory faster through L1.
pub const SHORT_LINE: u32 = 64;

/// The consecutive matrices in which one thread of an elementwise kernel takes the same element.
pub const MATRICES_A_THREAD: usize = 8;

/// A copy between row-major and column-major matrices gives each block a square of this order.
pub const COPIED_SQUARE: usize = 16;

/// A copy to or from a structure of arrays gives so many neighbouring lanes neighbouring matrices.
pub const INTERLEAVED_LANES: usize = 4;

/// The most columns that the blocked LU factors in one launch.
pub const PANEL_COLUMNS: usize = 16;

/// The columns in which one warp makes a panel's row exchanges.
pub const COLUMNS_A_WARP: usize = 8;

/// The shared memory for each row in which a block works out where exchanges leave it.
pub const EXCHANGE_BYTES_A_ROW: u32 = 8;

/// The groups of columns that one warp scales.
pub const RESCALED_GROUPS: u64 = 8;
