//! Recursive Cholesky: LAPACK's `potrf2`.

use crate::backend::cpu::layout::view::{ViewMut, middle};
use crate::backend::cpu::matmul::blocked::Sign;
use crate::backend::cpu::number::Number;
use crate::backend::cpu::triangular::recursive::{LEAF, accumulate_lower};
use crate::backend::cpu::triangular::recursive_solve::substitute_recursively;
use crate::{Diagonal, Triangle};

/// A = L Lᴴ, in place. It leaves junk above the diagonal, and NaN for the root of a negative pivot.
pub fn factor_cholesky<T: Number>(mut a: ViewMut<'_, T>) {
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
    factor_cholesky(l11.reborrow());
    substitute_recursively(
        l11.view().conjugated_if(true),
        Triangle::Lower,
        Diagonal::NonUnit,
        l21.reborrow().transposed(),
    );
    accumulate_lower(rest.reborrow(), Sign::Minus, l21.view());
    factor_cholesky(rest);
}
