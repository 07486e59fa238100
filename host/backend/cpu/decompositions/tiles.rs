//! The steps on whole tiles that lie between the factorisations.

use std::ops::Range;

use super::Field;
use super::scaling::Scale;
use super::small::Arithmetic;
use crate::backend::cpu::lanes::{Kernel, Lanes};
use crate::backend::cpu::layout::matrices::Matrices;
use crate::backend::cpu::layout::tile::Tile;
use crate::backend::cpu::matmul::blocked::{Sign, accumulate};
use crate::backend::cpu::number::Number;
use crate::backend::cpu::plan::Plan;
use crate::backend::cpu::verdicts::Verdicts;

/// Loads a group, fails the matrices that are not finite, and takes out their scale.
pub(super) fn receive<T: Field>(
    source: Matrices<'_>,
    group: &Range<usize>,
    tile: &mut Tile<T>,
    verdicts: &mut Verdicts,
) -> Scale {
    source.load(group, tile);
    verdicts.check_finite(tile);
    Scale::take(tile)
}

/// Multiplies a result by `scale`, fails the matrices that then do not fit, and stores the group.
pub(super) fn deliver<T: Field>(
    tile: &mut Tile<T>,
    scale: Scale,
    target: Matrices<'_>,
    group: &Range<usize>,
    verdicts: &mut Verdicts,
) {
    scale.apply(tile);
    verdicts.check_finite(tile);
    target.store(group, tile);
}

/// Copies the first `len(j)` elements of each column j that both have, and zeroes the rest of `target`.
fn copy_tops<T: Number>(source: &Tile<T>, target: &mut Tile<T>, len: impl Fn(usize) -> usize) {
    let (stride, width, rows) = (target.stride, target.width, source.rows.min(target.rows));
    bytemuck::fill_zeroes(target.values_mut());
    let columns =
        source.values().chunks(source.stride * width).zip(target.values_mut().chunks_mut(stride * width));
    for (j, (from, to)) in columns.enumerate() {
        let len = len(j).min(rows) * width;
        to[..len].copy_from_slice(&from[..len]);
    }
}

/// Cuts `source` to the size of `target`, or pads it with zeros.
pub(super) fn copy_corner<T: Number>(source: &Tile<T>, target: &mut Tile<T>) {
    copy_tops(source, target, |_| usize::MAX);
}

/// [`copy_corner`], with zeros below the diagonal.
pub(super) fn copy_upper<T: Number>(source: &Tile<T>, target: &mut Tile<T>) {
    copy_tops(source, target, |j| j + 1);
}

/// Replaces an upper triangle by its adjoint, and leaves what was above the diagonal.
pub(super) fn mirror_upper<T: Number>(tile: &mut Tile<T>) {
    for (i, j) in (0..tile.columns).flat_map(|j| (0..=j).map(move |i| (i, j))) {
        (0..tile.width).for_each(|lane| tile.set(lane, j, i, tile.get(lane, i, j).conj()));
    }
}

pub(super) fn set_identity<T: Number>(tile: &mut Tile<T>) {
    bytemuck::fill_zeroes(tile.values_mut());
    set_ones(tile, 0);
}

/// Puts ones on the diagonal, from column `first` on.
pub(super) fn set_ones<T: Number>(tile: &mut Tile<T>, first: usize) {
    let Tile { columns, stride, width, .. } = *tile;
    for j in first..columns {
        tile.values_mut()[(j * stride + j) * width..][..width].fill(T::real(1.0));
    }
}

/// `target` = `source` diag(`weights`), where the weights are one row.
pub(super) fn weigh_columns<T: Number>(source: &Tile<T>, weights: &Tile<T>, target: &mut Tile<T>) {
    let Tile { stride, width, .. } = *target;
    let columns = source.values().chunks(stride * width).zip(target.values_mut().chunks_mut(stride * width));
    for ((from, to), weights) in columns.zip(weights.values().chunks(width)) {
        if let [weight] = *weights {
            to.iter_mut().zip(from).for_each(|(to, &from)| *to = from * weight);
            continue;
        }
        for (to, from) in to.chunks_exact_mut(width).zip(from.chunks_exact(width)) {
            to.iter_mut().zip(from).zip(weights).for_each(|((to, &from), &weight)| *to = from * weight);
        }
    }
}

/// Which factor of a product is taken as its adjoint.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Adjoint {
    Neither,
    Left,
    Right,
}

/// C = A B.
pub(super) fn multiply<T: Number>(plan: &Plan<T>, [a, b, c]: [&mut Tile<T>; 3], adjoint: Adjoint) {
    bytemuck::fill_zeroes(c.values_mut());
    add_product(plan, [a, b, c], adjoint);
}

/// C += A B.
pub(super) fn add_product<T: Number>(plan: &Plan<T>, [a, b, c]: [&mut Tile<T>; 3], adjoint: Adjoint) {
    if !plan.blocked {
        return plan.run(Accumulate { a, b, c, adjoint });
    }
    let (a, b) = match adjoint {
        Adjoint::Neither => (a.matrix(), b.matrix()),
        Adjoint::Left => (a.matrix().adjoint(), b.matrix()),
        Adjoint::Right => (a.matrix(), b.matrix().adjoint()),
    };
    accumulate(c.matrix_mut(), Sign::Plus, a, b);
}

struct Accumulate<'a, T> {
    a: &'a mut Tile<T>,
    b: &'a mut Tile<T>,
    c: &'a mut Tile<T>,
    adjoint: Adjoint,
}

impl<T: Number> Kernel<T> for Accumulate<'_, T> {
    #[inline(always)]
    fn run<L: Lanes<Number = T>>(self, lanes: L) {
        let (mut a, mut b, mut c) = (self.a.vectors(lanes), self.b.vectors(lanes), self.c.vectors(lanes));
        for j in 0..c.columns {
            for k in 0..a.columns {
                match self.adjoint {
                    Adjoint::Neither => lanes.add_scaled(c.column(j), a.column(k), b[(k, j)]),
                    Adjoint::Left => c[(k, j)] = lanes.add(c[(k, j)], lanes.dot(a.column(k), b.column(j))),
                    Adjoint::Right => lanes.add_scaled(c.column(j), a.column(k), lanes.conj(b[(j, k)])),
                }
            }
        }
    }
}
