//! A plan's route, in words.

use super::cholesky::plan::{CholeskyPlan, SpdSolvePlan};
#[cfg(feature = "decompositions")]
use super::decompositions::plan::{Attempt, DecompositionPlan, Method};
#[cfg(feature = "decompositions")]
use super::decompositions::qr::Factoring;
#[cfg(feature = "decompositions")]
use super::definite_pencil::PencilPlan;
use super::inverse::plan::{GradientPlan, InversePlan, RcondPlan};
use super::lu::plan::{Elimination, KeptSolvePlan, LuPlan, SolvePlan};
use super::matmul::plan::{ProductKernel, ProductPlan};
use super::plan::Plan;
use super::triangular::plan::SubstitutionPlan;
use crate::backend::TriangularTask;
#[cfg(feature = "decompositions")]
use crate::base::decomposition::Decomposition::{Exp, ExpFrechet};

impl Plan {
    pub fn route(&self) -> String {
        match self {
            Self::Inverse(plan) => inverse(plan),
            Self::Gradient(GradientPlan::OnChip(_)) => "two fused products on chip".into(),
            Self::Gradient(GradientPlan::Strips(_)) => "two fused products in strips".into(),
            Self::Gradient(GradientPlan::TwoProducts) => "two separate products".into(),
            Self::Lu(plan) | Self::Determinant(plan, _) => lu(plan),
            Self::Solve(plan) => solve(plan),
            Self::SolveWithRcond(RcondPlan::Recursive) => {
                "recursive LU, then its inverse for rcond, and substitution".into()
            }
            Self::SolveWithRcond(RcondPlan::Separate(first, second)) => {
                format!("{} for rcond, then {}", inverse(first), solve(second))
            }
            Self::SolveWithFactors(KeptSolvePlan::Fused(_)) => "LU and substitution on chip".into(),
            Self::SolveWithFactors(KeptSolvePlan::Separate(first, second)) => {
                format!("{}, then {}", lu(first), substitution(second))
            }
            Self::Triangle(TriangularTask::Inverse(_), _) => "triangular inverse on chip".into(),
            Self::Triangle(TriangularTask::Cholesky, _) => "Cholesky on chip".into(),
            Self::Triangle(TriangularTask::SpdInverse, _) => "Cholesky and its inverse on chip".into(),
            Self::TriangularInverse(_) => "substitution with the identity".into(),
            Self::Cholesky(plan) => cholesky(plan),
            Self::SpdInverse(plan) => format!("{}, then a triangular inverse and a product", cholesky(plan)),
            Self::SpdSolve(SpdSolvePlan::Fused(plan)) => {
                format!("Cholesky and substitution on chip{}", in_groups(plan.groups.is_some()))
            }
            Self::SpdSolve(SpdSolvePlan::Separate(plan)) => format!("{}, then substitution", cholesky(plan)),
            Self::Substitution(plan) => substitution(plan),
            Self::Tridiagonal => "elimination, a thread for each right-hand side".into(),
            Self::DeterminantOfFactors(_) => "product of the diagonal".into(),
            Self::Product(plan, _, None) => product(plan).into(),
            Self::Product(plan, _, Some(slices)) => {
                format!("split-K in {} slices, each a {}", slices.count, product(plan))
            }
            Self::Copy(_) | Self::Step(_) => "elementwise".into(),
            #[cfg(feature = "decompositions")]
            Self::Decomposition(plan) => decomposition(plan),
            #[cfg(feature = "decompositions")]
            Self::Pencil(PencilPlan::InRegisters(_)) => "Cholesky, reduction and eigh in registers".into(),
            #[cfg(feature = "decompositions")]
            Self::Pencil(PencilPlan::Steps(_)) => "Cholesky, substitution from both sides, and eigh".into(),
            #[cfg(all(feature = "decompositions", feature = "complex"))]
            Self::Eig(plan) => format!(
                "Hessenberg and QR iteration, in teams of {}, in {}",
                plan.lanes,
                memory(plan.is_on_chip)
            ),
        }
    }
}

fn by_panels(method: &str, is_on_chip: bool) -> String {
    format!("{method} by panels in {}", memory(is_on_chip))
}

