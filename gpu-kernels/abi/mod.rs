//! What the host and the kernels agree on: formats, status codes, geometry and parameters.
//!
//! Global addresses are `u64`, with 0 for an absent operand. Strides and shared offsets are in bytes.

mod args;
#[cfg(any(decomposition, jacobi, large_spectrum, panel_qr, qr))]
pub mod decomposition;
pub mod delayed;
#[cfg(decomposition)]
pub mod exponential;
mod format;
#[cfg(decomposition)]
pub mod general;
mod geometry;
pub mod growth;
#[cfg(large_spectrum)]
pub mod large_spectrum;
pub mod mixed;
mod operand;
pub mod scaling;
mod steps;
pub mod substitution;

pub use args::*;
pub use format::Format;
pub use geometry::*;
pub use operand::*;
pub use steps::*;

/// The status of a matrix that succeeded. A failed pivot reports its number, from 1.
pub const SUCCESS: i32 = 0;

/// The status of a matrix whose input is not finite, or whose result does not fit the type.
pub const NOT_FINITE: i32 = -1;

/// The status of a matrix whose iteration reached its bound.
pub const NOT_CONVERGED: i32 = -2;

/// The status of a matrix whose pivot growth would void the bound on the result's error.
pub const PIVOT_GROWTH: i32 = -3;

/// The status of a matrix with an eigenvalue that is too low for the power or the logarithm.
pub const NOT_DEFINITE: i32 = -4;

/// A launch's variant is below this, and is 0 for a kernel that has none.
pub const VARIANTS: u32 = 4;
