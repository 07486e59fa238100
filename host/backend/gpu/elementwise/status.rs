//! Starts the statuses, and acts on them.

use warpmat_kernels::abi::substitution::FillNanArgs;
use warpmat_kernels::catalog::FILL_NAN;

use crate::backend::gpu::queue::{Gpu, Grid, Queue};
use crate::backend::gpu::tuning::FILLED_ELEMENTS_PER_THREAD;
use crate::base::region::Region;
use crate::{Result, Shape};

impl<Q: Queue> Gpu<Q> {
    /// Marks `count` matrices as successes, if there is a status.
    pub unsafe fn clear_status(&self, status: usize, count: usize) -> Result<()> {
        // SAFETY: the status has an entry for each matrix.
        if status == 0 { Ok(()) } else { unsafe { self.zero(status, count * size_of::<i32>()) } }
    }

    /// Fills each matrix of `x` that has failed with NaN. Without a status, none has.
    pub unsafe fn fill_failed(&self, x: Region, status: usize, spares_singular: bool) -> Result<()> {
        if status == 0 {
            return Ok(());
        }
        let (kernel, x) =
            (self.card.only(FILL_NAN, x.format), if x.is_column_major() { x.transposed() } else { x });
        let Shape { count, rows, columns } = x.shape;
        let threads = (rows * columns).div_ceil(FILLED_ELEMENTS_PER_THREAD).max(1);
        let args = FillNanArgs {
            count: count as u64,
            threads: threads as u64,
            rows: rows as u64,
            columns: columns as u64,
            x: x.strided(),
            status: status as u64,
            spares_singular,
        };
        // SAFETY: `x` is an output, and the status has an entry for each of its matrices.
        unsafe { self.launch(kernel, Grid::of_threads(kernel, count * threads), &args) }
    }
}
