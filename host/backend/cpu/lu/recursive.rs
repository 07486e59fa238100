//! Recursive LU: LAPACK's `getrf2`.

use pulp::Arch;

use crate::backend::cpu::lanes::{Kernel, Lanes, dispatch};
use crate::backend::cpu::layout::view::{ViewMut, middle};
use crate::backend::cpu::matmul::blocked::{Sign, accumulate};
use crate::backend::cpu::number::Number;
use crate::backend::cpu::triangular::exchange::exchange_rows;
use crate::backend::cpu::triangular::recursive_solve::substitute_recursively;
use crate::{Diagonal, Triangle};

const PANEL: usize = 8;

/// Factors `a`, which may be taller than it is wide. Step k exchanges row k with row `swaps[k]`.
pub fn factor_lu<T: Number>(a: ViewMut<'_, T>, swaps: &mut [T]) {
    if swaps.len() <= PANEL {
        return dispatch(Arch::new(), Panel { a, swaps });
    }
    let split = middle(swaps.len(), PANEL);
    let ([mut left, mut right], (early, late)) = (a.split_columns(split), swaps.split_at_mut(split));
    factor_lu(left.reborrow(), early);
    exchange_rows(right.reborrow(), early);

    let ([l11, l21], [mut u12, mut rest]) = (left.split_rows(split), right.split_rows(split));
    substitute_recursively(l11.view(), Triangle::Lower, Diagonal::Unit, u12.reborrow());
    accumulate(rest.reborrow(), Sign::Minus, l21.view(), u12.view());
    factor_lu(rest, late);
    exchange_rows(l21, late);
    late.iter_mut().for_each(|row| *row += T::real(split as f64));
}

struct Panel<'a, T> {
    a: ViewMut<'a, T>,
    swaps: &'a mut [T],
}

impl<T: Number> Kernel<T> for Panel<'_, T> {
    #[inline(always)]
    fn run<L: Lanes<Number = T>>(self, lanes: L) {
        let Self { mut a, swaps } = self;
        let columns = swaps.len();
        for (k, swap) in swaps.iter_mut().enumerate() {
            let row = k + first_largest(lanes, &a.column(k)[k..]);
            *swap = T::real(row as f64);
            (0..columns).for_each(|j| a.column(j).swap(k, row));

            let [mut done, mut rest] = a.reborrow().split_columns(k + 1);
            let (pivot, multipliers) = done.column(k)[k..].split_first_mut().expect("a tall panel");
            // Below a zero pivot all is zero, and stays so.
            let divisor = lanes.repeat(if pivot.size() == 0.0 { T::real(1.0) } else { *pivot });
            for values in multipliers.chunks_mut(L::WIDTH) {
                lanes.store(values, lanes.div(lanes.load(values), divisor));
            }
            for j in 0..columns - k - 1 {
                let (top, below) = rest.column(j)[k..].split_first_mut().expect("a tall panel");
                let factor = lanes.repeat(-*top);
                for (values, multipliers) in below.chunks_mut(L::WIDTH).zip(multipliers.chunks(L::WIDTH)) {
                    lanes.store(values, lanes.mul_add(lanes.load(multipliers), factor, lanes.load(values)));
                }
            }
        }
    }
}

/// The place of the first value of the largest magnitude, where NaN counts for nothing.
#[inline(always)]
fn first_largest<L: Lanes>(lanes: L, values: &[L::Number]) -> usize {
    let mut largest = lanes.splat(0.0);
    for values in values.chunks(L::WIDTH) {
        let magnitudes = lanes.abs(lanes.load(values));
        largest = lanes.select(lanes.greater(magnitudes, largest), magnitudes, largest);
    }
    let largest = bytemuck::cast_slice::<_, L::Number>(&[largest]).iter().fold(0.0, |a, b| b.re().max(a));
    values.iter().position(|value| value.size() == largest).unwrap_or(0)
}
