//! The solution of a general system.

use anyhow::Result;
use warpmat::untyped::Task;

use super::operation::{Family, Inputs, Operation, Peer, Route};
use super::series::{FULL_PRECISION, Series};
use crate::base::check::Sample;
use crate::base::matrix::Matrix;
use crate::data::problem::{Contender, Problem};
use crate::peers::libraries::Libraries;

pub const SOLVE: Operation = Operation {
    name: "solve",
    title: "Solve",
    family: Some(Family::Solves),
    task: Task::Solve,
    inputs: Inputs::Each(&[Matrix::random, Matrix::random]),
    check,
    peers: &[Peer::new("cublas-getrf-getrs", Route::Cuda(getrf_getrs))],
    series: &[Series::grid(FULL_PRECISION, 128), Series::MANY_RHS],
};

fn check(sample: &Sample) -> Result<()> {
    let ([a, b], [x]) = sample.matrices();
    sample.is_solution(&[a], b, x)
}

fn getrf_getrs<'a>(cuda: &Libraries<'a>, problem: Problem<'a>) -> Result<Contender<'a>> {
    let ([a, b], [x]) = problem.operands();
    let (lu, pivots) = (cuda.work_like(a)?, cuda.pivots_for(a)?);
    let calls = [cuda.getrf(lu, pivots, problem.status)?, cuda.getrs(lu, pivots, x)?];
    Ok(Contender::new(problem.by_columns(), calls).after(cuda.copy(a, lu)).after(cuda.copy(b, x)))
}
