//! cuSOLVER's batched eigensolvers and SVDs. Each takes its outputs from a problem, and gives vectors if that has them.

use std::ptr;

use anyhow::Result;
use cudarc::cusolver::sys::cublasFillMode_t::CUBLAS_FILL_MODE_LOWER as LOWER;
use cudarc::cusolver::sys::{self as solver, cudaDataType, cusolverEigMode_t, cusolverStatus_t};
use warpmat::untyped::ElementType;

use super::cuda::{action, extents};
use super::libraries::Libraries;
use crate::base::memory::Span;
use crate::data::operand::Operand;
use crate::data::problem::{Action, Problem};

/// Some of these routines refuse a larger batch.
pub const MOST_MATRICES: usize = 1 << 14;

/// The largest n that the batched Jacobi routines are made for.
pub const LARGEST_FOR_JACOBI: usize = 32;

/// A routine's default settings.
struct Settings<T> {
    raw: *mut T,
    destroy: unsafe fn(*mut T) -> cusolverStatus_t,
}

impl<T> Settings<T> {
    fn new(
        create: unsafe fn(*mut *mut T) -> cusolverStatus_t,
        destroy: unsafe fn(*mut T) -> cusolverStatus_t,
    ) -> Result<Self> {
        let mut raw = ptr::null_mut();
        // SAFETY: it writes one handle.
        unsafe { create(&mut raw) }.result()?;
        Ok(Self { raw, destroy })
    }

    /// A closure that calls this takes the whole of `self`, and so keeps it alive.
    fn get(&self) -> *mut T {
        self.raw
    }
}

impl<T> Drop for Settings<T> {
    fn drop(&mut self) {
        // SAFETY: the handle is live, and of the kind that `destroy` takes.
        unsafe { (self.destroy)(self.raw) };
    }
}

fn mode(problem: &Problem<'_>) -> cusolverEigMode_t {
    match problem.outputs.len() {
        1 => cusolverEigMode_t::CUSOLVER_EIG_MODE_NOVECTOR,
        _ => cusolverEigMode_t::CUSOLVER_EIG_MODE_VECTOR,
    }
}

impl<'a> Libraries<'a> {
    /// A workspace of as many elements as `ask` writes to the address that it is given.
    fn workspace(&self, a: Operand, ask: impl FnOnce(*mut i32) -> Result<Action<'a>>) -> Result<(Span, i32)> {
        let mut len = 0;
        ask(&raw mut len)?()?;
        Ok((self.scratch(0, usize::try_from(len)?.max(1) * a.element.bytes())?, len))
    }

    /// U and V. The routines want room for them even where they are not asked for.
    fn bases(&self, problem: &Problem<'_>) -> Result<[Span; 2]> {
        let bytes = problem.inputs[0].span.bytes();
        Ok(match problem.outputs[..] {
            [_, u, v] => [u.span, v.span],
            _ => [self.scratch(1, bytes)?, self.scratch(2, bytes)?],
        })
    }

