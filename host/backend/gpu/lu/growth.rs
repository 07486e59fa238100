//! The launches that cure pivot growth, by the rules of [`growth`](warpmat_kernels::abi::growth).

use warpmat_kernels::abi::{GrowthArgs, UnshuffleArgs};
use warpmat_kernels::arch::warp::WARP;
use warpmat_kernels::catalog::{MEASURE_GROWTH, RESHUFFLE, UNSHUFFLE};

use super::factors::Factors;
use crate::backend::gpu::queue::{Gpu, Grid, Queue};
use crate::base::region::Region;
use crate::{Result, Shape};

/// Each of these needs live `factors` of the square `a`, or of the matrix that `x` solves for.
impl<Q: Queue> Gpu<Q> {
    /// Replaces the factors that have grown by those of the shuffled matrix.
    pub unsafe fn cure_growth(&self, a: Region, factors: Factors) -> Result<()> {
        let (count, n) = (a.shape.count, a.shape.rows);
        let args = GrowthArgs {
            count: count as u64,
            n: n as u32,
            a: a.strided(),
            lu: factors.lu.strided(),
            pivots: factors.pivots.strided(),
            exponents: factors.scales.spare,
            row_scales: factors.scales.rows,
            column_scales: factors.scales.columns,
            is_shuffled: factors.is_shuffled.strided(),
            status: factors.status.address,
        };
        let [measure, reshuffle] =
            [MEASURE_GROWTH, RESHUFFLE].map(|list| self.card.only(list, factors.lu.format));
        // SAFETY: the operands are live. The first grid has a warp for each column, and the second a block a matrix.
        unsafe {
            self.launch(measure, Grid::of_threads(measure, count * n * WARP as usize), &args)?;
            self.launch(reshuffle, Grid::of_blocks(reshuffle, count), &args)
        }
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
