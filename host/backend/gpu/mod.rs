//! Plans each call and launches its kernels, for CUDA and the emulator alike.
//!
//! A kernel is chosen by the matrices' shape and never by their count, so that a matrix's bits do
//! not depend on its batch. Every `unsafe fn` here needs operands like those of a valid [`Job`].
//!
//! An operation uses only those before it in this order: `elementwise`, `matmul`, `triangular`,
//! `cholesky`, `lu`, `inverse`, `decompositions`, `fused`.

mod card;
mod cholesky;
#[cfg(feature = "decompositions")]
mod decompositions;
#[cfg(feature = "decompositions")]
mod definite_pencil;
mod delayed;
mod elementwise;
mod explain;
pub mod fused;
mod interleaved;
mod inverse;
mod launch;
mod lu;
mod matmul;
mod mixed;
mod operand;
mod plan;
mod queue;
mod staging;
#[cfg(all(test, feature = "emulator"))]
mod tests;
mod triangular;
mod tuning;
mod workspace;

use warpmat_kernels::abi::Format;

pub(crate) use self::card::Card;
use self::elementwise::copy::Copying;
use self::interleaved::Deinterleaved;
use self::plan::Plan;
pub(crate) use self::queue::{Gpu, Grid, Queue};
use crate::Result;
use crate::backend::{Job, Lend, MOST_FUSED_BYTES, Need, Operations, PartJob, Scratch, SizeClass};
use crate::base::description::Sizes;
use crate::base::graph::Call;
use crate::base::region::Region;
use crate::base::task::Task;

impl<Q: Queue> Operations for Gpu<Q> {
    fn workspace_per_matrix(&self, task: Task, format: Format, sizes: Sizes) -> usize {
        Plan::workspace_per_matrix(self.card, task, format, sizes)
    }

    fn bytes_of_copy(&self, task: Task, sizes: Sizes, operand: Region) -> usize {
        interleaved::bytes_of_copy(task, sizes, operand)
    }

    unsafe fn fill(&self, target: Region, value: f32) -> Result<()> {
        // SAFETY: the target is live, and ours to write.
        unsafe { self.run_copy(None, target, Copying { constant: value, ..Copying::WHOLE }) }
    }

    unsafe fn inverse_mixed(
        &self,
        classes: &[SizeClass],
        operands: [Region; 2],
        status: usize,
    ) -> Result<()> {
        self.traces(|trace| trace.route = "a launch for each bin of sizes".into());
        // SAFETY: the caller vouches for the batch.
        unsafe { self.invert_bins(classes, operands, status) }
    }

    unsafe fn matvec_mixed(&self, classes: &[SizeClass], operands: [Region; 3]) -> Result<()> {
        self.traces(|trace| trace.route = "a launch for each bin of sizes".into());
        // SAFETY: the caller vouches for the batch.
        unsafe { self.multiply_bins(classes, operands) }
    }

    unsafe fn run(&self, job: &Job<'_>, lend: Lend<'_>) -> Result<()> {
        if let Some(dense) = Deinterleaved::new(self.card, job) {
            let Scratch { address, bytes } = lend(Need::Optional(dense.bytes_per_matrix))?;
            if bytes > 0 {
                self.traces(|trace| trace.route = format!("{}, in dense copies", dense.plan.route()));
                // SAFETY: some matrices of a valid job make a valid job, and the workspace holds each chunk.
                let follow = |job: &Job<'_>| unsafe { self.follow_deinterleaved(&dense, job, address) };
                return in_chunks(job, bytes / dense.bytes_per_matrix, follow);
            }
        }
        let mut plan = Plan::new(self.card, job, true);
        let each = plan.bytes_per_matrix(job);
        let Scratch { address, bytes } =
            if each == 0 { Scratch::default() } else { lend(Need::Usual(each))? };
        if bytes < each {
            plan = Plan::new(self.card, job, false);
        }
        self.traces(|trace| trace.route = plan.route());
        // SAFETY: some matrices of a valid job make a valid job, and the workspace holds each chunk.
        let follow = |job: &Job<'_>| unsafe { self.follow(&plan, job, address) };
        match bytes.checked_div(each) {
            None | Some(0) => follow(job),
            Some(most) => in_chunks(job, most, follow),
        }
    }

    fn fuses(&self, call: &Call) -> bool {
        self.can_splice(call)
    }

    fn most_fused_bytes(&self) -> usize {
        MOST_FUSED_BYTES.min(self.card.shared_bytes - tuning::BYTES_OF_A_FUSED_STEP)
    }

    unsafe fn run_part(&self, job: &PartJob<'_>) -> Result<()> {
        // SAFETY: the job is valid.
        unsafe { self.launch_part(job) }
    }
}

fn in_chunks(job: &Job<'_>, most: usize, follow: impl Fn(&Job<'_>) -> Result<()>) -> Result<()> {
    let count = job.sizes.count;
    (0..count).step_by(most).try_for_each(|first| job.with_matrices(first..count.min(first + most), &follow))
}
