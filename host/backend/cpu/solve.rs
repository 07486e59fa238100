//! A X = B, from the LU factors.

use super::blocked;
use super::lanes::{Kernel, Lanes, Real};
use super::lu::{Lu, swap_rows};
use super::matrices::Matrices;
use super::plan::Plan;
use super::tile::Tile;
use super::verdicts::Statuses;
use crate::{Diagonal, Result, Shape, Triangle};

/// The right-hand sides held at once, which bounds the tile however many there are.
const COLUMNS_AT_ONCE: usize = 256;

pub(super) fn solve<T: Real>(
    a: Matrices<'_>,
    b: Matrices<'_>,
    x: Matrices<'_>,
    statuses: Statuses<'_>,
) -> Result<()> {
    let Shape { count, rows: n, columns } = b.shape();
    let plan = Plan::<T>::square(n);
    plan.share(count, &|groups| {
        let mut lu = Lu::new(&plan, n)?;
        let mut tile = Tile::new(&plan, n, columns.min(COLUMNS_AT_ONCE))?;
        for group in groups {
            let mut verdicts = lu.factor(a, &group);
            for first in (0..columns).step_by(COLUMNS_AT_ONCE) {
                let piece = first..columns.min(first + COLUMNS_AT_ONCE);
                tile.columns = piece.len();
                b.columns(piece.clone()).load(&group, &mut tile);
                substitute(&plan, &mut lu, &mut tile);
                verdicts.check_finite(&tile);
                x.columns(piece).store(&group, &mut tile);
            }
            verdicts.report(&group, x, statuses);
        }
        Ok(())
    })
}

fn substitute<T: Real>(plan: &Plan<T>, lu: &mut Lu<T>, b: &mut Tile<T>) {
    if !plan.blocked {
        return plan.run(Substitute { lu, b });
    }
    blocked::exchange_rows(b.matrix_mut(), lu.exchanges());
    blocked::substitute(lu.factors.matrix(), Triangle::Lower, Diagonal::Unit, b.matrix_mut());
    blocked::substitute(lu.factors.matrix(), Triangle::Upper, Diagonal::NonUnit, b.matrix_mut());
}

struct Substitute<'a, T> {
    lu: &'a mut Lu<T>,
    b: &'a mut Tile<T>,
}

impl<T: Real> Kernel<T> for Substitute<'_, T> {
    #[inline(always)]
    fn run<L: Lanes<Real = T>>(self, lanes: L) {
        let (mut factors, swaps) = (self.lu.factors.vectors(lanes), self.lu.swaps.vectors(lanes));
        let mut b = self.b.vectors(lanes);
        let n = b.rows;
        for k in 0..n {
            swap_rows(lanes, &mut b, k, swaps[(k, 0)]);
        }
        for j in 0..b.columns {
            let x = b.column(j);
            for k in 0..n {
                let factor = lanes.neg(x[k]);
                lanes.add_scaled(&mut x[k + 1..], &factors.column(k)[k + 1..], factor);
            }
            for k in (0..n).rev() {
                x[k] = lanes.div(x[k], factors[(k, k)]);
                let factor = lanes.neg(x[k]);
                lanes.add_scaled(&mut x[..k], factors.column(k), factor);
            }
        }
    }
}
