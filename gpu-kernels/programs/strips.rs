//! Matrices whose columns a warp can hold. Each warp takes a strip of a few whole columns.
//!
//! For a factorisation, a block's strips form a *panel*. In each launch, every unfinished panel repeats the steps
//! that the last launch made, and the first then makes its own.

use crate::abi::{Geometry, Report, StripFactorArgs};
use crate::arch::stay_rolled;
use crate::arch::thread::{block_idx_x, sync_threads, thread_idx_x};
use crate::arch::warp::{WARP, warp_reduce_max};
use crate::layout::tile::SharedColumns;
use crate::number::Number;

pub const STRIPS_A_PANEL: u32 = 4;

/// Shared memory holds a panel's columns, and then so many bytes of `tables`.
pub const fn geometry<T: Number, const R: usize>(strip: usize, tables: u32) -> Geometry {
    let columns = STRIPS_A_PANEL * strip as u32;
    Geometry {
        rows: R as u32 * WARP,
        columns,
        team: STRIPS_A_PANEL * WARP,
        scratch: columns * SharedColumns::<T, R>::PITCH + tables,
        ..Geometry::unbounded(T::FORMAT)
    }
}

/// The warp's number in its block. The reduction tells ptxas that the warp stays together.
pub fn own_warp() -> u32 {
    warp_reduce_max(thread_idx_x() / WARP)
}

/// The block's matrix, and the first column of its panel. The panels that make steps start first.
pub fn own_panel(args: &StripFactorArgs, width: u32) -> (u64, u32) {
    let count = args.count.max(1);
    ((block_idx_x() % count).into(), args.first + block_idx_x() / count * width)
}

/// Each warp reports the `status` of its own steps, in their order.
///
/// # Safety
///
/// The launch must have a matrix `m`.
pub unsafe fn report_in_turn(report: &Report, m: u64, status: i32) {
    for warp in 0..STRIPS_A_PANEL {
        stay_rolled();
        if thread_idx_x() == warp * WARP {
            // SAFETY: the caller vouches for the matrix.
            unsafe { report.write(m, status) };
        }
        sync_threads();
    }
}
