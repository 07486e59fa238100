//! The launches of the gradient, D = -Yᴴ G Yᴴ.

use warpmat_kernels::abi::{StagedGradientArgs, StripGradientArgs};
use warpmat_kernels::catalog::Kernel;

use super::plan::GradientPlan;

use crate::backend::gpu::elementwise::copy::Copying;
use crate::backend::gpu::queue::{Gpu, Grid, Queue};
use crate::backend::gpu::staging::{StagedLaunch, Staging};
use crate::backend::gpu::workspace::BatchChunk;
use crate::base::region::Region;
use crate::{MatmulOptions, Result, Shape};

impl<Q: Queue> Gpu<Q> {
    pub unsafe fn gradient(&self, plan: GradientPlan, chunk: &BatchChunk) -> Result<()> {
        let ([y, g, d], status) = (chunk.job.operands(), chunk.job.optional_status());
        let y = y.conjugated_if(true);
        let (plain, negated) = (MatmulOptions::new(), MatmulOptions::new().alpha(-1.0));
        // SAFETY: the job is valid, and the plan gives a chunk these squares.
        unsafe {
            // Dᵀ = -Y Gᵀ Y has the same form, and the fused kernels write down columns.
            let turned =
                [y, g, d].map(|region| if d.is_column_major() { region } else { region.transposed() });
            match plan {
                GradientPlan::OnChip(kernel) => {
                    return self.gradient_on_chip(kernel, turned, chunk.job.status);
                }
                GradientPlan::Strips(kernel) => {
                    return self.gradient_in_strips(kernel, turned, chunk.job.status);
                }
                GradientPlan::TwoProducts => {}
            }
            let (middle, zeroing) = (chunk.square(0), Copying { status, ..Copying::WHOLE });
            self.multiply(y.transposed(), g, middle, plain)?;
            if y.format != middle.format {
                let (wide_y, wide_d) = (chunk.square(1), chunk.square(2));
                self.run_copy(Some(y), wide_y, Copying::WHOLE)?;
                self.multiply(middle, wide_y.transposed(), wide_d, negated)?;
                return self.run_copy(Some(wide_d), d, zeroing);
            }
            self.multiply(middle, y.transposed(), d, negated)?;
            if status.is_some() { self.run_copy(None, d, zeroing) } else { Ok(()) }
        }
    }

    unsafe fn gradient_in_strips(
        &self,
        kernel: &Kernel<StripGradientArgs>,
        [y, g, d]: [Region; 3],
        status: usize,
    ) -> Result<()> {
        let (Shape { count, rows: n, .. }, status) = (y.shape, status as u64);
        let grid = Grid::of_blocks(kernel, count * n.div_ceil(kernel.geometry.rows as usize));
        let args = StripGradientArgs { n: n as u32, y: y.strided(), g: g.strided(), d: d.strided(), status };
        // SAFETY: the operands are live, and the grid has a block for each strip.
        unsafe { self.launch(kernel, grid, &args) }
    }

    unsafe fn gradient_on_chip(
        &self,
        kernel: &Kernel<StagedGradientArgs>,
        [y, g, d]: [Region; 3],
        status: usize,
    ) -> Result<()> {
        let (Shape { count, rows: n, .. }, status) = (y.shape, status as u64);
        let middle_replaces_g = y.format == y.format.widened();
        let middle = Region::row_major(0, y.format.widened(), y.shape).transposed();
        let [y, g, middle, d] = [y, g, middle, d].map(|region| Staging::new(kernel, region));
        let (partition, grid, [y, g, middle, d]) = if middle_replaces_g {
            let StagedLaunch { partition, grid, operands: [y, g, d] } =
                StagedLaunch::new(self.card, kernel, count, [y, g, d], true);
            (partition, grid, [y, g, g, d])
        } else {
            let StagedLaunch { partition, grid, operands } =
                StagedLaunch::new(self.card, kernel, count, [y, g, middle, d], true);
            (partition, grid, operands)
        };
        let args = StagedGradientArgs {
            partition,
            n: n as u32,
            y,
            g,
            d,
            middle: middle.views,
            middle_replaces_g,
            status,
        };
        // SAFETY: the operands are live, and the grid was planned for them.
        unsafe { self.launch(kernel, grid, &args) }
    }
}
