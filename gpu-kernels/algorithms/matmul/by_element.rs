//! Products in which each element of C is summed on its own, straight from device memory.

use core::marker::PhantomData;

use crate::Program;
use crate::abi::{Geometry, ProductArgs, Strided};
use crate::arch::math::Instructions;
use crate::arch::thread;
use crate::arch::warp::warp_reduce;
use crate::number::real::{Real, Stored};

/// A thread an element, in ascending k, with every operation rounded: the same bits on any device.
pub struct Naive<S>(PhantomData<S>);

impl<S: Stored> Program for Naive<S> {
    type Args = ProductArgs;
    const GEOMETRY: Geometry = Geometry::unbounded(S::STORED);

    unsafe fn run(args: &ProductArgs) {
        let Some(element) = Element::locate::<S>(args, thread::index()) else { return };
        let mut sum = S::Real::ZERO;
        for k in 0..args.depth {
            // SAFETY: k is below the depth.
            let (a, b) = unsafe { element.factors::<S::Real>(k) };
            sum = sum + a * b;
            if S::Real::widens(S::STORED) && args.native {
                sum = S::Real::widen(S::STORED, sum.narrow(S::STORED));
            }
        }
        // SAFETY: the element is this thread's alone.
        unsafe { element.finish(args, sum) };
    }
}

/// A few lanes an element, sharing its sum: for results with few rows or columns, which would leave a tile empty.
pub struct Thin<S>(PhantomData<S>);

impl<S: Stored> Program for Thin<S> {
    type Args = ProductArgs;
    const GEOMETRY: Geometry = Geometry::unbounded(S::STORED);

    unsafe fn run(args: &ProductArgs) {
        /// The terms whose loads are in flight together.
        const TERMS: usize = 8;
        let lanes = 1u32 << args.lanes_log2;
        let (lane, step) = (thread::index() & u64::from(lanes - 1), u64::from(lanes));
        let element = Element::locate::<S>(args, thread::index() >> args.lanes_log2);

        let mut sum = S::Real::ZERO;
        if let Some(element) = element {
            let mut k = lane;
            while k + (TERMS as u64 - 1) * step < args.depth {
                // SAFETY: the last of these k is below the depth.
                let terms: [(S::Real, _); TERMS] =
                    core::array::from_fn(|term| unsafe { element.factors(k + term as u64 * step) });
                sum = terms.into_iter().fold(sum, |sum, (a, b)| a.fma(b, sum));
                k += TERMS as u64 * step;
            }
            while k < args.depth {
                // SAFETY: k is below the depth.
                let (a, b) = unsafe { element.factors::<S::Real>(k) };
                sum = a.fma(b, sum);
                k += step;
            }
        }
        let sum = warp_reduce(sum, lanes, |a, b| a + b);
        if let (Some(element), 0) = (element, lane) {
            // SAFETY: of the element's lanes, only this one writes.
            unsafe { element.finish(args, sum) };
        }
    }
}

/// An element of C, with its row of A and its column of B.
#[derive(Clone, Copy)]
struct Element {
    row: Strided,
    column: Strided,
    c: Strided,
}

impl Element {
    fn locate<S: Stored>(args: &ProductArgs, index: u64) -> Option<Self> {
        let (m, i, j) = args.extent.locate(index);
        let (row, column) =
            (args.a.from(m, i, 0).holding(S::STORED), args.b.from(m, 0, j).holding(S::STORED));
        (m < args.extent.count).then_some(Self { row, column, c: args.c.from(m, i, j) })
    }

    unsafe fn factors<T: Real>(self, k: u64) -> (T, T) {
        // SAFETY: the caller vouches for k.
        unsafe { (self.row.get(0u32, k), self.column.get(k, 0u32)) }
    }

    unsafe fn finish<T: Real>(self, args: &ProductArgs, sum: T) {
        let mut value = T::of(args.scaling.alpha) * sum;
        // SAFETY: `locate` found the element within C.
        unsafe {
            if args.scaling.reads_c() {
                value = value + T::of(args.scaling.beta) * self.c.get(0u32, 0u32);
            }
            self.c.set(0u32, 0u32, value);
        }
    }
}
