//! Cholesky.

#[cfg(delayed)]
pub mod delayed;
#[cfg(triangular)]
pub mod on_chip;
#[cfg(triangular)]
pub mod unstaged;
