//! A = V diag(w) Vᴴ, and powers and the logarithm of A.

use std::ops::Range;

use warpmat_kernels::abi::decomposition::Raising;
use warpmat_kernels::abi::scaling::{power_of_two, scalbn};
use warpmat_kernels::abi::{NOT_CONVERGED, NOT_DEFINITE, SUCCESS};

use super::large::Tridiagonalisation;
use super::scaling::Scale;
use super::small::Diagonalise;
use super::tiles::{self, Adjoint};
use super::{Field, report};
use crate::backend::cpu::layout::matrices::Matrices;
use crate::backend::cpu::layout::tile::Tile;
use crate::backend::cpu::plan::{MAX_WIDTH, Plan};
use crate::backend::cpu::verdicts::{Statuses, Verdicts};
use crate::{Fill, Result, Shape};

/// The eigenvalues and eigenvectors of a group.
struct Eigen<T> {
    a: Tile<T>,
    /// One row, without A's scale.
    values: Tile<T>,
    vectors: Option<Tile<T>>,
    large: Option<Tridiagonalisation<T>>,
    plan: Plan<T>,
}

impl<T: Field> Eigen<T> {
    fn new(plan: &Plan<T>, n: usize, has_vectors: bool) -> Result<Self> {
        Ok(Self {
            a: Tile::new(plan, n, n)?,
            values: Tile::new(plan, 1, n)?,
            vectors: has_vectors.then(|| Tile::new(plan, n, n)).transpose()?,
            large: plan.blocked.then(|| Tridiagonalisation::new(plan, n)).transpose()?,
            plan: *plan,
        })
    }

    fn decompose(&mut self, source: Matrices<'_>, group: &Range<usize>) -> (Scale, Verdicts) {
        let (a, values, vectors) = (&mut self.a, &mut self.values, self.vectors.as_mut());
        let (mut verdicts, mut converged) = (Verdicts::new(group), [false; MAX_WIDTH]);
        source.load(group, a);
        a.make_diagonal_real();
        verdicts.check_finite(a);
        let scale = Scale::take(a);
        match &mut self.large {
            None => self.plan.run(Diagonalise { a, values, vectors, converged: &mut converged }),
            Some(large) => converged[0] = !verdicts.any_failed() && large.eigh(a, values, vectors),
        }
        verdicts.judge(|lane| if converged[lane] { SUCCESS } else { NOT_CONVERGED });
        (scale, verdicts)
    }
}

pub(super) fn eigh<T: Field>(
    plan: &Plan<T>,
    a: Matrices<'_>,
    values: Matrices<'_>,
    vectors: Option<Matrices<'_>>,
    statuses: Statuses<'_>,
) -> Result<()> {
    let Shape { count, rows: n, .. } = a.shape();
    plan.share(count, &|groups| {
        let mut eigen = Eigen::new(plan, n, vectors.is_some())?;
        for group in groups {
            let (scale, mut verdicts) = eigen.decompose(a, &group);
            tiles::deliver(&mut eigen.values, scale, values, &group, &mut verdicts);
            if let Some((vectors, tile)) = vectors.zip(eigen.vectors.as_mut()) {
                tiles::deliver(tile, Scale::default(), vectors, &group, &mut verdicts);
            }
            report(verdicts, &group, vectors.into_iter().chain([values]), statuses);
        }
        Ok(())
    })
}

pub(super) fn power<T: Field>(
    plan: &Plan<T>,
    a: Matrices<'_>,
    raising: Raising,
    y: Matrices<'_>,
    statuses: Statuses<'_>,
) -> Result<()> {
    let Shape { count, rows: n, .. } = a.shape();
    plan.share(count, &|groups| {
        let (mut eigen, mut result) = (Eigen::new(plan, n, true)?, Tile::new(plan, n, n)?);
        for group in groups {
            let (scale, mut verdicts) = eigen.decompose(a, &group);
            let Eigen { a: weighted, values, vectors: Some(vectors), .. } = &mut eigen else {
                unreachable!("it was made with vectors")
            };
            verdicts.judge(|lane| {
                let (lowest, highest) = (values.get(lane, 0, 0).re(), values.get(lane, 0, n - 1).re());
                if raising.refuses(lowest, highest) { NOT_DEFINITE } else { SUCCESS }
            });
            for (lane, j) in verdicts.succeeding().flat_map(|lane| (0..n).map(move |j| (lane, j))) {
                let weight = match (values.get(lane, 0, j).re(), scale.0[lane]) {
                    (value, scale_exponent) if raising.floors(value, scale_exponent) => raising.of_floor,
                    (value, scale_exponent) if raising.is_logarithm => logarithm(value, scale_exponent),
                    (value, scale_exponent) => raised(value, scale_exponent, raising.exponent),
                };
                values.set(lane, 0, j, T::real(weight));
            }
            tiles::weigh_columns(vectors, values, weighted);
            tiles::multiply(plan, [weighted, vectors, &mut result], Adjoint::Right);
            result.fill_upper(Fill::Mirror);
            tiles::deliver(&mut result, Scale::default(), y, &group, &mut verdicts);
            verdicts.report(&group, y, statuses);
        }
        Ok(())
    })
}

/// Of a positive `value` times 2 to the `scale_exponent`.
fn logarithm(value: f64, scale_exponent: i32) -> f64 {
    match scalbn(value, scale_exponent) {
        whole if whole.is_normal() => whole.ln(),
        _ => value.ln() + f64::from(scale_exponent) * std::f64::consts::LN_2,
    }
}

/// A positive `value` times 2 to the `scale_exponent`, all to the `exponent`.
fn raised(value: f64, scale_exponent: i32, exponent: f64) -> f64 {
    const SAFE_EXPONENT: i32 = 900;
    match (scalbn(value, scale_exponent), exponent) {
        // The product may be out of range, where its root is not.
        _ if scale_exponent.abs() > SAFE_EXPONENT => {
            scalbn(value, scale_exponent - scale_exponent / 2).powf(exponent)
                * power_of_two(scale_exponent / 2).powf(exponent)
        }
        (value, 0.5) => value.sqrt(),
        (value, -0.5) => value.sqrt().recip(),
        (value, _) => value.powf(exponent),
    }
}
