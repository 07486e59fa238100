//! Batches whose matrices differ in size: a launch for each bin of sizes that one kernel takes.

use warpmat_kernels::abi::mixed::{MixedInverseArgs, MixedProductArgs, SizeBin, SizeBins};
use warpmat_kernels::catalog::{Kernel, MIXED_INVERSE, MIXED_PRODUCT};

use super::operand::report;
use super::queue::{Gpu, Grid, Queue};
use crate::Result;
use crate::backend::SizeClass;
use crate::base::region::Region;

/// A matrix of order n takes `team(n)` threads. The largest go first, so that the launch ends with short blocks.
fn bin<A>(kernel: &Kernel<A>, classes: &[SizeClass], team: impl Fn(u32) -> u32) -> (SizeBins, Grid) {
    let (mut bins, mut blocks) = ([SizeBin::UNUSED; _], 0);
    for (index, &SizeClass { n, count, places }) in classes.iter().rev().enumerate() {
        // A grid whose blocks do not fit is refused at its launch.
        bins[index] =
            SizeBin { n: n as u32, first_block: blocks as u32, places: places as u64, count: count as u64 };
        blocks += count.div_ceil((kernel.threads / team(n as u32)) as usize);
    }
    (bins, Grid::of_blocks(kernel, blocks))
}

impl<Q: Queue> Gpu<Q> {
    pub unsafe fn invert_bins(
        &self,
        classes: &[SizeClass],
        [a, y]: [Region; 2],
        status: usize,
    ) -> Result<()> {
        let kernel_for = |class: &SizeClass| {
            self.card
                .smallest(MIXED_INVERSE, a.format, class.n)
                .expect("what does not fit on chip is blocked")
        };
        let by_kernel = classes.chunk_by(|first, second| kernel_for(first).id == kernel_for(second).id);
        for classes in by_kernel.flat_map(|classes| classes.chunks(SizeBin::MOST)) {
            let kernel = kernel_for(&classes[0]);
            let team = |n| MixedInverseArgs::team(kernel.geometry, n);
            let elements = |n| kernel.threads / team(n) * MixedInverseArgs::pitches(n, team(n)).1;
            let most = classes.iter().map(|class| elements(class.n as u32) as usize).fold(0, usize::max);
            let (bins, mut grid) = bin(kernel, classes, team);
            grid.shared_bytes += most * a.format.bytes();
            let args = MixedInverseArgs { a: a.strided(), y: y.strided(), status: report(status), bins };
            // SAFETY: the places lie in the operands and the status, and the grid was planned for them.
            unsafe { self.launch(kernel, grid, &args)? };
        }
        Ok(())
    }

    pub unsafe fn multiply_bins(&self, classes: &[SizeClass], operands: [Region; 3]) -> Result<()> {
        let kernel = self.card.only(MIXED_PRODUCT, operands[0].format.widened());
        let [a, x, y] = operands.map(|flat| flat.strided());
        classes.chunks(SizeBin::MOST).try_for_each(|classes| {
            let (bins, grid) = bin(kernel, classes, MixedProductArgs::team);
            // SAFETY: the places lie in the operands, and the grid was planned for them.
            unsafe { self.launch(kernel, grid, &MixedProductArgs { a, x, y, bins }) }
        })
    }
}
