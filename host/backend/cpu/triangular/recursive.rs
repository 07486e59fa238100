//! The recursive triangular inverse, and products of which only the lower triangle is wanted.

use crate::backend::cpu::layout::view::{View, ViewMut, pieces};
use crate::backend::cpu::matmul::blocked::{Sign, WHOLE_PATCHES, accumulate};
use crate::backend::cpu::number::Number;
use crate::backend::cpu::triangular::recursive_solve::substitute_recursively;
use crate::{Diagonal, Triangle};

pub const LEAF: usize = 8;

/// Solves L X = I. `x` must hold zeros.
pub fn invert_lower<T: Number>(l: View<'_, T>, mut x: ViewMut<'_, T>) {
    let n = x.size().0;
    (0..n).for_each(|k| x[(k, k)] = T::real(1.0));
    for columns in pieces(n, strip(n)) {
        let below = columns.start..n;
        let l = l.block(below.clone(), below.clone());
        substitute_recursively(l, Triangle::Lower, Diagonal::NonUnit, x.block(below, columns));
    }
}

/// Adds A Aᴴ to the lower triangle of `c`, or subtracts it. It leaves junk above the diagonal.
pub fn accumulate_lower<T: Number>(mut c: ViewMut<'_, T>, sign: Sign, a: View<'_, T>) {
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
