//! The launches of an exponential that is too large for shared memory.

use warpmat_kernels::abi::Format;
use warpmat_kernels::abi::exponential::{
    ExpArgs, ExpProductArgs, ExpStage, ExpStageArgs, LAUNCHED_SQUARINGS, TILE_COLUMNS, terms,
};
use warpmat_kernels::catalog::{EXP_PRODUCT, EXP_STAGES, Kernel};

use crate::Result;
use crate::backend::gpu::operand::CHUNK;
use crate::backend::gpu::queue::{Gpu, Grid, Queue};
use crate::backend::gpu::tuning::LOAD_COST;

impl<Q: Queue> Gpu<Q> {
    /// The `grid` has a block for each of the work areas, which are in the workspace.
    pub unsafe fn exponential_by_products(&self, format: Format, exp: ExpArgs, grid: Grid) -> Result<()> {
        let cost = |kernel: &&Kernel<_>| {
            let side = kernel.geometry.rows;
            u64::from(exp.layout.columns.next_multiple_of(side)).pow(2) * (side as f64 + LOAD_COST) as u64
                / u64::from(side)
        };
        let product =
            self.card.candidates(EXP_PRODUCT, format).min_by_key(cost).expect("each format has one");
        let stages = self.card.only(EXP_STAGES, format);
        let (layout, parts) = (exp.layout, 1 + u32::from(exp.direction.rows != 0));
        let tiles =
            |padding: u32, side: u32| layout.columns.next_multiple_of(padding).div_ceil(side) as usize;
        let tiles = tiles((CHUNK / format.bytes()) as u32, product.geometry.rows)
            * tiles(TILE_COLUMNS, product.geometry.columns);
        let of_tiles = Grid::of_blocks(product, grid.blocks * parts as usize * tiles);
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
