//! Chooses how to eliminate, and how to share out right-hand sides.

use warpmat_kernels::abi::LuArgs;
use warpmat_kernels::catalog::{Kernel, LU, LU_IN_STRIPS};

use crate::backend::System;
use crate::backend::gpu::card::Card;
use crate::backend::gpu::triangular::plan::SubstitutionPlan;
use crate::backend::gpu::tuning::{LEAST_LU_GROUP_WIDTH, MOST_SIDES_PER_TEAM, TILES_PER_LU_GROUP};
use crate::base::region::Region;

/// How a matrix is eliminated in the workspace.
#[derive(Clone, Copy)]
pub enum Blocking {
    /// A warp holds a few whole columns.
    Strips,
    Recursive,
}

impl Blocking {
    pub fn new(card: Card, a: Region) -> Self {
        let most_rows = card.most_rows(LU_IN_STRIPS, a.format.widened());
        if (a.shape.columns..=most_rows).contains(&a.shape.rows) { Self::Strips } else { Self::Recursive }
    }
}

/// The plan of an LU or of an inverse, whose kernels on chip take an `A`.
#[derive(Clone, Copy)]
pub enum Elimination<A: 'static> {
    OnChip(&'static Kernel<A>),
    Blocked(Blocking),
}

impl<A> Elimination<A> {
    pub fn new(card: Card, list: &'static [Kernel<A>], a: Region) -> Self {
        let kernel = card.smallest(list, a.format, a.shape.rows.max(a.shape.columns));
        kernel.map_or(Self::Blocked(Blocking::new(card, a)), Self::OnChip)
    }

    pub fn is_blocked(&self) -> bool {
        matches!(self, Self::Blocked(_))
    }
}

#[derive(Clone, Copy)]
pub struct SolvePlan {
    pub lu: Elimination<LuArgs>,
    /// On chip, so many further teams factor each matrix, and each takes `width` of its right-hand sides.
    pub groups: usize,
    pub width: usize,
}

impl SolvePlan {
    pub fn new(lu: Elimination<LuArgs>, columns: usize) -> Self {
        let Elimination::OnChip(kernel) = lu else { return Self { lu, groups: 0, width: 0 } };
        let tile = kernel.geometry.rows as usize;
        let width = (TILES_PER_LU_GROUP * tile).max(LEAST_LU_GROUP_WIDTH.next_multiple_of(tile));
        Self { lu, groups: if columns > 2 * width { (columns - 1) / width } else { 0 }, width }
    }
}

/// A solve that keeps its factors.
#[derive(Clone, Copy)]
pub enum KeptSolvePlan {
    Fused(&'static Kernel<LuArgs>),
    Separate(Elimination<LuArgs>, SubstitutionPlan),
}

impl KeptSolvePlan {
    pub fn new(card: Card, [a, b, x, factors, pivots]: [Region; 5]) -> Self {
        match Elimination::new(card, LU, a) {
            Elimination::OnChip(kernel) if b.shape.columns <= MOST_SIDES_PER_TEAM => Self::Fused(kernel),
            lu @ (Elimination::OnChip(_) | Elimination::Blocked(_)) => {
                Self::Separate(lu, SubstitutionPlan::new(card, System::lu([factors, pivots, b, x], false)))
            }
        }
    }
}
