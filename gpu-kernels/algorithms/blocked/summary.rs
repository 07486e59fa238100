//! Norms and determinants of large matrices, a warp to each number.

use core::marker::PhantomData;

use super::shifts::{common, entry};
use crate::Program;
use crate::abi::{Geometry, SummaryArgs};
use crate::algorithms::inverse::reciprocal_condition;
use crate::algorithms::lu::Determinant;
use crate::arch::math::Instructions;
use crate::arch::memory::Word;
use crate::arch::thread;
use crate::arch::warp::{WARP, lane_id, warp_reduce};
use crate::layout::image::strided;
use crate::layout::strided::{split, status_of};
use crate::number::{Number, Real};

fn warp_index() -> u64 {
    thread::index() / u64::from(WARP)
}

/// Writes a row: the mean magnitude in each column.
pub struct ColumnMeans<T>(PhantomData<T>);

impl<T: Number> Program for ColumnMeans<T> {
    type Args = SummaryArgs;
    const GEOMETRY: Geometry = Geometry::unbounded(T::FORMAT);

    unsafe fn run(args: &SummaryArgs) {
        let (m, j) = split(warp_index(), args.n.into());
        if m >= args.count {
            return;
        }
        let weight = T::Real::of_f32(args.n as f32).rough_reciprocal();
        // SAFETY: the source is n by n, and the shifts and the result have n columns.
        unsafe {
            let lift = if args.is_lifted { common(args.column_shifts, m, args.n) } else { 0 };
            let element = |i: u32| args.source.only(m).get::<T>(i, j);
            let lifted = |i: u32| if lift == 0 { element(i) } else { element(i).shifted(lift) };
            let add = |mean, i| lifted(i).modulus_times_plus(weight, mean);
            let mean =
                warp_reduce(strided(lane_id(), args.n, WARP).fold(T::Real::ZERO, add), WARP, |a, b| a + b);
            if lane_id() == 0 {
                args.result.only(m).set(0u32, j, mean);
            }
        }
    }
}

/// Writes rcond, from two rows of column means: A's and its inverse's.
pub struct Condition<T>(PhantomData<T>);

impl<T: Real> Program for Condition<T> {
    type Args = SummaryArgs;
    const GEOMETRY: Geometry = Geometry::unbounded(T::FORMAT);

    unsafe fn run(args: &SummaryArgs) {
        let m = warp_index();
        if m >= args.count {
            return;
        }
        // SAFETY: the source is 2 by n, and the status and the result have an entry for each matrix.
        unsafe {
            let [a, y] = [0u32, 1].map(|i| {
                let own = strided(lane_id(), args.n, WARP)
                    .map(|j| args.source.only(m).get(i, j))
                    .fold(T::ZERO, T::larger);
                warp_reduce(own, WARP, T::larger)
            });
            if lane_id() == 0 {
                args.result.only(m).set(
                    0u32,
                    0u32,
                    reciprocal_condition(a, y, args.n, status_of(args.status, m)),
                );
            }
        }
    }
}

/// Writes the determinant, or its sign and logarithm, from a finished LU.
pub struct LogDeterminant<T>(PhantomData<T>);

impl<T: Number> Program for LogDeterminant<T> {
    type Args = SummaryArgs;
    const GEOMETRY: Geometry = Geometry::unbounded(T::FORMAT);

    unsafe fn run(args: &SummaryArgs) {
        let m = warp_index();
        if m >= args.count {
            return;
        }
        let mut determinant = Determinant::ONE;
        // SAFETY: there are n pivots and shifts, and the status and the result have an entry for each matrix.
        unsafe {
            for k in strided(lane_id(), args.n, WARP) {
                determinant.undo_shift(entry(args.row_shifts, m, k) + entry(args.column_shifts, m, k));
                determinant.multiply(args.source.only(m).get::<T>(k, k));
                determinant
                    .exchange_rows((u32::load_global(args.pivots.only(m).at(0u32, k)) != k + 1).into());
            }
            let mut determinant = determinant.product_over(WARP);
            determinant.exchange_rows(entry(args.is_shuffled, m, 0u32) as u32 * (args.n - 1));
            if lane_id() != 0 {
                return;
            }
            let (result, status) = (args.result.only(m), status_of(args.status, m));
            match args.plain {
                true => result.holding(T::FORMAT).set(0u32, 0u32, determinant.value(status)),
                false => determinant.write(result, status),
            }
        }
    }
}
