//! The inverse: Gauss-Jordan on chip, and otherwise from a blocked LU.

use warpmat_kernels::abi::{Format, InverseArgs};
use warpmat_kernels::catalog::INVERSE;

use super::blocked::{Piece, Room};
use super::operand::{optional, report};
use super::staging::{SpanLaunch, Staging};
use super::{Gpu, Method, Queue};
use crate::Result;
use crate::backend::Job;
use crate::base::region::Region;

impl<Q: Queue> Gpu<Q> {
    pub(super) fn inverse_method(&self, format: Format, n: usize) -> Method {
        Method::direct_if(self.smallest(INVERSE, format, n).is_some(), Room::for_lu(2))
    }

    pub(super) unsafe fn inverse(&self, job: &Job<'_>, piece: Option<&Piece>) -> Result<()> {
        let ([a, y], rcond) = (job.operands(), job.operands.get(2).copied());
        // SAFETY: the job is valid, and a piece has room for its matrices.
        unsafe {
            match piece {
                None => self.inverse_on_chip(job, Some(y), rcond),
                Some(piece) if job.places == 0 => self.inverse_blocked(piece, a, Some(y), rcond, job.status),
                Some(piece) => self.inverse_placed(job, piece),
            }
        }
    }

    /// Of the job's first operand. Without a `y`, only rcond and the status are written.
    pub(super) unsafe fn inverse_on_chip(
        &self,
        job: &Job<'_>,
        y: Option<Region>,
        rcond: Option<Region>,
    ) -> Result<()> {
        let [a] = job.operands();
        let (kernel, n) = (self.kernel_for(INVERSE, a), a.shape.rows as u32);
        let stagings = [a, y.unwrap_or(a)].map(|region| Staging::new(kernel, region));
        let SpanLaunch { spans, grid, operands: [a, result] } =
            SpanLaunch::new(self.card, kernel, a.shape.count, stagings, true);
        let (keeps_inverse, rcond, status) = (y.is_some(), optional(rcond), report(job.status));
        let y = if keeps_inverse { result } else { result.unmoved() };
        // SAFETY: the operands are live, and the grid was planned for them.
        unsafe { self.launch(kernel, grid, &InverseArgs { spans, n, a, y, keeps_inverse, rcond, status }) }
    }
}
