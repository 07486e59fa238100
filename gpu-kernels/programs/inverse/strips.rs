//! The inverse in strips, a block a matrix.

use core::marker::PhantomData;

use crate::Program;
use crate::abi::{Geometry, PIVOT_GROWTH, StripInverseArgs};
use crate::algorithms::inverse::strips::Elimination;
use crate::algorithms::lu::pivot::{Pivoting, RowOrder};
use crate::arch::memory::Word;
use crate::arch::shared::dynamic_shared_mem;
use crate::arch::thread::{block_idx_x, sync_threads_or, thread_idx_x};
use crate::arch::warp::WARP;
use crate::layout::tile::SharedColumns;
use crate::number::Number;
use crate::programs::lu::equilibration::entry;
use crate::programs::strips::own_warp;

const MOST_WARPS: u32 = 8;

/// A lane has `R` rows of a strip's `C` columns.
pub struct InverseInStrips<T, const R: usize, const C: usize>(PhantomData<T>);

impl<T: Number, const R: usize, const C: usize> Program for InverseInStrips<T, R, C> {
    type Args = StripInverseArgs;
    const GEOMETRY: Geometry = Geometry {
        rows: R as u32 * WARP,
        scratch: Elimination::<T, R, C>::BUFFERS + MOST_WARPS * SharedColumns::<T, R>::PITCH,
        ..Geometry::unbounded(T::FORMAT)
    };

    unsafe fn run(args: &StripInverseArgs) {
        let m = u64::from(block_idx_x());
        // SAFETY: there is a flag for each matrix.
        if args.wanted.is_given() && unsafe { entry(args.wanted, m, 0u32) } == 0 {
            return;
        }
        let mut elimination = Elimination::<T, R, C> {
            matrix: args.matrix.only(m),
            n: args.n,
            pivoting: Pivoting::new(args.n),
            order: RowOrder(dynamic_shared_mem()),
            warp: own_warp(),
            element: PhantomData,
        };
        // SAFETY: the operands have the block's matrix, in the shapes that `StripInverseArgs` states.
        unsafe {
            let is_bounded = elimination.run(|status| args.status.write(m, status));
            if !sync_threads_or(!is_bounded) {
                elimination.store_inverse(args.inverse.only(m));
            } else if thread_idx_x() == 0 {
                // Growth can also cause a zero pivot, or overflow, so it replaces their status.
                PIVOT_GROWTH.store_global(args.status.address + 4 * m);
            }
        }
    }
}
