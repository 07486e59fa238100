//! Cholesky.

#[cfg(triangular)]
pub mod on_chip;
#[cfg(blocked)]
pub mod strips;
#[cfg(triangular)]
pub mod unstaged;
