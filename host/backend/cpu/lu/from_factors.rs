//! Solves with a triangle, with factors, or with a positive definite matrix.

use warpmat_kernels::abi::scaling::{INFINITE_EXPONENT, SafeRange, power_of_two};
use warpmat_kernels::abi::substitution::Exchanged;

use super::equilibration::{largest, scale_column};
use crate::backend::System;
use crate::backend::cpu::cholesky;
use crate::backend::cpu::layout::matrices::{Matrices, Part};
use crate::backend::cpu::layout::tile::Tile;
use crate::backend::cpu::lu::{growth, load_pivots};
use crate::backend::cpu::number::Number;
use crate::backend::cpu::plan::Plan;
use crate::backend::cpu::triangular::sweeps::{COLUMNS_AT_ONCE, substitute};
use crate::backend::cpu::verdicts::{Statuses, Verdicts};
use crate::base::region::Region;
use crate::{Result, Shape};

/// With `factor_first`, the system's matrix is replaced by its Cholesky factor.
pub fn solve<'a, T: Number>(
    system: System,
    matrices: impl Fn(Region) -> Matrices<'a>,
    factor_first: bool,
    statuses: Option<Statuses<'_>>,
) -> Result<()> {
    let Shape { count, rows: n, columns } = system.b.shape;
    let part = match (system.pivots, system.sweeps.reads_diagonal()) {
        (Some(_), _) => Part::All,
        (None, true) => Part::Lower,
        (None, false) => Part::StrictlyLower,
    };
    let (a, b, x) = (matrices(system.a).only(part), matrices(system.b), matrices(system.x));
    let pivots = system.pivots.map(matrices);
    // Lanes across a few matrices would leave most of them idle, where one matrix's columns fill them.
    let plan = if columns > COLUMNS_AT_ONCE { Plan::<T>::new([n, n, columns], 0) } else { Plan::square(n) };
    plan.share(count, &|groups| {
        let (mut triangles, mut swaps) = (Tile::new(&plan, n, n)?, Tile::new(&plan, n, 1)?);
        let mut sides = Tile::new(&plan, n, columns.min(COLUMNS_AT_ONCE))?;
        for group in groups {
            let mut verdicts = Verdicts::new(&group);
            if columns > 0 {
                a.load(&group, &mut triangles);
                pivots.inspect(|&pivots| load_pivots(pivots, &group, &mut swaps, &mut verdicts));
                if factor_first {
                    cholesky::factor(&plan, &mut triangles, &mut verdicts);
                } else if system.sweeps.reads_diagonal() {
                    verdicts.check_pivots(triangles.diagonals(), |element| element == 0.0);
                }
                if pivots.is_some() {
                    growth::check_factors(
                        &triangles,
                        system.sweeps.exchanged == Exchanged::After,
                        &mut verdicts,
                    );
                }
            }
            for first in (0..columns).step_by(COLUMNS_AT_ONCE) {
                let piece = first..columns.min(first + COLUMNS_AT_ONCE);
                sides.columns = piece.len();
                b.columns(piece.clone()).load(&group, &mut sides);
                let scales = bring_into_range(&mut sides, group.len());
                substitute(&plan, system.sweeps, &mut triangles, &mut swaps, &mut sides);
                scales.into_iter().for_each(|(lane, j, scale_exponent)| {
                    scale_column(&mut sides, lane, j, |_| -scale_exponent)
                });
                verdicts.check_finite(&sides);
                x.columns(piece).store(&group, &mut sides);
            }
            statuses.inspect(|&statuses| verdicts.report(&group, x, statuses));
        }
        Ok(())
    })
}

/// Scales the columns that are near either end of the range, and gives each one's lane, number and scale.
fn bring_into_range<T: Number>(sides: &mut Tile<T>, lanes: usize) -> Vec<(usize, usize, i32)> {
    let range = SafeRange::of_right_hand_side(T::FORMAT);
    let (below, above) =
        (sides.lanes_below(power_of_two(range.ceiling)), sides.lanes_above(power_of_two(range.floor - 1)));
    let mut scales = Vec::new();
    for lane in (0..lanes).filter(|&lane| !below[lane] || !above[lane]) {
        for j in 0..sides.columns {
            let exponents = (0..sides.rows).map(|i| sides.get(lane, i, j).exponent());
            let scale_exponent =
                range.scale_exponent(largest(exponents.filter(|&exponent| exponent != INFINITE_EXPONENT)));
            if scale_exponent != 0 {
                scale_column(sides, lane, j, |_| scale_exponent);
                scales.push((lane, j, scale_exponent));
            }
        }
    }
    scales
}
