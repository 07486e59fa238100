//! Gauss-Jordan elimination.

#[cfg(delayed)]
pub mod delayed;
pub mod gauss_jordan;
