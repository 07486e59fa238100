//! An LU's row exchanges (`laswp`), in its own finished columns or in another matrix.

use warpmat_kernels::abi::{COLUMNS_A_WARP, EXCHANGE_BYTES_A_ROW, ExchangeArgs, PanelExchangeArgs};
use warpmat_kernels::arch::warp::WARP;
use warpmat_kernels::catalog::{EXCHANGE, EXCHANGE_IN_TURN, PANEL_EXCHANGE};

use crate::backend::gpu::queue::{Gpu, Grid, Queue};
use crate::backend::gpu::tuning::{EXCHANGED_BYTES, MOST_TRACED_ROWS};
use crate::base::region::Region;
use crate::{Result, Shape};

/// For a target with a row for each step, in groups of `width` columns.
fn exchanging(target: Region, pivots: Region, width: usize) -> ExchangeArgs {
    let Shape { rows, columns, .. } = target.shape;
    ExchangeArgs {
        groups: columns.div_ceil(width) as u64,
        columns: columns as u64,
        width: width as u32,
        rows: rows as u32,
        steps: rows as u32,
        backwards: false,
        is_staggered: false,
        down_columns: target.is_column_major(),
        target: target.strided(),
        pivots: pivots.strided(),
    }
}

impl<Q: Queue> Gpu<Q> {
    /// Makes a factorisation's row exchanges in `target`, which has a row for each, or undoes them.
    pub unsafe fn exchange_rows(&self, target: Region, pivots: Region, backwards: bool) -> Result<()> {
        let Shape { count, rows, columns } = target.shape;
        if rows <= MOST_TRACED_ROWS {
            let width = columns.min(1 << (EXCHANGED_BYTES / (rows * target.format.bytes())).ilog2());
            // SAFETY: the caller vouches for the operands.
            return unsafe {
                self.exchange_at_once(target, ExchangeArgs { backwards, ..exchanging(target, pivots, width) })
            };
        }
        let kernel = self.card.only(EXCHANGE_IN_TURN, target.format);
        let args = ExchangeArgs { backwards, ..exchanging(target, pivots, kernel.threads as usize) };
        // SAFETY: the operands are live, and the grid has a thread for each column.
        unsafe { self.launch(kernel, Grid::of_blocks(kernel, count * args.groups as usize), &args) }
    }

    /// Gives each panel of `width` columns the exchanges of the later ones. `lu` is not wide.
    pub unsafe fn exchange_in_panels(&self, lu: Region, pivots: Region, width: usize) -> Result<()> {
        let Shape { rows, columns, .. } = lu.shape;
        let earlier = lu.block(0..rows, 0..(columns - 1) / width * width);
        let args =
            ExchangeArgs { steps: columns as u32, is_staggered: true, ..exchanging(earlier, pivots, width) };
        // SAFETY: the caller vouches for the operands.
        unsafe { self.exchange_at_once(earlier, args) }
    }

    unsafe fn exchange_at_once(&self, target: Region, args: ExchangeArgs) -> Result<()> {
        let (kernel, Shape { count, rows, .. }) = (self.card.only(EXCHANGE, target.format), target.shape);
        let shared_bytes =
            rows * (args.width as usize * target.format.bytes() + EXCHANGE_BYTES_A_ROW as usize);
        let grid = Grid { shared_bytes, ..Grid::of_blocks(kernel, count * args.groups as usize) };
        // SAFETY: the operands are live, and each group has a block with room for it.
        unsafe { self.launch(kernel, grid, &args) }
    }

    /// Makes the exchanges of the tall panel that starts at column `first`, in all other columns.
    pub unsafe fn exchange_beside_panel(&self, lu: Region, pivots: Region, first: usize) -> Result<()> {
        let (kernel, count, n) =
            (self.card.only(PANEL_EXCHANGE, lu.format), lu.shape.count, lu.shape.columns);
        let args = PanelExchangeArgs {
            count: count as u64,
            columns: n as u32,
            steps: n.min(lu.shape.rows) as u32,
            first_step: first as u32,
            lu: lu.strided(),
            pivots: pivots.strided(),
        };
        let warps = count * n.div_ceil(COLUMNS_A_WARP);
        // SAFETY: the operands are live, and the grid has a warp for each group of columns.
        unsafe { self.launch(kernel, Grid::of_threads(kernel, warps * WARP as usize), &args) }
    }
}
