//! The determinant: by LU, or from factors that are kept.

use warpmat_kernels::abi::substitution::DiagonalArgs;
use warpmat_kernels::catalog::FROM_DIAGONAL;

use super::blocked::Piece;
use super::lu::LuOutputs;
use super::operand::optional;
use super::{Gpu, Grid, Queue};
use crate::Result;
use crate::backend::Job;
use crate::base::region::Region;
use crate::base::task::Determinant;

/// What to write of factors.
#[derive(Clone, Copy)]
pub(super) enum Wanted {
    /// At this address.
    Status(usize),
    /// Of an LU's matrix if there are pivots, and otherwise of a Cholesky factor's.
    Determinant(Determinant, Region),
}

impl<Q: Queue> Gpu<Q> {
    pub(super) unsafe fn determinant(
        &self,
        job: &Job<'_>,
        form: Determinant,
        piece: Option<&Piece>,
    ) -> Result<()> {
        let [a, result] = job.operands();
        let outputs = match form {
            Determinant::Value => LuOutputs { det: Some(result), ..LuOutputs::default() },
            Determinant::Logarithm => LuOutputs { slogdet: Some(result), ..LuOutputs::default() },
        };
        // SAFETY: the job is valid, and a piece has room for its matrices.
        unsafe {
            match piece {
                None => self.lu_on_chip(a, outputs),
                Some(piece) => self.determinant_blocked(piece, a, form, result),
            }
        }
    }

    pub(super) unsafe fn factor_determinant(&self, job: &Job<'_>, form: Determinant) -> Result<()> {
        let (factor, pivots, result) = job.factor_and_result();
        // SAFETY: they are the operands of a valid job.
        unsafe { self.read_diagonal(factor, pivots, Wanted::Determinant(form, result)) }
    }

    pub(super) unsafe fn read_diagonal(
        &self,
        factor: Region,
        pivots: Option<Region>,
        wanted: Wanted,
    ) -> Result<()> {
        let (count, n) = (factor.shape.count, factor.shape.rows);
        let mut kernels = self.candidates(FROM_DIAGONAL, factor.format);
        let kernel =
            kernels.find(|kernel| n <= kernel.geometry.rows as usize).expect("the last takes any size");
        let (status, det, slogdet) = match wanted {
            Wanted::Status(status) => (status, None, None),
            Wanted::Determinant(Determinant::Value, result) => (0, Some(result), None),
            Wanted::Determinant(Determinant::Logarithm, result) => (0, None, Some(result)),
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
