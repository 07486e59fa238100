//! Least squares and the pseudoinverse.
//!
//! If A is tall, A = Q S for a square S, and X = S⁺ Qᴴ B. If it is wide, Aᴴ = Q S, and X = Q S⁺ᴴ B.

use std::ops::Range;

use warpmat_kernels::abi::SUCCESS;
use warpmat_kernels::abi::substitution::{Half, Sweep};

use super::householder::{Householder, Product};
use super::scaling::Scale;
use super::svd::{Reduction, Singular};
use super::tiles::{self, Adjoint};
use super::{Field, upright};
use crate::backend::Sweeps;
use crate::backend::cpu::layout::matrices::Matrices;
use crate::backend::cpu::layout::memory::Block;
use crate::backend::cpu::layout::tile::Tile;
use crate::backend::cpu::plan::{MAX_WIDTH, Plan};
use crate::backend::cpu::triangular::sweeps::substitute;
use crate::backend::cpu::verdicts::{Statuses, Verdicts};
use crate::{Result, Shape};

type Ranks = [i32; MAX_WIDTH];

pub(super) fn pinv<T: Field>(
    plan: &Plan<T>,
    [a, y, ranks]: [Matrices<'_>; 3],
    cutoff: f64,
    statuses: Statuses<'_>,
) -> Result<()> {
    // Q U Σ⁺ Vᴴ is the pseudoinverse's adjoint.
    let (a, is_wide) = upright(a);
    let (Shape { count, rows, columns: n }, y) = (a.shape(), if is_wide { y } else { y.adjoint() });
    plan.share(count, &|groups| {
        let mut singular = Singular::new(plan, a.shape(), Some(n))?;
        let (mut square, mut long) = (Tile::new(plan, n, n)?, Tile::new(plan, rows, n)?);
        for group in groups {
            let (scale, mut verdicts) = singular.decompose(a, &group);
            let Singular { reduction, values, vectors: [u, v], spare, .. } = &mut singular;
            let found = invert_above(cutoff, values);
            tiles::weigh_columns(u, values, spare);
            tiles::multiply(plan, [spare, v, &mut square], Adjoint::Right);
            reduction.expand(&square, &mut long);
            tiles::deliver(&mut long, Scale::default().over(scale), y, &group, &mut verdicts);
            report(verdicts, &group, y, (ranks, found), statuses);
        }
        Ok(())
    })
}

pub(super) fn by_svd<T: Field>(
    plan: &Plan<T>,
    [a, b, x, ranks]: [Matrices<'_>; 4],
    cutoff: f64,
    statuses: Statuses<'_>,
) -> Result<()> {
    let (a, is_wide) = upright(a);
    let (Shape { count, columns: n, .. }, k) = (a.shape(), b.shape().columns);
    plan.share(count, &|groups| {
        let mut singular = Singular::new(plan, a.shape(), Some(k))?;
        let (mut sides, mut coordinates) = (Sides::new(plan, b, x)?, Tile::new(plan, n, k)?);
        for group in groups {
            let (scale, mut verdicts) = singular.decompose(a, &group);
            let Singular { reduction, values, vectors: [u, v], spare, .. } = &mut singular;
            let (found, (from, to)) = (invert_above(cutoff, values), if is_wide { (v, u) } else { (u, v) });
            tiles::weigh_columns(to, values, spare);
            sides.solve(reduction, scale, &group, &mut verdicts, |short| {
                tiles::multiply(plan, [from, short, &mut coordinates], Adjoint::Left);
                tiles::multiply(plan, [spare, &mut coordinates, short], Adjoint::Neither);
            });
            report(verdicts, &group, x, (ranks, found), statuses);
        }
        Ok(())
    })
}

pub(super) fn by_qr<T: Field>(
    plan: &Plan<T>,
    [a, b, x, ranks]: [Matrices<'_>; 4],
    cutoff: f64,
    statuses: Statuses<'_>,
) -> Result<()> {
    let (a, is_wide) = upright(a);
    let Shape { count, rows, columns: n } = a.shape();
    let sweeps = Sweeps::one(Sweep::new(if is_wide { Half::Lower } else { Half::Upper }, false));
    plan.share(count, &|groups| {
        let mut reduction = Reduction(Some(Householder::new(plan, rows, n, b.shape().columns)?));
        let (mut sides, mut r, mut no_swaps) =
            (Sides::new(plan, b, x)?, Tile::new(plan, n, n)?, Tile::new(plan, n, 1)?);
        let mut of_columns = Scale::list(n)?;
        for group in groups {
            let (qr, mut verdicts) =
                (reduction.0.as_mut().expect("it was made above"), Verdicts::new(&group));
            let scale = tiles::receive(a, &group, &mut qr.factors, &mut verdicts);
            Scale::take_each(&mut qr.factors, &mut of_columns);
            qr.factor();
            tiles::copy_upper(&qr.factors, &mut r);
            verdicts.judge(|lane| first_dependent_column(&r, lane, cutoff).map_or(SUCCESS, |j| j as i32 + 1));
            if is_wide {
                tiles::mirror_upper(&mut r);
            }
            sides.solve(&mut reduction, scale, &group, &mut verdicts, |short| {
                // The columns that were scaled are A's, or else its rows.
                Scale::divide_rows(short, if is_wide { &of_columns } else { &[] });
                substitute(plan, sweeps, &mut r, &mut no_swaps, short);
                Scale::divide_rows(short, if is_wide { &[] } else { &of_columns });
            });
            report(verdicts, &group, x, (ranks, [n as i32; MAX_WIDTH]), statuses);
        }
        Ok(())
    })
}

/// Replaces each singular value by its reciprocal, or by 0 if it is not above the cutoff.
fn invert_above<T: Field>(cutoff: f64, values: &mut Tile<T>) -> Ranks {
    let mut ranks = [0; MAX_WIDTH];
    for (lane, rank) in ranks.iter_mut().enumerate().take(values.width) {
        let threshold = cutoff * values.get(lane, 0, 0).re();
        for j in 0..values.columns {
            let value = values.get(lane, 0, j).re();
            values.set(lane, 0, j, T::real(if value > threshold { value.recip() } else { 0.0 }));
            *rank += i32::from(value > threshold);
        }
    }
    ranks
}

fn first_dependent_column<T: Field>(r: &Tile<T>, lane: usize, cutoff: f64) -> Option<usize> {
    let largest_above = |j| (0..j).map(|i| r.get(lane, i, j).modulus()).fold(0.0, f64::max);
    (0..r.columns).find(|&j| r.get(lane, j, j).modulus() <= cutoff * largest_above(j))
}

fn report(
    verdicts: Verdicts,
    group: &Range<usize>,
    result: Matrices<'_>,
    (ranks, found): (Matrices<'_>, Ranks),
    statuses: Statuses<'_>,
) {
    for (lane, matrix) in group.clone().enumerate() {
        ranks.set_index(matrix, 0, if verdicts.status(lane) == SUCCESS { found[lane] } else { 0 });
    }
    verdicts.report(group, result, statuses);
}

/// The right-hand sides on their way to being solutions. Each has a scale of its own.
struct Sides<'a, T> {
    b: Matrices<'a>,
    x: Matrices<'a>,
    /// With as many rows as Q, and as S.
    long: Tile<T>,
    short: Tile<T>,
    scales: Block<Scale>,
}

impl<'a, T: Field> Sides<'a, T> {
    fn new(plan: &Plan<T>, b: Matrices<'a>, x: Matrices<'a>) -> Result<Self> {
        let (Shape { rows: m, columns: k, .. }, n) = (b.shape(), x.shape().rows);
        let (long, short) = (Tile::new(plan, m.max(n), k)?, Tile::new(plan, m.min(n), k)?);
        Ok(Self { b, x, long, short, scales: Scale::list(k)? })
    }

    /// `solve_square` multiplies by S⁺, or by its adjoint if A is wide.
    fn solve(
        &mut self,
        reduction: &mut Reduction<T>,
        scale_of_a: Scale,
        group: &Range<usize>,
        verdicts: &mut Verdicts,
        solve_square: impl FnOnce(&mut Tile<T>),
    ) {
        let Self { b, x, long, short, scales } = self;
        if scales.is_empty() {
            return;
        }
        let is_wide = b.shape().rows < x.shape().rows;
        let (sides, solutions) = if is_wide { (short, long) } else { (long, short) };
        b.load(group, sides);
        verdicts.check_finite(sides);
        Scale::take_each(sides, scales);
        if is_wide {
            solve_square(sides);
            reduction.expand(sides, solutions);
        } else {
            reduction.multiply(Product::Adjoint, sides);
            tiles::copy_corner(sides, solutions);
            solve_square(solutions);
        }
        for (j, scale) in scales.iter().enumerate() {
            scale.over(scale_of_a).apply_to(solutions, j..j + 1);
        }
        verdicts.check_finite(solutions);
        x.store(group, solutions);
    }
}
