//! The parameters of the decompositions' kernels.

#![allow(missing_docs, reason = "operands bear the names that they have in the formulas")]

use super::scaling::scalbn;
use super::{Format, Geometry, Modulus, Partition, Report, Staged, Strided};

/// The exponent of a scaled matrix's largest element. The squares of any matrix then still add up in `f32`.
pub const LEVEL: i32 = 30;

/// In a scaled matrix, what is no larger counts as zero. Anything larger has a square with all its digits.
pub const fn negligible(format: Format) -> f64 {
    let exponent = if matches!(format.real(), Format::F64) { -474 } else { -40 };
    f64::from_bits(((exponent + f64::MAX_EXP - 1) as u64) << (f64::MANTISSA_DIGITS - 1))
}

/// A shift costs a bidiagonal block's smallest value its digits, so it needs a condition below this.
pub fn condition_for_a_shift(n: u32) -> u32 {
    32 * n.max(8)
}

/// A tridiagonal block is reversed if it ends so many times larger than it starts.
pub const STEEP_RISE: f64 = 16.0;

/// An operand with its shape. One that is absent has no rows.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Shaped {
    pub matrices: Strided,
    pub rows: u32,
    pub columns: u32,
    /// Whether a column's elements lie closer together than a row's.
    pub down_columns: bool,
}

impl Shaped {
    pub const ABSENT: Self = Self { matrices: Strided::ABSENT, rows: 0, columns: 0, down_columns: false };
}

/// How the matrices of a launch are worked on in memory.
///
/// Each has two *work matrices*, in shared memory or in the workspace, and its *work vectors* in shared memory.
/// A work matrix is column-major, and its columns are whole chunks.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct WorkLayout {
    pub count: u64,
    /// The threads that share a matrix, and those of them that share a column. Both are powers of two.
    pub lanes: u32,
    pub down: u32,
    /// The matrix in the main matrix, which is never wide. The side matrix is `columns` square.
    pub rows: u32,
    pub columns: u32,
    /// The columns of the orthogonal factor that replaces that matrix, or 0 if none is wanted.
    pub basis: u32,
    /// Where a block's first work matrix is: an offset in shared memory, or the workspace's address.
    pub start: u64,
    /// The strides between matrices, from the main matrix to the side matrix, and between the columns of each.
    pub matrix: u64,
    pub side: u64,
    pub main_pitch: u64,
    pub side_pitch: u64,
    /// The stride between the matrices' work vectors, and between their lists.
    pub vectors: u32,
    pub list: u32,
    /// The status of an earlier attempt, or 0. Only what was not finite in that is worked on.
    pub earlier: u64,
}

impl WorkLayout {
    /// The most matrices in a block, which have a bit each in a mask.
    pub const MOST: u32 = 32;
    /// Shared memory starts with room for a number from each warp, and the work vectors follow.
    pub const SCRATCH: u32 = 256;
    /// The work vectors start with four integers, and the lists follow.
    pub const HEADER: u32 = 16;

    /// The lists that a real pair for each column takes.
    pub const fn lists_of_pairs(format: Format) -> u32 {
        if format.is_complex() { 1 } else { 2 }
    }

    /// The condensed form's first list. Before it come a sweep's rotations of so many `bases`, and at least two lists.
    pub const fn condensed(format: Format, bases: u32) -> u32 {
        let rotations = bases * Self::lists_of_pairs(format);
        if rotations > 2 { rotations } else { 2 }
    }
}

/// Each matrix's *record* in the workspace, which the stages of a large eigh or SVD pass on.
///
/// It has a header, and then lists of reals. Its first word is a status, and a stage skips all but successes.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Records {
    pub address: u64,
    pub stride: u64,
    /// The order of the condensed form.
    pub n: u32,
}

impl Records {
    pub const ABSENT: Self = Self { address: 0, stride: 0, n: 0 };
    pub const HEADER: u32 = 16;
    /// The lists of every record, and those that each level of merges adds.
    pub const LISTS: u32 = 6;
    pub const MERGE_LISTS: u32 = 6;

