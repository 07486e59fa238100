//! The launches that cure pivot growth, by the rules of [`growth`](warpmat_kernels::abi::growth).

use warpmat_kernels::abi::{GrowthArgs, UnshuffleArgs};
use warpmat_kernels::arch::warp::WARP;
use warpmat_kernels::catalog::{MEASURE_GROWTH, RESHUFFLE, UNSHUFFLE};

use super::factors::Factors;
use crate::backend::gpu::queue::{Gpu, Grid, Queue};
use crate::base::region::Region;
use crate::{Result, Shape};

fn growth_args(a: Region, factors: Factors, factors_again: bool) -> GrowthArgs {
    GrowthArgs {
        count: a.shape.count as u64,
        n: a.shape.rows as u32,
        a: a.strided(),
        lu: factors.lu.strided(),
        pivots: factors.pivots.strided(),
        exponents: factors.scales.spare,
        row_scales: factors.scales.rows,
        column_scales: factors.scales.columns,
        is_shuffled: factors.is_shuffled.strided(),
        factors_again,
        status: factors.status.address,
    }
}

/// Each of these needs live `factors` of the square `a`, or of the matrix that `x` solves for.
impl<Q: Queue> Gpu<Q> {
    /// Replaces the factors that have grown by those of the shuffled matrix.
    pub unsafe fn cure_growth(&self, a: Region, factors: Factors) -> Result<()> {
        let (kernel, args) =
            (self.card.only(MEASURE_GROWTH, factors.lu.format), growth_args(a, factors, true));
        let grid = Grid::of_threads(kernel, a.shape.count * a.shape.columns * WARP as usize);
        // SAFETY: the operands are live, and the grid has a warp for each column.
        unsafe {
            self.launch(kernel, grid, &args)?;
            self.launch_reshuffle(&args)
        }
    }

    /// Where the status tells of growth, it puts the shuffled matrix in the place of the factors.
    pub unsafe fn reshuffle(&self, a: Region, factors: Factors) -> Result<()> {
        // SAFETY: the operands are live.
        unsafe { self.launch_reshuffle(&growth_args(a, factors, false)) }
    }

    unsafe fn launch_reshuffle(&self, args: &GrowthArgs) -> Result<()> {
        let kernel = self.card.only(RESHUFFLE, args.lu.format);
        // SAFETY: the caller vouches for the operands, and each matrix has a block.
        unsafe { self.launch(kernel, Grid::of_blocks(kernel, args.count as usize), args) }
    }

    pub unsafe fn unshuffle(&self, x: Region, factors: Factors) -> Result<()> {
        let (kernel, Shape { count, rows, columns }) = (self.card.only(UNSHUFFLE, x.format), x.shape);
        let args = UnshuffleArgs {
            count: count as u64,
            n: rows as u32,
            columns: columns as u64,
            x: x.strided(),
            is_shuffled: factors.is_shuffled.strided(),
        };
        // SAFETY: the operands are live, and the grid has a thread for each column.
        unsafe { self.launch(kernel, Grid::of_threads(kernel, count * columns), &args) }
    }
}
