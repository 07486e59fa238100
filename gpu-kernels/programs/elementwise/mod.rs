//! Kernels whose threads work alone.

#[cfg(elementwise)]
pub mod copy;
#[cfg(substitution)]
pub mod fill_nan;
#[cfg(steps)]
pub mod steps;
