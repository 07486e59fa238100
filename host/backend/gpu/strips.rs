//! The launches for matrices whose columns a warp can hold, which the LU, the inverse and Cholesky share.

use warpmat_kernels::abi::{Report, StripFactorArgs, StripInverseArgs};
use warpmat_kernels::catalog::{INVERSE_IN_STRIPS, Kernel};

use super::operand::{after, optional};
use super::queue::{Gpu, Grid, Queue};
use crate::base::region::Region;
use crate::{Result, Shape};

/// Each of these needs column-major blocks of a chunk's squares, with no more rows than the card's kernels hold.
impl<Q: Queue> Gpu<Q> {
    /// Of all matrices, or those whose flag is `wanted`. It leaves `a` as junk, and after growth `inverse` as it was.
    pub unsafe fn invert_in_strips(
        &self,
        [a, inverse]: [Region; 2],
        wanted: Option<Region>,
        status: Report,
    ) -> Result<()> {
        let (kernel, count) = (self.card.holding(INVERSE_IN_STRIPS, a.format, a.shape.rows), a.shape.count);
        let args = StripInverseArgs {
            n: a.shape.rows as u32,
            matrix: a.strided(),
            inverse: inverse.strided(),
            wanted: optional(wanted),
            status,
        };
        // Only one warp of a block finds pivots at a time, so two small blocks do more than a large one.
        let threads = if count > self.card.sm_count { kernel.threads / 2 } else { kernel.threads };
        // SAFETY: the operands are live, and each matrix has a block.
        unsafe { self.launch(kernel, Grid { threads, ..Grid::of_blocks(kernel, count) }, &args) }
    }

    /// In place, with a kernel of `list`. It gives the width of the panels.
    ///
    /// An LU has `pivots`. Each of its panels is left without the exchanges of the later ones.
    pub unsafe fn factor_in_strips(
        &self,
        list: &'static [Kernel<StripFactorArgs>],
        a: Region,
        pivots: Option<Region>,
        status: Report,
    ) -> Result<usize> {
        let Shape { count, rows, columns } = a.shape;
        let width = self.card.holding(list, a.format, rows).geometry.columns as usize;
        for first in (0..columns).step_by(width) {
            let lacking = first.saturating_sub(width);
            // An LU's panel needs the rows of the steps that it lacks.
            let kernel =
                self.card.holding(list, a.format, rows - if pivots.is_some() { lacking } else { first });
            let args = StripFactorArgs {
                count: count as u32,
                rows: rows as u32,
                columns: columns as u32,
                first: first as u32,
                lacking: lacking as u32,
                matrix: a.strided(),
                pivots: optional(pivots),
                status: after(status, first),
            };
            let panels = if first == 0 { 1 } else { (columns - first).div_ceil(width) };
            // SAFETY: the operands are live, and each panel that has work has a block.
            unsafe { self.launch(kernel, Grid::of_blocks(kernel, count * panels), &args)? };
        }
        Ok(width)
    }
}
