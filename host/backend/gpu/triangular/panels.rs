//! Substitution by panels: whether a triangle fits, and the launch.

use warpmat_kernels::abi::delayed::{SEGMENT, pitch_on_chip, step_bytes};
use warpmat_kernels::abi::substitution::{Exchanged, MOST_ROWS_BY_PANELS, PanelSubstitutionArgs};
use warpmat_kernels::abi::{Report, Strided};
use warpmat_kernels::catalog::{Kernel, PANEL_SUBSTITUTION};

use crate::backend::System;
use crate::backend::gpu::card::Card;
use crate::backend::gpu::operand::optional;
use crate::backend::gpu::queue::{Gpu, Grid, Queue};
use crate::backend::gpu::tuning::{BYTES_BESIDE_A_BLOCK, diagonal_block};
use crate::base::region::Region;
use crate::{Result, Shape};

#[derive(Clone, Copy)]
pub struct ByPanels(&'static Kernel<PanelSubstitutionArgs>);

impl ByPanels {
    pub fn if_it_fits(card: Card, a: Region) -> Option<Self> {
        Self::with_room_for(1, card, a)
    }

    /// The halves of a recursion do better than a block that is alone on its SM, if the triangle is large enough to halve.
    pub fn unless_halved(card: Card, a: Region) -> Option<Self> {
        Self::with_room_for(if a.shape.rows > diagonal_block(a.format) { 2 } else { 1 }, card, a)
    }

    /// If an SM holds so many `blocks`, each with a triangle of `a`.
    fn with_room_for(blocks: usize, card: Card, a: Region) -> Option<Self> {
        let (plan, n) = (Self(card.only(PANEL_SUBSTITUTION, a.format.widened())), a.shape.rows);
        let bytes = || plan.bytes(n as u32, plan.0.geometry.columns) + BYTES_BESIDE_A_BLOCK;
        let fits = || blocks * bytes() <= card.shared_bytes + BYTES_BESIDE_A_BLOCK;
        (n <= MOST_ROWS_BY_PANELS as usize && fits()).then_some(plan)
    }

    /// The shared memory of a block with so many right-hand sides, which come last.
    fn bytes(self, n: u32, columns: u32) -> usize {
        (self.before_sides(n) + n * pitch_on_chip(self.0.geometry.format, columns)) as usize
    }

    fn before_sides(self, n: u32) -> u32 {
        let geometry = self.0.geometry;
        geometry.scratch + n.div_ceil(SEGMENT) * geometry.rows * step_bytes(geometry.format)
    }
}

/// B, for a launch by panels.
#[derive(Clone, Copy, PartialEq)]
pub enum RightSide {
    Given,
    /// For one sweep with the lower half. X gets zeros above its diagonal.
    Identity,
}

impl<Q: Queue> Gpu<Q> {
    /// It leaves out any exchanges after the sweeps, and adds to `status` only that X is not finite.
    pub unsafe fn substitute_by_panels(
        &self,
        plan @ ByPanels(kernel): ByPanels,
        System { a, pivots, sweeps, b, x }: System,
        side: RightSide,
        status: Report,
    ) -> Result<()> {
        let (Shape { count, rows, columns }, width) = (x.shape, kernel.geometry.columns as usize);
        let (n, groups) = (rows as u32, columns.div_ceil(width));
        let args = PanelSubstitutionArgs {
            n,
            groups: groups as u32,
            columns: columns as u64,
            sides: plan.before_sides(n),
            a: a.strided(),
            pivots: optional(pivots.filter(|_| sweeps.exchanged == Exchanged::Before)),
            b: if side == RightSide::Given { b.strided() } else { Strided::ABSENT },
            x: x.strided(),
            status,
            sweeps: sweeps.iter().count() as u32,
            first: sweeps.first,
            last: sweeps.second.unwrap_or(sweeps.first),
            is_scaled: sweeps.is_scaled,
        };
        let shared_bytes = plan.bytes(n, columns.min(width) as u32);
        // SAFETY: the operands are live, and each group of their columns has a block with room for it.
        unsafe {
            self.launch(kernel, Grid { shared_bytes, ..Grid::of_blocks(kernel, count * groups) }, &args)
        }
    }
}
