//! An LU's row exchanges (`laswp`), in its own finished columns or in another matrix.

use warpmat_kernels::abi::{COLUMNS_A_WARP, EXCHANGE_BYTES_A_ROW, ExchangeArgs, PanelExchangeArgs};
use warpmat_kernels::arch::warp::WARP;
use warpmat_kernels::catalog::{EXCHANGE, EXCHANGE_IN_TURN, PANEL_EXCHANGE};

use crate::backend::gpu::queue::{Gpu, Grid, Queue};
use crate::backend::gpu::tuning::{EXCHANGED_BYTES, MOST_TRACED_ROWS};
use crate::base::region::Region;
use crate::{Result, Shape};

impl<Q: Queue> Gpu<Q> {
    /// Makes a factorisation's row exchanges in `target`, which has a row for each, or undoes them.
    pub unsafe fn exchange_rows(&self, target: Region, pivots: Region, backwards: bool) -> Result<()> {
        let Shape { count, rows, columns } = target.shape;
        let (is_traced, bytes) = (rows <= MOST_TRACED_ROWS, target.format.bytes());
        let kernel = self.card.only(if is_traced { EXCHANGE } else { EXCHANGE_IN_TURN }, target.format);
        let (mut width, mut shared_bytes) = (kernel.threads as usize, 0);
        if is_traced {
            width = columns.min(1 << (EXCHANGED_BYTES / (rows * bytes)).ilog2());
            shared_bytes = rows * (width * bytes + EXCHANGE_BYTES_A_ROW as usize);
        }
        let args = ExchangeArgs {
            groups: columns.div_ceil(width) as u64,
            columns: columns as u64,
            width: width as u32,
            rows: rows as u32,
            backwards,
            down_columns: target.is_column_major(),
            target: target.strided(),
            pivots: pivots.strided(),
        };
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
