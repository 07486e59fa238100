//! The algorithms across the lanes, recorded for one thread of a GPU. They select and do not branch, as a thread should.
//!
//! What surrounds them on the CPU reads each lane's numbers, so the scales and the checks have their own form here.
//! A quick pass assumes moderate pivots. A thread that finds others branches to a careful one.

pub(super) mod checks;
mod lu;
pub(super) mod matrix;
pub(super) mod recorder;
mod scaling;
mod triangles;

use std::collections::HashMap;

use warpmat_kernels::abi::growth::LARGEST_WITHOUT_GROWTH;

use self::checks::Outcome;
use self::matrix::Matrix;
use self::recorder::{Recorder, Symbol, scalar, symbol};
use super::number::Number;
use crate::backend::export::routine::Routine;
use crate::backend::export::{refusal, too_large};
use crate::backend::scalar::Scalar;
use crate::backend::{Job, System, TriangularTask};
use crate::base::element::ElementType;
use crate::base::graph::Call;
use crate::base::region::Region;
use crate::base::task::{Determinant, Task};
use crate::{Result, Shape};

/// Nothing here watches for pivot growth.
const LARGEST_ORDER: usize = LARGEST_WITHOUT_GROWTH as usize;

/// Adds a real call to a routine, and gives its outputs and its status. Each operand's elements are listed by rows.
pub fn call(routine: &Routine, call: &Call, inputs: &[Vec<Scalar>]) -> Result<(Vec<Vec<Scalar>>, Scalar)> {
    Job::imagine(call.task, call.element.format(), call.sizes, |job| {
        let mut memory = Memory::default();
        for (&region, elements) in job.operands.iter().zip(inputs) {
            memory.0.extend(addresses(region).zip(elements.iter().copied().map(symbol)));
        }
        let (results, outcome) = match call.element == ElementType::F64 {
            true => record(Recorder::<f64>::quick(routine), job, &memory)?,
            false => record(Recorder::<f32>::quick(routine), job, &memory)?,
        };
        let by_columns =
            results.into_iter().flat_map(|region| places(region).map(move |(i, j)| (region, i, j)));
        for ((region, i, j), &element) in
            by_columns.zip(&outcome).filter(|((region, i, j), _)| !region.packed || j <= i)
        {
            memory.0.insert(region.at(0, i, j), element);
        }
        let output = |&region| addresses(region).map(|address| scalar(memory.0[&address])).collect();
        Ok((job.operands[inputs.len()..].iter().map(output).collect(), scalar(outcome[outcome.len() - 1])))
    })
}

/// What lies at each address of an imagined job, so that the job's own views serve.
#[derive(Default)]
pub(super) struct Memory(HashMap<usize, Symbol>);

impl Memory {
    /// A packed triangle comes with its mirror image.
    pub fn matrix(&self, region: Region) -> Matrix {
        let address = |i: usize, j: usize| {
            if region.packed { region.at(0, i.max(j), i.min(j)) } else { region.at(0, i, j) }
        };
        Matrix::new(region.shape.rows, region.shape.columns, |i, j| self.0[&address(i, j)])
    }
}

/// In the order of a row-major operand's elements.
fn addresses(region: Region) -> impl Iterator<Item = usize> {
    let Shape { rows, columns, .. } = region.as_stored().shape;
    (0..rows * columns).map(move |offset| region.address + offset * region.format.bytes())
}

/// By columns.
fn places(Region { shape, .. }: Region) -> impl Iterator<Item = (usize, usize)> {
    (0..shape.columns).flat_map(move |j| (0..shape.rows).map(move |i| (i, j)))
}

pub(super) fn check_order(job: &Job<'_>, largest: usize) -> Result<()> {
    match (job.task.description().name, job.operands[0].shape.rows) {
        (name, n) if n > largest => {
            too_large(format!("its `{name}` has n = {n}, and the limit is {largest}"))
        }
        _ => Ok(()),
    }
}

pub(super) fn refuse<R>(job: &Job<'_>) -> Result<R> {
    let task = format!("{:?}", job.task);
    refusal(format!("the step `{}` ({task}), which has no form for one thread,", job.task.description().name))
}

/// The outcome, and the views that its results are written through.
fn record<T: Number>(
    lanes: Recorder<'_, T>,
    job: &Job<'_>,
    memory: &Memory,
) -> Result<(Vec<Region>, Outcome)> {
    check_order(job, LARGEST_ORDER)?;
    let input = |index: usize| memory.matrix(job.operands[index]);
    let into_last = |outcome| (vec![job.operands[job.operands.len() - 1]], outcome);
    let of_triangle = |task| {
        let [a, y] = job.lower_triangles();
        (vec![y], lanes.of_triangle(task, &memory.matrix(a)))
    };
    let substitute = |System { a, sweeps, b, x, .. }, factored| {
        (vec![x], lanes.substitute(sweeps, memory.matrix(a), &memory.matrix(b), factored))
    };
    Ok(match job.task {
        Task::Inverse => into_last(lanes.inverse(input(0))),
        Task::Solve => into_last(lanes.solve(input(0), &input(1))),
        Task::Det => into_last(lanes.determinant(input(0), Determinant::Value)),
        Task::Slogdet => into_last(lanes.determinant(input(0), Determinant::Logarithm)),
        Task::TriangularInverse(_, diagonal) => of_triangle(TriangularTask::Inverse(diagonal)),
        Task::Cholesky(_) => of_triangle(TriangularTask::Cholesky),
        Task::SpdInverse => of_triangle(TriangularTask::SpdInverse),
        Task::SpdSolve => substitute(System::cholesky(job), true),
        Task::CholeskySolve(_) => substitute(System::cholesky(job), false),
        Task::TriangularSolve { storage, diagonal, transposed, side } => {
            substitute(System::triangular(job, storage, diagonal, transposed, side), false)
        }
        #[cfg(feature = "decompositions")]
        Task::Decomposition(decomposition) => {
            super::decompositions::recorded::record(lanes, decomposition, job, memory)?
        }
        Task::InverseWithRcond | Task::SolveWithRcond | Task::SolveWithFactors | Task::Lu => refuse(job)?,
        Task::LuSolve { .. } | Task::LuDeterminant(_) | Task::CholeskyDeterminant(..) => refuse(job)?,
        Task::InverseGradient | Task::MaskedInverseGradient | Task::Matmul(_) | Task::Copy => refuse(job)?,
        Task::Pack | Task::Unpack(_) | Task::Identity | Task::Convert => refuse(job)?,
        Task::Axpby { .. } | Task::ElementwiseProduct | Task::TridiagonalSolve => refuse(job)?,
        #[cfg(feature = "decompositions")]
        Task::GeneralisedEigh { .. } => refuse(job)?,
        #[cfg(all(feature = "decompositions", feature = "complex"))]
        Task::Eig { .. } => refuse(job)?,
    })
}
