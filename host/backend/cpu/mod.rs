//! The CPU back end.
//!
//! Every operation copies a group of matrices into a [`Tile`](layout::tile::Tile), computes there, and
//! copies the result out, so that the arithmetic sees neither strides nor 16-bit formats. Small
//! matrices go several at a time, one to a vector lane, and large ones one at a time in blocks.
//! The size alone decides which, so a matrix's bits do not depend on its batch.

mod cholesky;
#[cfg(feature = "complex")]
mod complex_lanes;
#[cfg(feature = "decompositions")]
mod decompositions;
#[cfg(feature = "decompositions")]
mod definite_pencil;
mod elementwise;
mod fused;
mod inverse;
mod lanes;
mod layout;
mod lu;
mod matmul;
mod mixed;
mod number;
mod plan;
pub(super) mod recorded;
mod subnormals;
#[cfg(test)]
mod tests;
mod triangular;
mod verdicts;

use std::sync::Arc;
use std::{ptr, slice};

use warpmat_kernels::abi::Format;

pub(crate) use self::elementwise::copy::copy;
use self::elementwise::steps;
use self::inverse::{gradient, triangular as triangles};
use self::layout::matrices::Matrices;
use self::lu::{determinant, from_factors, solve};
use self::number::{Number, with_number};
use self::verdicts::Statuses;
use crate::backend::host_memory::HostMemory;
use crate::backend::{
    Backend, Job, Lend, Memory, Operations, PartJob, Scratch, SizeClass, Step, System, TriangularTask,
};
use crate::base::description::Sizes;
use crate::base::element::ElementType;
use crate::base::graph::Call;
use crate::base::region::Region;
use crate::base::task::{Determinant, Task};
use crate::{DeviceKind, Fill, Result};

pub(crate) struct Cpu;

impl Backend for Cpu {
    fn kind(&self) -> DeviceKind {
        DeviceKind::Cpu
    }

    fn name(&self) -> &str {
        "CPU"
    }

    fn fork(&self) -> Result<Arc<dyn Backend>> {
        Ok(Arc::new(Self))
    }

    fn synchronize(&self) -> Result<()> {
        Ok(())
    }

    fn memory(&self) -> &dyn Memory {
        &HostMemory
    }
}

impl Operations for Cpu {
    fn workspace_per_matrix(&self, _: Task, _: Format, _: Sizes) -> usize {
        0
    }

    unsafe fn fill(&self, target: Region, value: f32) -> Result<()> {
        // SAFETY: the target is live, and ours to write.
        let target = unsafe { Matrices::new(target) };
        (0..target.shape().count).for_each(|matrix| target.fill(matrix, value));
        Ok(())
    }

    unsafe fn inverse_mixed(
        &self,
        classes: &[SizeClass],
        operands: [Region; 2],
        status: usize,
    ) -> Result<()> {
        // SAFETY: each class makes a valid job.
        let run = |job: &Job<'_>| unsafe { self.run(job, &mut |_| Ok(Scratch::default())) };
        classes.iter().try_for_each(|class| class.with_inverse(operands, status, run))
    }

    unsafe fn matvec_mixed(&self, classes: &[SizeClass], operands: [Region; 3]) -> Result<()> {
        subnormals::kept(
            // SAFETY: the caller vouches for the batch.
            || with_number!(operands[0].format, T => unsafe { mixed::matvec::<T>(classes, operands) }),
        )
    }

    unsafe fn run(&self, job: &Job<'_>, _: Lend<'_>) -> Result<()> {
        // SAFETY: the job is valid.
        subnormals::kept(|| with_number!(job.format(), T => unsafe { run::<T>(job) }))
    }

    fn fuses(&self, _: &Call) -> bool {
        true
    }

    unsafe fn run_part(&self, job: &PartJob<'_>) -> Result<()> {
        let run = if job.part.real == ElementType::F64 { fused::run::<f64> } else { fused::run::<f32> };
        // SAFETY: the job is valid, and that is its type.
        subnormals::kept(|| unsafe { run(job) })
    }
}

