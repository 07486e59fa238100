//! The parameters of the exponential, and the numbers of its series, which the CPU shares.

use super::decomposition::{Shaped, WorkLayout};
use super::scaling::exponent;
use super::{Format, Partition, Report, Staged};

/// A, A², A³, and two that take turns as a product and its factor.
pub const MATRICES: u32 = 5;

/// The columns of a thread's part of a product. Each matrix is padded to a multiple of them.
pub const TILE_COLUMNS: u32 = 4;

/// The series ends before it is below the unit roundoff. It is a polynomial in A³, with so many coefficients.
pub const fn terms(format: Format) -> u32 {
    if matches!(format.real(), Format::F64) { 6 } else { 3 }
}

/// The k! of each term of the series, which its format holds exactly.
pub fn factorial(k: u32) -> u64 {
    (2..u64::from(k) + 1).product()
}

/// How often a matrix must be halved for its series to converge, from the norms of its square and its cube.
///
/// Those bound the series as well as the matrix's own norm does, and can be far lower (Al-Mohy and Higham, 2009).
pub fn halvings(format: Format, square_norm: f64, cube_norm: f64) -> i32 {
    let over_radius = if matches!(format.real(), Format::F64) { 1.0 } else { 4.0 / 3.0 };
    let (square, cube) = (over_radius * over_radius, over_radius * over_radius * over_radius);
    let root = |norm: f64, degree: i32| (exponent(norm).max(0) + degree - 1) / degree;
    root(square_norm * square, 2).max(root(cube_norm * cube, 3))
}

/// exp A, or if `direction` is given its Fréchet derivative.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
#[allow(missing_docs, reason = "operands bear the names that they have in the formulas")]
pub struct ExpArgs {
    pub layout: WorkLayout,
    pub a: Shaped,
    pub direction: Shaped,
    pub y: Shaped,
    pub status: Report,
}

/// So many squarings of a matrix in the workspace are launches of their own, which is enough for a norm of a million.
pub const LAUNCHED_SQUARINGS: u32 = 20;

/// The columns that such a matrix's launches hand on beside the work matrices.
pub const RECORD_COLUMNS: u32 = 3;

/// What comes before the powers of A, after them, and after the squarings.
#[derive(Clone, Copy, Debug)]
#[repr(u32)]
#[allow(missing_docs, reason = "the enum's own comment names them")]
pub enum ExpStage {
    Load,
    StartSeries,
    Finish,
}

/// One stage of an exponential in the workspace.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
#[allow(missing_docs, reason = "their types say it all")]
pub struct ExpStageArgs {
    pub exp: ExpArgs,
    pub stage: ExpStage,
}

/// One of its products.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct ExpProductArgs {
    /// That of the stages.
    pub layout: WorkLayout,
    /// Two for the Fréchet derivative, and otherwise one.
    pub parts: u32,
    /// It counts through the powers, the series and the squarings.
    pub step: u32,
}

impl ExpProductArgs {
    /// The steps that make A² and A³.
    pub const POWERS: u32 = 2;
}

/// exp A in registers. The views of both operands share their place.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
#[allow(missing_docs, reason = "operands bear the names that they have in the formulas")]
pub struct TileExpArgs {
    pub partition: Partition,
    pub n: u32,
    pub a: Staged,
    pub y: Staged,
    pub status: Report,
}
