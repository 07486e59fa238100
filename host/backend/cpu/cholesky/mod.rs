//! A = L Lᴴ, in place in a tile's lower triangle: LAPACK's `potrf`.

pub mod recursive;

use crate::backend::cpu::cholesky::recursive::factor_cholesky;
use crate::backend::cpu::lanes::{Kernel, Lanes};
use crate::backend::cpu::layout::tile::{Tile, Vectors};
use crate::backend::cpu::number::Number;
use crate::backend::cpu::plan::Plan;
use crate::backend::cpu::verdicts::Verdicts;

/// Any element that is not finite reaches its row's pivot, so the pivots are the whole check.
pub fn factor<T: Number>(plan: &Plan<T>, tile: &mut Tile<T>, verdicts: &mut Verdicts) {
    if plan.blocked {
        factor_cholesky(tile.matrix_mut());
    } else {
        plan.run(Factor(tile));
    }
    // The root of a negative pivot is NaN.
    verdicts.check_pivots(tile.diagonals(), |root| root == 0.0 || root.is_nan());
}

struct Factor<'a, T>(&'a mut Tile<T>);

impl<T: Number> Kernel<T> for Factor<'_, T> {
    #[inline(always)]
    fn run<L: Lanes<Number = T>>(self, lanes: L) {
        factor_in_lanes(lanes, self.0.vectors(lanes));
    }
}

#[inline(always)]
pub fn factor_in_lanes<L: Lanes>(lanes: L, mut a: Vectors<'_, L::Vector>) {
    for j in 0..a.columns {
        for k in 0..j {
            let [finished, column] = a.column_pair(k, j);
            lanes.add_scaled(&mut column[j..], &finished[j..], lanes.neg(lanes.conj(finished[j])));
        }
        let root = lanes.sqrt(a[(j, j)]);
        a[(j, j)] = root;
        for element in &mut a.column(j)[j + 1..] {
            *element = lanes.div_by_real(*element, root);
        }
    }
}
