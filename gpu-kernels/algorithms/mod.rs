//! Device functions: each takes a matrix, and knows nothing of a kernel's parameters.
//!
//! A `cfg` names the catalog's families that use a module, so that an edit rebuilds the PTX of no other.

#[cfg(any(triangular, substitution, decomposition))]
pub mod cholesky;
#[cfg(any(decomposition, jacobi, large_spectrum, panel_qr, qr))]
pub mod decompositions;
#[cfg(any(inverse, blocked, delayed, mixed))]
pub mod inverse;
#[cfg(any(inverse, lu, blocked, delayed, mixed, substitution))]
pub mod lu;
#[cfg(any(triangular, substitution, delayed, decomposition))]
pub mod triangular;
