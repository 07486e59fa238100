//! The determinant of large matrices, a warp to each.

use core::marker::PhantomData;

use super::equilibration::entry;
use crate::Program;
use crate::abi::{Geometry, SummaryArgs};
use crate::algorithms::lu::determinant::Determinant;
use crate::arch::memory::Word;
use crate::arch::thread;
use crate::arch::warp::{WARP, lane_id};
use crate::layout::strided::status_of;
use crate::layout::view::strided;
use crate::number::Number;

pub fn warp_index() -> u64 {
    thread::index() / u64::from(WARP)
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
        // SAFETY: there are n pivots and scales, and the status and the result have an entry for each matrix.
        unsafe {
            for k in strided(lane_id(), args.n, WARP) {
                determinant.undo_scale(entry(args.row_scales, m, k) + entry(args.column_scales, m, k));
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
