//! Chooses how to eliminate, and how to share out right-hand sides.

use warpmat_kernels::abi::LuArgs;
use warpmat_kernels::abi::delayed::DelayedLuArgs;
use warpmat_kernels::catalog::{Kernel, LU, LU_IN_SHARED_MEMORY, LU_IN_WORKSPACE};

use crate::Shape;
use crate::backend::gpu::card::Card;
use crate::backend::gpu::delayed::{Buffers, DelayedPlan, Lists};
use crate::backend::gpu::triangular::plan::SubstitutionPlan;
use crate::backend::gpu::tuning::{
    LEAST_LU_GROUP_WIDTH, LEAST_SIDES_PER_BLOCK, MOST_BYTES_OF_WORK_MATRICES, MOST_SIDES_PER_ORDER_BY_PANELS,
    MOST_SIDES_PER_TEAM, ROWS_PER_SIDE_OF_A_FACTORISATION, SOLVING_THREADS, TILES_PER_LU_GROUP,
    is_sooner_by_panels,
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
            Self::Delayed(plan) => plan.needs(1),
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
        let is_sooner = |&len| is_sooner_by_panels(a.format, len);
        if sides <= 1
            && shape.iter().all(is_sooner)
            && let Some(plan) = DelayedPlan::new(card, [LU_IN_SHARED_MEMORY, &[]], a.format, shape, buffers)
        {
            return Self::Delayed(plan);
        }
        Self::choose(card, LU, [LU_IN_SHARED_MEMORY, LU_IN_WORKSPACE], a, buffers)
    }
}

/// Several teams or blocks may factor one matrix, and each then takes a group of its right-hand sides.
/// The bits are the same, so their number can follow the size of the batch.
#[derive(Clone, Copy)]
pub struct SolvePlan {
    pub lu: LuPlan,
    pub most_groups: usize,
}

impl SolvePlan {
    const RECURSIVE: Self = Self { lu: Elimination::Recursive, most_groups: 1 };

    pub fn new(card: Card, a: Region, columns: usize) -> Self {
        match LuPlan::new(card, a, columns) {
            lu @ Elimination::InRegisters(kernel) => {
                let is_shared_out = columns > 2 * widest_group(kernel);
                Self {
                    lu,
                    most_groups: if is_shared_out { columns.div_ceil(narrowest_group(kernel)) } else { 1 },
                }
            }
            lu @ Elimination::Delayed(plan)
                if plan.is_on_chip || columns <= MOST_SIDES_PER_ORDER_BY_PANELS * a.shape.rows =>
            {
                let affordable = MOST_BYTES_OF_WORK_MATRICES / plan.needs(1).bytes_per_matrix(a).max(1);
                let most_groups = columns.div_ceil(LEAST_SIDES_PER_BLOCK).min(affordable).max(1);
                Self { lu, most_groups }
            }
            Elimination::Delayed(_) | Elimination::Recursive => Self::RECURSIVE,
        }
    }

    pub fn needs(&self) -> Needs {
        match self.lu {
            Elimination::Delayed(plan) => plan.needs(self.most_groups),
            Elimination::InRegisters(_) | Elimination::Recursive => self.lu.needs(1),
        }
    }

    /// The width of a group, if the right-hand sides `b` are to be shared out.
    pub fn group_width(&self, card: Card, b: Region) -> Option<usize> {
        let Shape { count, rows, columns } = b.shape;
        let width = |groups: usize, unit: usize| columns.div_ceil(groups).next_multiple_of(unit);
        let width = match self.lu {
            _ if self.most_groups == 1 => return None,
            Elimination::InRegisters(kernel) => {
                let teams = card.sm_count * SOLVING_THREADS / kernel.geometry.team as usize;
                width((teams / count).max(1), narrowest_group(kernel)).min(widest_group(kernel))
            }
            // Blocks are few, and take their turns in waves.
            Elimination::Delayed(plan) => {
                let wave = card.sm_count * plan.blocks_per_sm(card);
                let time = |&width: &usize| {
                    let waves = (count * columns.div_ceil(width)).div_ceil(wave);
                    waves * (rows / ROWS_PER_SIDE_OF_A_FACTORISATION + width.min(columns))
                };
                (1..=self.most_groups.min(wave))
                    .map(|groups| width(groups, plan.sides_at_once()))
                    .min_by_key(time)?
            }
            Elimination::Recursive => return None,
        };
        (width < columns).then_some(width)
    }
}

fn narrowest_group(kernel: &Kernel<LuArgs>) -> usize {
    LEAST_LU_GROUP_WIDTH.next_multiple_of(kernel.geometry.rows as usize)
}

fn widest_group(kernel: &Kernel<LuArgs>) -> usize {
    (TILES_PER_LU_GROUP * kernel.geometry.rows as usize).max(narrowest_group(kernel))
}

/// A solve that keeps its factors.
#[derive(Clone, Copy)]
pub enum KeptSolvePlan {
    Fused(&'static Kernel<LuArgs>),
    Separate(LuPlan, SubstitutionPlan),
}

impl KeptSolvePlan {
    pub fn new(card: Card, [a, b, x, factors]: [Region; 4]) -> Self {
        match card.smallest(LU, a.format, a.shape.rows) {
            Some(kernel) if b.shape.columns <= MOST_SIDES_PER_TEAM => Self::Fused(kernel),
            _ => Self::Separate(LuPlan::new(card, a, 0), SubstitutionPlan::new(card, factors, x)),
        }
    }
}
