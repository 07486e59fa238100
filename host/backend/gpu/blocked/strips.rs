//! The launches for matrices whose columns a warp can hold.

use warpmat_kernels::abi::{Report, StripFactorArgs, StripInverseArgs};
use warpmat_kernels::catalog::{INVERSE_IN_STRIPS, Kernel};

use super::after;
use crate::backend::gpu::operand::optional;
use crate::backend::gpu::{Gpu, Grid, Queue};
use crate::base::region::Region;
use crate::{Result, Shape};

/// Each of these needs column-major blocks of a piece's squares, of at most `STRIP_ROWS` rows.
impl<Q: Queue> Gpu<Q> {
    /// It leaves `a` as junk.
    pub(super) unsafe fn invert_in_strips(&self, a: Region, inverse: Region, status: Report) -> Result<()> {
        let (kernel, count) = (self.only(INVERSE_IN_STRIPS, a.format), a.shape.count);
        let args = StripInverseArgs {
            n: a.shape.rows as u32,
            matrix: a.strided(),
            inverse: inverse.strided(),
            status,
        };
        // Only one warp of a block finds pivots at a time, so two small blocks do more than a large one.
        let threads = if count > self.card.processors { kernel.threads / 2 } else { kernel.threads };
        // SAFETY: the operands are live, and each matrix has a block.
        unsafe { self.launch(kernel, Grid { threads, ..Grid::of_blocks(kernel, count) }, &args) }
    }

    /// In place, with a kernel of `list`. An LU has `pivots`.
    pub(super) unsafe fn factor_in_strips(
        &self,
        list: &'static [Kernel<StripFactorArgs>],
        a: Region,
        pivots: Option<Region>,
        status: Report,
    ) -> Result<()> {
        let Shape { count, rows, columns } = a.shape;
        let mut kernels = self.candidates(list, a.format);
        let kernel =
            kernels.find(|kernel| rows <= kernel.geometry.rows as usize).expect("a strip holds them");
        let width = kernel.geometry.columns as usize;
        for first in (0..columns).step_by(width) {
            let args = StripFactorArgs {
                count: count as u32,
                rows: rows as u32,
                columns: columns as u32,
                first: first as u32,
                lacking: first.saturating_sub(width) as u32,
                matrix: a.strided(),
                pivots: optional(pivots),
                status: after(status, first),
            };
            let panels = if first == 0 { 1 } else { (columns - first).div_ceil(width) };
            // SAFETY: the operands are live, and each panel that has work has a block.
            unsafe { self.launch(kernel, Grid::of_blocks(kernel, count * panels), &args)? };
        }
        // SAFETY: the pivots are the factors'.
        pivots.map_or(Ok(()), |pivots| unsafe { self.exchange_in_panels(a, pivots, width) })
    }
}
