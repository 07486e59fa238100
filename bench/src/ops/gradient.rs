//! The inverse's gradient.

use anyhow::Result;
use warpmat::untyped::Task;

use super::operation::{Family, Inputs, Operation, Peer, Route};
use super::series::{FULL_PRECISION, HALF_PRECISION, Series};
use crate::base::check::Sample;
use crate::base::matrix::Matrix;
use crate::data::problem::{Contender, Problem};
use crate::peers::cuda::{ADJOINT, AS_IS};
use crate::peers::libraries::Libraries;

pub const GRADIENT: Operation = Operation {
    name: "inverse-grad",
    title: "Inverse's gradient",
    family: Some(Family::Products),
    task: Task::InverseGradient,
    inputs: Inputs::Each(&[Matrix::random, Matrix::random]),
    check,
    peers: &[Peer::new("cublas-two-gemms", Route::Cuda(two_gemms))],
    series: &[
        Series::grid(FULL_PRECISION, 1024),
        Series::COMPLEX,
        Series::grid(HALF_PRECISION, 128),
        Series::OTHER_LAYOUTS,
        Series::TENFOLD,
    ],
};

fn check(sample: &Sample) -> Result<()> {
    let ([y, g], [da]) = sample.matrices();
    let (y_adjoint, negated) = (y.adjoint(), Matrix::from_fn(da.rows, da.columns, |i, j| -da.at(i, j)));
    sample.is_product(&[&y_adjoint, g, &y_adjoint], &negated)
}

fn two_gemms<'a>(cuda: &Libraries<'a>, problem: Problem<'a>) -> Result<Contender<'a>> {
    let ([y, g], [da]) = problem.operands();
    let work = cuda.work_like(y)?;
    let first = cuda.gemm(1.0, (g, AS_IS), (y, ADJOINT), work)?;
    let second = cuda.gemm(-1.0, (y, ADJOINT), (work, AS_IS), da)?;
    Ok(Contender::new(problem, [first, second]))
}
