//! The inverse of a triangle, full and packed.

use anyhow::Result;
use warpmat::untyped::{Storage, Task};
use warpmat::{Diagonal, Triangle};

use super::operation::{Family, Inputs, Operation, Peer, Route};
use super::series::{FULL_PRECISION, HALF_PRECISION, Series};
use crate::base::check::Sample;
use crate::base::matrix::Matrix;
use crate::data::problem::{Contender, Problem};
use crate::peers::cuda::AS_IS;
use crate::peers::libraries::Libraries;

pub const FULL: Operation = Operation {
    name: "tri-inverse",
    title: "Triangular inverse",
    family: Some(Family::Triangles),
    task: Task::TriangularInverse(Storage::Full(Triangle::Lower), Diagonal::NonUnit),
    inputs: Inputs::Each(&[Matrix::random_lower]),
    check,
    peers: &[Peer::new("cublas-trsm", Route::Cuda(trsm))],
    series: &[
        Series::grid(FULL_PRECISION, 1024),
        Series::COMPLEX,
        Series::grid(HALF_PRECISION, 128),
        Series::OTHER_LAYOUTS,
        Series::TENFOLD,
    ],
};

pub const PACKED: Operation = Operation {
    name: "tri-inverse-packed",
    title: "Packed triangular inverse",
    family: None,
    task: Task::TriangularInverse(Storage::Packed, Diagonal::NonUnit),
    peers: &[],
    series: &[Series::grid(FULL_PRECISION, 1024), Series::COMPLEX],
    ..FULL
};

fn check(sample: &Sample) -> Result<()> {
    let ([a], [y]) = sample.matrices();
    sample.is_inverse(a, y)
}

fn trsm<'a>(cuda: &Libraries<'a>, problem: Problem<'a>) -> Result<Contender<'a>> {
    let ([a], [y]) = problem.operands();
    let (identity, n) = (cuda.work_like(a)?, a.shape.rows);
    identity.repeat(problem.machine, &[Matrix::from_fn(n, n, |i, j| f64::from(i == j))])?;
    Ok(Contender::new(problem.without_status(), [cuda.trsm((a, AS_IS), y)?]).after(cuda.copy(identity, y)))
}
