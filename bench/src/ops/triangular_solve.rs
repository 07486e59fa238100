//! The solve with a triangle.

use anyhow::Result;
use warpmat::untyped::{Storage, Task};
use warpmat::{Diagonal, Side, Triangle};

use super::operation::{Family, Inputs, Operation, Peer, Route};
use super::series::{Extents, FULL_PRECISION, Series};
use super::solve::check;
use crate::base::cell::Case;
use crate::base::matrix::Matrix;
use crate::data::problem::{Contender, Problem};
use crate::peers::cuda::AS_IS;
use crate::peers::libraries::Libraries;

pub const TRIANGULAR_SOLVE: Operation = Operation {
    name: "tri-solve",
    title: "Triangular solve",
    family: Some(Family::Substitutions),
    task: Task::TriangularSolve {
        storage: Storage::Full(Triangle::Lower),
        diagonal: Diagonal::NonUnit,
        transposed: false,
        side: Side::Left,
    },
    inputs: Inputs::Each(&[Matrix::random_lower, Matrix::random]),
    check,
    peers: &[Peer::new("cublas-trsm", Route::Cuda(trsm))],
    series: &[
        Series::grid(FULL_PRECISION, 1024),
        Series::COMPLEX,
        Series::MANY_RHS,
        Series::new(Case::Skinny, FULL_PRECISION, Extents::Rectangles(&[[8, 1 << 20, 8], [64, 1 << 17, 64]])),
    ],
};

fn trsm<'a>(cuda: &Libraries<'a>, problem: Problem<'a>) -> Result<Contender<'a>> {
    let ([a, b], [x]) = problem.operands();
    let call = cuda.trsm((a, AS_IS), x)?;
    Ok(Contender::new(problem.by_columns().without_status(), [call]).after(cuda.copy(b, x)))
}
