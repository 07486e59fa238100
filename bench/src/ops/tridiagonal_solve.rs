//! Tridiagonal systems. JAX's are timed from Python.

use anyhow::Result;
use warpmat::untyped::Task;

use super::operation::{Inputs, Operation};
use super::series::{Extents, FULL_PRECISION, Series};
use crate::base::cell::Case;
use crate::base::check::Sample;
use crate::base::matrix::{Matrix, ZERO};

pub const TRIDIAGONAL_SOLVE: Operation = Operation {
    name: "tridiagonal-solve",
    title: "Tridiagonal solve",
    family: None,
    task: Task::TridiagonalSolve,
    inputs: Inputs::Each(&[band::<4>, band::<0>, band::<0>, Matrix::random]),
    check,
    peers: &[],
    series: &[
        Series::new(Case::Grid, FULL_PRECISION, Extents::Squares(&[4, 16, 64, 256, 1024])),
        Series::COMPLEX,
    ],
};

fn band<const MEAN: u8>(rows: usize, columns: usize, rng: &mut fastrand::Rng) -> Matrix {
    Matrix::from_fn(rows, columns, |_, _| f64::from(MEAN) + 2.0 * rng.f64() - 1.0)
}

fn check(sample: &Sample) -> Result<()> {
    let ([diagonal, lower, upper, b], [x]) = sample.matrices();
    let a = Matrix::from_fn(b.rows, b.rows, |i, j| match j as isize - i as isize {
        -1 => lower.at(0, j),
        0 => diagonal.at(0, i),
        1 => upper.at(0, i),
        _ => ZERO,
    });
    sample.is_solution(&[&a], b, x)
}
