//! The generalised Hermitian eigenproblem, each of whose steps has a plan of its own.

use super::card::Card;
use super::elementwise::copy::Copying;
use super::operand::merging;
use super::plan::Plan;
use super::queue::{Gpu, Queue};
use crate::Result;
use crate::backend::Job;
use crate::backend::definite_pencil::Pencil;
use crate::base::region::Region;
use warpmat_kernels::abi::Above;

/// Each array of the workspace starts on a sector.
const SECTOR: usize = 32;

/// The bytes of each matrix: what the steps need, and then the two squares.
#[derive(Clone, Copy)]
pub struct PencilPlan {
    for_steps: usize,
    square: usize,
}

impl PencilPlan {
    pub fn new(card: Card, job: &Job<'_>) -> Self {
        let square = (job.sizes.n * job.sizes.n * job.format().bytes()).next_multiple_of(SECTOR);
        let mut for_steps = 0;
        let measure = |step: &Job<'_>| {
            for_steps =
                Plan::new(card, step, true).needs(step).bytes_per_matrix(step.operands[0]).max(for_steps);
            Ok(())
        };
        Self { for_steps: 0, square }
            .lay_out(job, SECTOR)
            .for_each_step(job, measure)
            .expect("nothing is run");
        Self { for_steps: for_steps.next_multiple_of(SECTOR), square }
    }

    pub fn bytes_per_matrix(self) -> usize {
        self.for_steps + 2 * self.square
    }

    fn lay_out(self, job: &Job<'_>, workspace: usize) -> Pencil {
        let array = |index: usize| workspace + job.sizes.count * (self.for_steps + index * self.square);
        let square = |index| Region::row_major(array(index), job.format(), job.operands[0].shape);
        Pencil { reduced: square(0), factor: square(1), status: job.status }
    }
}

impl<Q: Queue> Gpu<Q> {
    /// The `workspace` must have what the plan asks for.
    pub unsafe fn eigh_of_pencil(&self, plan: PencilPlan, job: &Job<'_>, workspace: usize) -> Result<()> {
        let (pencil, [a], results) =
            (plan.lay_out(job, workspace), job.hermitian_halves(), &job.operands[2..]);
        // SAFETY: each step is a valid job on the operands and the workspace, whose start is left to it.
        unsafe {
            self.run_copy(Some(a), pencil.reduced, Copying { above: Above::Mirror, ..Copying::WHOLE })?;
            pencil.for_each_step(job, |step| {
                let plan = Plan::new(self.card, step, true);
                let Plan::Decomposition(eigh) = &plan else { return self.follow(&plan, step, workspace) };
                self.follow_method(eigh, step, merging(job.status), workspace)
            })?;
            results.iter().try_for_each(|&result| self.scan(result, result.format, merging(job.status)))?;
            results.iter().try_for_each(|&result| self.fill_failed(result, job.status, false))
        }
    }
}
