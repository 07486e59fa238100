//! Tridiagonal systems. There is one kernel, and so nothing to choose.

use std::ops::Range;

use warpmat_kernels::abi::substitution::TridiagonalArgs;
use warpmat_kernels::arch::warp::WARP;
use warpmat_kernels::catalog::TRIDIAGONAL;

use crate::Result;
use crate::backend::Job;
use crate::backend::gpu::operand::report;
use crate::backend::gpu::queue::{Gpu, Grid, Queue};
use crate::backend::gpu::tuning::MOST_BYTES_OF_A_TRIDIAGONAL;
use crate::base::checks::check_limit;
use crate::base::description::Sizes;

/// What a thread keeps in the workspace: the rows of U that its ring cannot hold.
fn bytes_per_thread(job: &Job<'_>) -> usize {
    let rows = TridiagonalArgs::rows_of_a_tile(job.format()) as usize;
    let kept_rows = job.sizes.n.div_ceil(rows).saturating_sub(TridiagonalArgs::RING as usize) * rows;
    kept_rows * TridiagonalArgs::KEPT * job.format().bytes()
}

/// The right-hand sides of each launch. One warp finds a system's status, and many then take its other sides.
fn sides_of_launches(job: &Job<'_>) -> [Range<usize>; 2] {
    let first = job.sizes.k.min(WARP as usize);
    [0..first, first..job.sizes.k]
}

/// The threads that share so many right-hand `sides` of a system.
fn lanes(job: &Job<'_>, sides: usize) -> usize {
    let most = (MOST_BYTES_OF_A_TRIDIAGONAL / bytes_per_thread(job).max(1)).max(WARP as usize);
    sides.next_power_of_two().min(1 << most.ilog2())
}

pub fn bytes_per_system(job: &Job<'_>) -> usize {
    let [first, later] = sides_of_launches(job).map(|sides| lanes(job, sides.len()));
    first.max(later) * bytes_per_thread(job)
}

impl<Q: Queue> Gpu<Q> {
    /// The `workspace` must have [`bytes_per_system`] for each.
    pub unsafe fn tridiagonal_solve(&self, job: &Job<'_>, workspace: usize) -> Result<()> {
        let (kernel, Sizes { count, n, k, .. }) = (self.card.only(TRIDIAGONAL, job.format()), job.sizes);
        let [diagonal, lower, upper, b, x] = job.operands();
        check_limit("tridiagonal_solve", "b", i32::MAX as usize, k)?;
        let rows = TridiagonalArgs::rows_of_a_tile(job.format()) as usize;
        let tiles = n.div_ceil(rows).min(TridiagonalArgs::RING as usize);
        let shared_bytes = tiles * TridiagonalArgs::KEPT * WARP as usize * (rows + 1) * job.format().bytes();
        let solve = |sides: Range<usize>| {
            let lanes = lanes(job, sides.len());
            let args = TridiagonalArgs {
                count: count as u64,
                n: n as u32,
                sides: sides.len() as u32,
                log_lanes: lanes.ilog2(),
                is_later: sides.start > 0,
                lower: lower.strided(),
                diagonal: diagonal.strided(),
                upper: upper.strided(),
                b: b.block(0..n, sides.clone()).strided(),
                x: x.block(0..n, sides).strided(),
                workspace: workspace as u64,
                status: report(job.status),
            };
            // SAFETY: the operands are live, and each thread of a system has its rows in the workspace.
            unsafe {
                self.launch(kernel, Grid { shared_bytes, ..Grid::of_threads(kernel, count * lanes) }, &args)
            }
        };
        let [first, later] = sides_of_launches(job);
        solve(first)?;
        if later.is_empty() {
            return Ok(());
        }
        solve(later)?;
        // SAFETY: X is an output, with a status for each of its matrices.
        unsafe { self.fill_failed(x, job.status, false) }
    }
}
