//! Chooses how to make a Cholesky factor, and how to solve with it.

use warpmat_kernels::catalog::CHOLESKY_IN_STRIPS;

use crate::backend::TriangularTask;
use crate::backend::gpu::card::Card;
use crate::backend::gpu::triangular::plan::{OnChipSubstitution, TriangleKernel, Triangles};
use crate::base::region::Region;

/// The factorisation of a matrix in the workspace, or of a diagonal block of it.
#[derive(Clone, Copy)]
pub enum CholeskyPlan {
    OnChip(TriangleKernel),
    Strips,
    Recursive,
}

impl CholeskyPlan {
    pub fn new(card: Card, a: Region) -> Self {
        let most_rows = card.most_rows(CHOLESKY_IN_STRIPS, a.format.widened());
        let blocked = if a.shape.rows <= most_rows { Self::Strips } else { Self::Recursive };
        TriangleKernel::new(card, TriangularTask::Cholesky, a).map_or(blocked, Self::OnChip)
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
        let fused = OnChipSubstitution::new(card, Triangles::Factored, a, columns);
        fused.map_or_else(|| Self::Separate(CholeskyPlan::new(card, a)), Self::Fused)
    }
}
