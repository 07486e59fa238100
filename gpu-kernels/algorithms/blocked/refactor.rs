//! The pivots of a matrix whose growth has overflowed the blocked LU, for its determinant.
//!
//! Growth can reach 2ⁿ⁻¹, which no shift beforehand has room for. So this elimination goes a column at
//! a time, and shifts a column down whenever it nears the top. It is slow, and all but never runs.

use core::marker::PhantomData;

use super::exchange::exchange;
use super::panel::{KEYS_BYTES, key, row_of_largest};
use super::shifts::entry;
use crate::Program;
use crate::abi::scaling::{Band, GROWTH_SHIFT, power_of_two};
use crate::abi::{Geometry, NOT_FINITE, RefactorArgs, SUCCESS};
use crate::arch::memory::Word;
use crate::arch::shared::dynamic_shared_mem;
use crate::arch::thread::{block_dim_x, block_idx_x, sync_threads, sync_threads_or, thread_idx_x};
use crate::arch::warp::{WARP, lane_id};
use crate::layout::image::strided;
use crate::layout::strided::status_of;
use crate::number::{Divisor, Number, Real};

/// A block a matrix. It leaves only the diagonal of the factors right.
pub struct Refactor<T>(PhantomData<T>);

impl<T: Number> Program for Refactor<T> {
    type Args = RefactorArgs;
    const GEOMETRY: Geometry = Geometry { scratch: KEYS_BYTES, ..Geometry::unbounded(T::FORMAT) };

    unsafe fn run(args: &RefactorArgs) {
        let (m, n) = (u64::from(block_idx_x()), args.n);
        let [a, lu] = [args.a, args.lu].map(|operand| operand.only(m).holding(T::FORMAT));
        let of_thread = |first: u32| strided(first + thread_idx_x(), n, block_dim_x());
        let of_warp = |first: u32| strided(first + thread_idx_x() / WARP, n, block_dim_x() / WARP);
        let of_lane = |first: u32| strided(first + lane_id(), n, WARP);
        let ceiling = T::Real::of(power_of_two(Band::of_matrix(T::FORMAT).ceiling));

        // SAFETY: every index is below n, the block has matrix `m` to itself, and between two barriers no
        // thread writes what another uses.
        unsafe {
            if status_of(args.status, m) != NOT_FINITE {
                return;
            }
            let mut finite = true;
            for j in of_warp(0) {
                for i in of_lane(0) {
                    let shift = entry(args.row_shifts, m, i) + entry(args.column_shifts, m, j);
                    let value: T = a.get(i, j);
                    finite &= value.is_finite();
                    lu.set(i, j, value.shifted(shift));
                }
            }
            if sync_threads_or(!finite) {
                return;
            }

            let mut status = SUCCESS;
            for k in 0..n {
                let best = of_thread(k).fold(0, |best, i| key(lu.get::<T>(i, k), i).max(best));
                let chosen = row_of_largest(best, dynamic_shared_mem());
                if thread_idx_x() == 0 {
                    (chosen + 1).store_global(args.pivots.only(m).at(0u32, k));
                }
                for j in of_thread(k) {
                    if exchange::<T>(lu, k, chosen, j.into()).larger_part() >= ceiling {
                        (k..n).for_each(|i| {
                            lu.set(i, j, lu.get::<T>(i, j).times(T::Real::of(power_of_two(GROWTH_SHIFT))))
                        });
                        let shift = entry(args.column_shifts, m, j) + GROWTH_SHIFT;
                        shift.store_global(args.column_shifts.only(m).at(0u32, j));
                    }
                }
                sync_threads();

                let pivot: T = lu.get(k, k);
                if pivot == T::ZERO {
                    status = k as i32 + 1;
                    break;
                }
                let divisor = Divisor::new(pivot);
                for j in of_warp(k + 1) {
                    let top: T = lu.get(k, j);
                    for i in of_lane(if top == T::ZERO { n } else { k + 1 }) {
                        lu.set(i, j, (-divisor.divide(lu.get(i, k))).fma(top, lu.get(i, j)));
                    }
                }
                sync_threads();
            }
            if thread_idx_x() == 0 {
                status.store_global(args.status + 4 * m);
            }
        }
    }
}
