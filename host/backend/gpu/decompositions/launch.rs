//! The launches of a decomposition.

use warpmat_kernels::abi::Report;
use warpmat_kernels::abi::decomposition::{JacobiArgs, TileSpectrumArgs, Wanted};
use warpmat_kernels::catalog::Kernel;

use super::plan::{DecompositionPlan, MOST_ROWS, Method};
use crate::backend::Job;
use crate::backend::gpu::operand::report;
use crate::backend::gpu::queue::{Gpu, Grid, Queue};
use crate::backend::gpu::staging::{StagedLaunch, Staging};
use crate::base::checks::check_limit;
use crate::base::decomposition::Decomposition;
use crate::{Isometry, Result};

impl<Q: Queue> Gpu<Q> {
    /// The `workspace` must have what the plan asks for.
    pub unsafe fn decompose(&self, plan: &DecompositionPlan, job: &Job<'_>, workspace: usize) -> Result<()> {
        let [a] = job.operands();
        let longest = a.shape.rows.max(a.shape.columns).max(job.sizes.k);
        let name = job.task.description().name;
        check_limit(name, "a", MOST_ROWS, longest)?;
        if let Method::InMemory(areas) = plan.method {
            areas.check_room(self.card, name)?;
        }
        // SAFETY: the job is valid, and the method is for the matrix that it is given.
        unsafe {
            let finish =
                |job: &Job<'_>, workspace| self.follow_method(plan, job, report(job.status), workspace);
            match &plan.tsqr {
                None => finish(job, workspace),
                Some(tsqr) => self.decompose_by_tsqr(job, plan.decomposition, tsqr, workspace, finish),
            }
        }
    }

    /// eigh and the SVD can merge their `status` with an earlier one.
    pub unsafe fn follow_method(
        &self,
        plan: &DecompositionPlan,
        job: &Job<'_>,
        status: Report,
        workspace: usize,
    ) -> Result<()> {
        let proper = plan.decomposition == Decomposition::Polar(Isometry::Rotation);
        // SAFETY: the job is valid, and the method is for its shape.
        unsafe {
            match plan.method {
                Method::Qr(factoring) => {
                    let (&r, q) = job.operands[1..].split_last().expect("a QR has an R");
                    self.qr(factoring, (job.operands[0], q.first().copied(), r), job.status, workspace)
                }
                Method::TileSpectrum(kernel) => self.spectrum_in_registers(job, kernel, status),
                Method::Jacobi(kernel, wanted) => self.jacobi(job, kernel, wanted, proper, status),
                Method::Triangle => self.fit_triangle(job),
                Method::InMemory(areas) => {
                    self.decompose_in_memory(job, plan.decomposition, areas, status, workspace)
                }
            }
        }
    }

    unsafe fn spectrum_in_registers(
        &self,
        job: &Job<'_>,
        kernel: &Kernel<TileSpectrumArgs>,
        status: Report,
    ) -> Result<()> {
        let operands = job.reversed_if_upper();
        let (a, values) = (operands[0], operands[1]);
        // The values stand in for vectors that are not wanted.
        let [u, vh] = [2, 3].map(|index| operands.get(index).copied().unwrap_or(values));
        // A wide matrix is worked on as its adjoint.
        let [a, u, v] = match a.shape.rows < a.shape.columns {
            true => [a.adjoint(), vh.adjoint(), u],
            false => [a, u, vh.adjoint()],
        };
        let basis = if job.operands.len() > 2 { u.shape.columns } else { 0 };
        let [rows, columns, basis] = [a.shape.rows, a.shape.columns, basis].map(|len| len as u32);
        let stagings = [a, values, u, v].map(|region| Staging::new(kernel, region));
        let StagedLaunch { partition, grid, operands: [a, values, u, v] } =
            StagedLaunch::in_turns(self.card, kernel, job.sizes.count, stagings);
        let args = TileSpectrumArgs { partition, rows, columns, basis, a, values, u, v, status };
        // SAFETY: the operands are live, and the grid was planned for them.
        unsafe { self.launch(kernel, grid, &args) }
    }

    unsafe fn jacobi(
        &self,
        job: &Job<'_>,
        kernel: &Kernel<JacobiArgs>,
        wanted: Wanted,
        proper: bool,
        status: Report,
    ) -> Result<()> {
        let ([a], outputs) = (job.lower_triangles(), &job.operands[1..]);
        // One element stands in for an output that the variant does not write.
        let absent = a.block(0..1, 0..1);
        let output = |index: usize| outputs.get(index).copied().unwrap_or(absent);
        let regions = if wanted == Wanted::Polar {
            [a, absent, output(0), output(1)]
        } else {
            [a, output(0), output(1), output(2)]
        };
        let stagings = regions.map(|region| Staging::new(kernel, region));
        let StagedLaunch { partition, grid, operands: [a, values, left, right] } =
            StagedLaunch::new(self.card, kernel, job.sizes.count, stagings, false);
        let args = JacobiArgs { partition, wanted, proper, a, values, left, right, status };
        // SAFETY: the operands are live, and the grid was planned for them.
        unsafe { self.launch(kernel, Grid { variant: wanted as u32, ..grid }, &args) }
    }
}
