//! The launches of a Cholesky factor in the workspace, and of what follows from one.

use warpmat_kernels::abi::Report;
use warpmat_kernels::catalog::CHOLESKY_IN_STRIPS;

use super::plan::{CholeskyPlan, SpdSolvePlan};
use crate::backend::gpu::elementwise::copy::Copying;
use crate::backend::gpu::matmul::launch::SUBTRACT;
use crate::backend::gpu::operand::{after, merging, report};
use crate::backend::gpu::queue::{Gpu, Queue};
use crate::backend::gpu::triangular::recursive::{quarters, stacked};
use crate::backend::gpu::tuning::LARGEST_WHOLE_UPDATE;
use crate::backend::gpu::workspace::BatchChunk;
use crate::backend::{System, TriangularTask};
use crate::base::region::Region;
use crate::{Diagonal, MatmulOptions, Result, Triangle};

impl<Q: Queue> Gpu<Q> {
    pub unsafe fn cholesky_blocked(&self, plan: CholeskyPlan, chunk: &BatchChunk) -> Result<()> {
        let l = chunk.square(0).transposed();
        // SAFETY: the job is valid, and the plan gives a chunk one square.
        unsafe {
            self.triangle_blocked(TriangularTask::Cholesky, chunk, |status| {
                self.factor_lower(plan, l, status).map(|()| l)
            })
        }
    }

    /// A⁻¹ = L⁻ᴴ L⁻¹.
    pub unsafe fn spd_inverse_blocked(&self, plan: CholeskyPlan, chunk: &BatchChunk) -> Result<()> {
        let (l, x, y) = (chunk.square(0).transposed(), chunk.square(1), chunk.square(0));
        // SAFETY: the job is valid, and the plan gives a chunk two squares.
        unsafe {
            self.triangle_blocked(TriangularTask::SpdInverse, chunk, |status| {
                self.factor_lower(plan, l, status)?;
                self.invert_lower(l, x, Diagonal::NonUnit, Some(status))?;
                self.multiply(x.adjoint(), x, y, MatmulOptions::new())?;
                self.scan(y, chunk.job.format(), status).map(|()| y)
            })
        }
    }

    pub unsafe fn spd_solve(&self, plan: SpdSolvePlan, chunk: &BatchChunk) -> Result<()> {
        let (job, system) = (chunk.job, System::cholesky(chunk.job));
        // SAFETY: the job is valid, and the plan gives a chunk one square.
        unsafe {
            match plan {
                _ if system.x.shape.is_empty() => self.clear_status(job.status, job.sizes.count),
                SpdSolvePlan::Fused(plan) => self.substitute_on_chip(plan, system, report(job.status)),
                SpdSolvePlan::Separate(plan) => {
                    let l = chunk.square(0).transposed();
                    self.run_copy(Some(system.a), l, Copying::triangle(l.format, true))?;
                    self.clear_status(job.status, job.sizes.count)?;
                    self.factor_lower(plan, l, merging(job.status))?;
                    self.solve_system_blocked(System { a: l, ..system }, job.status)
                }
            }
        }
    }

    /// Factors the lower triangle of a chunk's column-major square in place, and leaves junk above it.
    unsafe fn factor_lower(&self, plan: CholeskyPlan, a: Region, status: Report) -> Result<()> {
        // SAFETY: these are blocks of live operands, and none that is written meets another.
        unsafe {
            match plan {
                CholeskyPlan::OnChip(kernel) => {
                    self.triangle_on_chip(TriangularTask::Cholesky, kernel, a, a, status)
                }
                CholeskyPlan::Strips => self.factor_in_strips(CHOLESKY_IN_STRIPS, a, None, status).map(drop),
                CholeskyPlan::Recursive => {
                    let [a11, a21, _, a22] = quarters(a);
                    self.factor_lower(CholeskyPlan::new(self.card, a11), a11, status)?;
                    let l11 = a11.conjugated_if(true);
                    self.substitute(l11, Triangle::Lower, Diagonal::NonUnit, a21.transposed())?;
                    self.subtract_square(a21, a22)?;
                    self.factor_lower(CholeskyPlan::new(self.card, a22), a22, after(status, a11.shape.rows))
                }
            }
        }
    }

    /// C -= A Aᴴ, at least in the lower triangle.
    unsafe fn subtract_square(&self, a: Region, c: Region) -> Result<()> {
        // SAFETY: these are blocks of live operands, and none that is written meets another.
        unsafe {
            if c.shape.rows <= LARGEST_WHOLE_UPDATE {
                return self.multiply(a, a.adjoint(), c, SUBTRACT);
            }
            let ([a1, a2], [c11, c21, _, c22]) = (stacked(a), quarters(c));
            self.subtract_square(a1, c11)?;
            self.multiply(a2, a1.adjoint(), c21, SUBTRACT)?;
            self.subtract_square(a2, c22)
        }
    }
}
