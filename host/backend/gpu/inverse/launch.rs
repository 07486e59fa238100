//! The launches of an inverse.

use warpmat_kernels::abi::{InverseArgs, SummaryArgs};
use warpmat_kernels::catalog::{COLUMN_MEANS, CONDITION};

use crate::backend::gpu::elementwise::copy::Copying;
use crate::backend::gpu::lu::factors::Factors;
use crate::backend::gpu::lu::plan::{Blocking, Elimination};
use crate::backend::gpu::operand::{optional, report};
use crate::backend::gpu::queue::{Gpu, Queue};
use crate::backend::gpu::staging::{StagedLaunch, Staging};
use crate::backend::gpu::workspace::{A_MEANS, BatchChunk, Y_MEANS};
use crate::base::region::Region;
use crate::{Diagonal, Result, Triangle};

impl<Q: Queue> Gpu<Q> {
    /// Of the job's first operand. Without a `y`, only rcond and the status are written.
    pub unsafe fn inverse(
        &self,
        plan: Elimination<InverseArgs>,

        [y, rcond]: [Option<Region>; 2],
        chunk: &BatchChunk,
    ) -> Result<()> {
        let ([a], job) = (chunk.job.operands(), chunk.job);
        let kernel = match plan {
            Elimination::OnChip(kernel) => kernel,
            Elimination::Blocked(blocking) => {
                // SAFETY: the job is valid, and the chunk has what the plan needs.
                return unsafe {
                    self.inverse_blocked(Factors::new(blocking, chunk, job.status), chunk, a, [y, rcond])
                };
            }
        };
        let n = a.shape.rows as u32;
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

    /// In strips, or else as LAPACK does it: inverts U, solves X L = U⁻¹, and exchanges X's columns.
    pub unsafe fn inverse_blocked(
        &self,
        factors: Factors,
        chunk: &BatchChunk,
        a: Region,
        [y, rcond]: [Option<Region>; 2],
    ) -> Result<()> {
        let (n, x) = (a.shape.rows, chunk.square(1).transposed());
        // A multiple of A has the same rcond, and an inverse that fits.
        let is_lifted = y.is_none();
        // SAFETY: the caller vouches for the operands, and the chunk lies within the workspace.
        unsafe {
            self.load(a, factors)?;
            self.find_scales(factors.lu, factors.scales, factors.status)?;
            if rcond.is_some() {
                let means = factors.summary(factors.lu, chunk.vectors(A_MEANS));
                self.summarise(COLUMN_MEANS, n, SummaryArgs { is_lifted, ..means })?;
            }
            self.equilibrate(factors.lu, factors.scales)?;
            if let Blocking::Strips = factors.blocking {
                self.invert_in_strips([factors.lu, x], None, factors.status)?;
                self.reshuffle(a, factors)?;
                self.invert_in_strips([factors.lu, x], Some(factors.is_shuffled), factors.status)?;
            } else {
                self.factor(factors)?;
                self.cure_growth(a, factors)?;
                self.invert_lower(factors.lu.transposed(), x.transposed(), Diagonal::NonUnit, None)?;
                self.substitute(factors.lu.transposed(), Triangle::Upper, Diagonal::Unit, x.transposed())?;
                self.exchange_rows(x.transposed(), factors.pivots, true)?;
            }
            self.unshuffle(x, factors)?;
            self.unscale_inverse(x, factors.scales, is_lifted)?;
            self.scan(x, a.format, factors.status)?;
            if let Some(y) = y {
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
