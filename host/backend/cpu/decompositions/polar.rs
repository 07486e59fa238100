//! A = U P, from the SVD.

use super::scaling::Scale;
use super::svd::Singular;
use super::tiles::{self, Adjoint};
use super::{Field, report, upright};
use crate::backend::cpu::layout::matrices::Matrices;
use crate::backend::cpu::layout::tile::Tile;
use crate::backend::cpu::lu::Lu;
use crate::backend::cpu::plan::Plan;
use crate::backend::cpu::verdicts::Statuses;
use crate::{Fill, Isometry, Result, Shape};

pub(super) fn polar<T: Field>(
    plan: &Plan<T>,
    [a, isometries, stretches]: [Matrices<'_>; 3],
    isometry: Isometry,
    statuses: Statuses<'_>,
) -> Result<()> {
    let ((a, is_wide), (isometries, _)) = (upright(a), upright(isometries));
    let (Shape { count, rows, columns: n }, order) = (a.shape(), stretches.shape().rows);
    plan.share(count, &|groups| {
        let (mut singular, mut long) = (Singular::new(plan, a.shape(), Some(n))?, Tile::new(plan, rows, n)?);
        let (mut weighted, mut stretch) = (Tile::new(plan, order, n)?, Tile::new(plan, order, order)?);
        let mut lu = (isometry == Isometry::Rotation).then(|| Lu::new(plan, n, n)).transpose()?;
        for group in groups {
            let (scale, mut verdicts) = singular.decompose(a, &group);
            let Singular { reduction, values, vectors: [u, v], spare, .. } = &mut singular;
            if let Some(lu) = &mut lu {
                tiles::multiply(plan, [u, v, &mut lu.factors], Adjoint::Right);
                lu.eliminate();
                for lane in verdicts.succeeding().filter(|&lane| is_reflection(lu, lane)) {
                    (0..n).for_each(|i| u.set(lane, i, n - 1, -u.get(lane, i, n - 1)));
                    values.set(lane, 0, n - 1, -values.get(lane, 0, n - 1));
                }
            }
            tiles::multiply(plan, [u, v, spare], Adjoint::Right);
            reduction.expand(spare, &mut long);
            tiles::deliver(&mut long, Scale::default(), isometries, &group, &mut verdicts);

            // A wide matrix's right vectors are the left ones of its adjoint.
            if is_wide {
                reduction.expand(u, &mut long);
            }
            let right = if is_wide { &mut long } else { v };
            tiles::weigh_columns(right, values, &mut weighted);
            tiles::multiply(plan, [&mut weighted, right, &mut stretch], Adjoint::Right);
            stretch.fill_upper(Fill::Mirror);
            tiles::deliver(&mut stretch, scale, stretches, &group, &mut verdicts);
            report(verdicts, &group, [isometries, stretches], statuses);
        }
        Ok(())
    })
}

/// Whether the determinant is negative.
fn is_reflection<T: Field>(lu: &Lu<T>, lane: usize) -> bool {
    let exchanges = (0..lu.swaps.rows).filter(|&k| lu.swaps.get(lane, k, 0).re() != k as f64).count();
    (exchanges + lu.factors.diagonal(lane).filter(|&pivot| pivot.re() < 0.0).count()) % 2 == 1
}
