//! A = Q R.

use super::householder::Householder;
use super::scaling::Scale;
use super::{Field, report, tiles};
use crate::backend::cpu::layout::matrices::Matrices;
use crate::backend::cpu::layout::tile::Tile;
use crate::backend::cpu::plan::Plan;
use crate::backend::cpu::verdicts::{Statuses, Verdicts};
use crate::{Result, Shape};

/// Each column has a scale of its own, which changes no rounding, and keeps the digits of a small one.
pub(super) fn qr<T: Field>(
    plan: &Plan<T>,
    a: Matrices<'_>,
    q: Option<Matrices<'_>>,
    r: Matrices<'_>,
    statuses: Statuses<'_>,
) -> Result<()> {
    let (Shape { count, rows, columns }, inner) = (a.shape(), r.shape().rows);
    plan.share(count, &|groups| {
        let (mut qr, mut scales) = (Householder::new(plan, rows, columns, inner)?, Scale::list(columns)?);
        let mut triangle = Tile::new(plan, inner, columns)?;
        let mut basis = q.map(|_| Tile::new(plan, rows, inner)).transpose()?;
        for group in groups {
            let mut verdicts = Verdicts::new(&group);
            a.load(&group, &mut qr.factors);
            verdicts.check_finite(&qr.factors);
            Scale::take_each(&mut qr.factors, &mut scales);
            qr.factor();

            tiles::copy_upper(&qr.factors, &mut triangle);
            scales.iter().enumerate().for_each(|(j, scale)| scale.apply_to(&mut triangle, j..j + 1));
            verdicts.check_finite(&triangle);
            r.store(&group, &mut triangle);
            if let Some((q, basis)) = q.zip(basis.as_mut()) {
                qr.form(basis);
                q.store(&group, basis);
            }
            report(verdicts, &group, q.into_iter().chain([r]), statuses);
        }
        Ok(())
    })
}
