//! The scales of large matrices, by the rules of [`scaling`](crate::abi::scaling).
//!
//! Every matrix comes through here, as no step waits to see which needs it. One that does not is read once.

use core::array;
use core::marker::PhantomData;
use core::ops::Range;

use crate::Program;
use crate::abi::scaling::{INFINITE_EXPONENT, ZERO_EXPONENT};
use crate::abi::{Geometry, MeasureArgs, NOT_FINITE, RESCALED_GROUPS, RescaleArgs, Strided};
use crate::arch::memory::Word;
use crate::arch::thread;
use crate::arch::warp::{WARP, lane_id, warp_reduce, warp_vote_ballot};
use crate::layout::strided::split;
use crate::layout::view::strided;
use crate::number::{Number, Real};

/// So many loads a lane are in flight together.
pub const ABREAST: usize = 4;

/// Entry `k` of matrix `m`'s vector of exponents or scales.
///
/// # Safety
///
/// The vector must have that entry.
pub unsafe fn entry(vector: Strided, m: u64, k: impl Into<u64>) -> i32 {
    // SAFETY: the caller vouches for the entry.
    unsafe { i32::load_global(vector.only(m).at(0u32, k)) }
}

pub fn largest_in_warp(value: i32) -> i32 {
    warp_reduce(value as u32, WARP, |a, b| (a as i32).max(b as i32) as u32) as i32
}

/// The least of `value` over `0..n`, by a whole warp.
fn least_of(n: u32, value: impl Fn(u32) -> i32) -> i32 {
    -largest_in_warp(-strided(lane_id(), n, WARP).map(value).fold(i32::MAX, i32::min))
}

/// What all of matrix `m`'s `n` scales raise by, at least. The whole warp must call this together.
///
/// # Safety
///
/// The vector must have those entries.
pub unsafe fn common(scales: Strided, m: u64, n: u32) -> i32 {
    // SAFETY: the caller vouches for the entries.
    least_of(n, |k| unsafe { entry(scales, m, k) }).max(0)
}

/// The matrix and the group of columns that fall to this warp, and that group's columns.
fn group_of_warp(columns: u64, group: u64) -> (u64, u64, Range<u64>) {
    let (m, index) = split(thread::index() / u64::from(WARP), split(columns + group - 1, group).0);
    (m, index, index * group..columns.min((index + 1) * group))
}

/// Writes each column's exponent and scale, a warp a column. It fails a matrix that is not finite.
///
/// Given the rows' scales, it measures the columns as those will leave them, and may take them in groups.
pub struct MeasureColumns<T>(PhantomData<T>);

impl<T: Number> Program for MeasureColumns<T> {
    type Args = MeasureArgs;
    const GEOMETRY: Geometry = Geometry::unbounded(T::FORMAT);

