//! rcond of large matrices, a warp to each number.

use core::marker::PhantomData;

use crate::Program;
use crate::abi::{Geometry, SummaryArgs};
use crate::algorithms::inverse::gauss_jordan::reciprocal_condition;
use crate::arch::math::Instructions;
use crate::arch::warp::{WARP, lane_id, warp_reduce};
use crate::layout::strided::{split, status_of};
use crate::layout::view::strided;
use crate::number::{Number, Real};
use crate::programs::lu::determinant::warp_index;
use crate::programs::lu::equilibration::common;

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
        // SAFETY: the source is n by n, and the scales and the result have n columns.
        unsafe {
            let lift = if args.is_lifted { common(args.column_scales, m, args.n) } else { 0 };
            let element = |i: u32| args.source.only(m).get::<T>(i, j);
            let lifted = |i: u32| if lift == 0 { element(i) } else { element(i).scalbn(lift) };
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
                    .map(|j| args.source.only(m).get::<T>(i, j))
                    .map(|mean| if mean.is_finite() { mean } else { T::INFINITY })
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
