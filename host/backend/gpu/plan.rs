//! Chooses how a job is computed. Planning is pure and safe, and allocates nothing.
//!
//! A plan follows from the card, the task, and the matrices' shapes and strides. It never depends on their
//! count or their addresses, so one plan serves every chunk of a batch. A recursive route plans each block
//! that it reaches by the same functions.

use warpmat_kernels::abi::{Above, Format, SplitK};

use super::card::Card;
use super::cholesky::plan::{CholeskyPlan, SpdSolvePlan};
#[cfg(all(feature = "decompositions", feature = "complex"))]
use super::decompositions::general::EigPlan;
#[cfg(feature = "decompositions")]
use super::decompositions::plan::DecompositionPlan;
#[cfg(feature = "decompositions")]
use super::definite_pencil::PencilPlan;
use super::inverse::plan::{GradientPlan, InversePlan, RcondPlan};
use super::lu::plan::{Elimination, KeptSolvePlan, LuPlan, SolvePlan};
use super::matmul::plan::{Product, ProductPlan};
use super::triangular::plan::{SubstitutionPlan, TriangleKernel, TriangularInversePlan};
use super::triangular::tridiagonal::bytes_per_system;
use super::workspace::Needs;
use crate::backend::{Job, Step, System, TriangularTask};
use crate::base::description::Sizes;
use crate::base::task::{Determinant, Task};
use crate::{Fill, MatmulOptions};

#[allow(clippy::large_enum_variant, reason = "planning allocates nothing")]
pub enum Plan {
    Inverse(InversePlan),
    Gradient(GradientPlan),
    Lu(LuPlan),
    Determinant(LuPlan, Determinant),
    Solve(SolvePlan),
    SolveWithRcond(RcondPlan),
    SolveWithFactors(KeptSolvePlan),
    /// Any of the next three, where it fits on chip.
    Triangle(TriangularTask, TriangleKernel),
    TriangularInverse(TriangularInversePlan),
    Cholesky(CholeskyPlan),
    SpdInverse(CholeskyPlan),
    SpdSolve(SpdSolvePlan),
    Substitution(SubstitutionPlan),
    Tridiagonal,
    DeterminantOfFactors(Determinant),
    /// With split-K, the plan is that of the slices' products.
    Product(ProductPlan, MatmulOptions, Option<SplitK>),
    Copy(Above),
    Step(Step),
    #[cfg(feature = "decompositions")]
    Decomposition(DecompositionPlan),
    #[cfg(feature = "decompositions")]
    Pencil(PencilPlan),
    #[cfg(all(feature = "decompositions", feature = "complex"))]
    Eig(EigPlan),
}

impl Plan {
    /// Only a product heeds `has_workspace`: it alone can do without.
    pub fn new(card: Card, job: &Job<'_>, has_workspace: bool) -> Self {
        let (a, k) = (job.operands[0], job.sizes.k);
        let (lu, cholesky) = (|| LuPlan::new(card, a, 0), || CholeskyPlan::new(card, a));
        let on_chip = |task| TriangleKernel::new(card, task, a).map(|kernel| Self::Triangle(task, kernel));
        match job.task {
            Task::Inverse | Task::InverseWithRcond => Self::Inverse(InversePlan::new(card, a)),
            Task::InverseGradient | Task::MaskedInverseGradient => {
                Self::Gradient(GradientPlan::new(card, a.format, a.shape.rows))
            }
            Task::Lu => Self::Lu(lu()),
            Task::Det => Self::Determinant(lu(), Determinant::Value),
            Task::Slogdet => Self::Determinant(lu(), Determinant::Logarithm),
            Task::Solve => Self::Solve(SolvePlan::new(card, a, k)),
            Task::SolveWithRcond => Self::SolveWithRcond(RcondPlan::new(card, a, k)),
            Task::SolveWithFactors => Self::SolveWithFactors(KeptSolvePlan::new(card, job.operands())),
            Task::TriangularInverse(_, diagonal) => on_chip(TriangularTask::Inverse(diagonal))
                .unwrap_or_else(|| Self::TriangularInverse(TriangularInversePlan::new(card, a, diagonal))),
            Task::Cholesky(_) => {
                on_chip(TriangularTask::Cholesky).unwrap_or_else(|| Self::Cholesky(cholesky()))
            }
            Task::SpdInverse => {
                on_chip(TriangularTask::SpdInverse).unwrap_or_else(|| Self::SpdInverse(cholesky()))
            }
            Task::SpdSolve => Self::SpdSolve(SpdSolvePlan::new(card, a, k)),
            Task::LuSolve { .. } | Task::CholeskySolve(_) | Task::TriangularSolve { .. } => {
                let System { a, x, .. } = system_of(job);
                Self::Substitution(SubstitutionPlan::new(card, a, x))
            }
            Task::TridiagonalSolve => Self::Tridiagonal,
            Task::LuDeterminant(form) | Task::CholeskyDeterminant(_, form) => {
                Self::DeterminantOfFactors(form)
            }
            Task::Matmul(options) => {
                let whole = Product::whole(job.operands(), options);
                let slices = whole.slices().filter(|_| has_workspace);
                let product = slices.map_or(whole, |slices| whole.split(slices, 0));
                Self::Product(ProductPlan::new(card, &product), options, slices)
            }
            Task::Copy | Task::Pack => Self::Copy(Above::Copy),
            Task::Unpack(Fill::Zero) => Self::Copy(Above::Zero),
            Task::Unpack(Fill::Mirror) => Self::Copy(Above::Mirror),
            Task::Identity => Self::Step(Step::identity(job)),
            Task::Convert => Self::Step(Step::convert(job)),
            Task::Axpby { alpha, beta } => Self::Step(Step::axpby(job, alpha, beta)),
            Task::ElementwiseProduct => Self::Step(Step::elementwise_product(job)),
            #[cfg(feature = "decompositions")]
            Task::Decomposition(decomposition) => {
                Self::Decomposition(DecompositionPlan::new(card, decomposition, a, k))
            }
            #[cfg(feature = "decompositions")]
            Task::GeneralisedEigh { .. } => Self::Pencil(PencilPlan::new(card, job)),
            #[cfg(all(feature = "decompositions", feature = "complex"))]
            Task::Eig { vectors } => Self::Eig(EigPlan::new(card, a.format, job.sizes.n, vectors)),
        }
    }