    unsafe fn run(args: &MeasureArgs) {
        let (m, group, columns) = group_of_warp(args.columns, args.group);
        if m >= args.count {
            return;
        }
        let a = args.source.only(m).holding(T::FORMAT);
        let (mut largest, mut finite) = (ZERO_EXPONENT, true);
        // SAFETY: no row is beyond the last, each vector has an entry for each line, and the entries of
        // the group are this warp's. Warps that race for a status write the same value.
        unsafe {
            if args.row_scales.is_given() {
                for i in strided(lane_id(), args.rows, WARP) {
                    let own =
                        columns.clone().map(|j| a.get::<T>(i, j).exponent()).fold(ZERO_EXPONENT, i32::max);
                    finite &= own != INFINITE_EXPONENT;
                    largest = largest.max(own + entry(args.row_scales, m, i));
                }
            } else {
                let mut magnitude = T::Real::ZERO;
                for first in strided(lane_id(), args.rows, ABREAST as u32 * WARP) {
                    let row = |index: usize| (first + index as u32 * WARP).min(args.rows - 1);
                    let values: [T; ABREAST] = array::from_fn(|index| a.get(row(index), columns.start));
                    for index in 0..ABREAST {
                        finite &= values[index].is_finite();
                        magnitude = magnitude.larger(values[index].larger_part());
                    }
                }
                largest = magnitude.exponent();
            }
            let (largest, mut range) = (largest_in_warp(largest), args.range);
            // The solution is about a right-hand side over the smallest pivot. It needs the same room, and so
            // do its products with the largest.
            if args.lu.is_given() && largest > range.ceiling / 4 {
                let pivot = |k: u32| args.lu.only(m).holding(T::FORMAT).get::<T>(k, k).exponent();
                let spread = (-least_of(args.rows, |k| -pivot(k))).max(0) - least_of(args.rows, pivot);
                range.ceiling = (range.ceiling - spread).max(range.ceiling / 4);
            }
            let finite = warp_vote_ballot(!finite) == 0;
            if lane_id() != 0 {
                return;
            }
            range.scale_exponent(largest).store_global(args.column_scales.only(m).at(0u32, group));
            if args.exponents.is_given() {
                largest.store_global(args.exponents.only(m).at(0u32, group));
            }
            if !finite {
                args.status.write(m, NOT_FINITE);
            }
        }
    }
}

/// Writes each row's scale, from the columns' exponents, a thread a row.
pub struct MeasureRows<T>(PhantomData<T>);

impl<T: Number> Program for MeasureRows<T> {
    type Args = MeasureArgs;
    const GEOMETRY: Geometry = Geometry::unbounded(T::FORMAT);

    unsafe fn run(args: &MeasureArgs) {
        let (m, i) = split(thread::index(), args.rows.into());
        if m >= args.count {
            return;
        }
        let a = args.source.only(m).holding(T::FORMAT);
        // SAFETY: the source is square, each vector has an entry for each line, and row `i` is this thread's.
        unsafe {
            let relative = |j: u64| a.get::<T>(i, j).exponent() - entry(args.exponents, m, j);
            // One element in the safe range settles it, and the diagonal has one even in most sparse matrices.
            let (mut largest, mut j) = (relative(i).max(ZERO_EXPONENT), 0);
            while largest < args.range.floor && j < args.columns {
                largest = largest.max(relative(j));
                j += 1;
            }
            args.range.scale_exponent(largest).store_global(args.row_scales.only(m).at(0u32, i));
        }
    }
}

/// Scales rows and columns, a warp a few groups of columns. It does not touch what nothing scales.
pub struct Rescale<T>(PhantomData<T>);

impl<T: Number> Program for Rescale<T> {
    type Args = RescaleArgs;
    const GEOMETRY: Geometry = Geometry::unbounded(T::FORMAT);

    unsafe fn run(args: &RescaleArgs) {
        let (m, index, columns) = group_of_warp(args.columns, RESCALED_GROUPS * args.group);
        if m >= args.count {
            return;
        }
        let target = args.target.only(m).holding(T::FORMAT);
        // SAFETY: each vector has an entry for each line, and the groups are this warp's.
        unsafe {
            let of_column = |j: u64| entry(args.column_scales, m, split(j, args.group).0);
            let rows = || strided(lane_id(), args.rows, WARP);
            let own_group = index * RESCALED_GROUPS + u64::from(lane_id()) % RESCALED_GROUPS;
            let own = of_column((own_group * args.group).min(columns.end - 1));
            if warp_vote_ballot(rows().fold(own, |any, i| any | entry(args.row_scales, m, i)) != 0) == 0 {
                return;
            }
            let lift = if args.is_relative { common(args.row_scales, m, args.rows) } else { 0 };
            for j in columns {
                let own = of_column(j) * if args.undo_columns { -1 } else { 1 } - lift;
                rows().for_each(|i| {
                    target.set(i, j, target.get::<T>(i, j).scalbn(own + entry(args.row_scales, m, i)))
                });
            }
        }
    }
}
