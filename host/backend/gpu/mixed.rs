//! Batches whose matrices differ in size: a launch for all the sizes that one kernel takes.

use warpmat_kernels::abi::mixed::{Lots, MAX_MIXED_ORDER, MixedInverseArgs, MixedProductArgs, PlacedArgs};
use warpmat_kernels::catalog::{Kernel, MIXED_INVERSE, MIXED_PRODUCT, MOVE_PLACED};

use super::blocked::Piece;
use super::operand::report;
use super::{Gpu, Grid, Queue};
use crate::Result;
use crate::backend::{Job, SizeClass};
use crate::base::region::Region;

/// Deals out consecutive `classes`, of which a matrix of order n takes `team(n)` threads.
fn deal<A>(kernel: &Kernel<A>, classes: &[SizeClass], team: impl Fn(u32) -> u32) -> (Lots, Grid) {
    let mut counts = [0; MAX_MIXED_ORDER + 1];
    classes.iter().for_each(|class| counts[class.n] = class.count);
    let table = classes.first().map_or(0, |smallest| smallest.places as u64);
    let (mut lots, mut blocks) = (Lots { table, places: [0; _], blocks: [0; _] }, 0);
    for (n, count) in counts.into_iter().enumerate() {
        if count > 0 {
            blocks += count.div_ceil((kernel.threads / team(n as u32)) as usize);
        }
        // A grid whose blocks do not fit is refused at its launch.
        (lots.places[n + 1], lots.blocks[n + 1]) = (lots.places[n] + count as u64, blocks as u32);
    }
    (lots, Grid::of_blocks(kernel, blocks))
}

impl<Q: Queue> Gpu<Q> {
    pub(super) unsafe fn invert_lots(
        &self,
        classes: &[SizeClass],
        [a, y]: [Region; 2],
        status: usize,
    ) -> Result<()> {
        let kernel_for = |class: &SizeClass| {
            self.smallest(MIXED_INVERSE, a.format, class.n).expect("what does not fit on chip is blocked")
        };
        for classes in classes.chunk_by(|first, second| kernel_for(first).id == kernel_for(second).id) {
            let kernel = kernel_for(&classes[0]);
            let team = |n| MixedInverseArgs::team(kernel.geometry, n);
            let elements = |n| kernel.threads / team(n) * MixedInverseArgs::pitches(n, team(n)).1;
            let most = classes.iter().map(|class| elements(class.n as u32) as usize).fold(0, usize::max);
            let (lots, mut grid) = deal(kernel, classes, team);
            grid.shared_bytes += most * a.format.bytes();
            let args = MixedInverseArgs { a: a.strided(), y: y.strided(), status: report(status), lots };
            // SAFETY: the places lie in the operands and the status, and the grid was planned for them.
            unsafe { self.launch(kernel, grid, &args)? };
        }
        Ok(())
    }

    pub(super) unsafe fn multiply_lots(&self, classes: &[SizeClass], operands: [Region; 3]) -> Result<()> {
        let kernel = self.only(MIXED_PRODUCT, operands[0].format.widened());
        let ((lots, grid), [a, x, y]) =
            (deal(kernel, classes, MixedProductArgs::team), operands.map(|flat| flat.strided()));
        // SAFETY: the places lie in the operands, and the grid was planned for them.
        unsafe { self.launch(kernel, grid, &MixedProductArgs { a, x, y, lots }) }
    }

    /// The inverse of one size that does not fit on chip.
    pub(super) unsafe fn inverse_placed(&self, job: &Job<'_>, piece: &Piece) -> Result<()> {
        // The blocked inverse reads A before it uses its second square, and writes Y after its first.
        let ([a, y], gathered, inverted) = (job.operands(), piece.square(1), piece.square(0));
        // SAFETY: the job is valid, and the piece has room for its matrices.
        unsafe {
            self.move_placed(job, a, gathered, 0)?;
            self.inverse_blocked(piece, gathered, Some(inverted), None, piece.own_status())?;
            self.move_placed(job, y, inverted, piece.own_status())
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
        let kernel = self.only(MOVE_PLACED, flat.format);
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
