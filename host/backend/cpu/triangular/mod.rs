//! Substitution, and the inverse of a triangle.

pub mod exchange;
pub mod inverse;
pub mod recursive;
pub mod recursive_solve;
pub mod sweeps;
pub mod tridiagonal;