    /// By Jacobi's method. The vectors replace A.
    pub fn syevj(&self, a: Operand, problem: &Problem<'a>) -> Result<Action<'a>> {
        let (handle, [batch, n, _], mode) = (self.solver()?, extents(a)?, mode(problem));
        let (w, status) = (problem.outputs[0].span, problem.status);
        let settings = Settings::new(solver::cusolverDnCreateSyevjInfo, solver::cusolverDnDestroySyevjInfo)?;
        let raw = settings.get();
        let (work, len) = self.workspace(a, |len| {
            action!(a, solver::{cusolverDnSsyevjBatched_bufferSize, cusolverDnDsyevjBatched_bufferSize,
                cusolverDnCheevjBatched_bufferSize, cusolverDnZheevjBatched_bufferSize}(
                handle, mode, LOWER, n, a.span.pointer(), n, w.pointer(), len, raw, batch
            ))
        })?;
        action!(a, solver::{cusolverDnSsyevjBatched, cusolverDnDsyevjBatched,
                cusolverDnCheevjBatched, cusolverDnZheevjBatched}(
            handle, mode, LOWER, n, a.span.pointer(), n, w.pointer(), work.pointer(), len, status.pointer(),
            settings.get(), batch
        ))
    }

    /// Through the tridiagonal form. The vectors replace A.
    pub fn syev(&self, a: Operand, problem: &Problem<'a>) -> Result<Action<'a>> {
        let (handle, [batch, n, _], mode) = (self.solver()?, extents(a)?.map(i64::from), mode(problem));
        let (w, status) = (problem.outputs[0].span, problem.status);
        let (real, complex) = match a.element.real() == ElementType::F64 {
            true => (cudaDataType::CUDA_R_64F, cudaDataType::CUDA_C_64F),
            false => (cudaDataType::CUDA_R_32F, cudaDataType::CUDA_C_32F),
        };
        let element = if a.element.is_complex() { complex } else { real };
        let settings = Settings::new(solver::cusolverDnCreateParams, solver::cusolverDnDestroyParams)?;
        let (mut on_device, mut on_host) = (0, 0);
        // SAFETY: it writes the two sizes.
        #[rustfmt::skip]
        unsafe {
            solver::cusolverDnXsyevBatched_bufferSize(
                handle, settings.get(), mode, LOWER, n, element, a.span.pointer(), n, real, w.pointer(), element,
                &mut on_device, &mut on_host, batch,
            ).result()?
        };
        let (work, mut host_work) = (self.scratch(0, on_device.max(1))?, vec![0u64; on_host.div_ceil(8)]);
        Ok(Box::new(move || {
            // SAFETY: the operands are live and of these shapes, and the workspaces are as large as it asked.
            #[rustfmt::skip]
            let status = unsafe {
                solver::cusolverDnXsyevBatched(
                    handle, settings.get(), mode, LOWER, n, element, a.span.pointer(), n, real, w.pointer(), element,
                    work.pointer(), on_device, host_work.as_mut_ptr().cast(), on_host, status.pointer(), batch,
                )
            };
            Ok(status.result()?)
        }))
    }

    /// By Jacobi's method, for a square A, which it destroys.
    pub fn gesvdj(&self, a: Operand, problem: &Problem<'a>) -> Result<Action<'a>> {
        let (handle, [batch, n, _], mode) = (self.solver()?, extents(a)?, mode(problem));
        let (s, [u, v], status) = (problem.outputs[0].span, self.bases(problem)?, problem.status);
        let settings =
            Settings::new(solver::cusolverDnCreateGesvdjInfo, solver::cusolverDnDestroyGesvdjInfo)?;
        let raw = settings.get();
        let (work, len) = self.workspace(a, |len| {
            action!(a, solver::{cusolverDnSgesvdjBatched_bufferSize, cusolverDnDgesvdjBatched_bufferSize,
                cusolverDnCgesvdjBatched_bufferSize, cusolverDnZgesvdjBatched_bufferSize}(
                handle, mode, n, n, a.span.pointer(), n, s.pointer(), u.pointer(), n, v.pointer(), n, len, raw, batch
            ))
        })?;
        action!(a, solver::{cusolverDnSgesvdjBatched, cusolverDnDgesvdjBatched,
                cusolverDnCgesvdjBatched, cusolverDnZgesvdjBatched}(
            handle, mode, n, n, a.span.pointer(), n, s.pointer(), u.pointer(), n, v.pointer(), n,
            work.pointer(), len, status.pointer(), settings.get(), batch
        ))
    }

    /// An approximate SVD of a matrix that is not wide.
    pub fn gesvda(&self, problem: &Problem<'a>) -> Result<Action<'a>> {
        let (a, s, [u, v], status) =
            (problem.inputs[0], problem.outputs[0].span, self.bases(problem)?, problem.status);
        let (handle, [batch, m, n], mode) = (self.solver()?, extents(a)?, mode(problem));
        let [long, row, square] = [m * n, n, n * n].map(i64::from);
        let (work, len) = self.workspace(a, |len| {
            action!(a, solver::{cusolverDnSgesvdaStridedBatched_bufferSize, cusolverDnDgesvdaStridedBatched_bufferSize,
                cusolverDnCgesvdaStridedBatched_bufferSize, cusolverDnZgesvdaStridedBatched_bufferSize}(
                handle, mode, n, m, n, a.span.pointer(), m, long, s.pointer(), row,
                u.pointer(), m, long, v.pointer(), n, square, len, batch
            ))
        })?;
        action!(a, solver::{cusolverDnSgesvdaStridedBatched, cusolverDnDgesvdaStridedBatched,
                cusolverDnCgesvdaStridedBatched, cusolverDnZgesvdaStridedBatched}(
            handle, mode, n, m, n, a.span.pointer(), m, long, s.pointer(), row,
            u.pointer(), m, long, v.pointer(), n, square, work.pointer(), len, status.pointer(), ptr::null_mut(), batch
        ))
    }
}
