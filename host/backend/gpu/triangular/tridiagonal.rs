//! Tridiagonal systems. There is one kernel, and so nothing to choose.

use warpmat_kernels::abi::substitution::TridiagonalArgs;
use warpmat_kernels::arch::warp::WARP;
use warpmat_kernels::catalog::TRIDIAGONAL;

use crate::Result;
use crate::backend::Job;
use crate::backend::gpu::operand::report;
use crate::backend::gpu::queue::{Gpu, Grid, Queue};
use crate::base::checks::check_limit;
use crate::base::description::Sizes;

/// The threads that share a system's right-hand sides.
fn lanes(job: &Job<'_>) -> usize {
    job.sizes.k.min(WARP as usize).next_power_of_two()
}

pub fn bytes_per_system(job: &Job<'_>) -> usize {
    let rows = TridiagonalArgs::rows_of_a_tile(job.format()) as usize;
    let kept_rows = job.sizes.n.div_ceil(rows).saturating_sub(TridiagonalArgs::RING as usize) * rows;
    lanes(job) * kept_rows * TridiagonalArgs::KEPT * job.format().bytes()
}

impl<Q: Queue> Gpu<Q> {
    /// The `workspace` must have [`bytes_per_system`] for each.
    pub unsafe fn tridiagonal_solve(&self, job: &Job<'_>, workspace: usize) -> Result<()> {
        let (kernel, Sizes { count, n, k, .. }) = (self.card.only(TRIDIAGONAL, job.format()), job.sizes);
        let [diagonal, lower, upper, b, x] = job.operands().map(|operand| operand.strided());
        check_limit("tridiagonal_solve", "b", i32::MAX as usize, k)?;
        let args = TridiagonalArgs {
            count: count as u64,
            n: n as u32,
            sides: k as u32,
            log_lanes: lanes(job).ilog2(),
            lower,
            diagonal,
            upper,
            b,
            x,
            workspace: workspace as u64,
            status: report(job.status),
        };
        let rows = TridiagonalArgs::rows_of_a_tile(job.format()) as usize;
        let tiles = n.div_ceil(rows).min(TridiagonalArgs::RING as usize);
        let shared_bytes = tiles * TridiagonalArgs::KEPT * WARP as usize * (rows + 1) * job.format().bytes();
        // SAFETY: the operands are live, and each thread of a system has its rows in the workspace.
        unsafe {
            self.launch(kernel, Grid { shared_bytes, ..Grid::of_threads(kernel, count * lanes(job)) }, &args)
        }
    }
}
