//! Chooses the gradient's kernel, and how a solve gets its rcond. The inverse itself is an [`Elimination`].

use warpmat_kernels::abi::{Format, InverseArgs, StagedGradientArgs, StripGradientArgs};
use warpmat_kernels::catalog::{HALF_GRADIENT, INVERSE, Kernel, LU, STAGED_GRADIENT, STRIP_GRADIENT};

use crate::backend::gpu::card::{Card, most_bytes};
use crate::backend::gpu::lu::plan::{Elimination, SolvePlan};
use crate::base::region::Region;

/// rcond comes from an inverse that is not stored. The solve is blocked wherever that is.
pub fn solve_with_rcond(card: Card, a: Region, columns: usize) -> (Elimination<InverseArgs>, SolvePlan) {
    let inverse = Elimination::new(card, INVERSE, a);
    let lu = match inverse {
        Elimination::OnChip(_) => Elimination::new(card, LU, a),
        Elimination::Blocked(blocking) => Elimination::Blocked(blocking),
    };
    (inverse, SolvePlan::new(lu, columns))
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
