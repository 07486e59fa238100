//! Sorting each lane's values, with their vectors.

use crate::backend::cpu::lanes::Lanes;
use crate::backend::cpu::layout::tile::Vectors;
use crate::backend::cpu::triangular::exchange::partners;

/// By selection, which moves few columns.
#[inline(always)]
pub(super) fn sort_ascending<L: Lanes>(
    lanes: L,
    values: &mut [L::Vector],
    bases: &mut [Vectors<'_, L::Vector>],
) {
    for k in 0..values.len() - 1 {
        let (mut least, mut place) = (values[k], lanes.splat(k as f64));
        for (j, &value) in values.iter().enumerate().skip(k + 1) {
            let is_less = lanes.greater(least, value);
            least = lanes.select(is_less, value, least);
            place = lanes.select(is_less, lanes.splat(j as f64), place);
        }
        for j in partners::<L>(k, place, k..values.len()) {
            let chosen = lanes.equal(place, lanes.splat(j as f64));
            let (before, after) = values.split_at_mut(j);
            lanes.swap(chosen, &mut before[k], &mut after[0]);
            for basis in &mut *bases {
                let [first, second] = basis.column_pair(k, j);
                for (x, y) in first.iter_mut().zip(second) {
                    lanes.swap(chosen, x, y);
                }
            }
        }
    }
}
