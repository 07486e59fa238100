//! The small steps between calls.

use warpmat_kernels::abi::{Extent, StepArgs, StepOperand};
use warpmat_kernels::catalog::STEP;

use crate::Result;
use crate::backend::Step;
use crate::backend::gpu::operand::{CHUNK, optional};
use crate::backend::gpu::queue::{Gpu, Grid, Queue};
use crate::base::region::Region;

impl<Q: Queue> Gpu<Q> {
    pub unsafe fn step(&self, step: Step) -> Result<()> {
        let Step { formula, scaling, x, y, target } = step;
        let (kernel, width) = (self.card.only(STEP, step.format()), CHUNK / step.format().bytes());
        let is_aligned = |region: Region| region.address.is_multiple_of(width * region.format.bytes());
        let vectors = !target.format.is_complex()
            && target.is_contiguous()
            && step.operands().filter(Region::is_contiguous).all(is_aligned);
        let each = if vectors { StepArgs::VECTORS_A_THREAD * width } else { StepArgs::ELEMENTS_A_THREAD };
        let (len, threads) = (target.shape.len(), kernel.threads as usize);
        let (full_blocks, rest) = (len / (threads * each), len % (threads * each));

        let [x, y, written] = [x, y, Some(target)].map(|region| StepOperand {
            elements: optional(region),
            contiguous: region.is_some_and(|region| region.is_contiguous()),
        });
        let args = StepArgs {
            extent: Extent { down_columns: false, ..target.extent() },
            formula,
            scaling,
            x,
            y,
            target: written,
            full_blocks: full_blocks as u64,
            vectors,
        };
        // SAFETY: the operands are live, the full blocks lie within them, and the rest has a thread an element.
        unsafe { self.launch(kernel, Grid::of_blocks(kernel, full_blocks + rest.div_ceil(threads)), &args) }
    }
}