fn inverse(plan: &InversePlan) -> String {
    match plan {
        Elimination::InRegisters(_) => "Gauss-Jordan on chip".into(),
        Elimination::Delayed(plan) => by_panels("Gauss-Jordan", plan.is_on_chip),
        Elimination::Recursive => "inverse from a recursive LU".into(),
    }
}

fn lu(plan: &LuPlan) -> String {
    match plan {
        Elimination::InRegisters(_) => "LU on chip".into(),
        Elimination::Delayed(plan) => by_panels("LU", plan.is_on_chip),
        Elimination::Recursive => "recursive LU".into(),
    }
}

fn in_groups(is_so: bool) -> &'static str {
    if is_so { ", in groups of right-hand sides" } else { "" }
}

fn solve(plan: &SolvePlan) -> String {
    let groups = in_groups(plan.most_groups > 1);
    match plan.lu {
        Elimination::InRegisters(_) => format!("LU and substitution on chip{groups}"),
        Elimination::Delayed(delayed) => {
            let condition = if groups.is_empty() { "" } else { " if those fill the card better" };
            format!("{}{groups}{condition}", by_panels("LU and substitution", delayed.is_on_chip))
        }
        Elimination::Recursive => "recursive LU, then substitution".into(),
    }
}

fn substitution(plan: &SubstitutionPlan) -> String {
    match plan {
        SubstitutionPlan::OnChip(plan) => format!("substitution on chip{}", in_groups(plan.groups.is_some())),
        SubstitutionPlan::ByPanels(_) => "substitution by panels".into(),
        SubstitutionPlan::Streamed(_) | SubstitutionPlan::Recursive => "substitution in device memory".into(),
    }
}

fn cholesky(plan: &CholeskyPlan) -> String {
    match plan {
        CholeskyPlan::OnChip(_) => "Cholesky on chip".into(),
        CholeskyPlan::Delayed(plan) => by_panels("Cholesky", plan.is_on_chip),
        CholeskyPlan::Recursive => "recursive Cholesky".into(),
    }
}

fn product(plan: &ProductPlan) -> &'static str {
    match plan.kernel {
        ProductKernel::Naive => "naive product",
        ProductKernel::OnChip(_) => "product on chip",
        ProductKernel::Patches => "product of long sums",
        ProductKernel::Short => "product of short sums",
        ProductKernel::Thin => "thin product",
        ProductKernel::Tiled(_) => "tiled product",
    }
}

fn memory(is_on_chip: bool) -> &'static str {
    if is_on_chip { "shared memory" } else { "the workspace" }
}

#[cfg(feature = "decompositions")]
fn decomposition(plan: &DecompositionPlan) -> String {
    let qr = |factoring| match factoring {
        Factoring::Tile(_) => "in registers",
        Factoring::Panels { .. } => "by panels",
    };
    let method = match plan.method {
        Method::Qr(factoring) => format!("Householder QR {}", qr(factoring)),
        Method::TileSpectrum(..) => "Householder and QR iteration in registers".into(),
        Method::TileExp(_) => "scaling and squaring in registers".into(),
        Method::Jacobi(..) => "Jacobi in registers".into(),
        Method::Triangle => "substitution".into(),
        Method::Stages(stages) => format!(
            "Householder in {}, then bisection{}",
            if stages.steps_in_memory == 0 { "registers" } else { memory(false) },
            if stages.vectors.is_some() { " and divide and conquer" } else { "" }
        ),
        Method::InMemory(areas) if matches!(plan.decomposition, Exp | ExpFrechet) => {
            format!(
                "scaling and squaring {}",
                if areas.is_on_chip { "in shared memory" } else { "by products" }
            )
        }
        Method::InMemory(areas) => format!("Householder in {}", memory(areas.is_on_chip)),
    };
    let method = match plan.attempt {
        Some(Attempt::Triangle(..)) => format!("substitution, or where the rank is in doubt, {method}"),
        Some(Attempt::InMemory(areas)) => {
            format!("QR in {}, or where the rank is in doubt, {method}", memory(areas.is_on_chip))
        }
        None => method,
    };
    match &plan.tsqr {
        Some(tsqr) => format!("TSQR {}, then {method}", qr(tsqr.tree().factoring)),
        None => method,
    }
}
