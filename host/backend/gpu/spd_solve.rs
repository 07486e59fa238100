//! A X = B, by Cholesky.

use warpmat_kernels::abi::Format;

use super::blocked::{Piece, Room};
use super::copy::Copying;
use super::operand::report;
use super::substitution::Triangles;
use super::{Gpu, Method, Queue};
use crate::Result;
use crate::backend::{Job, System};

impl<Q: Queue> Gpu<Q> {
    pub(super) fn spd_solve_method(&self, format: Format, n: usize) -> Method {
        Method::direct_if(self.substitutes_on_chip(Triangles::Factored, format, n), Room::squares(1))
    }

    pub(super) unsafe fn spd_solve(&self, job: &Job<'_>, piece: Option<&Piece>) -> Result<()> {
        let system = System::cholesky(job);
        // SAFETY: the job is valid, and the method gives a piece one square.
        unsafe {
            match piece {
                _ if system.x.shape.is_empty() => self.clear_status(job.status, job.sizes.count),
                None => self.substitute_on_chip(Triangles::Factored, system, report(job.status)),
                Some(piece) => {
                    let l = piece.square(0).transposed();
                    self.run_copy(Some(system.a), l, Copying::triangle(l.format, true))?;
                    self.cholesky_blocked(l, self.start(piece, job.status)?)?;
                    self.solve_system_blocked(System { a: l, ..system }, job.status)
                }
            }
        }
    }
}
