//! Products in which each element of C is summed on its own, straight from device memory.

use core::array;
use core::marker::PhantomData;

use crate::Program;
use crate::abi::{Extent, Geometry, ProductArgs, Strided, TotalArgs};
use crate::arch::thread;
use crate::arch::warp::{lane_id, warp_reduce};
use crate::number::{Number, Stored};
use crate::programs::matmul::{Weights, add_terms};

/// The terms of a shared sum whose loads are in flight together.
const TERMS: usize = 8;

/// A thread an element, in ascending k, with every operation rounded: the same bits on any device.
pub struct Naive<S>(PhantomData<S>);

impl<S: Stored> Program for Naive<S> {
    type Args = ProductArgs;
    const GEOMETRY: Geometry = Geometry::unbounded(S::STORED);

    unsafe fn run(args: &ProductArgs) {
        let Some(element) = Element::locate::<S>(args, thread::index()) else { return };
        let mut sum = S::Number::ZERO;
        for k in 0..element.depth {
            // SAFETY: k is below the depth.
            let (a, b) = unsafe { element.factors::<S::Number>(k) };
            sum = sum + a * b;
            if S::Number::widens(S::STORED) && args.native {
                sum = S::Number::widen(S::STORED, sum.narrow(S::STORED));
            }
        }
        // SAFETY: the element is this thread's alone.
        unsafe { Weights::new(args.scaling, args.imaginary).finish(sum, element.c) };
    }
}

/// A few lanes an element, sharing its sum: for results with few rows or columns, which would leave a tile empty.
pub struct Thin<S>(PhantomData<S>);

impl<S: Stored> Program for Thin<S> {
    type Args = ProductArgs;
    const GEOMETRY: Geometry = Geometry::unbounded(S::STORED);

    unsafe fn run(args: &ProductArgs) {
        let (lanes, element) = (1 << args.lanes_log2, thread::index() >> args.lanes_log2);
        let (lane, element) = (lane_id() & (lanes - 1), Element::locate::<S>(args, element));
        let mut sum = S::Number::ZERO;
        if let Some(element) = element {
            // SAFETY: it is given only k below the depth.
            let load = |k| unsafe { element.factors::<S::Number>(k) };
            add_terms::<_, TERMS>(lane, element.depth, lanes, load, |(a, b)| sum = a.fma(b, sum));
        }
        let sum = warp_reduce(sum, lanes, |a, b| a + b);
        if let (Some(element), 0) = (element, lane) {
            // SAFETY: of the element's lanes, only this one writes.
            unsafe { Weights::new(args.scaling, args.imaginary).finish(sum, element.c) };
        }
    }
}

/// For thin results of short sums, where an element would not repay its thread.
///
/// A thread takes `ROWS` elements of a column, far apart, so that neighbouring threads stay in neighbouring rows.
pub struct Short<S, const ROWS: usize>(PhantomData<S>);

impl<S: Stored, const ROWS: usize> Program for Short<S, ROWS> {
    type Args = ProductArgs;
    const GEOMETRY: Geometry = Geometry { rows: ROWS as u32, ..Geometry::unbounded(S::STORED) };

    unsafe fn run(args: &ProductArgs) {
        let (rows, apart) = (args.extent.rows, args.extent.rows.div_ceil(ROWS as u64));
        let (m, i, j) = Extent { rows: apart, ..args.extent }.locate_either_way(thread::index(), args.across);
        if m >= args.extent.count {
            return;
        }
        // Rows beyond the result repeat its last, and their sums are dropped.
        let row = |r: usize| i + r as u64 * apart;
        let a: [_; ROWS] = array::from_fn(|r| args.a.from(m, row(r).min(rows - 1), 0).holding(S::STORED));
        let (b, mut sums) = (args.b.from(m, 0, j).holding(S::STORED), [S::Number::ZERO; ROWS]);
        for k in 0..args.depth as u32 {
            // SAFETY: the rows exist, and k is below the depth.
            let (a, b): ([S::Number; ROWS], _) = unsafe { (a.map(|a| a.get(0u32, k)), b.get(k, 0u32)) };
            sums = array::from_fn(|r| a[r].fma(b, sums[r]));
        }
        let weights = Weights::new(args.scaling, args.imaginary);
        for r in 0..ROWS {
            if row(r) < rows {
                // SAFETY: the element is this thread's alone.
                unsafe { weights.finish(sums[r], args.c.from(m, row(r), j)) };
            }
        }
    }
}

/// A few lanes an element, adding up its slices' sums.
pub struct Total<T>(PhantomData<T>);

impl<T: Number> Program for Total<T> {
    type Args = TotalArgs;
    const GEOMETRY: Geometry = Geometry::unbounded(T::FORMAT);

    unsafe fn run(args: &TotalArgs) {
        let (lanes, (m, i, j)) =
            (1 << args.lanes_log2, args.extent.locate(thread::index() >> args.lanes_log2));
        let (lane, exists) = (lane_id() & (lanes - 1), m < args.extent.count);
        let products = args.products.from(m * args.slices, i, j).holding(T::FORMAT);
        // SAFETY: an element that exists has a sum in each slice.
        let load = |slice| unsafe { products.only(slice).get::<T>(0u32, 0u32) };
        let mut sum = T::ZERO;
        add_terms::<_, TERMS>(lane, if exists { args.slices } else { 0 }, lanes, load, |term| {
            sum = sum + term
        });
        let sum = warp_reduce(sum, lanes, |a, b| a + b);
        if exists && lane == 0 {
            // SAFETY: of the element's lanes, only this one writes.
            unsafe { Weights::new(args.scaling, args.imaginary).finish(sum, args.c.from(m, i, j)) };
        }
    }
}

/// An element of C, with its row of A and its column of B.
#[derive(Clone, Copy)]
struct Element {
    row: Strided,
    column: Strided,
    depth: u64,
    c: Strided,
}

impl Element {
    fn locate<S: Stored>(args: &ProductArgs, index: u64) -> Option<Self> {
        let (m, i, j) = args.extent.locate_either_way(index, args.across);
        let (a, b, depth) = args.factors(m);
        let (row, column) = (a.from(0, i, 0).holding(S::STORED), b.from(0, 0, j).holding(S::STORED));
        (m < args.extent.count).then_some(Self { row, column, depth, c: args.c.from(m, i, j) })
    }

    unsafe fn factors<T: Number>(self, k: u64) -> (T, T) {
        // SAFETY: the caller vouches for k.
        unsafe { (self.row.get(0u32, k), self.column.get(k, 0u32)) }
    }
}
