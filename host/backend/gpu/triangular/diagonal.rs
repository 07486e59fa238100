//! What follows from a factor's diagonal: a determinant, or a zero pivot.

use warpmat_kernels::abi::substitution::DiagonalArgs;
use warpmat_kernels::catalog::FROM_DIAGONAL;

use crate::Result;
use crate::backend::gpu::operand::optional;
use crate::backend::gpu::queue::{Gpu, Grid, Queue};
use crate::base::region::Region;
use crate::base::task::Determinant;

/// What to write of factors.
#[derive(Clone, Copy)]
pub enum FromDiagonal {
    /// At this address.
    Status(usize),
    /// Of an LU's matrix if there are pivots, and otherwise of a Cholesky factor's.
    Determinant(Determinant, Region),
}

impl<Q: Queue> Gpu<Q> {
    pub unsafe fn read_diagonal(
        &self,
        factor: Region,
        pivots: Option<Region>,
        wanted: FromDiagonal,
    ) -> Result<()> {
        let (count, n) = (factor.shape.count, factor.shape.rows);
        let kernel = self.card.holding(FROM_DIAGONAL, factor.format, n);
        let (status, det, slogdet) = match wanted {
            FromDiagonal::Status(status) => (status, None, None),
            FromDiagonal::Determinant(Determinant::Value, result) => (0, Some(result), None),
            FromDiagonal::Determinant(Determinant::Logarithm, result) => (0, None, Some(result)),
        };
        let args = DiagonalArgs {
            count: count as u64,
            n: n as u32,
            factor: factor.strided(),
            pivots: optional(pivots),
            status: status as u64,
            det: optional(det),
            slogdet: optional(slogdet),
            squared: pivots.is_none(),
        };
        // SAFETY: the operands are live, and the grid has a team for each matrix.
        unsafe { self.launch(kernel, Grid::of_threads(kernel, count * kernel.geometry.team as usize), &args) }
    }
}
