//! Forward substitution of a few right-hand sides with a large triangle, which is read once from device memory.
//!
//! A thread has a row. In each round one warp solves for some rows, and all later rows then lose their share.

use core::array;
use core::marker::PhantomData;

use crate::Program;
use crate::abi::substitution::{STREAMED_ROWS, StreamedArgs};
use crate::abi::{Geometry, NOT_FINITE};
use crate::algorithms::triangular::range::scales_into_range;
use crate::arch::memory::Word;
use crate::arch::shared::dynamic_shared_mem;
use crate::arch::stay_rolled;
use crate::arch::thread::{block_dim_x, block_idx_x, sync_threads, sync_threads_or, thread_idx_x};
use crate::arch::warp::{WARP, lane_id, warp_reduce_max, warp_shuffle_idx};
use crate::layout::view::strided;
use crate::number::{Divisor, Number, Real};

/// A block takes `C` right-hand sides, and a round `STEPS` columns of the triangle.
pub struct Streamed<T, const C: usize, const STEPS: usize>(PhantomData<T>);

impl<T: Number, const C: usize, const STEPS: usize> Streamed<T, C, STEPS> {
    /// Shared memory holds the solved rows, and then a number for each warp and right-hand side.
    const SOLVED_BYTES: u32 = (STREAMED_ROWS * C) as u32 * T::BYTES;

    fn solved(i: u32, c: usize) -> u32 {
        dynamic_shared_mem() + (i * C as u32 + c as u32) * T::BYTES
    }

    /// The largest of each of the block's `keys`.
    fn largest(keys: [u32; C]) -> [u32; C] {
        let slot = |warp: u32, c: usize| {
            dynamic_shared_mem() + Self::SOLVED_BYTES + 4 * (warp * C as u32 + c as u32)
        };
        let keys = keys.map(warp_reduce_max);
        if lane_id() == 0 {
            (0..C).for_each(|c| keys[c].store_shared(slot(thread_idx_x() / WARP, c)));
        }
        sync_threads();
        array::from_fn(|c| {
            warp_reduce_max(u32::load_shared(slot(lane_id().min(block_dim_x() / WARP - 1), c)))
        })
    }
}

impl<T: Number, const C: usize, const STEPS: usize> Program for Streamed<T, C, STEPS> {
    type Args = StreamedArgs;
    const GEOMETRY: Geometry = Geometry {
        rows: STREAMED_ROWS as u32,
        columns: C as u32,
        scratch: Self::SOLVED_BYTES + 4 * (STREAMED_ROWS * C) as u32 / WARP,
        ..Geometry::unbounded(T::FORMAT)
    };

    unsafe fn run(args: &StreamedArgs) {
        let groups = args.columns.div_ceil(C as u32).max(1);
        let (m, first) = (u64::from(block_idx_x() / groups), block_idx_x() % groups * C as u32);
        // Padding repeats the last row and the last column. The reduction tells ptxas that the warp stays together.
        let (i, warp) = (thread_idx_x().min(args.n - 1), warp_reduce_max(thread_idx_x() / WARP));
        let [row, sides] = [args.l, args.x].map(|operand| operand.from(m, i.into(), 0).holding(T::FORMAT));
        // SAFETY: the row exists, and no column is beyond the diagonal or the last.
        let (mut x, diagonal): ([T; C], _) = unsafe {
            let x = array::from_fn(|c| sides.get(0u32, (first + c as u32).min(args.columns - 1)));
            (x, Divisor::new(if args.unit { T::ONE } else { row.get(0u32, i) }))
        };
        let mut scales = [[T::Real::ONE; 2]; C];
        if !args.is_scaled {
            scales = Self::largest(x.map(|value| value.larger_part().high_bits())).map(scales_into_range);
        }
        x = array::from_fn(|c| x[c].times(scales[c][0]));

        for start in strided(0, args.n, STEPS as u32) {
            stay_rolled();
            let (owner, mut l) = (start / WARP, [T::ZERO; STEPS]);
            if warp >= owner {
                // SAFETY: as above.
                l = array::from_fn(|step| unsafe { row.get(0u32, i.min(start + step as u32)) });
            }
            if warp == owner {
                for step in 0..STEPS {
                    let k = start + step as u32;
                    // Other lanes' rows make do with a quotient that may be an ulp off, which shortens the chain.
                    let known = x.map(|value| warp_shuffle_idx(diagonal.estimate(value), k, WARP));
                    x = array::from_fn(|c| if i > k { (-l[step]).fma(known[c], x[c]) } else { x[c] });
                }
                if (start..start + STEPS as u32).contains(&thread_idx_x()) {
                    x = x.map(|value| diagonal.divide(value));
                    (0..C).for_each(|c| x[c].store_shared(Self::solved(thread_idx_x(), c)));
                }
            }
            sync_threads();
            if warp > owner {
                for step in 0..STEPS {
                    x = array::from_fn(|c| {
                        (-l[step]).fma(T::load_shared(Self::solved(start + step as u32, c)), x[c])
                    });
                }
            }
        }

        let mut is_finite = true;
        for c in 0..C {
            let value = x[c].times(scales[c][1]);
            if thread_idx_x() < args.n && first + (c as u32) < args.columns {
                is_finite &= value.is_finite();
                // SAFETY: the element is this thread's, and the barriers came after all loads.
                unsafe { sides.set(0u32, first + c as u32, value) };
            }
        }
        if sync_threads_or(!is_finite) && thread_idx_x() == 0 && args.status.address != 0 {
            // SAFETY: the status has an entry for the matrix. Blocks that race for it write the same value.
            unsafe { args.status.write(m, NOT_FINITE) };
        }
    }
}