    /// The levels of divide and conquer.
    pub const fn levels(n: u32) -> u32 {
        u32::BITS - n.leading_zeros()
    }

    /// The elements of a list, which has room for one more than the order.
    pub const fn list_len(n: u32) -> u32 {
        (n + 1).next_multiple_of(4)
    }
}

/// The least squares problem A X = B, if `ranks` is given.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Fit {
    pub b: Shaped,
    pub x: Shaped,
    /// One `i32`.
    pub ranks: Strided,
    /// A value counts as zero up to this times the largest. So does R's diagonal, against the largest in its column.
    pub cutoff: f64,
}

impl Fit {
    pub const ABSENT: Self =
        Self { b: Shaped::ABSENT, x: Shaped::ABSENT, ranks: Strided::ABSENT, cutoff: 0.0 };
}

/// QR in memory, and least squares of full rank.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct QrArgs {
    pub layout: WorkLayout,
    /// Of a wide matrix, only the leading square.
    pub a: Shaped,
    /// Whether `a` is the transpose of the `fit`'s A.
    pub transposed: bool,
    pub q: Shaped,
    pub r: Shaped,
    pub fit: Fit,
    /// Whether it is an *attempt*, which fails as not finite unless the rank is certainly full.
    pub is_attempt: bool,
    /// Only of an attempt. It takes the cutoff and the ranks of `fit`.
    pub pinv: Shaped,
    pub status: Report,
}

/// Whether no singular value of R is near the `cutoff`, by the squares of the Frobenius norms of R and its inverse.
///
/// Half of the margin is for the rounding errors of that inverse, so the cutoff must not be below the default.
pub fn is_certainly_full(squares: f64, inverse_squares: f64, cutoff: f64) -> bool {
    squares * inverse_squares * (cutoff * cutoff) <= 0.25
}

/// Gives least squares of full rank its status and its ranks, from the R of its matrices.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct RankArgs {
    pub n: Modulus,
    pub r: Strided,
    /// If given, this is an attempt, as in [`QrArgs`].
    pub inverse: Strided,
    /// Whether that then becomes the triangle to substitute with: R, or the identity where the attempt fails.
    pub is_replaced: bool,
    /// As in [`Fit`].
    pub ranks: Strided,
    pub cutoff: f64,
    pub status: Report,
}

/// What a power or the logarithm does to the eigenvalues.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Raising {
    /// If so, there is no exponent and no floor.
    pub is_logarithm: bool,
    pub exponent: f64,
    /// Lower eigenvalues are replaced by it.
    pub floor: f64,
    /// The floor to the exponent.
    pub of_floor: f64,
    /// Rounding explains a negative eigenvalue of up to this times the highest.
    pub rounding: f64,
}

impl Raising {
    /// Whether a matrix with these extreme eigenvalues, in any scale, has no result.
    pub fn refuses(&self, lowest: f64, highest: f64) -> bool {
        let is_too_low = if self.exponent < 0.0 || self.is_logarithm {
            lowest <= 0.0
        } else {
            lowest < -self.rounding * highest
        };
        is_too_low && self.floor == 0.0
    }

    /// Whether the floor replaces the eigenvalue `value` 2^`scale_exponent`.
    pub fn floors(&self, value: f64, scale_exponent: i32) -> bool {
        value <= 0.0 || scalbn(value, scale_exponent) < self.floor
    }
}

/// The symmetric eigenproblem in memory, and whichever of its results are given.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct EighArgs {
    pub layout: WorkLayout,
    /// Its lower triangle.
    pub a: Shaped,
    pub values: Shaped,
    pub vectors: Shaped,
    pub power: Shaped,
    pub raising: Raising,
    pub status: Report,
}

/// The bases that the sweeps of eigh rotate.
pub const EIGH_BASES: u32 = 1;

