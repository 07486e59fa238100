//! Least squares and the pseudoinverse from the R that TSQR has left, where the rank is full (`gels`).

use warpmat_kernels::abi::decomposition::RankArgs;
use warpmat_kernels::abi::substitution::{Half, Sweep};
use warpmat_kernels::abi::{Format, Modulus, Strided};
use warpmat_kernels::arch::warp::WARP;
use warpmat_kernels::catalog::FULL_RANK;

use crate::backend::gpu::card::Card;
use crate::backend::gpu::operand::report;
use crate::backend::gpu::plan::Plan;
use crate::backend::gpu::queue::{Gpu, Grid, Queue};
use crate::backend::gpu::tuning::decompositions::CHECKED_ELEMENTS_PER_THREAD;
use crate::backend::gpu::workspace::OwnSquares;
use crate::backend::{Job, Sweeps, System};
use crate::base::description::Sizes;
use crate::base::region::Region;
use crate::base::task::{Storage, Task};
use crate::{Cutoff, Diagonal, Result, Triangle};

const INVERSION: Task = Task::TriangularInverse(Storage::Full(Triangle::Upper), Diagonal::NonUnit);

/// Where an attempt keeps the inverse of R.
pub type Inversion = OwnSquares<1>;

pub fn inversion(card: Card, format: Format, n: usize) -> Inversion {
    OwnSquares::after(Plan::workspace_per_matrix(card, INVERSION, format, Sizes::square(1, n)), format, n)
}

/// The cutoff by which an attempt is certain.
pub fn certain_cutoff(job: &Job<'_>, cutoff: Cutoff) -> f64 {
    let factor = |cutoff: Cutoff| cutoff.factor(job.format(), job.sizes);
    factor(cutoff).max(factor(Cutoff::Rounding))
}

fn with_triangle(r: Region, b: Region, x: Region) -> System {
    System { a: r, pivots: None, sweeps: Sweeps::one(Sweep::new(Half::Upper, false)), b, x }
}

impl<Q: Queue> Gpu<Q> {
    /// The job has R in place of A. It may have X in place of B, and keeps the sizes of the whole problem.
    pub unsafe fn fit_triangle(&self, job: &Job<'_>) -> Result<()> {
        let [r, b, x] = job.operands();
        // SAFETY: the operands are live.
        unsafe {
            self.check_rank(job, r, None, Cutoff::Rounding.factor(r.format, job.sizes))?;
            if x.shape.is_empty() {
                return Ok(());
            }
            // What is not finite counts before a deficient rank.
            self.scan(b, b.format, report(job.status))?;
            self.solve_system_blocked(with_triangle(r, b, x), job.status)
        }
    }

    /// The same, or the pseudoinverse, as an attempt. Where the rank is in doubt, X is left equal to B.
    ///
    /// The job of a wide matrix has Rᴴ.
    pub unsafe fn attempt_triangle(
        &self,
        job: &Job<'_>,
        plan: Inversion,
        cutoff: Cutoff,
        workspace: usize,
    ) -> Result<()> {
        let upper = |region: Region| if job.sizes.m < job.sizes.n { region.adjoint() } else { region };
        let r = upper(job.operands[0]);
        let (inverse, system) = match *job.operands {
            [_, b, x, _] => {
                let [inverse] = plan.like(r, workspace);
                (inverse, Some(with_triangle(inverse, b, x)))
            }
            _ => (upper(job.operands[1]), None),
        };
        let sizes = Sizes::square(r.shape.count, r.shape.rows);
        let inversion = Job { task: INVERSION, sizes, operands: &[r, inverse], ..*job };
        // SAFETY: the inversion is a valid job, which has the start of the workspace.
        unsafe {
            self.follow(&Plan::new(self.card, &inversion, true), &inversion, workspace)?;
            self.check_rank(job, r, Some((inverse, system.is_some())), certain_cutoff(job, cutoff))?;
            let Some(system) = system.filter(|system| !system.x.shape.is_empty()) else { return Ok(()) };
            self.sweep_system(system, job.status)
        }
    }

    /// Starts the status and the ranks. An attempt has an `inverse`, which may be replaced.
    unsafe fn check_rank(
        &self,
        job: &Job<'_>,
        r: Region,
        inverse: Option<(Region, bool)>,
        cutoff: f64,
    ) -> Result<()> {
        let (kernel, n) = (self.card.only(FULL_RANK, r.format), r.shape.rows);
        let args = RankArgs {
            n: Modulus::new(n as u32),
            r: r.strided(),
            inverse: inverse.map_or(Strided::ABSENT, |(inverse, _)| inverse.strided()),
            is_replaced: inverse.is_some_and(|(_, is_replaced)| is_replaced),
            ranks: job.operands[job.operands.len() - 1].strided(),
            cutoff,
            status: report(job.status),
        };
        let threads =
            ((n * n / CHECKED_ELEMENTS_PER_THREAD).next_power_of_two() as u32).clamp(WARP, kernel.threads);
        // SAFETY: the operands are live, and each matrix has a block.
        unsafe { self.launch(kernel, Grid { threads, ..Grid::of_blocks(kernel, r.shape.count) }, &args) }
    }
}
