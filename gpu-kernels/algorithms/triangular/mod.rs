//! Substitution, and the inverse of a triangle.

pub mod inverse;
#[cfg(substitution)]
pub mod order;
#[cfg(substitution)]
pub mod sweep;
