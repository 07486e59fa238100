//! QR, eigh and the SVD of any shape, and what follows from them. All but `in_registers` work in memory.
//!
//! All three start with Householder reflections. eigh and the SVD go on with implicit QR sweeps over
//! the band that is left. The factors are products of reflections and rotations, so they are
//! orthonormal whatever the rank, and graded matrices take no more sweeps than others.

mod band;
mod eigh;
mod fit;
mod householder;
mod in_registers;
mod qr;
mod rank;
mod spectrum;
mod svd;
mod sweeps;

pub use eigh::Eigh;
pub use in_registers::{TileEigh, TileSvd};
pub use qr::Qr;
pub use rank::FullRank;
pub use svd::Svd;

/// Which of a desk's lists holds what. Each stage uses again those that the one before has done with.
///
/// The sweeps' rotations start at the first list too, and the band comes last.
mod lists {
    /// The factors of the reflections from each side, and the vector A v of a symmetric step.
    pub const LEFT_FACTORS: u32 = 0;
    pub const RIGHT_FACTORS: u32 = 1;
    pub const PRODUCT: u32 = 1;
    /// Each column's weight in a result, or the columns in the order of their values.
    pub const WEIGHTS: u32 = 0;
    pub const SORTED: u32 = 0;
    /// A right-hand side in the basis.
    pub const COEFFICIENTS: u32 = 1;
    /// What least squares of full rank has multiplied each column by.
    pub const LIFTS: u32 = 2;
}
