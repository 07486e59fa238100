//! The inverse of a positive definite matrix.

use anyhow::Result;
use warpmat::untyped::Task;

use super::operation::{Family, Inputs, Operation};
use super::series::{FULL_PRECISION, Series};
use crate::base::check::Sample;
use crate::base::matrix::Matrix;

pub const SPD_INVERSE: Operation = Operation {
    name: "spd-inverse",
    title: "Positive definite inverse",
    family: Some(Family::Inverses),
    task: Task::SpdInverse,
    inputs: Inputs::Each(&[Matrix::random_positive_definite]),
    check,
    peers: &[],
    series: &[Series::grid(FULL_PRECISION, 128), Series::COMPLEX],
};

fn check(sample: &Sample) -> Result<()> {
    let ([a], [y]) = sample.matrices();
    sample.is_inverse(a, y)
}
