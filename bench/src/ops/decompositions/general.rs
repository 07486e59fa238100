//! The exponential, the logarithm, and the general and generalised eigenproblems. Their peers are timed from Python.

use anyhow::{Result, ensure};
use warpmat::Triangle::Lower;
use warpmat::untyped::{Decomposition, Task};

use super::{GRID_TO_128, SIZES, bound, diagonal, length, size};
use crate::base::cell::{Case, Dtype};
use crate::base::check::{Sample, agree, within};
use crate::base::matrix::{Matrix, Number, ZERO};
use crate::ops::operation::{Inputs, Operation};
use crate::ops::series::{Extents, Series};

const GRID_TO_64: Series =
    Series { extents: Extents::Squares(SIZES.split_at(SIZES.len() - 4).0), ..GRID_TO_128 };

pub const EXP: Operation = Operation {
    name: "matrix-exp",
    title: "Exponential",
    family: None,
    task: Task::Decomposition(Decomposition::Exp),
    inputs: Inputs::Each(&[unit_noise]),
    check: |sample| {
        let ([a], [y]) = sample.matrices();
        is_exponential(a, y, bound(sample))
    },
    peers: &[],
    series: &[GRID_TO_128, Series::COMPLEX],
};

pub const LOG: Operation = Operation {
    name: "log-spd",
    title: "Logarithm",
    task: Task::Decomposition(Decomposition::Log(Lower)),
    inputs: Inputs::Each(&[Matrix::random_positive_definite]),
    check: |sample| {
        let ([a], [y]) = sample.matrices();
        is_exponential(y, a, bound(sample))
    },
    ..EXP
};

pub const EIG: Operation = Operation {
    name: "eig",
    title: "General eigenvectors",
    task: Task::Eig { vectors: true },
    check: check_general,
    series: &[GRID_TO_64, Series::new(Case::Grid, &[Dtype::C64, Dtype::C128], GRID_TO_64.extents)],
    ..EXP
};

pub const EIGVALS: Operation =
    Operation { name: "eigvals", title: "General eigenvalues", task: Task::Eig { vectors: false }, ..EIG };

pub const GENERALISED: Operation = Operation {
    name: "eigh-general",
    title: "Generalised symmetric eigenvectors",
    task: Task::GeneralisedEigh { triangle: Lower, vectors: true },
    inputs: Inputs::Each(&[Matrix::uniform_symmetric, Matrix::random_positive_definite]),
    check: |sample| {
        let ([a, b], [values, v]) = sample.matrices();
        agree(&[&v.adjoint(), b, v], &[], bound(sample))?;
        agree(&[a, v], &[b, v, &diagonal(values)], bound(sample) * size(a))
    },
    ..EXP
};

/// With a variance of 1 / n.
fn unit_noise(rows: usize, columns: usize, rng: &mut fastrand::Rng) -> Matrix {
    Matrix::from_fn(rows, columns, |_, _| (rng.f64() - 0.5) * (12.0 / columns as f64).sqrt())
}

/// By Taylor's series, on one vector.
fn is_exponential(a: &Matrix, y: &Matrix, bound: f64) -> Result<()> {
    let mut term = vec![Number::from(1.0); a.rows];
    let (mut rest, size) = (y.times(&term), length(&y.times(&term)).max(length(&term)));
    for k in 1..50 {
        rest.iter_mut().zip(&term).for_each(|(rest, term)| *rest -= term);
        term = a.times(&term).into_iter().map(|x| x / f64::from(k)).collect();
    }
    within("the exponential", length(&rest), bound * size)
}

fn check_general(sample: &Sample) -> Result<()> {
    let (a, values, n) = (&sample.inputs[0], &sample.outputs[0], sample.inputs[0].rows);
    let of_square = |i| (0..n).map(|j| a.at(i, j) * a.at(j, i)).sum::<Number>();
    let excess = (0..n).fold(ZERO, |sum, i| sum + values.at(0, i).powi(2) - of_square(i));
    within("the sum of squares", excess.norm(), bound(sample) * size(a).powi(2))?;
    let Some(v) = sample.outputs.get(1) else { return Ok(()) };
    ensure!(
        v.adjoint().values.chunks(n).all(|column| (length(column) - 1.0).abs() < bound(sample)),
        "a length is not 1"
    );
    agree(&[a, v], &[v, &diagonal(values)], bound(sample) * size(a))
}
