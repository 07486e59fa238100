//! QR, with Q.

use anyhow::{Result, ensure};
use warpmat::Basis;
use warpmat::untyped::{Decomposition, Task};

use super::{GRID, PEER_SLACK, TALL, bound, has_orthonormal_columns, size};
use crate::base::check::{Sample, agree};
use crate::base::matrix::{Matrix, ZERO};
use crate::data::problem::{Contender, Problem};
use crate::ops::operation::{Family, Inputs, Operation, Peer, Route};
use crate::ops::series::Series;
use crate::peers::libraries::Libraries;

pub const QR: Operation = Operation {
    name: "qr",
    title: "QR",
    family: Some(Family::Decompositions),
    task: Task::Decomposition(Decomposition::Qr(Some(Basis::Reduced))),
    inputs: Inputs::Each(&[Matrix::uniform]),
    check,
    peers: &[
        Peer::new("cublas-geqrf-without-q", Route::Cuda(geqrf)),
        #[cfg(feature = "cpu-peers")]
        Peer::real("faer", Route::Cpu(crate::peers::faer::qr)),
    ],
    series: &[GRID, Series::COMPLEX, TALL],
};

fn upper(a: &Matrix) -> Matrix {
    Matrix::from_fn(a.columns, a.columns, |i, j| if i <= j { a.at(i, j) } else { ZERO })
}

fn check(sample: &Sample) -> Result<()> {
    let ([a], [q, r]) = sample.matrices();
    ensure!(r.values == upper(r).values, "R is not upper triangular");
    has_orthonormal_columns(q, bound(sample))?;
    agree(&[q, r], &[a], bound(sample) * size(a))
}

/// It leaves R and the reflections where Q would be, and their coefficients where R would.
fn geqrf<'a>(cuda: &Libraries<'a>, problem: Problem<'a>) -> Result<Contender<'a>> {
    let ([a], [factors, taus]) = problem.operands();
    let check = |sample: &Sample| {
        let (a, r) = (&sample.inputs[0], upper(&sample.outputs[0]));
        agree(&[&r.adjoint(), &r], &[&a.adjoint(), a], PEER_SLACK * bound(sample) * size(a).powi(2))
    };
    let problem = Problem { check, ..problem.by_columns().without_status() };
    Ok(Contender::new(problem, [cuda.geqrf(factors, taus)?]).after(cuda.copy(a, factors)))
}
