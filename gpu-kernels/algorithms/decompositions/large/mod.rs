//! eigh and the SVD with no serial sweep, as in LAPACK's `heevd` and `gesdd`.
//!
//! Householder's reflections leave a condensed form. Bisection finds its values, each to its own precision, and
//! divide and conquer its vectors. Both give each value a thread.

pub mod basis;
pub mod bisection;
pub mod merge;
pub mod reduced;
pub mod secular;
pub mod step;
pub mod tile;
