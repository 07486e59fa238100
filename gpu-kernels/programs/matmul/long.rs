//! Small results of long sums, such as XᵀX of a tall X: a warp a result, straight from device memory.
//!
//! Neighbouring lanes take k in turn, and each such group holds one patch of the result.

use core::array;
use core::marker::PhantomData;

use crate::Program;
use crate::abi::{Geometry, PATCH, ProductArgs, Strided};
use crate::arch::warp::{WARP, lane_id, warp_reduce};
use crate::arch::{opaque, thread};
use crate::layout::strided::split;
use crate::number::{Number, Stored};
use crate::programs::matmul::{Weights, add_terms};

/// The loads of `TERMS` values of k are in flight together. The depth must fit in a `u32`.
pub struct Long<S, const TERMS: usize>(PhantomData<S>);

impl<S: Stored, const TERMS: usize> Program for Long<S, TERMS> {
    type Args = ProductArgs;
    const GEOMETRY: Geometry = Geometry::unbounded(S::STORED);

    unsafe fn run(args: &ProductArgs) {
        let (m, lanes) = (thread::index() / u64::from(WARP), 1 << args.lanes_log2);
        if m >= args.extent.count {
            return;
        }
        let (rows, columns, patch) = (args.extent.rows, args.extent.columns, PATCH as u64);
        let (across, down) = split((lane_id() >> args.lanes_log2).into(), rows.div_ceil(patch));
        let (i, j, lane) = (down * patch, across * patch, lane_id() & (lanes - 1));

        // Rows and columns beyond the result repeat its last, and their sums are dropped.
        let lines = |factor: Strided, first: u64, len: u64| -> [Strided; PATCH] {
            array::from_fn(|line| factor.from(0, (first + line as u64).min(len - 1), 0).holding(S::STORED))
        };
        let (a, b, depth) = args.factors(m);
        let (a, b) = (lines(a, i, rows), lines(b.transposed(), j, columns));
        let load = |lines: &[Strided; PATCH], k: u32| -> [S::Number; PATCH] {
            // SAFETY: the lines exist, and k is below the depth.
            array::from_fn(|line| unsafe { lines[line].get(0u32, k) })
        };

        let mut sums = [[S::Number::ZERO; PATCH]; PATCH];
        let add = |(a, b): ([S::Number; PATCH], [S::Number; PATCH])| {
            for r in 0..PATCH {
                for c in 0..PATCH {
                    sums[r][c] = a[r].fma(b[c], sums[r][c]);
                }
            }
        };
        // If rustc saw k step, it would keep an address in registers for every load in flight.
        let factors = |k: u64| {
            let k = opaque(k as u32);
            (load(&a, k), load(&b, k))
        };
        add_terms::<_, TERMS>(lane, depth, lanes, factors, add);

        for r in 0..PATCH {
            for c in 0..PATCH {
                let (sum, i, j) = (warp_reduce(sums[r][c], lanes, |a, b| a + b), i + r as u64, j + c as u64);
                if lane == 0 && i < rows && j < columns {
                    // SAFETY: the element exists, and of its lanes only this one writes.
                    unsafe { Weights::new(args.scaling, args.imaginary).finish(sum, args.c.from(m, i, j)) };
                }
            }
        }
    }
}
