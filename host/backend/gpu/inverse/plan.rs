//! Chooses how to invert, how a solve gets its rcond, and the gradient's kernel.

use warpmat_kernels::abi::delayed::DelayedInverseArgs;
use warpmat_kernels::abi::{Format, InverseArgs, StagedGradientArgs, StripGradientArgs};
use warpmat_kernels::catalog::{
    HALF_GRADIENT, INVERSE, INVERSE_IN_SHARED_MEMORY, INVERSE_IN_WORKSPACE, Kernel, STAGED_GRADIENT,
    STRIP_GRADIENT,
};

use crate::backend::gpu::card::{Card, most_bytes};
use crate::backend::gpu::delayed::Buffers;
use crate::backend::gpu::lu::plan::{Elimination, SolvePlan};
use crate::base::region::Region;

pub type InversePlan = Elimination<InverseArgs, DelayedInverseArgs>;

impl InversePlan {
    pub fn new(card: Card, a: Region) -> Self {
        Self::choose(
            card,
            INVERSE,
            [INVERSE_IN_SHARED_MEMORY, INVERSE_IN_WORKSPACE],
            a,
            Buffers::ColumnsAndRows,
        )
    }
}

/// rcond comes from an inverse that is not stored.
#[derive(Clone, Copy)]
pub enum RcondPlan {
    /// Each is one launch.
    Separate(InversePlan, SolvePlan),
    /// One recursive LU serves both.
    Recursive,
}

impl RcondPlan {
    pub fn new(card: Card, a: Region, columns: usize) -> Self {
        match (InversePlan::new(card, a), SolvePlan::new(card, a, columns)) {
            (Elimination::Recursive, _) | (_, SolvePlan { lu: Elimination::Recursive, .. }) => {
                Self::Recursive
            }
            (inverse, solve) => Self::Separate(inverse, solve),
        }
    }
}

#[derive(Clone, Copy)]
pub enum GradientPlan {
    OnChip(&'static Kernel<StagedGradientArgs>),
    Strips(&'static Kernel<StripGradientArgs>),
    TwoProducts,
}

impl GradientPlan {
    pub fn new(card: Card, format: Format, n: usize) -> Self {
        let strips =
            || card.candidates(STRIP_GRADIENT, format).find(|kernel| n <= kernel.geometry.columns as usize);
        Self::on_chip(card, format, n).or_else(|| strips().map(Self::Strips)).unwrap_or(Self::TwoProducts)
    }

    fn on_chip(card: Card, format: Format, n: usize) -> Option<Self> {
        let holds = |kernel: &&Kernel<_>| n <= kernel.geometry.rows.min(kernel.geometry.columns) as usize;
        let mut kernel = card.candidates(STAGED_GRADIENT, format.widened()).find(holds)?;
        let mut middle = 0;
        if format != format.widened() {
            let same_class = |half: &&Kernel<_>| half.geometry.rows == kernel.geometry.rows && holds(half);
            kernel = card.candidates(HALF_GRADIENT, format.widened()).find(same_class).unwrap_or(kernel);
            middle = most_bytes(format.widened(), n, n);
        }
        (2 * most_bytes(format, n, n) + middle <= card.shared_bytes).then_some(Self::OnChip(kernel))
    }
}
