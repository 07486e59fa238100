//! Least squares, by both routes, and the pseudoinverse.

use anyhow::{Result, ensure};
use warpmat::untyped::{Decomposition, Task};
use warpmat::{Cutoff, Rank};

use super::{DEFICIENT, GRADED, GRID_TO_128, TALL, bound, length, size};
use crate::base::check::{Sample, agree};
use crate::base::matrix::Matrix;
use crate::ops::operation::{Family, Inputs, Operation};
use crate::ops::series::Series;

pub const BY_SVD: Operation = Operation {
    name: "lstsq",
    title: "Least squares",
    family: Some(Family::FromDecompositions),
    task: Task::Decomposition(Decomposition::Lstsq(Rank::Revealed(Cutoff::Rounding))),
    inputs: Inputs::Each(&[Matrix::uniform, Matrix::uniform]),
    check: check_solution,
    peers: &[],
    series: &[GRID_TO_128, Series::COMPLEX, TALL, GRADED, DEFICIENT],
};

pub const BY_QR: Operation = Operation {
    name: "lstsq-qr",
    title: "Least squares of full rank",
    task: Task::Decomposition(Decomposition::Lstsq(Rank::Full)),
    inputs: Inputs::Each(&[Matrix::random, Matrix::uniform]),
    series: &[GRID_TO_128, Series::COMPLEX, TALL],
    ..BY_SVD
};

pub const PSEUDOINVERSE: Operation = Operation {
    name: "pinv",
    title: "Pseudoinverse",
    task: Task::Decomposition(Decomposition::Pinv(Cutoff::Rounding)),
    inputs: Inputs::Each(&[Matrix::uniform]),
    check: |sample| {
        let ([a], [y, rank]) = sample.matrices();
        check_rank(a, rank)?;
        agree(&[a, y, a], &[a], bound(sample) * size(a) * (1.0 + size(a) * size(y)))
    },
    ..BY_SVD
};

fn check_rank(a: &Matrix, rank: &Matrix) -> Result<()> {
    ensure!((1.0..=a.columns as f64).contains(&rank.at(0, 0).re), "the rank is {}", rank.at(0, 0).re);
    Ok(())
}

/// The normal equations hold.
fn check_solution(sample: &Sample) -> Result<()> {
    let ([a, b], [x, rank]) = sample.matrices();
    check_rank(a, rank)?;
    // `agree` adds up the errors of all n equations.
    let terms = (a.columns as f64).sqrt() * size(a) * (size(a) * length(&x.values) + length(&b.values));
    agree(&[&a.adjoint(), a, x], &[&a.adjoint(), b], bound(sample) * terms)
}
