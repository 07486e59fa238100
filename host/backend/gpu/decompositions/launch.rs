//! The launches of a decomposition.

use warpmat_kernels::abi::Report;
use warpmat_kernels::abi::decomposition::{JacobiArgs, Product, Raising, TileSpectrumArgs, Wanted};
use warpmat_kernels::abi::exponential::TileExpArgs;
use warpmat_kernels::catalog::Kernel;

use super::plan::{Attempt, DecompositionPlan, MOST_ROWS, Method};
use crate::backend::Job;
use crate::backend::gpu::operand::report;
use crate::backend::gpu::queue::{Gpu, Grid, Queue};
use crate::backend::gpu::staging::{StagedLaunch, Staging};
use crate::base::checks::check_limit;
use crate::base::decomposition::{Decomposition, raising};
use crate::base::region::Region;
use crate::{Isometry, Result};

/// A, the values, and two results. One element stands in for an output that the kernel does not write.
fn with_stand_ins(a: Region, outputs: &[Region], wanted: Wanted) -> [Region; 4] {
    let absent = a.block(0..1, 0..1);
    let (values, results) =
        if wanted == Wanted::Product { (absent, outputs) } else { (outputs[0], &outputs[1..]) };
    let result = |index: usize| results.get(index).copied().unwrap_or(absent);
    [a, values, result(0), result(1)]
}

/// What is made of a spectrum: a power, a logarithm or the polar factors.
pub(super) fn product(function: Decomposition, job: &Job<'_>) -> Product {
    let is_raised = matches!(function, Decomposition::Power { .. } | Decomposition::Log(_));
    let raising = if is_raised { raising(function, job.format(), job.sizes.n) } else { Raising::default() };
    Product { proper: function == Decomposition::Polar(Isometry::Rotation), raising }
}

impl<Q: Queue> Gpu<Q> {
    /// The `workspace` must have what the plan asks for.
    pub unsafe fn decompose(&self, plan: &DecompositionPlan, job: &Job<'_>, workspace: usize) -> Result<()> {
        let [a] = job.operands();
        let longest = a.shape.rows.max(a.shape.columns).max(job.sizes.k);
        let name = job.task.description().name;
        check_limit(name, "a", MOST_ROWS, longest)?;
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
        let decomposition = plan.decomposition;
        let product = product(decomposition, job);
        let earlier = plan.attempt.map_or(0, |_| job.status);
        // SAFETY: the job is valid, and the attempt and the method are for its shape.
        unsafe {
            match plan.attempt {
                Some(Attempt::Triangle(inversion, cutoff)) => {
                    self.attempt_triangle(job, inversion, cutoff, workspace)?
                }
                Some(Attempt::InMemory(areas)) => {
                    self.decompose_in_memory(job, decomposition, areas, status, workspace)?
                }
                None => {}
            }
            match plan.method {
                Method::Qr(factoring) => {
                    let (&r, q) = job.operands[1..].split_last().expect("a QR has an R");
                    self.qr(factoring, (job.operands[0], q.first().copied(), r), job.status, workspace)
                }
                Method::TileSpectrum(kernel, wanted) => {
                    self.spectrum_in_registers(job, kernel, wanted, product, status)
                }
                Method::TileExp(kernel) => self.exponential_in_registers(job, kernel, status),
                Method::Jacobi(kernel, wanted) => self.jacobi(job, kernel, wanted, product, status),
                Method::Triangle => self.fit_triangle(job),
                Method::Stages(ref stages) => {
                    self.decompose_in_stages(job, decomposition, stages, (status, earlier), workspace)
                }
                Method::InMemory(areas) => {
                    self.decompose_in_memory(job, decomposition, areas.after(earlier), status, workspace)
                }
            }
        }
    }

    unsafe fn spectrum_in_registers(
        &self,
        job: &Job<'_>,
        kernel: &Kernel<TileSpectrumArgs>,
        wanted: Wanted,
        product: Product,
        status: Report,
    ) -> Result<()> {
        let operands = job.reversed_if_upper();
        let [a, values, u, vh] = with_stand_ins(operands[0], &operands[1..], wanted);
        // A wide matrix is worked on as its adjoint.
        let [a, u, v] = match a.shape.rows < a.shape.columns {
            true => [a.adjoint(), vh.adjoint(), u],
            false => [a, u, vh.adjoint()],
        };
        let [rows, columns, basis] = [a.shape.rows, a.shape.columns, u.shape.columns].map(|len| len as u32);
        let stagings = [a, values, u, v].map(|region| Staging::new(kernel, region));
        let StagedLaunch { partition, grid, operands: [a, values, u, v] } =
            StagedLaunch::in_turns(self.card, kernel, job.sizes.count, stagings);
        let args =
            TileSpectrumArgs { partition, rows, columns, basis, wanted, product, a, values, u, v, status };
        // SAFETY: the operands are live, and the grid was planned for them.
        unsafe { self.launch(kernel, Grid { variant: wanted as u32, ..grid }, &args) }
    }

    unsafe fn exponential_in_registers(
        &self,
        job: &Job<'_>,
        kernel: &Kernel<TileExpArgs>,
        status: Report,
    ) -> Result<()> {
        let stagings = job.operands().map(|region| Staging::new(kernel, region));
        let StagedLaunch { partition, grid, operands: [a, y] } =
            StagedLaunch::in_turns(self.card, kernel, job.sizes.count, stagings);
        // SAFETY: the operands are live, and the grid was planned for them.
        unsafe { self.launch(kernel, grid, &TileExpArgs { partition, n: job.sizes.n as u32, a, y, status }) }
    }

    unsafe fn jacobi(
        &self,
        job: &Job<'_>,
        kernel: &Kernel<JacobiArgs>,
        wanted: Wanted,
        product: Product,
        status: Report,
    ) -> Result<()> {
        let [a] = job.lower_triangles();
        let stagings =
            with_stand_ins(a, &job.operands[1..], wanted).map(|region| Staging::new(kernel, region));
        let StagedLaunch { partition, grid, operands: [a, values, left, right] } =
            StagedLaunch::new(self.card, kernel, job.sizes.count, stagings, false);
        let args = JacobiArgs { partition, wanted, product, a, values, left, right, status };
        // SAFETY: the operands are live, and the grid was planned for them.
        unsafe { self.launch(kernel, Grid { variant: wanted as u32, ..grid }, &args) }
    }
}
