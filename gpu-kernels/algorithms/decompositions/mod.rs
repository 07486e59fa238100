//! QR, eigh and the SVD of any shape, and what follows from them. All but `in_registers` work in memory.
//!
//! All three start with Householder reflections. Up to 32 columns, eigh and the SVD go on with implicit QR sweeps over
//! the condensed form that is left, and `large` has the method for more. The factors are products of reflections and rotations, so they are
//! orthonormal whatever the rank, and graded matrices take no more sweeps than others.

#[cfg(decomposition)]
pub mod condensed;
#[cfg(decomposition)]
pub mod eigh;
#[cfg(decomposition)]
pub mod exponential;
#[cfg(decomposition)]
pub mod fit;
#[cfg(all(decomposition, complex))]
pub mod general;
#[cfg(decomposition)]
pub mod householder;
#[cfg(decomposition)]
pub mod in_registers;
#[cfg(jacobi)]
pub mod jacobi;
#[cfg(large_spectrum)]
pub mod large;
#[cfg(panel_qr)]
pub mod panel_qr;
#[cfg(decomposition)]
pub mod qr;
#[cfg(decomposition)]
pub mod spectrum;
#[cfg(decomposition)]
pub mod svd;
#[cfg(decomposition)]
pub mod sweeps;
#[cfg(qr)]
pub mod tile_qr;

/// Which of a work area's lists holds what. Each stage uses again those that the one before has done with.
///
/// The sweeps' rotations start at the first list too, and the condensed form comes last.
#[cfg(decomposition)]
pub mod lists {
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
