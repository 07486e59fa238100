//! The SVD, with and without vectors, and the polar decomposition.

use anyhow::Result;
use warpmat::untyped::{Decomposition, Task};
use warpmat::{Basis, Isometry};

use super::{DEFICIENT, GRADED, GRID, GRID_TO_128, PEER_SLACK, TALL};
use super::{bound, diagonal, has_orthonormal_columns, is_spectrum, size};
use crate::base::check::{Sample, agree};
use crate::base::matrix::Matrix;
use crate::data::problem::{Contender, Problem};
use crate::ops::operation::{Family, Inputs, Operation, Peer, Route};
use crate::ops::series::Series;
use crate::peers::cusolver::{LARGEST_FOR_JACOBI, MOST_MATRICES};
use crate::peers::libraries::Libraries;

pub const WITH_VECTORS: Operation = Operation {
    name: "svd",
    title: "SVD",
    family: Some(Family::Decompositions),
    task: Task::Decomposition(Decomposition::Svd(Some(Basis::Reduced))),
    inputs: Inputs::Each(&[Matrix::uniform]),
    check: |sample| check(sample, bound(sample)),
    peers: &[
        Peer {
            name: "cusolver-gesvdj-scaled",
            takes: |cell| cell.mk.is_none() && cell.n <= LARGEST_FOR_JACOBI,
            route: Route::Cuda(gesvdj),
        },
        Peer::new("cusolver-gesvda-scaled", Route::Cuda(gesvda)),
        #[cfg(feature = "cpu-peers")]
        Peer::real("faer", Route::Cpu(crate::peers::faer::svd)),
    ],
    series: &[GRID, Series::COMPLEX, TALL, GRADED, DEFICIENT],
};

pub const VALUES: Operation = Operation {
    name: "svdvals",
    title: "Singular values",
    task: Task::Decomposition(Decomposition::Svd(None)),
    series: &[GRID_TO_128, Series::COMPLEX, TALL, GRADED, DEFICIENT],
    ..WITH_VECTORS
};

pub const POLAR: Operation = Operation {
    name: "polar",
    title: "Polar decomposition",
    family: Some(Family::FromDecompositions),
    task: Task::Decomposition(Decomposition::Polar(Isometry::Any)),
    check: |sample| {
        let ([a], [u, p]) = sample.matrices();
        has_orthonormal_columns(u, bound(sample))?;
        agree(&[p], &[&p.adjoint()], bound(sample) * size(a))?;
        agree(&[u, p], &[a], bound(sample) * size(a))
    },
    peers: &[],
    series: &[GRID_TO_128, Series::COMPLEX],
    ..WITH_VECTORS
};

fn check(sample: &Sample, bound: f64) -> Result<()> {
    if let [_, u, vh] = &sample.outputs[..] {
        has_orthonormal_columns(u, bound)?;
        has_orthonormal_columns(&vh.adjoint(), bound)?;
    }
    rebuilds(sample, bound)
}

fn rebuilds(sample: &Sample, bound: f64) -> Result<()> {
    let a = &sample.inputs[0];
    is_spectrum(&sample.outputs[0], a, f64::ge, bound)?;
    let [values, u, vh] = &sample.outputs[..] else { return Ok(()) };
    agree(&[u, &diagonal(values), vh], &[a], bound * size(a))
}

/// A peer's V, read by rows, still lacks its conjugation.
fn with_vh(sample: &Sample) -> Sample {
    let mut sample = sample.clone();
    sample.outputs.iter_mut().skip(2).flat_map(|vt| &mut vt.values).for_each(|value| *value = value.conj());
    sample
}

fn gesvdj<'a>(cuda: &Libraries<'a>, problem: Problem<'a>) -> Result<Contender<'a>> {
    let check = |sample: &Sample| check(&with_vh(sample), PEER_SLACK * bound(sample));
    Problem { check, ..problem.by_columns_with_v() }.scaled_from(MOST_MATRICES, |part| {
        let (a, work) = (part.inputs[0], cuda.work_like(part.inputs[0])?);
        let call = cuda.gesvdj(work, &part)?;
        Ok(Contender::new(part, [call]).after(cuda.copy(a, work)))
    })
}

/// It goes through AᵀA, so it is held to two digits, and its vectors need not be orthogonal.
fn gesvda<'a>(cuda: &Libraries<'a>, problem: Problem<'a>) -> Result<Contender<'a>> {
    let check = |sample: &Sample| rebuilds(&with_vh(sample), bound(sample).max(1e-2));
    // Above n = 32 it refuses smaller batches too.
    Problem { check, ..problem.by_columns_with_v().without_status() }.scaled_from(MOST_MATRICES / 4, |part| {
        let call = cuda.gesvda(&part)?;
        Ok(Contender::new(part, [call]))
    })
}
