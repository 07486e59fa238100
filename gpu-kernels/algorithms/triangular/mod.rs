//! Substitution, and the inverse of a triangle.

#[cfg(any(triangular, substitution, decomposition))]
pub mod inverse;
#[cfg(any(substitution, delayed))]
pub mod order;
#[cfg(delayed)]
pub mod panels;
#[cfg(any(substitution, delayed))]
pub mod range;
#[cfg(substitution)]
pub mod sweep;
