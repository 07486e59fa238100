//! An LU's row exchanges: LAPACK's `laswp`.

use std::ops::Range;
use std::{iter, slice};

use crate::backend::cpu::lanes::Lanes;
use crate::backend::cpu::layout::tile::Vectors;
use crate::backend::cpu::layout::view::{ViewMut, pieces};
use crate::backend::cpu::number::Number;

/// B becomes P B.
pub fn exchange_rows<T: Number>(mut b: ViewMut<'_, T>, swaps: &[T]) {
    let mut others = [0; 64];
    for steps in pieces(swaps.len(), others.len()) {
        others.iter_mut().zip(&swaps[steps.clone()]).for_each(|(other, row)| *other = row.re() as usize);
        for j in 0..b.size().1 {
            let column = b.column(j);
            steps.clone().zip(&others).for_each(|(k, &other)| column.swap(k, other));
        }
    }
}

/// Exchanges row `k` with each lane's `other` row, which is not above row `first`.
#[inline(always)]
pub fn swap_rows<L: Lanes>(
    lanes: L,
    a: &mut Vectors<'_, L::Vector>,
    k: usize,
    other: L::Vector,
    first: usize,
) {
    for i in partners::<L>(k, other, first..a.rows) {
        let chosen = lanes.equal(other, lanes.splat(i as f64));
        for column in a.each_column() {
            let (upper, lower) = column.split_at_mut(i.max(k));
            lanes.swap(chosen, &mut upper[i.min(k)], &mut lower[0]);
        }
    }
}

/// The numbers besides `k` that some lane of `others` may hold, each once. All are in `range`, and below 64.
#[inline(always)]
pub fn partners<L: Lanes>(k: usize, others: L::Vector, range: Range<usize>) -> impl Iterator<Item = usize> {
    let numbers: &[L::Number] = bytemuck::cast_slice(slice::from_ref(&others));
    let held = || numbers.iter().fold(0u64, |set, number| set | 1 << number.re() as u8);
    let mut set = if range.len() <= L::FEW_PARTNERS { (1 << range.end) - (1 << range.start) } else { held() }
        & !(1 << k);
    iter::from_fn(move || {
        let lowest = (set != 0).then(|| set.trailing_zeros() as usize);
        set &= set.wrapping_sub(1);
        lowest
    })
}
