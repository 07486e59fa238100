//! The Cholesky factor, full and packed.

use anyhow::{Result, ensure};
use warpmat::Triangle;
use warpmat::untyped::{Storage, Task};

use super::operation::{Family, Inputs, Operation, Peer, Route};
use super::series::{FULL_PRECISION, Series};
use crate::base::check::{Sample, agree};
use crate::base::matrix::Matrix;
use crate::data::problem::{Contender, Problem};
use crate::peers::libraries::Libraries;

pub const FULL: Operation = Operation {
    name: "cholesky",
    title: "Cholesky",
    family: Some(Family::Triangles),
    task: Task::Cholesky(Storage::Full(Triangle::Lower)),
    inputs: Inputs::Each(&[Matrix::random_positive_definite]),
    check,
    peers: &[Peer::new("cusolver-potrf", Route::Cuda(potrf))],
    series: &[Series::grid(FULL_PRECISION, 1024), Series::COMPLEX, Series::OTHER_LAYOUTS, Series::TENFOLD],
};

pub const PACKED: Operation = Operation {
    name: "cholesky-packed",
    title: "Packed Cholesky",
    family: None,
    task: Task::Cholesky(Storage::Packed),
    peers: &[],
    series: &[Series::grid(FULL_PRECISION, 1024), Series::COMPLEX],
    ..FULL
};

fn check(sample: &Sample) -> Result<()> {
    let ([_], [factor]) = sample.matrices();
    ensure!(factor.values == factor.lower().values, "the factor is not lower triangular");
    check_lower_triangle(sample)
}

fn check_lower_triangle(sample: &Sample) -> Result<()> {
    let ([a], [factor]) = sample.matrices();
    let (a, l) = (a.mirrored(), factor.lower());
    agree(&[&l, &l.adjoint()], &[&a], sample.residual_bound() * a.one_norm())
}

/// It leaves the other triangle as it was.
fn potrf<'a>(cuda: &Libraries<'a>, problem: Problem<'a>) -> Result<Contender<'a>> {
    let (([a], [factor]), status) = (problem.operands(), problem.status);
    let problem = Problem { check: check_lower_triangle, ..problem.by_columns() };
    Ok(Contender::new(problem, [cuda.potrf(factor, status)?]).after(cuda.copy(a, factor)))
}
