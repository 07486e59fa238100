//! The launches of an inverse.

use warpmat_kernels::abi::delayed::DelayedInverseArgs;
use warpmat_kernels::abi::{InverseArgs, SummaryArgs};
use warpmat_kernels::catalog::{COLUMN_MEANS, CONDITION};

use super::plan::{InversePlan, RcondPlan};
use crate::backend::gpu::elementwise::copy::Copying;
use crate::backend::gpu::lu::factors::Factors;
use crate::backend::gpu::lu::plan::Elimination;
use crate::backend::gpu::operand::{merging, optional, report};
use crate::backend::gpu::queue::{Gpu, Queue};
use crate::backend::gpu::staging::{StagedLaunch, Staging};
use crate::backend::gpu::workspace::{A_MEANS, BatchChunk, Y_MEANS};
use crate::base::region::Region;
use crate::{Diagonal, Result, Triangle};

impl<Q: Queue> Gpu<Q> {
    /// Of the job's first operand. Without a `y`, only rcond and the status are written.
    pub unsafe fn inverse(
        &self,
        plan: InversePlan,
        [y, rcond]: [Option<Region>; 2],
        chunk: &BatchChunk,
    ) -> Result<()> {
        let ([a], job, n) = (chunk.job.operands(), chunk.job, chunk.job.sizes.n as u32);
        let kernel = match plan {
            Elimination::InRegisters(kernel) => kernel,
            Elimination::Delayed(plan) => {
                let (layout, status, places) = (plan.layout(chunk), report(job.status), job.places as u64);
                let (y, rcond) = (optional(y), optional(rcond));
                let args = DelayedInverseArgs { layout, n, a: a.strided(), y, rcond, status, places };
                // SAFETY: the job is valid, the chunk has what the plan needs, and each matrix has a block.
                return unsafe { self.launch(plan.kernel, plan.grid(a.shape.count), &args) };
            }
            // SAFETY: the job is valid, and the chunk has what the plan needs.
            Elimination::Recursive => return unsafe { self.inverse_blocked([y, rcond], chunk) },
        };
        let stagings = [a, y.unwrap_or(a)].map(|region| Staging::new(kernel, region));
        let StagedLaunch { partition, grid, operands: [a, result] } =
            StagedLaunch::new(self.card, kernel, a.shape.count, stagings, true);
        let (keeps_inverse, rcond, status) = (y.is_some(), optional(rcond), report(job.status));
        let y = if keeps_inverse { result } else { result.unmoved() };
        // SAFETY: the operands are live, and the grid was planned for them.
        unsafe {
            self.launch(kernel, grid, &InverseArgs { partition, n, a, y, keeps_inverse, rcond, status })
        }
    }

    pub unsafe fn solve_with_rcond(&self, plan: RcondPlan, chunk: &BatchChunk) -> Result<()> {
        let ([_, _, _, rcond], status) = (chunk.job.operands(), chunk.job.status);
        // SAFETY: the job is valid, and the chunk has what the plan needs.
        unsafe {
            match plan {
                RcondPlan::Separate(inverse, solve) => {
                    self.inverse(inverse, [None, Some(rcond)], chunk)?;
                    self.solve(solve, chunk)?;
                }
                RcondPlan::Recursive => {
                    self.inverse_blocked([None, Some(rcond)], chunk)?;
                    self.solve_blocked(Factors::new(chunk, status), chunk.job)?;
                }
            }
            self.run_copy(None, rcond, Copying { status: Some(status), ..Copying::WHOLE })
        }
    }

    /// As LAPACK does it: inverts U, solves X L = U⁻¹, and exchanges X's columns. The factors stay in the chunk.
    ///
    /// Without a `y`, the status is that of the factors, whether or not the inverse fits.
    unsafe fn inverse_blocked(&self, [y, rcond]: [Option<Region>; 2], chunk: &BatchChunk) -> Result<()> {
        let ([a], factors) = (chunk.job.operands(), Factors::new(chunk, chunk.job.status));
        let (n, x) = (a.shape.rows, chunk.square(1).transposed());
        // A multiple of A has the same rcond, and an inverse that fits.
        let is_lifted = y.is_none();
        // SAFETY: the caller vouches for the operands, and the chunk lies within the workspace.
        unsafe {
            self.factor_equilibrated(a, factors, || {
                let means = SummaryArgs { is_lifted, ..factors.summary(factors.lu, chunk.vectors(A_MEANS)) };
                rcond.map_or(Ok(()), |_| self.summarise(COLUMN_MEANS, n, means))
            })?;
            self.invert_lower(factors.lu.transposed(), x.transposed(), Diagonal::NonUnit, merging(0))?;
            self.substitute(factors.lu.transposed(), Triangle::Upper, Diagonal::Unit, x.transposed())?;
            self.exchange_rows(x.transposed(), factors.pivots, true)?;
            self.unshuffle(x, factors)?;
            self.unscale_inverse(x, factors.scales, is_lifted)?;
            if let Some(y) = y {
                self.scan(x, a.format, factors.status)?;
                self.run_copy(Some(x), y, Copying::result(factors.status.address as usize))?;
            }
            if let Some(rcond) = rcond {
                self.summarise(COLUMN_MEANS, n, factors.summary(x, chunk.vectors(Y_MEANS)))?;
                let means = chunk.vectors(A_MEANS.start..Y_MEANS.end).real_parts();
                self.summarise(CONDITION, 1, factors.summary(means, rcond))?;
            }
        }
        Ok(())
    }
}
