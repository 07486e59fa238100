//! The inverse of a triangle.

use warpmat_kernels::abi::Format;

use super::blocked::{Piece, Room};
use super::{Gpu, Method, Queue};
use crate::backend::{Job, TriangularTask};
use crate::{Diagonal, Result};

impl<Q: Queue> Gpu<Q> {
    pub(super) fn triangular_inverse_method(&self, format: Format, n: usize) -> Method {
        Method::direct_if(self.triangle_fits_on_chip(format, n), Room::squares(2))
    }

    pub(super) unsafe fn triangular_inverse(
        &self,
        job: &Job<'_>,
        diagonal: Diagonal,
        piece: Option<&Piece>,
    ) -> Result<()> {
        // SAFETY: the job is valid, and the method gives a piece two squares.
        unsafe {
            self.run_on_triangle(TriangularTask::Inverse(diagonal), job, piece, |piece, status| {
                let (l, x) = (piece.square(0), piece.square(1));
                self.invert_lower(l, x, diagonal, Some(status))?;
                self.scan(x, job.format(), status).map(|()| x)
            })
        }
    }
}
