//! The types that kernels compute in.

#[cfg(any(decomposition, jacobi, qr))]
pub mod orthogonal;
#[cfg(decomposition)]
pub mod power;
pub mod real;
#[cfg(any(decomposition, jacobi, qr))]
pub mod scale;
