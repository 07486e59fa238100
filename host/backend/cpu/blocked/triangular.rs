//! Cholesky, the triangular inverse, and products of which only the lower triangle is wanted.

use super::product::WHOLE_PATCHES;
use super::{Sign, View, ViewMut, accumulate, middle, pieces, substitute};
use crate::backend::cpu::number::Number;
use crate::{Diagonal, Triangle};

const LEAF: usize = 8;

/// A = L Lᴴ, in place. It leaves junk above the diagonal, and NaN for the root of a negative pivot.
pub(in crate::backend::cpu) fn factor<T: Number>(mut a: ViewMut<'_, T>) {
    let n = a.size().0;
    if n <= LEAF {
        for j in 0..n {
            for i in j..n {
                let rest = (0..j).fold(a[(i, j)], |rest, k| rest + -a[(i, k)] * a[(j, k)].conj());
                a[(i, j)] =
                    if i == j { T::real(rest.re().sqrt()) } else { rest.map(|part| part / a[(j, j)].re()) };
            }
        }
        return;
    }
    let split = middle(n, LEAF);
    let [[mut l11, mut l21], [_, mut rest]] = a.split_columns(split).map(|half| half.split_rows(split));
    factor(l11.reborrow());
    substitute(
        l11.view().conjugated_if(true),
        Triangle::Lower,
        Diagonal::NonUnit,
        l21.reborrow().transposed(),
    );
    accumulate_lower(rest.reborrow(), Sign::Minus, l21.view());
    factor(rest);
}

/// Solves L X = I. `x` must hold zeros.
pub(in crate::backend::cpu) fn invert_lower<T: Number>(l: View<'_, T>, mut x: ViewMut<'_, T>) {
    let n = x.size().0;
    (0..n).for_each(|k| x[(k, k)] = T::real(1.0));
    for columns in pieces(n, strip(n)) {
        let below = columns.start..n;
        let l = l.block(below.clone(), below.clone());
        substitute(l, Triangle::Lower, Diagonal::NonUnit, x.block(below, columns));
    }
}

/// Adds A Aᴴ to the lower triangle of `c`, or subtracts it. It leaves junk above the diagonal.
pub(in crate::backend::cpu) fn accumulate_lower<T: Number>(
    mut c: ViewMut<'_, T>,
    sign: Sign,
    a: View<'_, T>,
) {
    let (n, depth) = a.size();
    for columns in pieces(n, strip(n)) {
        let below = columns.start..n;
        let [left, right] = [&below, &columns].map(|rows| a.block(rows.clone(), 0..depth));
        accumulate(c.block(below, columns), sign, left, right.adjoint());
    }
}

/// The columns of a triangle that are taken as one rectangle. More would waste work above the diagonal.
fn strip(n: usize) -> usize {
    n.div_ceil(16 * WHOLE_PATCHES).max(1) * WHOLE_PATCHES
}
