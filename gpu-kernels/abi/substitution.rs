//! The parameters of the kernels that work from triangular factors.

#![allow(missing_docs, reason = "operands bear the names that they have in the formulas")]

use super::{Conjugated, Partition, Report, Staged, Strided};

/// Which triangle of A a sweep solves with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum Half {
    Lower,
    Upper,
    /// The transpose of the lower one.
    Mirror,
}

/// One substitution with a triangle.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Sweep {
    pub half: Half,
    pub unit: bool,
    /// With the conjugate of that triangle.
    pub conjugated: Conjugated,
}

const _: () = assert!(size_of::<Sweep>() == 8);

impl Sweep {
    pub const fn new(half: Half, unit: bool) -> Self {
        Self { half, unit, conjugated: Conjugated::NO }
    }

    /// Field by field, as a copy of a whole complex one would put both in local memory.
    pub fn pick(is_first: bool, first: &Self, last: &Self) -> Self {
        let conjugated = is_first & first.conjugated.is_set() | !is_first & last.conjugated.is_set();
        let both = ((first.half, first.unit), (last.half, last.unit));
        let (half, unit) = if is_first { both.0 } else { both.1 };
        Self { half, unit, conjugated: Conjugated::new(conjugated) }
    }
}

/// What an LU's row exchanges are made in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum Exchanged {
    Nothing,
    /// B, before the first sweep.
    Before,
    /// X, backwards, after the last.
    After,
}

/// For many right-hand sides, the blocks share out one matrix's groups of columns.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct PerMatrix {
    /// The blocks of one matrix, or 0 where blocks take whole matrices.
    pub blocks: u32,
    /// The strides between matrices.
    pub a: i64,
    pub pivots: i64,
    pub b: i64,
    pub x: i64,
}

/// X from B by one sweep or two, on chip.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct SubstitutionArgs {
    pub partition: Partition,
    pub per_matrix: PerMatrix,
    pub n: u32,
    pub columns: u32,
    pub a: Staged,
    pub pivots: Staged,
    pub b: Staged,
    /// It may lie over B, if it is laid out alike.
    pub x: Staged,
    /// Without one, X is left as the arithmetic made it.
    pub status: Report,
    pub sweeps: u32,
    pub first: Sweep,
    pub last: Sweep,
    pub exchanged: Exchanged,
    pub packed: bool,
    /// The right-hand sides have their scales, and get no further scale.
    pub is_scaled: bool,
}

/// The most rows of a triangle that one block solves with by panels.
pub const MOST_ROWS_BY_PANELS: u32 = 256;

/// X from B by one sweep or two, by panels. The kernel's geometry gives as its rows the width of a panel.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct PanelSubstitutionArgs {
    pub n: u32,
    /// The blocks of one matrix.
    pub groups: u32,
    pub columns: u64,
    /// The offset of the right-hand sides in shared memory. The panel lies between the scratch and them.
    pub sides: u32,
    pub a: Strided,
    /// If given, their exchanges are made in B.
    pub pivots: Strided,
    /// If absent it is the identity, and the one sweep must be with the lower half.
    pub b: Strided,
    pub x: Strided,
    /// It may be absent, and learns only of results that are not finite.
    pub status: Report,
    pub sweeps: u32,
    pub first: Sweep,
    pub last: Sweep,
    /// As in [`SubstitutionArgs`].
    pub is_scaled: bool,
}

/// The most rows of a triangle that is streamed from device memory.
pub const STREAMED_ROWS: usize = 256;

/// X = L⁻¹ X for a few columns, with a thread for each row.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct StreamedArgs {
    pub n: u32,
    pub columns: u32,
    pub unit: bool,
    /// As in [`SubstitutionArgs`].
    pub is_scaled: bool,
    pub l: Strided,
    pub x: Strided,
    /// It may be absent.
    pub status: Report,
}

/// Fills the matrices that have failed with NaN, in `blocks` blocks each.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct FillNanArgs {
    pub count: u64,
    /// Those that share a matrix.
    pub threads: u64,
    pub rows: u64,
    pub columns: u64,
    pub x: Strided,
    pub status: u64,
    /// A zero pivot leaves the matrix as it is.
    pub spares_singular: bool,
}

/// What the diagonal of a factor says: whichever of its status, `det` and `slogdet` is given.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct DiagonalArgs {
    pub count: u64,
    pub n: u32,
    pub factor: Strided,
    /// An LU's, or absent. For a status, its factors must not be transposed.
    pub pivots: Strided,
    pub status: u64,
    pub det: Strided,
    pub slogdet: Strided,
    /// Each element counts twice, as a Cholesky factor's does.
    pub squared: bool,
}

/// Tridiagonal systems. The three diagonals are rows.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
#[allow(missing_docs, reason = "operands bear the names that they have in the formulas")]
pub struct TridiagonalArgs {
    pub count: u64,
    pub n: u32,
    pub sides: u32,
    /// Of the threads that share a system's right-hand sides. Over a warp, the launch must be a later one.
    pub log_lanes: u32,
    /// An earlier launch has reported on the pivots, so this one reports only what is not finite.
    pub is_later: bool,
    pub lower: Strided,
    pub diagonal: Strided,
    pub upper: Strided,
    pub b: Strided,
    pub x: Strided,
    pub workspace: u64,
    pub status: Report,
}

impl TridiagonalArgs {
    /// The elements that a thread keeps for each row.
    pub const KEPT: usize = 4;
    /// The tiles of rows that shared memory holds at once.
    pub const RING: u32 = 4;

    /// They fill two sectors of each vector. In shared memory, one more pads them.
    pub const fn rows_of_a_tile(format: super::Format) -> u32 {
        64 / format.bytes() as u32
    }
}
