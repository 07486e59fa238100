//! LU factors, and the solve from them.

use anyhow::{Result, ensure};
use fastrand::Rng;
use warpmat::untyped::Task;

use super::operation::{Family, Inputs, Operation, Peer, Route};
use super::series::{FULL_PRECISION, Series};
use crate::base::check::{Sample, agree};
use crate::base::matrix::Matrix;
use crate::data::problem::{Contender, Problem};
use crate::peers::libraries::Libraries;

pub const FACTOR: Operation = Operation {
    name: "lu",
    title: "LU",
    family: Some(Family::Factors),
    task: Task::Lu,
    inputs: Inputs::Each(&[Matrix::random]),
    check: |sample| {
        let ([a], [factors, pivots]) = sample.matrices();
        check_factors(sample, a, factors, pivots)
    },
    peers: &[Peer::new("cublas-getrf", Route::Cuda(getrf))],
    series: &[Series::grid(FULL_PRECISION, 1024), Series::COMPLEX],
};

pub const SOLVE: Operation = Operation {
    name: "lu-solve",
    title: "Solve from LU factors",
    family: Some(Family::Substitutions),
    task: Task::LuSolve { transposed: false },
    inputs: Inputs::Each(&[Matrix::random_positive_definite, random_pivots, Matrix::random]),
    check: check_solution,
    peers: &[Peer::new("cublas-getrs", Route::Cuda(getrs))],
    series: &[Series::grid(FULL_PRECISION, 1024), Series::COMPLEX, Series::MANY_RHS],
};

fn random_pivots(rows: usize, columns: usize, rng: &mut Rng) -> Matrix {
    Matrix::from_fn(rows, columns, |_, step| rng.usize(step + 1..=columns) as f64)
}

/// L, with its ones, and U.
fn triangles(factors: &Matrix) -> [Matrix; 2] {
    let below = |i, j| if i > j { factors.at(i, j) } else { f64::from(i == j).into() };
    [Matrix::from_fn(factors.rows, factors.columns, below), factors.adjoint().lower().adjoint()]
}

/// P A.
fn exchanged(a: &Matrix, pivots: &Matrix) -> Result<Matrix> {
    let mut order = Vec::from_iter(0..a.rows);
    for (step, pivot) in pivots.values.iter().map(|pivot| pivot.re).enumerate() {
        ensure!((1.0..=a.rows as f64).contains(&pivot), "pivot {} is {pivot}", step + 1);
        order.swap(step, pivot as usize - 1);
    }
    Ok(Matrix::from_fn(a.rows, a.columns, |i, j| a.at(order[i], j)))
}

pub fn check_factors(sample: &Sample, a: &Matrix, factors: &Matrix, pivots: &Matrix) -> Result<()> {
    let [l, u] = triangles(factors);
    agree(&[&l, &u], &[&exchanged(a, pivots)?], sample.residual_bound() * a.one_norm())
}

fn check_solution(sample: &Sample) -> Result<()> {
    let ([factors, pivots, b], [x]) = sample.matrices();
    sample.is_solution(&triangles(factors).each_ref(), &exchanged(b, pivots)?, x)
}

fn getrf<'a>(cuda: &Libraries<'a>, problem: Problem<'a>) -> Result<Contender<'a>> {
    let ([a], [factors, pivots]) = problem.operands();
    let call = cuda.getrf(factors, pivots.span, problem.status)?;
    Ok(Contender::new(problem.by_columns(), [call]).after(cuda.copy(a, factors)))
}

fn getrs<'a>(cuda: &Libraries<'a>, problem: Problem<'a>) -> Result<Contender<'a>> {
    let ([factors, pivots, b], [x]) = problem.operands();
    let call = cuda.getrs(factors, pivots.span, x)?;
    Ok(Contender::new(problem.by_columns().without_status(), [call]).after(cuda.copy(b, x)))
}
