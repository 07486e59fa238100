//! The inverse of a triangle, and its product with its adjoint: LAPACK's `trtri` and `lauum`.

use std::mem;

use warpmat_kernels::abi::SUCCESS;

use crate::Diagonal;
use crate::backend::cpu::lanes::{Kernel, Lanes};
use crate::backend::cpu::layout::tile::{Tile, Vectors};
use crate::backend::cpu::matmul::blocked::Sign;
use crate::backend::cpu::number::Number;
use crate::backend::cpu::plan::Plan;
use crate::backend::cpu::triangular::recursive::{accumulate_lower, invert_lower};
use crate::backend::cpu::verdicts::{Verdicts, are_moderate};

/// Writes a unit diagonal, or fails each lane at the first zero of the one that was read.
pub fn prepare_diagonal<T: Number>(diagonal: Diagonal, tile: &mut Tile<T>, verdicts: &mut Verdicts) {
    match diagonal {
        Diagonal::Unit => (0..tile.rows).for_each(|k| tile.across_mut(k, k).fill(T::real(1.0))),
        Diagonal::NonUnit if are_moderate(tile.diagonals()) => {}
        Diagonal::NonUnit => verdicts.judge(|lane| {
            tile.diagonal(lane).position(|element| element.size() == 0.0).map_or(SUCCESS, |k| k as i32 + 1)
        }),
    }
}

/// L becomes L⁻¹.
pub fn invert<T: Number>(plan: &Plan<T>, tile: &mut Tile<T>, spare: &mut Tile<T>) {
    if !plan.blocked {
        return plan.run(Invert(tile));
    }
    bytemuck::fill_zeroes(spare.values_mut());
    invert_lower(tile.matrix(), spare.matrix_mut());
    mem::swap(tile, spare);
}

/// L becomes the lower triangle of Lᴴ L.
pub fn multiply_by_adjoint<T: Number>(plan: &Plan<T>, tile: &mut Tile<T>, spare: &mut Tile<T>) {
    if !plan.blocked {
        return plan.run(MultiplyByAdjoint(tile));
    }
    bytemuck::fill_zeroes(spare.values_mut());
    accumulate_lower(spare.matrix_mut(), Sign::Plus, tile.matrix().adjoint());
    mem::swap(tile, spare);
}

struct Invert<'a, T>(&'a mut Tile<T>);

impl<T: Number> Kernel<T> for Invert<'_, T> {
    #[inline(always)]
    fn run<L: Lanes<Number = T>>(self, lanes: L) {
        invert_in_lanes(lanes, self.0.vectors(lanes));
    }
}

/// Forward substitution. Column j of the inverse needs only the columns of L from j on.
#[inline(always)]
pub fn invert_in_lanes<L: Lanes>(lanes: L, mut a: Vectors<'_, L::Vector>) {
    let n = a.rows;
    for k in 0..n {
        a[(k, k)] = lanes.div(lanes.splat(1.0), a[(k, k)]);
    }
    for j in 0..n {
        let factor = lanes.neg(a[(j, j)]);
        for element in &mut a.column(j)[j + 1..] {
            *element = lanes.mul(*element, factor);
        }
        for k in j + 1..n {
            let [x, l] = a.column_pair(j, k);
            x[k] = lanes.mul(x[k], l[k]);
            let factor = lanes.neg(x[k]);
            lanes.add_scaled(&mut x[k + 1..], &l[k + 1..], factor);
        }
    }
}

struct MultiplyByAdjoint<'a, T>(&'a mut Tile<T>);

impl<T: Number> Kernel<T> for MultiplyByAdjoint<'_, T> {
    #[inline(always)]
    fn run<L: Lanes<Number = T>>(self, lanes: L) {
        multiply_by_adjoint_in_lanes(lanes, self.0.vectors(lanes));
    }
}

/// Element (i, j) needs only rows from i on of columns from j on, which are not yet overwritten.
#[inline(always)]
pub fn multiply_by_adjoint_in_lanes<L: Lanes>(lanes: L, mut a: Vectors<'_, L::Vector>) {
    let n = a.rows;
    for j in 0..n {
        for i in j..n {
            let mut sum = lanes.splat(0.0);
            for k in i..n {
                sum = lanes.mul_add(lanes.conj(a[(k, i)]), a[(k, j)], sum);
            }
            a[(i, j)] = sum;
        }
    }
}
