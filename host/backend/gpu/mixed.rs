//! Batches whose matrices differ in size: a launch for each bin of sizes that one kernel takes.

use warpmat_kernels::abi::mixed::{MixedInverseArgs, MixedProductArgs, PlacedArgs, SizeBin, SizeBins};
use warpmat_kernels::catalog::{Kernel, MIXED_INVERSE, MIXED_PRODUCT, MOVE_PLACED};

use super::lu::factors::Factors;
use super::lu::plan::Blocking;
use super::operand::report;
use super::queue::{Gpu, Grid, Queue};
use super::workspace::BatchChunk;
use crate::Result;
use crate::backend::{Job, SizeClass};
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

    /// The inverse of one size that does not fit on chip.
    pub unsafe fn inverse_placed(&self, blocking: Blocking, chunk: &BatchChunk) -> Result<()> {
        let (job, factors) = (chunk.job, Factors::new(blocking, chunk, chunk.own_status()));
        // The blocked inverse reads A before it uses its second square, and writes Y after its first.
        let ([a, y], gathered, inverted) = (job.operands(), chunk.square(1), chunk.square(0));
        // SAFETY: the job is valid, and the chunk has what the plan needs.
        unsafe {
            self.move_placed(job, a, gathered, 0)?;
            self.inverse_blocked(factors, chunk, gathered, [Some(inverted), None])?;
            self.move_placed(job, y, inverted, chunk.own_status())
        }
    }

    /// From the `flat` data to `squares` or, given their status, back.
    unsafe fn move_placed(
        &self,
        job: &Job<'_>,
        flat: Region,
        squares: Region,
        own_status: usize,
    ) -> Result<()> {
        let kernel = self.card.only(MOVE_PLACED, flat.format);
        let args = PlacedArgs {
            n: job.sizes.n as u32,
            places: job.places as u64,
            flat: flat.address as u64,
            squares: squares.conjugated_if(flat.conjugated).strided(),
            own_status: own_status as u64,
            status: report(job.status),
        };
        // SAFETY: the job's places lie in the flat data, and the grid has a block for each.
        unsafe { self.launch(kernel, Grid::of_blocks(kernel, job.sizes.count), &args) }
    }
}
