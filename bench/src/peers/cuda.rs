//! The routines of cuBLAS and cuSOLVER, each with its arrays of pointers made off the clock.
//!
//! Both libraries are column-major, so they see each square row-major matrix as its transpose.

use anyhow::{Result, bail};
use cudarc::cublas::sys::{self as blas, cublasComputeType_t, cublasOperation_t, cudaDataType};
use cudarc::cusolver::sys as solver;
use warpmat::untyped::ElementType;

use super::libraries::Libraries;
use crate::base::memory::Span;
use crate::data::operand::Operand;
use crate::data::problem::Action;

pub const AS_IS: cublasOperation_t = cublasOperation_t::CUBLAS_OP_N;
pub const TRANSPOSED: cublasOperation_t = cublasOperation_t::CUBLAS_OP_T;
pub const ADJOINT: cublasOperation_t = cublasOperation_t::CUBLAS_OP_C;

/// The action that calls the S, D, C or Z form of a routine, whichever suits an operand.
macro_rules! action {
    ($operand:expr, $library:ident::{$s:ident, $d:ident, $c:ident, $z:ident} $arguments:tt) => {{
        let element = $operand.element;
        Ok(Box::new(move || {
            // SAFETY: each pointer is to live memory, of the size and type that the operands give the routine.
            let status = unsafe {
                match element {
                    ElementType::F32 => $library::$s $arguments,
                    ElementType::F64 => $library::$d $arguments,
                    ElementType::C64 => $library::$c $arguments,
                    ElementType::C128 => $library::$z $arguments,
                    ElementType::F16 | ElementType::Bf16 | ElementType::I32 => {
                        anyhow::bail!("this routine does not take {element}")
                    }
                }
            };
            Ok(status.result()?)
        }))
    }};
}
pub(super) use action;

/// The number of matrices, their rows and their columns.
pub(super) fn extents(Operand { shape, .. }: Operand) -> Result<[i32; 3]> {
    Ok([shape.count.try_into()?, shape.rows.try_into()?, shape.columns.try_into()?])
}

/// The bits of a factor for elements of this type, aligned for any.
fn scalar(element: ElementType, value: f64) -> u128 {
    if element.real() == ElementType::F64 { value.to_bits().into() } else { (value as f32).to_bits().into() }
}

