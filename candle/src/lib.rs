//! [warpmat]'s batched linear algebra on [candle](candle_core) tensors.
//!
//! ```
//! use candle_core::{Device, Var};
//!
//! let a = Var::new(&[[2.0f32, 0.0], [0.0, 4.0]], &Device::Cpu)?;
//! let y = warpmat_candle::inverse(&a)?;
//! assert_eq!(y.to_vec2::<f32>()?, [[0.5, 0.0], [0.0, 0.25]]);
//!
//! let gradients = y.sum_all()?.backward()?;
//! assert_eq!(gradients.get(&a).unwrap().to_vec2::<f32>()?, [[-0.25, -0.125], [-0.125, -0.0625]]);
//! # Ok::<(), candle_core::Error>(())
//! ```
//!
//! Tensors have shape (..., n, n), and are on the CPU or, with the feature `cuda`, on a GPU, where
//! the work is queued on candle's stream. They are read where they lie, with any strides, if one
//! stride leads from each matrix to the next; otherwise candle first makes them contiguous.
//!
//! A matrix that fails, as a singular one does, makes the call an error that names the first. To
//! know that, a forward pass waits for the GPU. The backward pass does not.

mod cpu;
#[cfg(feature = "cuda")]
mod cuda;
mod layout;
mod ops;
mod storage;

use candle_core::{Result, Tensor};
pub use warpmat::{Diagonal, Triangle};

use crate::layout::evenly_spaced;
use crate::ops::Forward;

/// Y = A⁻¹ for each matrix, in `f32`, `f64`, `f16` or `bf16`. Its gradient is −Yᵀ G Yᵀ.
pub fn inverse(a: &Tensor) -> Result<Tensor> {
    evenly_spaced(a)?.apply_op1(Forward::Inverse)
}

/// Y = A⁻¹ for each triangular matrix, in `f32`, `f64`, `f16` or `bf16`.
///
/// Only `triangle` is read, and the other one is zero in the result. A backward pass through it is
/// an error.
pub fn triangular_inverse(a: &Tensor, triangle: Triangle, diagonal: Diagonal) -> Result<Tensor> {
    evenly_spaced(a)?.apply_op1(Forward::TriangularInverse(triangle, diagonal))
}

/// The factor of each positive definite A = L Lᵀ = Uᵀ U, in `f32` or `f64`.
///
/// Only `triangle` is read, and the other one is zero in the result. A backward pass through it is
/// an error.
pub fn cholesky(a: &Tensor, triangle: Triangle) -> Result<Tensor> {
    evenly_spaced(a)?.apply_op1(Forward::Cholesky(triangle))
}
