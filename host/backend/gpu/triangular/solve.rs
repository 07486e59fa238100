//! The launches of a solve with a triangle or with factors.

use warpmat_kernels::abi::Report;
use warpmat_kernels::abi::substitution::{Exchanged, Half, StreamedArgs, Sweep};
use warpmat_kernels::arch::warp::WARP;
use warpmat_kernels::catalog::Kernel;

use super::diagonal::FromDiagonal;
use super::panels::RightSide;
use super::plan::SubstitutionPlan;
use crate::backend::gpu::elementwise::copy::Copying;
use crate::backend::gpu::matmul::launch::SUBTRACT;
use crate::backend::gpu::operand::{bisect, merging, report};
use crate::backend::gpu::queue::{Gpu, Grid, Queue};
use crate::backend::gpu::tuning::diagonal_block;
use crate::backend::gpu::workspace::BatchChunk;
use crate::backend::{Sweeps, System};
use crate::base::region::Region;
use crate::{Result, Shape};

impl<Q: Queue> Gpu<Q> {
    pub unsafe fn solve_system(
        &self,
        plan: SubstitutionPlan,
        mut system: System,
        chunk: &BatchChunk,
    ) -> Result<()> {
        let (count, status) = (system.x.shape.count, chunk.job.status);
        // SAFETY: the system's operands are live, and the chunk has a square for each packed triangle.
        unsafe {
            if system.x.shape.is_empty() {
                return self.clear_status(status, count);
            }
            if let SubstitutionPlan::OnChip(plan) = plan {
                return self.substitute_on_chip(plan, system, report(status));
            }
            match status != 0 && system.sweeps.reads_diagonal() {
                true => {
                    let is_transposed = system.sweeps.exchanged == Exchanged::After;
                    let factor = if is_transposed { system.a.transposed() } else { system.a };
                    self.read_diagonal(factor, system.pivots, FromDiagonal::Status(status))?;
                }
                false => self.clear_status(status, count)?,
            }
            if plan.unpacks(system.a) {
                self.run_copy(Some(system.a), chunk.square(0), Copying::triangle(system.a.format, false))?;
                system.a = chunk.square(0);
            }
            self.solve_system_blocked(system, status)
        }
    }

    /// `system.a` must be full unless it goes by panels, and `status` must hold the failures so far.
    pub unsafe fn solve_system_blocked(&self, system: System, status: usize) -> Result<()> {
        // SAFETY: the operands are live.
        unsafe {
            self.sweep_system(system, status)?;
            self.fill_failed(system.x, status, false)
        }
    }

    /// The same, but it leaves X as junk where it fails.
    pub unsafe fn sweep_system(&self, system: System, status: usize) -> Result<()> {
        let System { a, b, x, .. } = system;
        // SAFETY: the operands are live, and the exchanges skip any pivot that is out of range.
        unsafe {
            let exchange = |when| match system.pivots.filter(|_| system.sweeps.exchanged == when) {
                Some(pivots) => self.exchange_rows(x, pivots, when == Exchanged::After),
                None => Ok(()),
            };
            match SubstitutionPlan::new(self.card, a, x) {
                SubstitutionPlan::ByPanels(plan) => {
                    self.substitute_by_panels(plan, system, RightSide::Given, merging(status))?;
                    return exchange(Exchanged::After);
                }
                // With pivots, that kernel would judge their growth again.
                SubstitutionPlan::OnChip(plan) if system.pivots.is_none() => {
                    return self.substitute_on_chip(plan, system, merging(status));
                }
                SubstitutionPlan::OnChip(_) | SubstitutionPlan::Streamed(_) | SubstitutionPlan::Recursive => {
                }
            }
            if x != b {
                self.run_copy(Some(b), x, Copying::WHOLE)?;
            }
            exchange(Exchanged::Before)?;
            for sweep in system.sweeps.iter() {
                let (a, half) =
                    if sweep.half == Half::Mirror { (a.transposed(), Half::Upper) } else { (a, sweep.half) };
                let one = Sweeps {
                    is_scaled: system.sweeps.is_scaled,
                    ..Sweeps::one(Sweep::new(half, sweep.unit))
                };
                self.sweep(a.conjugated_if(sweep.conjugated.is_set()), one, x, merging(status))?;
            }
            exchange(Exchanged::After)
        }
    }

    /// One sweep in place, recursively if need be. Every row of `x` ends in a launch that checks that it is finite.
    pub unsafe fn sweep(&self, a: Region, sweep: Sweeps, x: Region, status: Report) -> Result<()> {
        let (n, system) = (a.shape.rows, System { a, pivots: None, sweeps: sweep, b: x, x });
        // SAFETY: the blocks are parts of live operands, and those that are written meet no other.
        unsafe {
            match SubstitutionPlan::new(self.card, a, x) {
                SubstitutionPlan::Streamed(kernel) => return self.stream(kernel, a, sweep, x, status),
                SubstitutionPlan::OnChip(plan) => return self.substitute_on_chip(plan, system, status),
                SubstitutionPlan::ByPanels(plan) => {
                    return self.substitute_by_panels(plan, system, RightSide::Given, status);
                }
                SubstitutionPlan::Recursive => {}
            }
            let (top, bottom) = bisect(n, diagonal_block(a.format));
            let (early, late) = if sweep.first.half == Half::Lower { (top, bottom) } else { (bottom, top) };
            let [solved, pending] = [&early, &late].map(|rows| x.block(rows.clone(), 0..x.shape.columns));
            self.sweep(a.block(early.clone(), early.clone()), sweep, solved, status)?;
            self.multiply(a.block(late.clone(), early), solved, pending, SUBTRACT)?;
            self.sweep(a.block(late.clone(), late), sweep, pending, status)
        }
    }

    unsafe fn stream(
        &self,
        kernel: &Kernel<StreamedArgs>,
        a: Region,
        sweep: Sweeps,
        x: Region,
        status: Report,
    ) -> Result<()> {
        let Shape { count, rows: n, columns } = x.shape;
        let (l, x) = if sweep.first.half == Half::Lower { (a, x) } else { (a.reversed(), x.upside_down()) };
        let args = StreamedArgs {
            n: n as u32,
            columns: columns as u32,
            unit: sweep.first.unit,
            is_scaled: sweep.is_scaled,
            l: l.strided(),
            x: x.strided(),
            status,
        };
        let blocks = count * columns.div_ceil(kernel.geometry.columns as usize);
        let grid = Grid { threads: (n as u32).next_multiple_of(WARP), ..Grid::of_blocks(kernel, blocks) };
        // SAFETY: the operands are live, and each group of columns has a thread for each row.
        unsafe { self.launch(kernel, grid, &args) }
    }
}
