//! The positive definite solve, fused and from a Cholesky factor.

use anyhow::Result;
use warpmat::Triangle;
use warpmat::untyped::{Storage, Task};

use super::operation::{Family, Inputs, Operation, Peer, Route};
use super::series::{FULL_PRECISION, Series};
use super::solve::check;
use crate::base::check::Sample;
use crate::base::matrix::Matrix;
use crate::data::problem::{Contender, Problem};
use crate::peers::cuda::{ADJOINT, AS_IS};
use crate::peers::libraries::Libraries;

pub const SPD_SOLVE: Operation = Operation {
    name: "spd-solve",
    title: "Positive definite solve",
    family: Some(Family::Solves),
    task: Task::SpdSolve,
    inputs: Inputs::Each(&[Matrix::random_positive_definite, Matrix::random]),
    check,
    peers: &[Peer {
        name: "cusolver-potrf-potrs",
        takes: |cell| cell.right_hand_sides() == 1,
        route: Route::Cuda(potrf_potrs),
    }],
    series: &[Series::grid(FULL_PRECISION, 1024), Series::COMPLEX],
};

/// The factor's triangle is mirrored, so that a peer may read either.
pub const FROM_FACTOR: Operation = Operation {
    name: "cholesky-solve",
    title: "Solve from a Cholesky factor",
    family: Some(Family::Substitutions),
    task: Task::CholeskySolve(Storage::Full(Triangle::Lower)),
    check: check_from_factor,
    peers: &[
        Peer {
            name: "cusolver-potrs",
            takes: |cell| cell.right_hand_sides() == 1,
            route: Route::Cuda(potrs),
        },
        Peer::new("cublas-trsm-trsm", Route::Cuda(trsm_trsm)),
    ],
    series: &[Series::grid(FULL_PRECISION, 1024), Series::COMPLEX, Series::MANY_RHS],
    ..SPD_SOLVE
};

fn check_from_factor(sample: &Sample) -> Result<()> {
    let ([factor, b], [x]) = sample.matrices();
    sample.is_solution(&[&factor.lower(), &factor.lower().adjoint()], b, x)
}

fn potrf_potrs<'a>(cuda: &Libraries<'a>, problem: Problem<'a>) -> Result<Contender<'a>> {
    let ([a, b], [x]) = problem.operands();
    let factor = cuda.work_like(a)?;
    let calls = [cuda.potrf(factor, problem.status)?, cuda.potrs(factor, x)?];
    Ok(Contender::new(problem.by_columns(), calls).after(cuda.copy(a, factor)).after(cuda.copy(b, x)))
}

fn potrs<'a>(cuda: &Libraries<'a>, problem: Problem<'a>) -> Result<Contender<'a>> {
    let ([factor, b], [x]) = problem.operands();
    Ok(Contender::new(problem.by_columns().without_status(), [cuda.potrs(factor, x)?]).after(cuda.copy(b, x)))
}

fn trsm_trsm<'a>(cuda: &Libraries<'a>, problem: Problem<'a>) -> Result<Contender<'a>> {
    let ([factor, b], [x]) = problem.operands();
    let calls = [cuda.trsm((factor, ADJOINT), x)?, cuda.trsm((factor, AS_IS), x)?];
    Ok(Contender::new(problem.by_columns().without_status(), calls).after(cuda.copy(b, x)))
}
