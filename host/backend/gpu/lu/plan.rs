//! Chooses how to eliminate, and how to share out right-hand sides.

use warpmat_kernels::abi::LuArgs;
use warpmat_kernels::abi::delayed::DelayedLuArgs;
use warpmat_kernels::catalog::{Kernel, LU, LU_IN_SHARED_MEMORY, LU_IN_WORKSPACE};

use crate::backend::System;
use crate::backend::gpu::card::Card;
use crate::backend::gpu::delayed::{Buffers, DelayedPlan, Lists};
use crate::backend::gpu::triangular::plan::SubstitutionPlan;
use crate::backend::gpu::tuning::{
    LEAST_LU_GROUP_WIDTH, MOST_SIDES_PER_TEAM, ORDERS_SOONER_BY_PANELS, TILES_PER_LU_GROUP,
};
use crate::backend::gpu::workspace::Needs;
use crate::base::region::Region;

/// The plan of an LU or of an inverse, whose two kinds of kernel take an `A` and a `B`.
#[derive(Clone, Copy)]
pub enum Elimination<A: 'static, B: 'static> {
    InRegisters(&'static Kernel<A>),
    Delayed(DelayedPlan<B>),
    Recursive,
}

impl<A, B> Elimination<A, B> {
    pub fn choose(
        card: Card,
        list: &'static [Kernel<A>],
        lists: Lists<B>,
        a: Region,
        buffers: Buffers,
    ) -> Self {
        let (rows, columns) = (a.shape.rows, a.shape.columns);
        let in_registers = card.smallest(list, a.format, rows.max(columns)).map(Self::InRegisters);
        let delayed = || DelayedPlan::new(card, lists, a.format, [rows, columns], buffers).map(Self::Delayed);
        in_registers.or_else(delayed).unwrap_or(Self::Recursive)
    }

    /// The recursion takes so many `squares`.
    pub fn needs(&self, squares: usize) -> Needs {
        match self {
            Self::InRegisters(_) => Needs::default(),
            Self::Delayed(plan) => plan.needs(),
            Self::Recursive => Needs::for_lu(squares),
        }
    }
}

pub type LuPlan = Elimination<LuArgs, DelayedLuArgs>;

impl LuPlan {
    /// For a kernel that also solves for so many right-hand `sides`.
    pub fn new(card: Card, a: Region, sides: usize) -> Self {
        let buffers = if sides > 1 { Buffers::WithSides(sides) } else { Buffers::ColumnsAndRows };
        let shape = [a.shape.rows, a.shape.columns];
        let is_sooner = |len| ORDERS_SOONER_BY_PANELS.iter().any(|orders| orders.contains(len));
        if sides <= 1
            && shape.iter().all(is_sooner)
            && let Some(plan) = DelayedPlan::new(card, [LU_IN_SHARED_MEMORY, &[]], a.format, shape, buffers)
        {
            return Self::Delayed(plan);
        }
        Self::choose(card, LU, [LU_IN_SHARED_MEMORY, LU_IN_WORKSPACE], a, buffers)
    }
}

#[derive(Clone, Copy)]
pub struct SolvePlan {
    pub lu: LuPlan,
    /// On chip, so many further teams factor each matrix, and each takes `width` of its right-hand sides.
    pub groups: usize,
    pub width: usize,
}

impl SolvePlan {
    pub const RECURSIVE: Self = Self { lu: Elimination::Recursive, groups: 0, width: 0 };

    pub fn new(card: Card, a: Region, columns: usize) -> Self {
        let lu = LuPlan::new(card, a, columns);
        let (tile, is_on_chip) = match lu {
            Elimination::InRegisters(kernel) => (kernel.geometry.rows as usize, true),
            Elimination::Delayed(plan) => {
                (a.shape.rows.next_multiple_of(LEAST_LU_GROUP_WIDTH), plan.is_on_chip)
            }
            Elimination::Recursive => return Self::RECURSIVE,
        };
        let width = (TILES_PER_LU_GROUP * tile).max(LEAST_LU_GROUP_WIDTH.next_multiple_of(tile));
        let groups = if columns > 2 * width { (columns - 1) / width } else { 0 };
        // Each group would need a work matrix of its own.
        if groups > 0 && !is_on_chip { Self::RECURSIVE } else { Self { lu, groups, width } }
    }
}

/// A solve that keeps its factors.
#[derive(Clone, Copy)]
pub enum KeptSolvePlan {
    Fused(&'static Kernel<LuArgs>),
    Separate(LuPlan, SubstitutionPlan),
}

impl KeptSolvePlan {
    pub fn new(card: Card, [a, b, x, factors, pivots]: [Region; 5]) -> Self {
        let system = System::lu([factors, pivots, b, x], false);
        match card.smallest(LU, a.format, a.shape.rows) {
            Some(kernel) if b.shape.columns <= MOST_SIDES_PER_TEAM => Self::Fused(kernel),
            _ => Self::Separate(LuPlan::new(card, a, 0), SubstitutionPlan::new(card, system)),
        }
    }
}
