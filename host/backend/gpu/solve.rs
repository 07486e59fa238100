//! A X = B, by LU.

use super::blocked::Piece;
use super::{Gpu, Queue};
use crate::Result;
use crate::backend::Job;

impl<Q: Queue> Gpu<Q> {
    pub(super) unsafe fn solve(&self, job: &Job<'_>, piece: Option<&Piece>) -> Result<()> {
        let [a, b, x] = job.operands();
        // SAFETY: the job is valid, and a piece has room for its matrices.
        unsafe {
            match piece {
                None => self.lu_on_chip(a, Some((b, x)), None, job.status),
                Some(piece) => self.solve_blocked(piece, a, b, x, job.status),
            }
        }
    }
}
