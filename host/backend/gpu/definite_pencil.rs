//! The generalised Hermitian eigenproblem: one launch in registers, or steps that each have a plan of their own.

use warpmat_kernels::abi::Above;
use warpmat_kernels::abi::decomposition::TilePencilArgs;
use warpmat_kernels::catalog::{Kernel, TILE_PENCIL};

use super::card::Card;
use super::elementwise::copy::Copying;
use super::operand::{merging, report};
use super::plan::Plan;
use super::queue::{Gpu, Grid, Queue};
use super::staging::{StagedLaunch, Staging};
use super::workspace::{OwnSquares, SECTOR};
use crate::Result;
use crate::backend::Job;
use crate::backend::definite_pencil::Pencil;

#[derive(Clone, Copy)]
pub enum PencilPlan {
    InRegisters(&'static Kernel<TilePencilArgs>),
    Steps(OwnSquares<2>),
}

impl PencilPlan {
    pub fn new(card: Card, job: &Job<'_>) -> Self {
        if let Some(kernel) = card.smallest(TILE_PENCIL, job.format(), job.sizes.n) {
            return Self::InRegisters(kernel);
        }
        let (squares, mut for_steps) =
            (|for_steps| OwnSquares::after(for_steps, job.format(), job.sizes.n), 0);
        let measure = |step: &Job<'_>| {
            for_steps = Plan::new(card, step, true).bytes_per_matrix(step).max(for_steps);
            Ok(())
        };
        lay_out(squares(0), job, SECTOR).for_each_step(job, measure).expect("nothing is run");
        Self::Steps(squares(for_steps))
    }

    pub fn bytes_per_matrix(self) -> usize {
        if let Self::Steps(squares) = self { squares.bytes_per_matrix() } else { 0 }
    }
}

fn lay_out(squares: OwnSquares<2>, job: &Job<'_>, workspace: usize) -> Pencil {
    let [reduced, factor] = squares.like(job.operands[0], workspace);
    Pencil { reduced, factor, status: job.status }
}

impl<Q: Queue> Gpu<Q> {
    /// The `workspace` must have what the plan asks for.
    pub unsafe fn eigh_of_pencil(&self, plan: PencilPlan, job: &Job<'_>, workspace: usize) -> Result<()> {
        // SAFETY: the caller vouches for the job and the workspace.
        unsafe {
            match plan {
                PencilPlan::InRegisters(kernel) => self.pencil_in_registers(kernel, job),
                PencilPlan::Steps(squares) => {
                    self.pencil_in_steps(lay_out(squares, job, workspace), job, workspace)
                }
            }
        }
    }

    unsafe fn pencil_in_registers(&self, kernel: &Kernel<TilePencilArgs>, job: &Job<'_>) -> Result<()> {
        let ([a, b], values, vectors) = (job.hermitian_halves(), job.operands[2], job.operands.get(3));
        let has_vectors = vectors.is_some();
        let stagings = [a, b, values, *vectors.unwrap_or(&a)].map(|region| Staging::new(kernel, region));
        let StagedLaunch { partition, grid, operands: [a, b, values, vectors] } =
            StagedLaunch::in_turns(self.card, kernel, job.sizes.count, stagings);
        let (n, factors, status) = (job.sizes.n as u32, grid.shared_bytes as u32, report(job.status));
        let shared_bytes = (factors + partition.len * TilePencilArgs::factor_bytes(kernel.geometry)) as usize;
        let args = TilePencilArgs { partition, n, has_vectors, factors, a, b, values, vectors, status };
        // SAFETY: the operands are live, and the grid was planned for them and for the factors.
        unsafe { self.launch(kernel, Grid { shared_bytes, ..grid }, &args) }
    }

    unsafe fn pencil_in_steps(&self, pencil: Pencil, job: &Job<'_>, workspace: usize) -> Result<()> {
        let ([a], results) = (job.hermitian_halves(), &job.operands[2..]);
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
