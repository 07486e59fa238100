//! The check of a triangular factor that least squares makes before it substitutes.

use core::marker::PhantomData;

use crate::Program;
use crate::abi::decomposition::{RankArgs, WorkLayout, is_certainly_full};
use crate::abi::{Geometry, NOT_FINITE, SUCCESS, Strided};
use crate::arch::memory::Word;
use crate::arch::thread::{block_dim_x, block_idx_x, sync_threads, sync_threads_or, thread_idx_x};
use crate::layout::work_area::{reduce, stream};
use crate::number::{Number, Real};

/// A block a matrix.
pub struct FullRank<T>(PhantomData<T>);

impl<T: Number> Program for FullRank<T> {
    type Args = RankArgs;
    const GEOMETRY: Geometry = Geometry { scratch: WorkLayout::SCRATCH, ..Geometry::unbounded(T::FORMAT) };

    unsafe fn run(args: &RankArgs) {
        let (m, n) = (u64::from(block_idx_x()), args.n.get());
        let [r, inverse] = [args.r, args.inverse].map(|array| array.only(m).holding(T::FORMAT));
        // SAFETY: both are n by n, and the inverse is the launch's to replace.
        let status = unsafe {
            if args.inverse.is_given() { Self::certify(args, r, inverse) } else { Self::check(args, r) }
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

impl<T: Number> FullRank<T> {
    /// Hands `take` what `load` gives for each of this thread's elements, with its row and column.
    fn for_each<V: Copy>(args: &RankArgs, load: impl Fn(u32, u32) -> V, mut take: impl FnMut(u32, u32, V)) {
        let (n, place) =
            (args.n.get(), |index| (args.n.divide(index), index - args.n.divide(index) * args.n.get()));
        let load = |index| load(place(index).0, place(index).1);
        stream(thread_idx_x(), n * n, block_dim_x(), load, |index, value| {
            take(place(index).0, place(index).1, value)
        });
    }

    /// Fails at the first diagonal element that is negligible in its column.
    unsafe fn check(args: &RankArgs, r: Strided) -> i32 {
        // SAFETY: the caller vouches for R. The diagonal stands in for what lies below it.
        let modulus = |i: u32, j: u32| unsafe { r.get::<T>(i.min(j), j).modulus() };
        let (cutoff, mut first, mut is_finite) = (T::Real::of(args.cutoff), u32::MAX, true);
        Self::for_each(
            args,
            |i, j| (modulus(i, j), modulus(j, j)),
            |_, j, (element, diagonal)| {
                is_finite &= element.is_finite();
                first = if diagonal <= cutoff * element { first.min(j) } else { first };
            },
        );
        let first = reduce(first, block_dim_x(), u32::min);
        match sync_threads_or(!is_finite) {
            true => NOT_FINITE,
            false if first < args.n.get() => first as i32 + 1,
            false => SUCCESS,
        }
    }

    /// Fails unless the rank [`is_certainly_full`].
    unsafe fn certify(args: &RankArgs, r: Strided, inverse: Strided) -> i32 {
        let element = |of: Strided, i: u32, j: u32| {
            // SAFETY: the caller vouches for both triangles.
            if i <= j { unsafe { of.get::<T>(i, j) } } else { T::ZERO }
        };
        // Each is scaled by the other's first element, so only a huge condition makes a square overflow.
        let (scales, mut squares) = ([inverse, r].map(|of| element(of, 0, 0).re()), [T::Real::ZERO; 2]);
        Self::for_each(
            args,
            |i, j| [r, inverse].map(|of| element(of, i, j)),
            |_, _, both| {
                squares = [0, 1].map(|of| both[of].times(scales[of]).square_plus(squares[of]));
            },
        );
        let [of_r, of_inverse] = squares.map(|own| reduce(own, block_dim_x(), |a, b| a + b).to_f64());
        let is_certain = is_certainly_full(of_r, of_inverse, args.cutoff);
        if args.is_replaced {
            sync_threads();
            Self::for_each(
                args,
                |i, j| element(r, i, j),
                |i, j, value| {
                    if i <= j {
                        let unit = if i == j { T::ONE } else { T::ZERO };
                        // SAFETY: the caller vouches for the inverse, which every thread has read.
                        unsafe { inverse.set(i, j, if is_certain { value } else { unit }) };
                    }
                },
            );
        }
        if is_certain { SUCCESS } else { NOT_FINITE }
    }
}
