//! The operations that read a lower triangle: its inverse, Cholesky, and the two in turn.

use std::mem;

use warpmat_kernels::abi::SUCCESS;

use super::blocked::{self, Sign};
use super::cholesky;
use super::lanes::{Kernel, Lanes};
use super::matrices::{Matrices, Part};
use super::number::Number;
use super::plan::Plan;
use super::tile::Tile;
use super::verdicts::{Statuses, Verdicts, are_moderate};
use crate::backend::TriangularTask;
use crate::base::region::Region;
use crate::{Diagonal, Fill, Result, Shape};

/// What is read of `a`, and what is written of `y`.
pub(super) fn parts(task: TriangularTask, a: Region, y: Region) -> (Part, Part) {
    let read =
        if task == TriangularTask::Inverse(Diagonal::Unit) { Part::StrictlyLower } else { Part::Lower };
    if a == y && task != TriangularTask::SpdInverse {
        (read, read)
    } else {
        (read, if y.packed { Part::Lower } else { Part::All })
    }
}

pub(super) fn run<T: Number>(
    task: TriangularTask,
    a: Matrices<'_>,
    y: Matrices<'_>,
    statuses: Statuses<'_>,
) -> Result<()> {
    let Shape { count, rows: n, .. } = a.shape();
    let plan = Plan::<T>::square(n);
    plan.share(count, &|groups| {
        let mut tile = Tile::new(&plan, n, n)?;
        // Blocks are inverted and multiplied out of place.
        let needs_spare = plan.blocked && task != TriangularTask::Cholesky;
        let mut spare = Tile::new(&plan, n, if needs_spare { n } else { 0 })?;
        for group in groups {
            let mut verdicts = Verdicts::new(&group);
            a.load(&group, &mut tile);
            match task {
                TriangularTask::Inverse(diagonal) => {
                    prepare_diagonal(diagonal, &mut tile, &mut verdicts);
                    verdicts.check_finite(&tile);
                    invert(&plan, &mut tile, &mut spare);
                }
                TriangularTask::Cholesky => cholesky::factor(&plan, &mut tile, &mut verdicts),
                TriangularTask::SpdInverse => {
                    cholesky::factor(&plan, &mut tile, &mut verdicts);
                    invert(&plan, &mut tile, &mut spare);
                    multiply_by_adjoint(&plan, &mut tile, &mut spare);
                }
            }
            tile.fill_upper(if task == TriangularTask::SpdInverse { Fill::Mirror } else { Fill::Zero });
            verdicts.check_fits(&tile, y.format());
            y.store(&group, &mut tile);
            verdicts.report(&group, y, statuses);
        }
        Ok(())
    })
}

/// Writes a unit diagonal, or fails each lane at the first zero of the one that was read.
fn prepare_diagonal<T: Number>(diagonal: Diagonal, tile: &mut Tile<T>, verdicts: &mut Verdicts) {
    match diagonal {
        Diagonal::Unit => (0..tile.rows).for_each(|k| tile.across_mut(k, k).fill(T::real(1.0))),
        Diagonal::NonUnit if are_moderate(tile.diagonals()) => {}
        Diagonal::NonUnit => verdicts.judge(|lane| {
            tile.diagonal(lane).position(|element| element.size() == 0.0).map_or(SUCCESS, |k| k as i32 + 1)
        }),
    }
}

/// L becomes L⁻¹.
fn invert<T: Number>(plan: &Plan<T>, tile: &mut Tile<T>, spare: &mut Tile<T>) {
    if !plan.blocked {
        return plan.run(Invert(tile));
    }
    bytemuck::fill_zeroes(spare.values_mut());
    blocked::invert_lower(tile.matrix(), spare.matrix_mut());
    mem::swap(tile, spare);
}

/// L becomes the lower triangle of Lᴴ L.
fn multiply_by_adjoint<T: Number>(plan: &Plan<T>, tile: &mut Tile<T>, spare: &mut Tile<T>) {
    if !plan.blocked {
        return plan.run(MultiplyByAdjoint(tile));
    }
    bytemuck::fill_zeroes(spare.values_mut());
    blocked::accumulate_lower(spare.matrix_mut(), Sign::Plus, tile.matrix().adjoint());
    mem::swap(tile, spare);
}

/// Forward substitution. Column j of the inverse needs only the columns of L from j on.
struct Invert<'a, T>(&'a mut Tile<T>);

impl<T: Number> Kernel<T> for Invert<'_, T> {
    #[inline(always)]
    fn run<L: Lanes<Number = T>>(self, lanes: L) {
        let mut a = self.0.vectors(lanes);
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
}

/// Element (i, j) needs only rows from i on of columns from j on, which are not yet overwritten.
struct MultiplyByAdjoint<'a, T>(&'a mut Tile<T>);

impl<T: Number> Kernel<T> for MultiplyByAdjoint<'_, T> {
    #[inline(always)]
    fn run<L: Lanes<Number = T>>(self, lanes: L) {
        let mut a = self.0.vectors(lanes);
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
}
