//! Pivot growth in large matrices, by the rules of [`growth`](crate::abi::growth).
//!
//! No step waits to see which matrix has it. So each kernel of the cure is launched for all, and ends at once for most.

use core::array;
use core::marker::PhantomData;

use super::equilibration::{ABREAST, entry, largest_in_warp};
use super::exchange::exchange;
use super::panel::{KEYS_BYTES, key, row_of_largest};
use crate::Program;
use crate::abi::growth::shuffled_column;
use crate::abi::scaling::{ZERO_EXPONENT, power_of_two};
use crate::abi::{Geometry, GrowthArgs, NOT_FINITE, PIVOT_GROWTH, SUCCESS, UnshuffleArgs};
use crate::algorithms::lu::growth::{bound, unshuffle_column};
use crate::arch::memory::Word;
use crate::arch::shared::dynamic_shared_mem;
use crate::arch::thread;
use crate::arch::thread::{block_dim_x, block_idx_x, sync_threads, sync_threads_or, thread_idx_x};
use crate::arch::warp::{WARP, lane_id};
use crate::layout::strided::{split, status_of};
use crate::layout::view::strided;
use crate::number::{Divisor, Number, Real};

/// The bound on a column of U, from the `exponent` that it had in the scaled matrix.
fn bound_of_column<T: Real>(exponent: i32, n: u32) -> T {
    bound(T::of(power_of_two(exponent.max(f64::MIN_EXP) - 1)), n)
}

/// Fails the matrices whose U has outgrown them, a warp a column. That replaces any other status.
pub struct MeasureGrowth<T>(PhantomData<T>);

impl<T: Number> Program for MeasureGrowth<T> {
    type Args = GrowthArgs;
    const GEOMETRY: Geometry = Geometry::unbounded(T::FORMAT);

    unsafe fn run(args: &GrowthArgs) {
        let (m, j) = split(thread::index() / u64::from(WARP), args.n.into());
        if m >= args.count {
            return;
        }
        let (column, j) = (args.lu.from(m, 0, j).holding(T::FORMAT), j as u32);
        // SAFETY: no row is beyond the diagonal, and each vector has an entry for each column. Lanes that
        // race for a status write the same value.
        unsafe {
            let exponent = entry(args.exponents, m, j) + entry(args.column_scales, m, j);
            let (bound, mut is_bounded) = (bound_of_column(exponent, args.n), true);
            for first in strided(lane_id(), j + 1, ABREAST as u32 * WARP) {
                let values: [T; ABREAST] =
                    array::from_fn(|index| column.get((first + index as u32 * WARP).min(j), 0u32));
                (0..ABREAST).for_each(|index| is_bounded &= values[index].is_below(bound));
            }
            if !is_bounded {
                PIVOT_GROWTH.store_global(args.status + 4 * m);
            }
        }
    }
}

/// Loads such a matrix again with its columns shuffled, and factors it, as LAPACK's `getf2` does.
///
/// It has one block a matrix, so it is slow, and all but never runs.
pub struct Reshuffle<T>(PhantomData<T>);

impl<T: Number> Program for Reshuffle<T> {
    type Args = GrowthArgs;
    const GEOMETRY: Geometry = Geometry { scratch: KEYS_BYTES, ..Geometry::unbounded(T::FORMAT) };

    unsafe fn run(args: &GrowthArgs) {
        let m = u64::from(block_idx_x());
        // SAFETY: the block has matrix `m` to itself, and a barrier comes between the reading and the
        // writing of its status.
        unsafe {
            let has_grown = status_of(args.status, m) == PIVOT_GROWTH;
            let is_shuffled = has_grown && Self::load(args, m);
            let status = if is_shuffled { Self::factor(args, m) } else { NOT_FINITE };
            if thread_idx_x() == 0 {
                u32::from(is_shuffled).store_global(args.is_shuffled.only(m).address);
            }
            if thread_idx_x() == 0 && has_grown {
                status.store_global(args.status + 4 * m);
            }
        }
    }
}

fn of_thread(first: u32, n: u32) -> impl Iterator<Item = u32> {
    strided(first + thread_idx_x(), n, block_dim_x())
}