impl<'a> Libraries<'a> {
    /// Y = A⁻¹, up to n = 32.
    pub fn matinv(&self, a: Operand, y: Operand, status: Span) -> Result<Action<'a>> {
        let (handle, [batch, n, _], from, to) =
            (self.blas()?, extents(a)?, self.pointers(a)?, self.pointers(y)?);
        action!(a, blas::{cublasSmatinvBatched, cublasDmatinvBatched, cublasCmatinvBatched, cublasZmatinvBatched}(
            handle, n, from.of(), n, to.of(), n, status.pointer(), batch
        ))
    }

    /// Replaces A by its LU factors.
    pub fn getrf(&self, a: Operand, pivots: Span, status: Span) -> Result<Action<'a>> {
        let (handle, [batch, n, _], factors) = (self.blas()?, extents(a)?, self.pointers(a)?);
        action!(a, blas::{cublasSgetrfBatched, cublasDgetrfBatched, cublasCgetrfBatched, cublasZgetrfBatched}(
            handle, n, factors.of(), n, pivots.pointer(), status.pointer(), batch
        ))
    }

    /// Y = A⁻¹, from A's factors.
    pub fn getri(&self, lu: Operand, pivots: Span, y: Operand, status: Span) -> Result<Action<'a>> {
        let (handle, [batch, n, _]) = (self.blas()?, extents(lu)?);
        let (factors, to) = (self.pointers(lu)?, self.pointers(y)?);
        action!(lu, blas::{cublasSgetriBatched, cublasDgetriBatched, cublasCgetriBatched, cublasZgetriBatched}(
            handle, n, factors.of(), n, pivots.pointer(), to.of(), n, status.pointer(), batch
        ))
    }

    /// Replaces B by A⁻¹ B, from A's factors.
    pub fn getrs(&self, lu: Operand, pivots: Span, b: Operand) -> Result<Action<'a>> {
        let (handle, [batch, n, columns]) = (self.blas()?, extents(b)?);
        let (factors, sides, mut bad_argument) = (self.pointers(lu)?, self.pointers(b)?, 0);
        action!(lu, blas::{cublasSgetrsBatched, cublasDgetrsBatched, cublasCgetrsBatched, cublasZgetrsBatched}(
            handle, AS_IS, n, columns, factors.of(), n, pivots.pointer(), sides.of(), n, &mut bad_argument, batch
        ))
    }

    /// Replaces B by op(U)⁻¹ B. U is what cuBLAS sees in a row-major lower triangle.
    pub fn trsm(&self, (u, operation): (Operand, cublasOperation_t), b: Operand) -> Result<Action<'a>> {
        let (handle, [batch, n, columns]) = (self.blas()?, extents(b)?);
        let (triangles, sides) = (self.pointers(u)?, self.pointers(b)?);
        let left = blas::cublasSideMode_t::CUBLAS_SIDE_LEFT;
        let upper = blas::cublasFillMode_t::CUBLAS_FILL_MODE_UPPER;
        let diagonal = blas::cublasDiagType_t::CUBLAS_DIAG_NON_UNIT;
        let one = scalar(u.element, 1.0);
        action!(u, blas::{cublasStrsmBatched, cublasDtrsmBatched, cublasCtrsmBatched, cublasZtrsmBatched}(
            handle, left, upper, operation, diagonal, n, columns, (&raw const one).cast(), triangles.of(), n,
            sides.of(), n, batch
        ))
    }

    /// Replaces the lower triangle of A by its Cholesky factor.
    pub fn potrf(&self, a: Operand, status: Span) -> Result<Action<'a>> {
        let (handle, [batch, n, _], factors) = (self.solver()?, extents(a)?, self.pointers(a)?);
        let lower = solver::cublasFillMode_t::CUBLAS_FILL_MODE_LOWER;
        action!(a, solver::{cusolverDnSpotrfBatched, cusolverDnDpotrfBatched, cusolverDnCpotrfBatched, cusolverDnZpotrfBatched}(
            handle, lower, n, factors.of(), n, status.pointer(), batch
        ))
    }

    /// Replaces one column B by A⁻¹ B, from the Cholesky factor in A's lower triangle.
    pub fn potrs(&self, factor: Operand, b: Operand) -> Result<Action<'a>> {
        let (handle, [batch, n, _]) = (self.solver()?, extents(b)?);
        let (factors, sides, bad_argument) = (self.pointers(factor)?, self.pointers(b)?, self.pivots_for(b)?);
        let lower = solver::cublasFillMode_t::CUBLAS_FILL_MODE_LOWER;
        action!(b, solver::{cusolverDnSpotrsBatched, cusolverDnDpotrsBatched, cusolverDnCpotrsBatched, cusolverDnZpotrsBatched}(
            handle, lower, n, 1, factors.of(), n, sides.of(), n, bad_argument.pointer(), batch
        ))
    }

    /// Replaces A by R and the reflections, whose coefficients start each matrix of `taus`.
    pub fn geqrf(&self, a: Operand, taus: Operand) -> Result<Action<'a>> {
        let (handle, [batch, m, n]) = (self.blas()?, extents(a)?);
        let (factors, taus, mut bad_argument) = (self.pointers(a)?, self.pointers(taus)?, 0);
        action!(a, blas::{cublasSgeqrfBatched, cublasDgeqrfBatched, cublasCgeqrfBatched, cublasZgeqrfBatched}(
            handle, m, n, factors.of(), m, taus.of(), &mut bad_argument, batch
        ))
    }

    /// Row-major C = alpha op(A) op(B), as Cᵀ = alpha op(B)ᵀ op(A)ᵀ. Only square operands are transposed.
    ///
    /// `CUBLAS_COMPUTE_32F` under the default math mode never uses TF32.
    pub fn gemm(
        &self,
        alpha: f64,
        (a, a_operation): (Operand, cublasOperation_t),
        (b, b_operation): (Operand, cublasOperation_t),
        c: Operand,
    ) -> Result<Action<'a>> {
        use cublasComputeType_t::{CUBLAS_COMPUTE_32F, CUBLAS_COMPUTE_64F};
        let (element, compute) = match c.element {
            ElementType::F32 => (cudaDataType::CUDA_R_32F, CUBLAS_COMPUTE_32F),
            ElementType::F64 => (cudaDataType::CUDA_R_64F, CUBLAS_COMPUTE_64F),
            ElementType::F16 => (cudaDataType::CUDA_R_16F, CUBLAS_COMPUTE_32F),
            ElementType::Bf16 => (cudaDataType::CUDA_R_16BF, CUBLAS_COMPUTE_32F),
            ElementType::C64 => (cudaDataType::CUDA_C_32F, CUBLAS_COMPUTE_32F),
            ElementType::C128 => (cudaDataType::CUDA_C_64F, CUBLAS_COMPUTE_64F),
            ElementType::I32 => bail!("this routine does not take {}", c.element),
        };
        let (handle, [batch, m, n], [_, _, k]) = (self.blas()?, extents(c)?, extents(a)?);
        let stride = |operand: Operand| (operand.shape.rows * operand.shape.columns) as i64;
        let a_line = if a_operation == AS_IS { k } else { m };
        Ok(Box::new(move || {
            let (alpha, zero) = (scalar(c.element, alpha), scalar(c.element, 0.0));
            // SAFETY: the operands are live and of these shapes, and the scalars have the compute type.
            #[rustfmt::skip]
            let status = unsafe {
                blas::cublasGemmStridedBatchedEx(
                    handle, b_operation, a_operation, n, m, k, (&raw const alpha).cast(),
                    b.span.pointer(), element, n, stride(b),
                    a.span.pointer(), element, a_line, stride(a),
                    (&raw const zero).cast(), c.span.pointer(), element, n, stride(c),
                    batch, compute, blas::cublasGemmAlgo_t::CUBLAS_GEMM_DEFAULT,
                )
            };
            Ok(status.result()?)
        }))
    }
}
