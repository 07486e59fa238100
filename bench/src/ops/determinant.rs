//! The determinant, and its sign and logarithm.

use anyhow::Result;
use fastrand::Rng;
use warpmat::untyped::Task;

use super::operation::{Family, Inputs, Operation, Peer, Route};
use super::series::{FULL_PRECISION, Series};
use crate::base::check::{Sample, within};
use crate::base::matrix::{Matrix, Number};
use crate::data::problem::{Contender, Problem};
use crate::peers::libraries::Libraries;

pub const SLOGDET: Operation = Operation {
    name: "slogdet",
    title: "Log-determinant",
    family: Some(Family::Factors),
    task: Task::Slogdet,
    inputs: Inputs::Each(&[Matrix::random]),
    check,
    peers: &[Peer::new("cublas-getrf", Route::Cuda(getrf))],
    series: &[Series::grid(FULL_PRECISION, 1024), Series::COMPLEX],
};

pub const DET: Operation = Operation {
    name: "det",
    title: "Determinant",
    family: None,
    task: Task::Det,
    inputs: Inputs::Each(&[with_moderate_determinant]),
    check: check_value,
    ..SLOGDET
};

fn with_moderate_determinant(rows: usize, columns: usize, rng: &mut Rng) -> Matrix {
    let a = Matrix::random(rows, columns, rng);
    Matrix::from_fn(rows, columns, |i, j| a.at(i, j) / 2.0)
}

fn check_value(sample: &Sample) -> Result<()> {
    let ([a], [result]) = sample.matrices();
    let (sign, logarithm) = a.slogdet();
    check_logarithm(sample, (sign.conj() * result.at(0, 0)).ln(), logarithm)
}

fn check(sample: &Sample) -> Result<()> {
    let ([a], [result]) = sample.matrices();
    let (sign, logarithm) = a.slogdet();
    within("the sign", (result.at(0, 0) - sign).norm(), sample.residual_bound())?;
    check_logarithm(sample, result.at(0, 1), logarithm)
}

fn check_factors(sample: &Sample) -> Result<()> {
    let ([a], [lu]) = sample.matrices();
    check_logarithm(sample, (0..lu.rows).map(|k| lu.at(k, k).norm().ln()).sum::<f64>().into(), a.slogdet().1)
}

fn check_logarithm(sample: &Sample, found: Number, expected: f64) -> Result<()> {
    within("the logarithm", (found - expected).norm(), sample.residual_bound() * expected.abs().max(1.0))
}

/// It stops at the factors.
fn getrf<'a>(cuda: &Libraries<'a>, problem: Problem<'a>) -> Result<Contender<'a>> {
    let ([a], [_]) = problem.operands();
    let lu = cuda.work_like(a)?;
    let call = cuda.getrf(lu, cuda.pivots_for(a)?, problem.status)?;
    let problem = Problem { outputs: vec![lu], writes_status: true, check: check_factors, ..problem };
    Ok(Contender::new(problem, [call]).after(cuda.copy(a, lu)))
}
