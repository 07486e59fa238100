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
//! know that, a forward pass waits for the GPU. The backward pass does not. It is of first order.

mod backward;
mod cpu;
#[cfg(feature = "cuda")]
mod cuda;
mod layout;
mod ops;
mod storage;

use candle_core::{D, Result, Tensor};
use warpmat::untyped::{Storage, Task};
pub use warpmat::{Diagonal, Side, Triangle};

use crate::ops::Op;

/// Y = A⁻¹ for each matrix, in `f32`, `f64`, `f16` or `bf16`. Its gradient is −Yᵀ G Yᵀ.
pub fn inverse(a: &Tensor) -> Result<Tensor> {
    Op::<1>::forward(Task::Inverse, |_, y, g| Ok([backward::inverse(y, g)?])).apply(a)
}

/// Y = A⁻¹ for each triangular matrix, in `f32`, `f64`, `f16` or `bf16`.
///
/// Only `triangle` is read, and the other one is zero in the result and in the gradient.
pub fn triangular_inverse(a: &Tensor, triangle: Triangle, diagonal: Diagonal) -> Result<Tensor> {
    Op::<1>::forward(Task::TriangularInverse(Storage::Full(triangle), diagonal), move |_, y, g| {
        Ok([backward::triangular_inverse(y, g, triangle, diagonal)?])
    })
    .apply(a)
}

/// The factor of each positive definite A = L Lᵀ = Uᵀ U, in `f32` or `f64`.
///
/// Only `triangle` is read, and the other one is zero in the result and in the gradient. PyTorch's
/// symmetric gradient is the mean of this one and its transpose.
pub fn cholesky(a: &Tensor, triangle: Triangle) -> Result<Tensor> {
    Op::<1>::forward(Task::Cholesky(Storage::Full(triangle)), move |_, factor, g| {
        Ok([backward::cholesky(factor, g, triangle)?])
    })
    .apply(a)
}

/// X with A X = B, in `f32` or `f64`. B has shape (..., n, k), and the leading dimensions broadcast.
pub fn solve(a: &Tensor, b: &Tensor) -> Result<Tensor> {
    Op::<2>::forward(Task::Solve, |[a, _], x, g| backward::solve(a, x, g)).apply(a, b)
}

/// The same for a triangular A or, from the right `side`, X with X A = B. Only `triangle` is read.
pub fn triangular_solve(
    a: &Tensor,
    b: &Tensor,
    triangle: Triangle,
    diagonal: Diagonal,
    side: Side,
) -> Result<Tensor> {
    Op::<2>::forward(backward::triangular_task(triangle, diagonal, false, side), move |[a, _], x, g| {
        backward::triangular_solve([a, x, g], triangle, diagonal, side)
    })
    .apply(a, b)
}

/// Each determinant's sign, and the logarithm of its magnitude, with shape (...), in `f32` or `f64`.
///
/// A singular matrix is no error, and gives 0 and −∞. Its gradient is NaN.
pub fn slogdet(a: &Tensor) -> Result<(Tensor, Tensor)> {
    let both = Op::<1>::forward(Task::Slogdet, |[a], _, g| Ok([backward::slogdet(a, g)?])).apply(a)?;
    let part = |index| both.narrow(D::Minus1, index, 1)?.squeeze(D::Minus1)?.squeeze(D::Minus1);
    Ok((part(0)?.detach(), part(1)?))
}