/// The SVD in memory, and whichever of its results are given.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct SvdArgs {
    pub layout: WorkLayout,
    pub a: Shaped,
    /// Whether `a` is the transpose of the matrix that `fit` and `stretch` are for.
    pub transposed: bool,
    pub values: Shaped,
    pub u: Shaped,
    pub v: Shaped,
    pub fit: Fit,
    /// It takes the cutoff and the ranks of `fit`.
    pub pinv: Shaped,
    /// The polar factors.
    pub isometry: Shaped,
    pub stretch: Shaped,
    /// Whether the isometry must be a rotation.
    pub proper: bool,
    /// If given, they have the values, and U and V are in the work matrices already.
    pub found: Records,
    pub status: Report,
}

/// The bases that the sweeps of the SVD rotate.
pub const SVD_BASES: u32 = 2;

/// QR in registers. The views of all three operands share their place.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct TileQrArgs {
    pub partition: Partition,
    pub rows: u32,
    pub columns: u32,
    /// The rows of R, and the columns of Q.
    pub basis: u32,
    pub a: Staged,
    pub r: Staged,
    pub q: Staged,
    pub has_q: bool,
    pub status: Report,
}

/// One launch of a QR by panels. A block takes one panel of one matrix.
///
/// Both arrays are column-major. A column is whole chunks, and one more after them holds its *trailer*.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct PanelQrArgs {
    pub count: u32,
    pub rows: u32,
    /// The panels share the columns from `first` up to `end`.
    pub first: u32,
    pub end: u32,
    /// The reflections in all, and the first of those before `first` that the panels still lack.
    pub steps: u32,
    pub lacking: u32,
    /// Whether the panels become Q, once all reflections are known.
    pub forms_q: bool,
    /// If given, Q is instead multiplied into the leading square of `matrix`, which has their order.
    pub records: Records,
    /// The first reflections, which are the identity and have no vector.
    pub idle: u32,
    /// A on its way to R, with each column's scale exponent as its trailer. Or Q.
    pub matrix: Strided,
    /// The reflections' vectors, with their factors as trailers.
    pub vectors: Strided,
    pub status: Report,
}

/// The options of a power or of the polar factors, which a kernel in registers can write in place of its vectors.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Product {
    /// Whether the isometry must be a rotation.
    pub proper: bool,
    pub raising: Raising,
}

/// eigh or the SVD in registers. The views of all four operands share their place.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct TileSpectrumArgs {
    pub partition: Partition,
    /// A is never wide.
    pub rows: u32,
    pub columns: u32,
    /// The columns of U.
    pub basis: u32,
    pub wanted: Wanted,
    pub product: Product,
    pub a: Staged,
    pub values: Staged,
    /// Eigenvectors, a power or the isometry go here.
    pub u: Staged,
    /// Or the stretch.
    pub v: Staged,
    pub status: Report,
}

/// A v = w B v in registers, from the lower triangles.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct TilePencilArgs {
    pub partition: Partition,
    pub n: u32,
    pub has_vectors: bool,
    /// The offset of the teams' factors of B, past the place that the operands and the scratch take in turns.
    pub factors: u32,
    pub a: Staged,
    pub b: Staged,
    pub values: Staged,
    pub vectors: Staged,
    pub status: Report,
}

impl TilePencilArgs {
    /// What a team's factor takes: an odd number of chunks, against bank conflicts.
    pub const fn factor_bytes(tile: Geometry) -> u32 {
        tile.rows * tile.columns * tile.format.bytes() as u32 + 16
    }
}

/// What eigh or the SVD in registers writes. It is the launch's variant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum Wanted {
    Values = 1,
    Vectors = 2,
    Product = 3,
}

/// eigh or the SVD of square matrices, a matrix a thread.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct JacobiArgs {
    pub partition: Partition,
    pub wanted: Wanted,
    pub product: Product,
    pub a: Staged,
    pub values: Staged,
    /// The eigenvectors, a power, U, or the isometry.
    pub left: Staged,
    /// Vᵀ, or the stretch.
    pub right: Staged,
    pub status: Report,
}
