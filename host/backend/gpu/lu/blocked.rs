//! Recursive LU in the workspace (`getrf2`), and from it the solve and the determinant.

use std::ops::Range;

use warpmat_kernels::abi::{PANEL_COLUMNS, PanelArgs, SummaryArgs};
use warpmat_kernels::arch::warp::WARP;
use warpmat_kernels::catalog::{Kernel, LOG_DETERMINANT, PANEL};

use super::factors::Factors;
use crate::backend::gpu::elementwise::copy::Copying;
use crate::backend::gpu::matmul::launch::SUBTRACT;
use crate::backend::gpu::operand::{after, bisect};
use crate::backend::gpu::queue::{Gpu, Grid, Queue};

use crate::backend::{Job, Sweeps, System};
use crate::base::region::Region;
use crate::base::task::Determinant;
use crate::{Diagonal, Result, Shape, Triangle};

impl<Q: Queue> Gpu<Q> {
    /// From the factors that [`factor_equilibrated`](Self::factor_equilibrated) made of the job's A.
    pub unsafe fn solve_blocked(&self, factors: Factors, job: &Job<'_>) -> Result<()> {
        let ([_, b, x], status) = (job.operands(), job.status);
        // SAFETY: the caller vouches for the operands, and for the factors.
        unsafe {
            if x.shape.is_empty() {
                return Ok(());
            }
            if x != b {
                self.run_copy(Some(b), x, Copying::WHOLE)?;
            }
            self.scale_right_hand_sides(x, factors.lu, factors.scales, factors.status)?;
            let sweeps = Sweeps { is_scaled: true, ..Sweeps::LU };
            let system = System { a: factors.lu, pivots: Some(factors.pivots), sweeps, b: x, x };
            self.sweep_system(system, status)?;
            self.unshuffle(x, factors)?;
            self.unscale_solution(x, factors.scales)?;
            self.scan(x, x.format, factors.status)?;
            self.fill_failed(x, status, false)
        }
    }

    pub unsafe fn determinant_blocked(
        &self,
        factors: Factors,
        job: &Job<'_>,
        form: Determinant,
    ) -> Result<()> {
        let ([a, result], plain) = (job.operands(), form == Determinant::Value);
        // SAFETY: the caller vouches for the operands, and for the factors' place.
        unsafe {
            self.factor_equilibrated(a, factors, || Ok(()))?;
            self.summarise(LOG_DETERMINANT, 1, SummaryArgs { plain, ..factors.summary(factors.lu, result) })
        }
    }

    /// A's own factors, so not equilibrated.
    pub unsafe fn lu_blocked(&self, factors: Factors, a: Region, result: Region) -> Result<()> {
        let Shape { rows, columns, .. } = a.shape;
        // SAFETY: the operands are live, and the factors have the shape of `a`.
        unsafe {
            self.load(a, factors)?;
            // A zero pivot could otherwise come first, and hide a NaN.
            self.scan(factors.lu, a.format, factors.status)?;
            self.factor_recursively(factors, 0..rows.min(columns))?;
            // The columns beyond the leading square have had only their exchanges.
            if columns > rows {
                let [left, right] =
                    [0..rows, rows..columns].map(|columns| factors.lu.block(0..rows, columns));
                self.substitute(left, Triangle::Lower, Diagonal::Unit, right)?;
            }
            self.scan(factors.lu, a.format, factors.status)?;
            self.run_copy(Some(factors.lu), result, Copying::WHOLE)?;
            self.fill_failed(result, factors.status.address as usize, true)
        }
    }

    /// Copies `a` to where it will be factored, and clears its status.
    unsafe fn load(&self, a: Region, factors: Factors) -> Result<()> {
        // SAFETY: `a` and the factors are live, and have one shape.
        unsafe {
            self.run_copy(Some(a), factors.lu, Copying::WHOLE)?;
            self.clear_status(factors.status.address as usize, a.shape.count)
        }
    }

    /// Factors a square, equilibrated and cured of growth. `inspect` finds A as it is in the factors' place, and its scales.
    pub unsafe fn factor_equilibrated(
        &self,
        a: Region,
        factors: Factors,
        inspect: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        // SAFETY: as for `load`.
        unsafe {
            self.load(a, factors)?;
            self.find_scales(factors.lu, factors.scales, factors.status)?;
            inspect()?;
            self.equilibrate(factors.lu, factors.scales)?;
            self.factor_recursively(factors, 0..a.shape.rows)?;
            self.cure_growth(a, factors)
        }
    }

    /// Factors `columns`, which have had every earlier column's update.
    unsafe fn factor_recursively(&self, factors: Factors, columns: Range<usize>) -> Result<()> {
        let (Factors { lu, pivots, status, .. }, first) = (factors, columns.start);
        let rest = lu.block(first..lu.shape.rows, columns.clone());
        let rows = rest.shape.rows;
        // SAFETY: these are blocks of live operands, and none that is written meets another.
        unsafe {
            if columns.len() <= PANEL_COLUMNS {
                let kernel = self.card.only(PANEL, lu.format);
                let threads = kernel.threads.min((rows as u32).next_multiple_of(WARP));
                let args = PanelArgs {
                    rows: rows as u32,
                    columns: columns.len() as u32,
                    panel: rest.strided(),
                    pivots: pivots.block(0..1, columns.clone()).strided(),
                    status: after(status, first),
                };
                self.launch(kernel, Grid { threads, ..Grid::of_blocks(kernel, lu.shape.count) }, &args)?;
                return self.exchange_beside_panel(lu, pivots, first);
            }
            let (left, right) = bisect(columns.len(), PANEL_COLUMNS);
            let (below, u12) = (left.end..rows, rest.block(left.clone(), right.clone()));
            self.factor_recursively(factors, first..first + left.end)?;
            self.substitute(rest.block(left.clone(), left.clone()), Triangle::Lower, Diagonal::Unit, u12)?;
            self.multiply(rest.block(below.clone(), left.clone()), u12, rest.block(below, right), SUBTRACT)?;
            self.factor_recursively(factors, first + left.end..columns.end)
        }
    }

    /// Runs a kernel that gives `results` numbers for each matrix.
    pub unsafe fn summarise(
        &self,
        list: &'static [Kernel<SummaryArgs>],
        results: usize,
        args: SummaryArgs,
    ) -> Result<()> {
        let kernel = self.card.only(list, args.source.format);
        let grid = Grid::of_threads(kernel, args.count as usize * results * WARP as usize);
        // SAFETY: the operands are live, and the grid has a warp for each result.
        unsafe { self.launch(kernel, grid, &args) }
    }
}
