//! A⁻¹ = L⁻ᴴ L⁻¹.

use warpmat_kernels::abi::Format;

use super::blocked::{Piece, Room};
use super::{Gpu, Method, Queue};
use crate::backend::{Job, TriangularTask};
use crate::{Diagonal, MatmulOptions, Result};

impl<Q: Queue> Gpu<Q> {
    pub(super) fn spd_inverse_method(&self, format: Format, n: usize) -> Method {
        Method::direct_if(self.triangle_fits_on_chip(format, n), Room::squares(2))
    }

    pub(super) unsafe fn spd_inverse(&self, job: &Job<'_>, piece: Option<&Piece>) -> Result<()> {
        // SAFETY: the job is valid, and the method gives a piece two squares.
        unsafe {
            self.run_on_triangle(TriangularTask::SpdInverse, job, piece, |piece, status| {
                let (l, x) = (piece.square(0).transposed(), piece.square(1));
                self.cholesky_blocked(l, status)?;
                self.invert_lower(l, x, Diagonal::NonUnit, Some(status))?;
                self.multiply(x.adjoint(), x, piece.square(0), MatmulOptions::new())?;
                self.scan(piece.square(0), job.format(), status).map(|()| piece.square(0))
            })
        }
    }
}
