//! Forward substitution with one diagonal block.

use core::array;
use core::marker::PhantomData;

use crate::Program;
use crate::abi::{DIAGONAL_BLOCK, Geometry, SubstituteArgs};
use crate::arch::shared::{commit_copies, copy_async, dynamic_shared_mem, wait_for_copies};
use crate::arch::thread::{block_dim_x, block_idx_x, sync_threads, thread_idx_x};
use crate::image::{Image, strided};
use crate::real::{Divisor, Real};
use crate::strided::split;

const ORDER: u32 = DIAGONAL_BLOCK as u32;

/// L is in shared memory, and each thread has a whole column of B in its registers.
pub struct Substitute<T>(PhantomData<T>);

impl<T: Real> Program for Substitute<T> {
    type Args = SubstituteArgs;
    const GEOMETRY: Geometry =
        Geometry { scratch: ORDER * ORDER * T::BYTES, ..Geometry::unbounded(T::FORMAT) };

    unsafe fn run(args: &SubstituteArgs) {
        let (n, threads) = (args.n, u64::from(block_dim_x()));
        let (m, group) = split(block_idx_x().into(), args.columns.div_ceil(threads.max(1)));
        let l = Image::new(dynamic_shared_mem(), ORDER * T::BYTES, T::BYTES, T::FORMAT);
        for index in strided(thread_idx_x(), n * ORDER, block_dim_x()) {
            let (i, j) = (index / ORDER, index % ORDER);
            if j <= i {
                // SAFETY: the element is in the triangle.
                unsafe { copy_async::<T>(l.at(i, j), args.l.only(m).at(i, j), T::BYTES) };
            }
        }
        commit_copies();
        wait_for_copies::<0>();
        sync_threads();

        let j = group * threads + u64::from(thread_idx_x());
        if j >= args.columns {
            return;
        }
        let b = args.b.from(m, 0, j).holding(T::FORMAT);
        // SAFETY: the row is clamped to the column, which is this thread's.
        let mut x: [T; DIAGONAL_BLOCK] = array::from_fn(|i| unsafe { b.get((i as u32).min(n - 1), 0u32) });
        for i in 0..DIAGONAL_BLOCK {
            let row = i as u32;
            if row < n {
                for k in 0..DIAGONAL_BLOCK {
                    if k < i {
                        x[i] = (-l.get::<T>(row, k as u32)).fma(x[k], x[i]);
                    }
                }
                x[i] = if args.unit { x[i] } else { Divisor::new(l.get(row, row)).divide(x[i]) };
                // SAFETY: as above.
                unsafe { b.set(row, 0u32, x[i]) };
            }
        }
    }
}
