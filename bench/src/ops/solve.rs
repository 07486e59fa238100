//! The solution of a general system.

use anyhow::{Result, ensure};
use warpmat::untyped::Task;

use super::operation::{Family, Inputs, Operation, Peer, Route};
use super::series::{Extents, FULL_PRECISION, Series};
use crate::base::cell::Case;
use crate::base::check::{Sample, norms};
use crate::base::matrix::Matrix;
use crate::data::problem::{Contender, Problem};
use crate::peers::libraries::Libraries;

const SOME_SIZES: Series =
    Series::new(Case::Grid, FULL_PRECISION, Extents::Squares(&[4, 8, 16, 32, 64, 128]));

const VERY_MANY_SIDES: Series =
    Series::new(Case::Skinny, FULL_PRECISION, Extents::Rectangles(&[[8, 1 << 20, 8]]));

pub const SOLVE: Operation = Operation {
    name: "solve",
    title: "Solve",
    family: Some(Family::Solves),
    task: Task::Solve,
    inputs: Inputs::Each(&[Matrix::random, Matrix::random]),
    check,
    peers: &[Peer::new("cublas-getrf-getrs", Route::Cuda(getrf_getrs))],
    series: &[Series::grid(FULL_PRECISION, 1024), Series::COMPLEX, Series::MANY_RHS, VERY_MANY_SIDES],
};

pub const WITH_RCOND: Operation = Operation {
    name: "solve-rcond",
    title: "Solve with rcond",
    family: None,
    task: Task::SolveWithRcond,
    check: |sample| {
        let ([a, b], [x, rcond]) = sample.matrices();
        sample.is_solution(&[a], b, x)?;
        // X shows how large the inverse is at least.
        let most = (1.0 + sample.residual_bound()) * b.one_norm() / norms(&[a, x]);
        ensure!(rcond.at(0, 0).re > 0.0 && rcond.at(0, 0).re <= most, "rcond is {}", rcond.at(0, 0).re);
        Ok(())
    },
    peers: &[],
    series: &[SOME_SIZES],
    ..SOLVE
};

pub const WITH_FACTORS: Operation = Operation {
    name: "solve-factors",
    title: "Solve that keeps its factors",
    task: Task::SolveWithFactors,
    check: |sample| {
        let ([a, b], [x, factors, pivots]) = sample.matrices();
        sample.is_solution(&[a], b, x)?;
        super::lu::check_factors(sample, a, factors, pivots)
    },
    series: &[SOME_SIZES, VERY_MANY_SIDES],
    ..WITH_RCOND
};

pub fn check(sample: &Sample) -> Result<()> {
    let ([a, b], [x]) = sample.matrices();
    sample.is_solution(&[a], b, x)
}

fn getrf_getrs<'a>(cuda: &Libraries<'a>, problem: Problem<'a>) -> Result<Contender<'a>> {
    let ([a, b], [x]) = problem.operands();
    let (lu, pivots) = (cuda.work_like(a)?, cuda.pivots_for(a)?);
    let calls = [cuda.getrf(lu, pivots, problem.status)?, cuda.getrs(lu, pivots, x)?];
    Ok(Contender::new(problem.by_columns(), calls).after(cuda.copy(a, lu)).after(cuda.copy(b, x)))
}
