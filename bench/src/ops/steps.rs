//! The small steps between calls, which have only the floor beside them.

use anyhow::Result;
use warpmat::untyped::Task;

use super::operation::{Inputs, Operation, converted};
use super::series::{Extents, FULL_PRECISION, Series};
use crate::base::cell::{Case, Dtype, Layout};
use crate::base::check::{Sample, within};
use crate::base::matrix::{Matrix, Number};

const SIZES: Extents = Extents::Squares(&[3, 32, 128]);
const GRID: Series = Series::new(Case::Grid, &[Dtype::F32, Dtype::F64, Dtype::F16], SIZES);

const ALPHA: f64 = 0.5;
const BETA: f64 = 0.25;

pub const AXPBY: Operation = Operation {
    name: "axpby",
    title: "Y = αX + βY",
    family: None,
    task: Task::Axpby { alpha: ALPHA, beta: BETA },
    inputs: Inputs::Each(&[Matrix::random]),
    check: check_sum,
    peers: &[],
    series: &[
        GRID,
        Series::COMPLEX,
        Series { layouts: &[Layout::Padded, Layout::Misaligned], dtypes: &[Dtype::F32], ..GRID },
    ],
};

pub const PRODUCT: Operation = Operation {
    name: "elementwise-product",
    title: "Elementwise product",
    task: Task::ElementwiseProduct,
    inputs: Inputs::Each(&[Matrix::random, Matrix::random]),
    check: check_product,
    series: &[GRID, Series::COMPLEX],
    ..AXPBY
};

pub const CONVERT: Operation = Operation {
    name: "convert",
    title: "Conversion to the next narrower type",
    task: Task::Convert,
    check: check_conversion,
    series: &[Series { dtypes: FULL_PRECISION, ..GRID }],
    ..AXPBY
};

/// Y starts as X.
fn check_sum(sample: &Sample) -> Result<()> {
    let ([x], [y]) = sample.matrices();
    is_rounded(sample.dtype, y, |index| (ALPHA + BETA) * x.values[index])
}

fn check_product(sample: &Sample) -> Result<()> {
    let ([a, b], [c]) = sample.matrices();
    is_rounded(sample.dtype, c, |index| a.values[index] * b.values[index])
}

fn check_conversion(sample: &Sample) -> Result<()> {
    let ([source], [target]) = sample.matrices();
    is_rounded(converted(sample.dtype), target, |index| source.values[index])
}

fn is_rounded(dtype: Dtype, found: &Matrix, exact: impl Fn(usize) -> Number) -> Result<()> {
    // Below this, an `f16` is subnormal.
    const SMALL: f64 = 1.0 / 16384.0;
    // A complex product can be off by √5 of them.
    let roundings = if dtype.is_complex() { 3.0 } else { 2.0 };
    found.values.iter().enumerate().try_for_each(|(index, found)| {
        let allowed = roundings * dtype.unit_roundoff() * exact(index).norm().max(SMALL);
        within("an element", (found - exact(index)).norm(), allowed)
    })
}
