//! A = L Lᵀ.

use warpmat_kernels::abi::Format;

use super::blocked::{Piece, Room};
use super::{Gpu, Method, Queue};
use crate::Result;
use crate::backend::{Job, TriangularTask};

impl<Q: Queue> Gpu<Q> {
    pub(super) fn cholesky_method(&self, format: Format, n: usize) -> Method {
        Method::direct_if(self.triangle_fits_on_chip(format, n), Room::squares(1))
    }

    pub(super) unsafe fn cholesky(&self, job: &Job<'_>, piece: Option<&Piece>) -> Result<()> {
        // SAFETY: the job is valid, and the method gives a piece one square.
        unsafe {
            self.run_on_triangle(TriangularTask::Cholesky, job, piece, |piece, status| {
                let l = piece.square(0).transposed();
                self.cholesky_blocked(l, status).map(|()| l)
            })
        }
    }
}
