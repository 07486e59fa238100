//! The check of a triangular factor that least squares of full rank makes before it substitutes.

use core::marker::PhantomData;

use crate::Program;
use crate::abi::decomposition::{RankArgs, WorkLayout};
use crate::abi::{Geometry, NOT_FINITE, SUCCESS};
use crate::arch::memory::Word;
use crate::arch::thread::{block_dim_x, block_idx_x, sync_threads_or, thread_idx_x};
use crate::layout::work_area::{reduce, stream};
use crate::number::{Number, Real};

/// A block a matrix.
pub struct FullRank<T>(PhantomData<T>);

impl<T: Number> Program for FullRank<T> {
    type Args = RankArgs;
    const GEOMETRY: Geometry = Geometry { scratch: WorkLayout::SCRATCH, ..Geometry::unbounded(T::FORMAT) };

    unsafe fn run(args: &RankArgs) {
        let (m, n, threads) = (u64::from(block_idx_x()), args.n.get(), block_dim_x());
        let r = args.r.only(m).holding(T::FORMAT);
        // SAFETY: R is n by n. The diagonal stands in for what lies below it.
        let modulus = |i: u32, j: u32| unsafe { r.get::<T>(i.min(j), j).modulus() };
        let (cutoff, mut first, mut is_finite) = (T::Real::of(args.cutoff), n, true);
        let load = |index: u32| {
            let (i, j) = (args.n.divide(index), index - args.n.divide(index) * n);
            (j, modulus(i, j), modulus(j, j))
        };
        stream(thread_idx_x(), n * n, threads, load, |_, (j, element, diagonal)| {
            is_finite &= element.is_finite();
            first = if diagonal <= cutoff * element { first.min(j) } else { first };
        });
        let first = reduce(first, threads, u32::min);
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
