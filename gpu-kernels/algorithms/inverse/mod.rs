//! Gauss-Jordan elimination.

pub mod gauss_jordan;
#[cfg(blocked)]
pub mod strips;
