//! The launches of an exponential that is too large for shared memory.

use warpmat_kernels::abi::Format;
use warpmat_kernels::abi::exponential::{
    ExpArgs, ExpProductArgs, ExpStage, ExpStageArgs, LAUNCHED_SQUARINGS, TILE_COLUMNS, terms,
};
use warpmat_kernels::catalog::{EXP_PRODUCT, EXP_STAGES, Kernel};

use crate::Result;
use crate::backend::gpu::matmul::plan::{cost_in_tiles, tiles};
use crate::backend::gpu::operand::CHUNK;
use crate::backend::gpu::queue::{Gpu, Grid, Queue};
use crate::backend::gpu::tuning::LOAD_COST;

impl<Q: Queue> Gpu<Q> {
    /// The `grid` has a block for each of the work areas, which are in the workspace.
    pub unsafe fn exponential_by_products(&self, format: Format, exp: ExpArgs, grid: Grid) -> Result<()> {
        let (layout, parts) = (exp.layout, 1 + u32::from(exp.direction.rows != 0));
        // The padding is written too.
        let shape = [CHUNK / format.bytes(), TILE_COLUMNS as usize]
            .map(|padding| (layout.columns as usize).next_multiple_of(padding));
        // Loads count half as much as in a plain product, since smaller tiles spread a few matrices over more SMs.
        let cost = |kernel: &Kernel<_>| cost_in_tiles(kernel.geometry, shape, LOAD_COST / 2.0);
        let product = (self.card.candidates(EXP_PRODUCT, format))
            .min_by(|first, second| cost(first).total_cmp(&cost(second)))
            .expect("each format has one");
        let stages = self.card.only(EXP_STAGES, format);
        let of_tiles =
            Grid::of_blocks(product, grid.blocks * parts as usize * tiles(product.geometry, shape));
        // SAFETY: the caller vouches for the operands and the work areas, and each launch has what the last one left.
        unsafe {
            let stage = |stage| self.launch(stages, grid, &ExpStageArgs { exp, stage });
            let multiply = |step| self.launch(product, of_tiles, &ExpProductArgs { layout, parts, step });
            let powers = ExpProductArgs::POWERS;
            stage(ExpStage::Load)?;
            (0..powers).try_for_each(multiply)?;
            stage(ExpStage::StartSeries)?;
            (powers..powers + terms(format) - 1 + LAUNCHED_SQUARINGS).try_for_each(multiply)?;
            stage(ExpStage::Finish)
        }
    }
}
