//! LU on chip, which the solve and the determinant share.

use warpmat_kernels::abi::{Format, LuArgs};
use warpmat_kernels::catalog::LU;

use super::operand::{optional, report};
use super::staging::{SpanLaunch, Staging};
use super::{Gpu, Method, Queue};
use crate::Result;
use crate::base::region::Region;

impl<Q: Queue> Gpu<Q> {
    pub(super) fn lu_method(&self, format: Format, n: usize) -> Method {
        Method::direct_if(self.smallest(LU, format, n).is_some(), 1)
    }

    /// Solves a `system` (B, X), or writes `slogdet`.
    pub(super) unsafe fn lu_on_chip(
        &self,
        a: Region,
        system: Option<(Region, Region)>,
        slogdet: Option<Region>,
        status: usize,
    ) -> Result<()> {
        let (kernel, (b, x)) = (self.kernel_for(LU, a), system.unzip());
        let SpanLaunch { spans, grid, operands } =
            SpanLaunch::new(self.card, kernel, a.shape.count, [Staging::new(kernel, a)], false);
        let args = LuArgs {
            spans,
            n: a.shape.rows as u32,
            a: operands[0],
            source: a.strided(),
            b: optional(b),
            x: optional(x),
            right_hand_sides: b.map_or(0, |b| b.shape.columns as u64),
            status: report(status),
            slogdet: optional(slogdet),
        };
        // SAFETY: the operands are live, and the grid was planned for them.
        unsafe { self.launch(kernel, grid, &args) }
    }
}
