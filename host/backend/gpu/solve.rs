//! A X = B, by LU.

use warpmat_kernels::abi::Format;

use super::blocked::{Piece, Room};
use super::copy::Copying;
use super::lu::LuOutputs;
use super::{Gpu, Method, Queue};
use crate::Result;
use crate::backend::{Job, System};

impl<Q: Queue> Gpu<Q> {
    pub(super) unsafe fn solve(&self, job: &Job<'_>, piece: Option<&Piece>) -> Result<()> {
        let [a, b, x] = job.operands();
        // SAFETY: the job is valid, and a piece has room for its matrices.
        unsafe {
            match piece {
                None => self.lu_on_chip(
                    a,
                    LuOutputs { system: Some((b, x)), status: Some(job.status), ..LuOutputs::default() },
                ),
                Some(piece) => self.solve_blocked(piece, a, b, x, job.status),
            }
        }
    }

    pub(super) fn solve_with_rcond_method(&self, format: Format, n: usize) -> Method {
        let methods = [self.inverse_method(format, n), self.lu_method(format, n)];
        Method::direct_if(methods == [Method::Direct; 2], Room::for_lu(2))
    }

    /// rcond comes from an inverse that is not stored.
    pub(super) unsafe fn solve_with_rcond(&self, job: &Job<'_>, piece: Option<&Piece>) -> Result<()> {
        let [a, _, _, rcond] = job.operands();
        // SAFETY: the job is valid, and a piece has room for either method.
        unsafe {
            match piece {
                None => self.inverse_on_chip(job, None, Some(rcond))?,
                Some(piece) => self.inverse_blocked(piece, a, None, Some(rcond), job.status)?,
            }
            self.solve(job, piece)?;
            self.run_copy(None, rcond, Copying { status: Some(job.status), ..Copying::WHOLE })
        }
    }

    pub(super) unsafe fn solve_with_factors(&self, job: &Job<'_>, piece: Option<&Piece>) -> Result<()> {
        let [a, b, x, factors, pivots] = job.operands();
        // SAFETY: the job is valid, and a piece has room for its matrices.
        unsafe {
            let Some(piece) = piece else {
                let outputs = LuOutputs::factors(factors, pivots, job.status);
                return self.lu_on_chip(a, LuOutputs { system: Some((b, x)), ..outputs });
            };
            self.lu_blocked(piece, [a, factors, pivots], job.status)?;
            match x.shape.is_empty() {
                true => Ok(()),
                false => self.solve_system(System::lu([factors, pivots, b, x], false), job.status, None),
            }
        }
    }
}
