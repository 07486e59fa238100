//! Matrices that fill vectors on their own: recursive algorithms whose work is nearly all products.
//!
//! Every sum runs in the order of the plain algorithm, one multiply-add a term. So the bits depend
//! neither on the block sizes nor on the threads, and two equal rows cancel exactly.

mod lu;
mod product;
mod substitute;
mod triangular;
mod view;

use std::ops::Range;

pub(super) use lu::{exchange_rows, factor as factor_lu};
pub(super) use product::{Sign, accumulate};
pub(super) use substitute::substitute;
pub(super) use triangular::{accumulate_lower, factor as factor_cholesky, invert_lower};
pub(super) use view::{View, ViewMut};

/// pulp's vectors are aligned only as their elements, and so would straddle cache lines.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct Aligned<V>(V);

/// Where a recursion splits `n`: near the middle, on a multiple of `leaf`.
fn middle(n: usize, leaf: usize) -> usize {
    n.div_ceil(2 * leaf) * leaf
}

/// Cuts `0..len` into ranges of `most`, and a last one that may be shorter.
#[inline(always)]
fn pieces(len: usize, most: usize) -> impl Iterator<Item = Range<usize>> {
    (0..len).step_by(most).map(move |start| start..len.min(start + most))
}
