//! The kernels' bodies: each loads what its parameter describes, calls an algorithm, and stores.
//!
//! A step that works in device memory, and has no other caller, is here whole.

#[cfg(any(triangular, delayed))]
pub mod cholesky;
#[cfg(any(decomposition, jacobi, large_spectrum, panel_qr, qr))]
pub mod decompositions;
pub mod elementwise;
pub mod inverse;
pub mod lu;
#[cfg(matmul)]
pub mod matmul;
#[cfg(mixed)]
pub mod mixed;
#[cfg(probe)]
pub mod probe;
pub mod triangular;