fn of_warp(first: u32, n: u32) -> impl Iterator<Item = u32> {
    strided(first + thread_idx_x() / WARP, n, block_dim_x() / WARP)
}

fn of_lane(first: u32, n: u32) -> impl Iterator<Item = u32> {
    strided(first + lane_id(), n, WARP)
}

/// Each needs the whole block, with matrix `m` of the launch to itself.
impl<T: Number> Reshuffle<T> {
    /// Also writes the exponents of the scaled columns. It tells whether the matrix is finite.
    unsafe fn load(args: &GrowthArgs, m: u64) -> bool {
        let (n, a, lu) = (args.n, args.a.only(m), args.lu.only(m).holding(T::FORMAT));
        let mut is_finite = true;
        for j in of_warp(0, n) {
            let (source, mut exponent) = (shuffled_column(n, j), ZERO_EXPONENT);
            // SAFETY: every index is below n, and column `j` is this warp's.
            unsafe {
                for i in of_lane(0, n) {
                    let scale_exponent = entry(args.row_scales, m, i) + entry(args.column_scales, m, source);
                    let value = a.get::<T>(i, source).scalbn(scale_exponent);
                    (is_finite, exponent) = (is_finite & value.is_finite(), exponent.max(value.exponent()));
                    lu.set(i, j, value);
                }
                let exponent = largest_in_warp(exponent);
                if lane_id() == 0 {
                    exponent.store_global(args.exponents.only(m).at(0u32, j));
                }
            }
        }
        !sync_threads_or(!is_finite)
    }

    /// It gives the status, and stops at a failure.
    unsafe fn factor(args: &GrowthArgs, m: u64) -> i32 {
        let (n, lu) = (args.n, args.lu.only(m).holding(T::FORMAT));
        // SAFETY: every index is below n, and between two barriers no thread writes what another uses.
        unsafe {
            for k in 0..n {
                let best = of_thread(k, n).fold(0, |best, i| key(lu.get::<T>(i, k), i).max(best));
                let (chosen, mut has_grown) = (row_of_largest(best, dynamic_shared_mem()), false);
                if thread_idx_x() == 0 {
                    (chosen + 1).store_global(args.pivots.only(m).at(0u32, k));
                }
                for j in of_thread(0, n) {
                    let bound = bound_of_column(entry(args.exponents, m, j), n);
                    has_grown |= !exchange::<T>(lu, k, chosen, j.into()).is_below(bound) & (j >= k);
                }
                if sync_threads_or(has_grown) {
                    return PIVOT_GROWTH;
                }
                let pivot: T = lu.get(k, k);
                if pivot == T::ZERO {
                    return k as i32 + 1;
                }
                of_thread(k + 1, n).for_each(|i| lu.set(i, k, Divisor::new(pivot).divide(lu.get(i, k))));
                sync_threads();
                for j in of_warp(k + 1, n) {
                    let top: T = lu.get(k, j);
                    for i in of_lane(if top == T::ZERO { n } else { k + 1 }, n) {
                        lu.set(i, j, (-lu.get::<T>(i, k)).fma(top, lu.get(i, j)));
                    }
                }
                sync_threads();
            }
        }
        SUCCESS
    }
}

/// Makes A's solution, or inverse, of the shuffled matrix's, a thread a column.
pub struct Unshuffle<T>(PhantomData<T>);

impl<T: Number> Program for Unshuffle<T> {
    type Args = UnshuffleArgs;
    const GEOMETRY: Geometry = Geometry::unbounded(T::FORMAT);

    unsafe fn run(args: &UnshuffleArgs) {
        let (m, j) = split(thread::index(), args.columns);
        let x = args.x.from(m, 0, j).holding(T::FORMAT);
        // SAFETY: the matrix is one of the launch, with n rows, and column `j` is this thread's.
        unsafe {
            if m < args.count && entry(args.is_shuffled, m, 0u32) != 0 {
                unshuffle_column::<T>(args.n, |i| x.get(i, 0u32), |i, value| x.set(i, 0u32, value));
            }
        }
    }
}
