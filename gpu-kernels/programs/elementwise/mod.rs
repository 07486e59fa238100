//! Kernels that go an element at a time.

#[cfg(elementwise)]
pub mod copy;
#[cfg(substitution)]
pub mod fill_nan;
#[cfg(elementwise)]
pub mod interleave;
#[cfg(steps)]
pub mod steps;
