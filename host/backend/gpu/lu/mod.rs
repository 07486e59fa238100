//! LU. On chip, one launch also gives what follows from it.

#[cfg(all(test, any(feature = "emulator", feature = "_cuda")))]
mod tests;

use warpmat_kernels::abi::{Format, Groups, LuArgs, Sides};
use warpmat_kernels::catalog::{Kernel, LU};

use super::blocked::{Piece, Room};
use super::operand::{optional, report};
use super::staging::{SpanLaunch, Staging};
use super::{Gpu, Grid, Method, Queue};
use crate::backend::Job;
use crate::base::region::Region;
use crate::{Result, Shape};

/// What is wanted of an LU. A system and a determinant need a square A.
///
/// A matrix near the ends of the range is shifted into it, unless its factors or pivots are wanted:
/// those are always A's own, and all else then follows from them.
#[derive(Clone, Copy, Default)]
pub(super) struct LuOutputs {
    /// L and U as `getrf` leaves them. It may be A itself.
    pub factors: Option<Region>,
    /// For each matrix, a row of one `i32` a step, described as `f32`.
    pub pivots: Option<Region>,
    /// B and X, which may be the same.
    pub system: Option<(Region, Region)>,
    /// For each matrix, a row of the sign and the logarithm.
    pub slogdet: Option<Region>,
    /// For each matrix, one element.
    pub det: Option<Region>,
    /// That of the system, if there is one, and otherwise that of the factors.
    pub status: Option<usize>,
}

impl LuOutputs {
    pub fn factors(factors: Region, pivots: Region, status: usize) -> Self {
        Self { factors: Some(factors), pivots: Some(pivots), status: Some(status), ..Self::default() }
    }
}

impl<Q: Queue> Gpu<Q> {
    pub(super) unsafe fn lu(&self, job: &Job<'_>, piece: Option<&Piece>) -> Result<()> {
        let [a, factors, pivots] = job.operands();
        // SAFETY: the job is valid, and a piece has room for its matrices.
        unsafe {
            match piece {
                None => self.lu_on_chip(a, LuOutputs::factors(factors, pivots, job.status)),
                Some(piece) => self.lu_blocked(piece, [a, factors, pivots], job.status),
            }
        }
    }

    pub(super) fn lu_method(&self, format: Format, n: usize) -> Method {
        Method::direct_if(self.smallest(LU, format, n).is_some(), Room::for_lu(1))
    }

    /// # Safety
    ///
    /// `a` must not be empty, and a square of its longer side must fit on chip. All must be live memory
    /// of this queue, in the shapes that [`LuOutputs`] states, and overlap only as it allows.
    pub(super) unsafe fn lu_on_chip(&self, a: Region, outputs: LuOutputs) -> Result<()> {
        let (kernel, grid, args) = self.plan_lu(a, outputs);
        // SAFETY: the caller vouches for the operands, and the grid was planned for them.
        unsafe { self.launch(kernel, grid, &args) }
    }

    pub(super) fn plan_lu(&self, a: Region, outputs: LuOutputs) -> (&'static Kernel<LuArgs>, Grid, LuArgs) {
        let LuOutputs { factors, pivots, system, slogdet, det, status } = outputs;
        let Shape { count, rows, columns } = a.shape;
        let kernel = self.smallest(LU, a.format, rows.max(columns)).expect("it fits on chip");
        let staging = |region| Staging::new(kernel, region);
        let SpanLaunch { spans, grid, operands } = match factors {
            Some(factors) => SpanLaunch::new(self.card, kernel, count, [a, factors].map(staging), true),
            None => {
                // A lane that took the short way still reads its image as dense factors, to stay in step.
                let a =
                    if kernel.geometry.team == 1 { staging(a).with_adjacent_lines(a) } else { staging(a) };
                let SpanLaunch { spans, grid, operands: [a] } =
                    SpanLaunch::new(self.card, kernel, count, [a], false);
                SpanLaunch { spans, grid, operands: [a, a] }
            }
        };
        let (b, x) = system.unzip();
        let sides = match b.map(|b| b.shape.columns) {
            None => Sides::None,
            Some(0 | 1) => Sides::One,
            Some(_) => Sides::Many,
        };
        let may_shift = factors.is_none() && pivots.is_none() && rows == columns;
        let args = LuArgs {
            spans,
            rows: rows as u32,
            columns: columns as u32,
            a: operands[0],
            source: optional(may_shift.then_some(a)),
            factors: operands[1],
            keeps_factors: factors.is_some(),
            pivots: optional(pivots),
            sides,
            b: optional(b),
            x: optional(x),
            right_hand_sides: b.map_or(0, |b| b.shape.columns as u64),
            slogdet: optional(slogdet),
            det: optional(det),
            status: report(status.unwrap_or(0)),
            groups: Groups { count: 1, b: 0, x: 0 },
        };
        (kernel, Grid { variant: sides as u32, ..grid }, args)
    }
}
