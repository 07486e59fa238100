//! The launches of a large Cholesky factor, and of what follows from one.

use warpmat_kernels::abi::delayed::DelayedCholeskyArgs;
use warpmat_kernels::abi::{Above, Report};

use super::plan::{CholeskyPlan, SpdSolvePlan};
use crate::backend::gpu::delayed::DelayedPlan;
use crate::backend::gpu::elementwise::copy::Copying;
use crate::backend::gpu::matmul::launch::SUBTRACT;
use crate::backend::gpu::operand::{after, merging, optional, report};
use crate::backend::gpu::queue::{Gpu, Queue};
use crate::backend::gpu::triangular::recursive::{quarters, stacked};
use crate::backend::gpu::tuning::{LARGEST_WHOLE_UPDATE, ROWS_OF_A_TRIANGULAR_PRODUCT};
use crate::backend::gpu::workspace::BatchChunk;
use crate::backend::{System, TriangularTask};
use crate::base::region::Region;
use crate::{Diagonal, MatmulOptions, Result, Triangle};

impl<Q: Queue> Gpu<Q> {
    pub unsafe fn cholesky_blocked(&self, plan: CholeskyPlan, chunk: &BatchChunk) -> Result<()> {
        let ([a, l], status) = (chunk.job.lower_triangles(), chunk.job.status);
        // SAFETY: the job is valid, and the chunk has what the plan needs.
        unsafe {
            if let CholeskyPlan::Delayed(plan) = plan {
                let zero_above = TriangularTask::Cholesky.unread_parts(a, l).0 == Above::Zero;
                return self.cholesky_delayed(
                    plan,
                    chunk.square(0),
                    [Some(a), Some(l)],
                    zero_above,
                    report(status),
                );
            }
            let factor = self.factor_into_square(plan, a, chunk)?;
            self.deliver_triangle(TriangularTask::Cholesky, factor, chunk.job)
        }
    }

    /// A⁻¹ = L⁻ᴴ L⁻¹: LAPACK's `potri`.
    pub unsafe fn spd_inverse_blocked(&self, plan: CholeskyPlan, chunk: &BatchChunk) -> Result<()> {
        let ([a, _], n) = (chunk.job.lower_triangles(), chunk.job.sizes.n);
        let (x, y, status) = (chunk.square(1), chunk.square(0), merging(chunk.job.status));
        // SAFETY: the job is valid, and the plan gives a chunk two squares.
        unsafe {
            let l = self.factor_into_square(plan, a, chunk)?;
            self.invert_lower(l, x, Diagonal::NonUnit, status)?;
            // As in `lauum`, a band of rows ends at the diagonal, and its sums start there.
            for first in (0..n).step_by(ROWS_OF_A_TRIANGULAR_PRODUCT) {
                let end = n.min(first + ROWS_OF_A_TRIANGULAR_PRODUCT);
                let (left, band) = (x.block(first..n, first..end).adjoint(), y.block(first..end, 0..end));
                self.multiply(left, x.block(first..n, 0..end), band, MatmulOptions::new())?;
                self.scan(band, a.format, status)?;
            }
            self.deliver_triangle(TriangularTask::SpdInverse, y, chunk.job)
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
                    let l = self.factor_into_square(plan, system.a, chunk)?;
                    self.solve_system_blocked(System { a: l, ..system }, job.status)
                }
            }
        }
    }

    /// Leaves the factor of `a` in the chunk's first square, which it gives, and writes the job's status.
    unsafe fn factor_into_square(&self, plan: CholeskyPlan, a: Region, chunk: &BatchChunk) -> Result<Region> {
        let (l, status) = (chunk.square(0), chunk.job.status);
        // SAFETY: the caller vouches for `a`, and for the chunk.
        unsafe {
            if let CholeskyPlan::Recursive = plan {
                self.run_copy(Some(a), l, Copying::triangle(l.format, true))?;
                self.clear_status(status, a.shape.count)?;
                self.factor_lower(plan, [l; 2], merging(status))?;
            } else {
                self.factor_lower(plan, [a, l], report(status))?;
            }
        }
        Ok(l)
    }

    /// In a chunk's square, or a diagonal block of one. An operand that is absent is that.
    unsafe fn cholesky_delayed(
        &self,
        plan: DelayedPlan<DelayedCholeskyArgs>,
        work: Region,
        operands: [Option<Region>; 2],
        zero_above: bool,
        status: Report,
    ) -> Result<()> {
        let [a, l] = operands.map(optional);
        let args = DelayedCholeskyArgs {
            layout: plan.layout_in(work),
            n: work.shape.rows as u32,
            zero_above,
            a,
            l,
            status,
        };
        // SAFETY: the caller vouches for the operands and the work matrices, and each matrix has a block.
        unsafe { self.launch(plan.kernel, plan.grid(work.shape.count), &args) }
    }

    /// Factors `a` into a diagonal block `l` of a chunk's square, and leaves junk above it. A recursion works in place.
    unsafe fn factor_lower(&self, plan: CholeskyPlan, [a, l]: [Region; 2], status: Report) -> Result<()> {
        // SAFETY: these are blocks of live operands, and none that is written meets another.
        unsafe {
            match plan {
                CholeskyPlan::OnChip(kernel) => {
                    self.triangle_on_chip(TriangularTask::Cholesky, kernel, a, l, status)
                }
                CholeskyPlan::Delayed(plan) => {
                    self.cholesky_delayed(plan, l, [(a != l).then_some(a), None], false, status)
                }
                CholeskyPlan::Recursive => {
                    let [a11, a21, _, a22] = quarters(l);
                    self.factor_lower(CholeskyPlan::new(self.card, a11), [a11; 2], status)?;
                    let l11 = a11.conjugated_if(true);
                    self.substitute(l11, Triangle::Lower, Diagonal::NonUnit, a21.transposed())?;
                    self.subtract_square(a21, a22)?;
                    self.factor_lower(
                        CholeskyPlan::new(self.card, a22),
                        [a22; 2],
                        after(status, a11.shape.rows),
                    )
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
