//! C = alpha A B + beta C.

mod by_element;
mod span;
mod tiled;

pub use by_element::{Naive, Thin};
pub use span::SpanProduct;
pub use tiled::TiledProduct;

use crate::abi::Scaling;
use crate::layout::sums::Sums;
use crate::number::real::Real;

impl Scaling {
    fn reads_c(self) -> bool {
        self.beta != 0.0
    }

    /// Turns each sum within `rows` and `columns` into its element of the result.
    fn apply<M: Sums>(self, sums: &mut M, rows: u32, columns: u32, c: impl Fn(u32, u32) -> M::Real) {
        let (alpha, beta) = (M::Real::of(self.alpha), M::Real::of(self.beta));
        sums.for_each(|_, _, sum| *sum = alpha * *sum);
        if self.reads_c() {
            // Clamped, not skipped, so that the loads need no branches and can overlap.
            sums.for_each(|i, j, sum| *sum = *sum + beta * c(i.min(rows - 1), j.min(columns - 1)));
        }
    }
}
