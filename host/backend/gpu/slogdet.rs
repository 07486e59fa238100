//! The log-determinant, by LU.

use super::blocked::Piece;
use super::{Gpu, Queue};
use crate::Result;
use crate::backend::Job;

impl<Q: Queue> Gpu<Q> {
    pub(super) unsafe fn slogdet(&self, job: &Job<'_>, piece: Option<&Piece>) -> Result<()> {
        let [a, result] = job.operands();
        // SAFETY: the job is valid, and a piece has room for its matrices.
        unsafe {
            match piece {
                None => self.lu_on_chip(a, None, Some(result), 0),
                Some(piece) => self.slogdet_blocked(piece, a, result),
            }
        }
    }
}
