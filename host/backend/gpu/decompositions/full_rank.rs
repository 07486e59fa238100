//! Least squares of full rank (`gels`), once TSQR has left R and Qᴴ B.

use warpmat_kernels::abi::Modulus;
use warpmat_kernels::abi::decomposition::RankArgs;
use warpmat_kernels::abi::substitution::{Half, Sweep};
use warpmat_kernels::arch::warp::WARP;
use warpmat_kernels::catalog::FULL_RANK;

use crate::backend::gpu::operand::report;
use crate::backend::gpu::queue::{Gpu, Grid, Queue};
use crate::backend::gpu::tuning::decompositions::CHECKED_ELEMENTS_PER_THREAD;
use crate::backend::{Job, Sweeps, System};
use crate::{Cutoff, Result};

impl<Q: Queue> Gpu<Q> {
    /// The job has R in place of A. It may have X in place of B, and keeps the sizes of the whole problem.
    pub unsafe fn fit_triangle(&self, job: &Job<'_>) -> Result<()> {
        let ([r, b, x, ranks], status) = (job.operands(), report(job.status));
        let (kernel, n) = (self.card.only(FULL_RANK, r.format), r.shape.rows);
        let cutoff = Cutoff::Rounding.factor(r.format, job.sizes);
        let args =
            RankArgs { n: Modulus::new(n as u32), r: r.strided(), ranks: ranks.strided(), cutoff, status };
        let threads =
            ((n * n / CHECKED_ELEMENTS_PER_THREAD).next_power_of_two() as u32).clamp(WARP, kernel.threads);
        let system = System { a: r, pivots: None, sweeps: Sweeps::one(Sweep::new(Half::Upper, false)), b, x };
        // SAFETY: the operands are live, and each matrix has a block.
        unsafe {
            self.launch(kernel, Grid { threads, ..Grid::of_blocks(kernel, r.shape.count) }, &args)?;
            if x.shape.is_empty() {
                return Ok(());
            }
            // What is not finite counts before a deficient rank.
            self.scan(b, b.format, status)?;
            self.solve_system_blocked(system, job.status)
        }
    }
}