    /// What each matrix of such a call keeps in the workspace.
    pub fn workspace_per_matrix(card: Card, task: Task, format: Format, sizes: Sizes) -> usize {
        let bytes = |job: &Job<'_>| Self::new(card, job, true).bytes_per_matrix(job);
        Job::imagine(task, format, Sizes { count: 1, ..sizes }, bytes)
    }

    pub fn bytes_per_matrix(&self, job: &Job<'_>) -> usize {
        self.needs(job).bytes_per_matrix(job.operands[0])
    }

    /// What each matrix of its `job` keeps in the workspace. That does not depend on the strides.
    pub fn needs(&self, job: &Job<'_>) -> Needs {
        let (a, wide) = (job.operands[0], job.format().widened());
        match self {
            Self::Inverse(inverse) => inverse.needs(2),
            Self::SolveWithRcond(RcondPlan::Recursive) => Needs::for_lu(2),
            // Otherwise one of the solve's work matrices serves the inverse.
            Self::SolveWithRcond(RcondPlan::Separate(Elimination::Delayed(inverse), solve))
                if !inverse.is_on_chip && solve.needs().bytes_per_matrix(a) == 0 =>
            {
                inverse.needs(1)
            }
            Self::Solve(solve) | Self::SolveWithRcond(RcondPlan::Separate(_, solve)) => solve.needs(),
            Self::Lu(lu)
            | Self::Determinant(lu, _)
            | Self::SolveWithFactors(KeptSolvePlan::Separate(lu, _)) => lu.needs(1),
            Self::Gradient(GradientPlan::TwoProducts) => Needs::squares(if a.format == wide { 1 } else { 3 }),
            Self::TriangularInverse(plan) => Needs::squares(1 + usize::from(plan.copies)),
            Self::SpdInverse(_) => Needs::squares(2),
            Self::Cholesky(_) | Self::SpdSolve(SpdSolvePlan::Separate(_)) => Needs::squares(1),
            Self::Substitution(plan) if plan.unpacks(a) => Needs::squares(1),
            Self::Product(.., Some(slices)) => {
                Needs::bytes(slices.count as usize * job.sizes.m * job.sizes.n * wide.bytes())
            }
            #[cfg(feature = "decompositions")]
            Self::Decomposition(plan) => Needs::bytes(plan.bytes_per_matrix),
            #[cfg(feature = "decompositions")]
            Self::Pencil(plan) => Needs::bytes(plan.bytes_per_matrix()),
            #[cfg(all(feature = "decompositions", feature = "complex"))]
            Self::Eig(plan) => Needs::bytes(plan.bytes_per_matrix()),
            Self::Tridiagonal => Needs::bytes(bytes_per_system(job)),
            Self::Gradient(_)
            | Self::SolveWithFactors(_)
            | Self::Triangle(..)
            | Self::SpdSolve(_)
            | Self::Substitution(_)
            | Self::DeterminantOfFactors(_)
            | Self::Product(..)
            | Self::Copy(_)
            | Self::Step(_) => Needs::default(),
        }
    }
}

/// Of a solve from a triangle or from factors.
pub fn system_of(job: &Job<'_>) -> System {
    if let Task::LuSolve { transposed } = job.task {
        System::lu(job.operands(), transposed)
    } else if let Task::TriangularSolve { storage, diagonal, transposed, side } = job.task {
        System::triangular(job, storage, diagonal, transposed, side)
    } else {
        System::cholesky(job)
    }
}
