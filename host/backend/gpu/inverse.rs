//! The inverse: Gauss-Jordan on chip, and otherwise from a blocked LU.

use warpmat_kernels::abi::{Format, InverseArgs, Report};
use warpmat_kernels::catalog::INVERSE;

use super::blocked::Piece;
use super::operand::{optional, report};
use super::staging::{SpanLaunch, Staging, with_moving_warps};
use super::{Gpu, Method, Queue};
use crate::Result;
use crate::backend::Job;

impl<Q: Queue> Gpu<Q> {
    pub(super) fn inverse_method(&self, format: Format, n: usize) -> Method {
        Method::direct_if(self.smallest(INVERSE, format, n).is_some(), 2)
    }

    pub(super) unsafe fn inverse(&self, job: &Job<'_>, piece: Option<&Piece>) -> Result<()> {
        let ([a, y], rcond) = (job.operands(), job.operands.get(2).copied());
        if let Some(piece) = piece {
            // SAFETY: the piece has room for these matrices.
            return unsafe { self.inverse_blocked(piece, a, y, rcond, job.status) };
        }
        let (kernel, n) = (self.kernel_for(INVERSE, a), a.shape.rows as u32);
        let stagings = [a, y].map(|region| Staging::with_places(kernel, region, job.places));
        let SpanLaunch { spans, grid, operands: [a, y] } =
            SpanLaunch::new(self.card, kernel, a.shape.count, stagings, true);
        let grid = if job.places == 0 { grid } else { with_moving_warps(self.card, kernel, spans, grid) };
        let status = Report { places: job.places as u64, ..report(job.status) };
        // SAFETY: the job is valid, and the grid was planned for its operands.
        unsafe { self.launch(kernel, grid, &InverseArgs { spans, n, a, y, rcond: optional(rcond), status }) }
    }
}
