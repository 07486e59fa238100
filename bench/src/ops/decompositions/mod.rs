//! The decompositions, and what their series and checks share.

pub mod eigh;
pub mod general;
pub mod lstsq;
pub mod qr;
pub mod svd;

use anyhow::{Result, ensure};

use super::series::{Extents, FULL_PRECISION, Series};
use crate::base::cell::Case;
use crate::base::check::{RESIDUAL_BOUND, Sample, agree, within};
use crate::base::matrix::{Matrix, Number, ZERO};

/// Fewer sizes than other operations have, since the peers are slow.
const SIZES: &[usize] = &[2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 256, 512];

const GRID: Series = Series::new(Case::Grid, FULL_PRECISION, Extents::Squares(SIZES));
const GRID_TO_128: Series = Series { extents: Extents::Squares(SIZES.split_at(SIZES.len() - 2).0), ..GRID };
const GRADED: Series =
    Series::new(Case::Graded, FULL_PRECISION, Extents::Squares(&[3, 4, 8, 16, 32, 64, 128]));
const DEFICIENT: Series = Series { case: Case::Deficient, ..GRADED };
const TALL: Series = Series::new(
    Case::Skinny,
    FULL_PRECISION,
    Extents::Rectangles(&[[1000, 1, 3], [256, 1, 32], [4096, 1, 32]]),
);

/// A peer may stop iterating earlier than warpmat, and have errors so many times as large.
const PEER_SLACK: f64 = 10.0;

/// The error that is allowed, relative to A.
fn bound(sample: &Sample) -> f64 {
    let Matrix { rows, columns, .. } = sample.inputs[0];
    RESIDUAL_BOUND * rows.max(columns) as f64 * sample.dtype.widened().unit_roundoff()
}

fn length(values: &[Number]) -> f64 {
    values.iter().map(|value| value.norm_sqr()).sum::<f64>().sqrt()
}

/// The length of the longest column. A 1-norm would be so far above the 2-norm that a wrong result could pass.
fn size(a: &Matrix) -> f64 {
    a.adjoint().values.chunks(a.rows).map(length).fold(0.0, f64::max)
}

fn diagonal(values: &Matrix) -> Matrix {
    Matrix::from_fn(values.columns, values.columns, |i, j| if i == j { values.at(0, i) } else { ZERO })
}

fn has_orthonormal_columns(q: &Matrix, bound: f64) -> Result<()> {
    agree(&[&q.adjoint(), q], &[], bound)
}

/// The values are in order, and their squares add up to those of A's elements.
fn is_spectrum(values: &Matrix, a: &Matrix, in_order: fn(&f64, &f64) -> bool, bound: f64) -> Result<()> {
    ensure!(values.values.iter().map(|value| value.re).is_sorted_by(in_order), "the values are out of order");
    within("the sum of squares", (length(&values.values) / length(&a.values) - 1.0).abs(), bound)
}