/// Computes in `T`.
///
/// # Safety
///
/// `job` must be valid.
unsafe fn run<T: Number>(job: &Job<'_>) -> Result<()> {
    let places = (job.places != 0).then(|| {
        // SAFETY: a valid job has a place for each matrix, or none.
        unsafe { slice::from_raw_parts(ptr::with_exposed_provenance(job.places), job.sizes.count) }
    });
    // SAFETY: these get only the operands and the status of the job, which are live, and of which
    // each operation writes only its outputs. The places lie within them.
    let (matrices, statuses) = unsafe {
        (
            |region| places.into_iter().fold(Matrices::new(region), |all, places| all.placed(places)),
            || places.into_iter().fold(Statuses::new(job.status), |all, places| all.placed(places)),
        )
    };
    let operand = |index: usize| matrices(job.operands[index]);
    let triangles = |task| {
        let [a, y] = job.lower_triangles();
        let (read, written) = triangles::parts(task, a, y);
        triangles::run::<T>(task, matrices(a).only(read), matrices(y).only(written), statuses())
    };
    let optional_statuses = job.optional_status().map(|_| statuses());
    let solve = |system| from_factors::solve::<T>(system, matrices, false, optional_statuses);
    // SAFETY: the source and the target are live and disjoint.
    let copy = |fill| unsafe { copy(job.operands[0], job.operands[1], fill) };
    // SAFETY: each step is made of the operands of this job.
    let step = |step| unsafe { steps::run(step) };

    match job.task {
        Task::Inverse => inverse::inverse::<T>(operand(0), Some(operand(1)), None, statuses()),
        Task::InverseWithRcond => {
            inverse::inverse::<T>(operand(0), Some(operand(1)), Some(operand(2)), statuses())
        }
        Task::TriangularInverse(_, diagonal) => triangles(TriangularTask::Inverse(diagonal)),
        Task::Cholesky(_) => triangles(TriangularTask::Cholesky),
        Task::SpdInverse => triangles(TriangularTask::SpdInverse),
        Task::Solve => solve::solve::<T>(operand(0), operand(1), operand(2), statuses()),
        Task::SolveWithRcond => inverse::solve_with_rcond::<T>([0, 1, 2, 3].map(operand), statuses()),
        Task::SolveWithFactors => {
            let [a, b, x, factors, pivots] = job.operands();
            lu::lu::<T>([a, factors, pivots].map(matrices), statuses())?;
            if x.shape.is_empty() { Ok(()) } else { solve(System::lu([factors, pivots, b, x], false)) }
        }
        Task::SpdSolve => from_factors::solve::<T>(System::cholesky(job), matrices, true, optional_statuses),
        Task::Slogdet => determinant::by_lu::<T>(operand(0), Determinant::Logarithm, operand(1)),
        Task::Det => determinant::by_lu::<T>(operand(0), Determinant::Value, operand(1)),
        Task::Lu => lu::lu::<T>([0, 1, 2].map(operand), statuses()),
        Task::LuSolve { transposed } => solve(System::lu(job.operands(), transposed)),
        Task::CholeskySolve(_) => solve(System::cholesky(job)),
        Task::TriangularSolve { storage, diagonal, transposed, side } => {
            solve(System::triangular(job, storage, diagonal, transposed, side))
        }
        Task::TridiagonalSolve => {
            triangular::tridiagonal::solve::<T>([0, 1, 2, 3, 4].map(operand), statuses())
        }
        Task::LuDeterminant(form) | Task::CholeskyDeterminant(_, form) => {
            let (factor, pivots, result) = job.factor_and_result();
            determinant::of_factors::<T>(matrices(factor), pivots.map(matrices), form, matrices(result))
        }
        Task::InverseGradient | Task::MaskedInverseGradient => {
            let y_adjoint = matrices(job.operands[0].adjoint());
            gradient::inverse_gradient::<T>(y_adjoint, operand(1), optional_statuses, operand(2))
        }
        Task::Matmul(options) => matmul::matmul::<T>(operand(0), operand(1), operand(2), options),
        Task::Copy | Task::Pack => copy(Fill::Zero),
        Task::Unpack(fill) => copy(fill),
        Task::Identity => step(Step::identity(job)),
        Task::Convert => step(Step::convert(job)),
        Task::Axpby { alpha, beta } => step(Step::axpby(job, alpha, beta)),
        Task::ElementwiseProduct => step(Step::elementwise_product(job)),
        #[cfg(feature = "decompositions")]
        Task::Decomposition(decomposition) => decompositions::run(decomposition, job, &matrices, statuses()),
        #[cfg(feature = "decompositions")]
        // SAFETY: the job is valid, and so is each of its steps, which are of its type.
        Task::GeneralisedEigh { .. } => unsafe { definite_pencil::eigh::<T>(job, &|step| run::<T>(step)) },
        #[cfg(all(feature = "decompositions", feature = "complex"))]
        Task::Eig { vectors } => with_number!(job.operands[1].format, C => {
            decompositions::eig::<T, C>(operand(0), operand(1), vectors.then(|| operand(2)), statuses())
        }),
    }
}
