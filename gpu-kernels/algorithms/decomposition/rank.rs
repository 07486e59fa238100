//! The check of a triangular factor that least squares of full rank makes before it substitutes.

use core::marker::PhantomData;

use crate::Program;
use crate::abi::decomposition::{Desks, RankArgs};
use crate::abi::{Geometry, NOT_FINITE, SUCCESS};
use crate::arch::memory::Word;
use crate::arch::thread::{block_dim_x, block_idx_x, sync_threads_or, thread_idx_x};
use crate::layout::desk::{reduce, stream};
use crate::layout::image::strided;
use crate::number::{Number, Real};

/// A block a matrix.
pub struct FullRank<T>(PhantomData<T>);

impl<T: Number> Program for FullRank<T> {
    type Args = RankArgs;
    const GEOMETRY: Geometry = Geometry { scratch: Desks::SCRATCH, ..Geometry::unbounded(T::FORMAT) };

    unsafe fn run(args: &RankArgs) {
        let (m, n, threads) = (u64::from(block_idx_x()), args.n.get(), block_dim_x());
        let r = args.r.only(m).holding(T::FORMAT);
        // SAFETY: R is n by n. The diagonal stands in for what lies below it.
        let modulus = |i: u32, j: u32| unsafe { r.get::<T>(i, j.max(i)).modulus() };
        let (mut largest, mut is_finite) = (T::Real::ZERO, true);
        let load = |index: u32| modulus(args.n.divide(index), index - args.n.divide(index) * n);
        stream(thread_idx_x(), n * n, threads, load, |_, modulus| {
            is_finite &= modulus.is_finite();
            largest = largest.larger(modulus);
        });
        let floor = T::Real::of(args.cutoff) * reduce(largest, threads, T::Real::larger);
        // SAFETY: as above.
        let is_negligible = |&k: &u32| unsafe { r.get::<T>(k, k).size() <= floor };
        let first =
            reduce(strided(thread_idx_x(), n, threads).find(is_negligible).unwrap_or(n), threads, u32::min);
        let status = match sync_threads_or(!is_finite) {
            true => NOT_FINITE,
            false if first < n => first as i32 + 1,
            false => SUCCESS,
        };
        if thread_idx_x() == 0 {
            // SAFETY: the status and the ranks have an entry for each matrix.
            unsafe {
                args.status.write(m, status);
                if status == SUCCESS { n } else { 0 }.store_global(args.ranks.only(m).address);
            }
        }
    }
}
