//! Chooses how to make a Cholesky factor, and how to solve with it.

use warpmat_kernels::abi::delayed::DelayedCholeskyArgs;
use warpmat_kernels::catalog::CHOLESKY_IN_WORKSPACE;

use crate::backend::TriangularTask;
use crate::backend::gpu::card::Card;
use crate::backend::gpu::delayed::{Buffers, DelayedPlan};
use crate::backend::gpu::triangular::plan::{OnChipSubstitution, TriangleKernel, Triangles};
use crate::backend::gpu::tuning::LARGEST_FUSED_CHOLESKY_SOLVE;
use crate::base::region::Region;

/// The factorisation of a matrix, or of a diagonal block of one in the workspace.
#[derive(Clone, Copy)]
pub enum CholeskyPlan {
    OnChip(TriangleKernel),
    Delayed(DelayedPlan<DelayedCholeskyArgs>),
    Recursive,
}

impl CholeskyPlan {
    pub fn new(card: Card, a: Region) -> Self {
        let lists = [&[], CHOLESKY_IN_WORKSPACE];
        let delayed = || DelayedPlan::new(card, lists, a.format, [a.shape.rows; 2], Buffers::Columns);
        let on_chip = TriangleKernel::new(card, TriangularTask::Cholesky, a).map(Self::OnChip);
        on_chip.or_else(|| delayed().map(Self::Delayed)).unwrap_or(Self::Recursive)
    }
}

#[derive(Clone, Copy)]
pub enum SpdSolvePlan {
    /// The kernel that substitutes also factors.
    Fused(OnChipSubstitution),
    Separate(CholeskyPlan),
}

impl SpdSolvePlan {
    pub fn new(card: Card, a: Region, columns: usize) -> Self {
        let fused = OnChipSubstitution::new(card, Triangles::Factored, a, columns)
            .filter(|_| a.shape.rows.min(columns) <= LARGEST_FUSED_CHOLESKY_SOLVE);
        fused.map_or_else(|| Self::Separate(CholeskyPlan::new(card, a)), Self::Fused)
    }
}
