//! What the kernels compute.
//!
//! A `cfg` names the catalog's families that use a module, so that an edit rebuilds the PTX of no other.

#[cfg(blocked)]
pub mod blocked;
#[cfg(decomposition)]
pub mod decomposition;
#[cfg(elementwise)]
pub mod elementwise;
#[cfg(gradient)]
pub mod gradient;
#[cfg(any(inverse, lu, blocked, mixed, substitution))]
pub mod growth;
#[cfg(any(inverse, blocked, mixed))]
pub mod inverse;
#[cfg(jacobi)]
pub mod jacobi;
#[cfg(any(lu, blocked, substitution))]
pub mod lu;
#[cfg(matmul)]
pub mod matmul;
#[cfg(mixed)]
pub mod mixed;
#[cfg(panel_qr)]
pub mod panel_qr;
#[cfg(any(inverse, lu, blocked, mixed, substitution))]
pub mod pivot;
#[cfg(probe)]
pub mod probe;
#[cfg(qr)]
pub mod qr;
#[cfg(any(inverse, lu, blocked, mixed, substitution))]
pub mod shifts;
#[cfg(steps)]
pub mod steps;
#[cfg(substitution)]
pub mod substitution;
#[cfg(any(triangular, substitution))]
pub mod triangular;
