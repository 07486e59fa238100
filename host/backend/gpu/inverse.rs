//! The inverse: Gauss-Jordan on chip, and otherwise from a blocked LU.

use warpmat_kernels::abi::{Format, InverseArgs, PlacedArgs, Report};
use warpmat_kernels::catalog::{INVERSE, MOVE_PLACED};

use super::blocked::{Piece, Room};
use super::operand::{optional, report};
use super::staging::{SpanLaunch, Staging, with_moving_warps};
use super::{Gpu, Grid, Method, Queue};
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
                // The blocked inverse reads A before it uses its second square, and writes Y after its first.
                Some(piece) => {
                    let (gathered, inverted) = (piece.square(1), piece.square(0));
                    self.move_placed(job, a, gathered, 0)?;
                    self.inverse_blocked(piece, gathered, Some(inverted), None, piece.own_status())?;
                    self.move_placed(job, y, inverted, piece.own_status())
                }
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
        let stagings = [a, y.unwrap_or(a)].map(|region| Staging::with_places(kernel, region, job.places));
        let SpanLaunch { spans, grid, operands: [a, result] } =
            SpanLaunch::new(self.card, kernel, a.shape.count, stagings, true);
        let grid = if job.places == 0 { grid } else { with_moving_warps(self.card, kernel, spans, grid) };
        let (y, status) = (if y.is_some() { result } else { result.unmoved() }, placed_status(job));
        // SAFETY: the operands are live, and the grid was planned for them.
        unsafe { self.launch(kernel, grid, &InverseArgs { spans, n, a, y, rcond: optional(rcond), status }) }
    }

    /// From the `flat` data to `squares` or, given their status, back.
    unsafe fn move_placed(
        &self,
        job: &Job<'_>,
        flat: Region,
        squares: Region,
        own_status: usize,
    ) -> Result<()> {
        let kernel = self.only(MOVE_PLACED, flat.format);
        let args = PlacedArgs {
            n: job.sizes.n as u32,
            flat: flat.address as u64,
            squares: squares.conjugated_if(flat.conjugated).strided(),
            own_status: own_status as u64,
            status: placed_status(job),
        };
        // SAFETY: the job's places lie in the flat data, and the grid has a block for each.
        unsafe { self.launch(kernel, Grid::of_blocks(kernel, job.sizes.count), &args) }
    }
}

fn placed_status(job: &Job<'_>) -> Report {
    Report { places: job.places as u64, ..report(job.status) }
}
