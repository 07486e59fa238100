//! Each matrix times its own part of a vector.

use core::array;
use core::marker::PhantomData;

use crate::Program;
use crate::abi::mixed::MixedProductArgs;
use crate::abi::{Geometry, Strided};
use crate::arch::stay_rolled;
use crate::arch::thread::thread_idx_x;
use crate::arch::warp::warp_reduce;
use crate::layout::stage::BinSlice;
use crate::layout::view::strided;
use crate::number::Number;

const C: usize = MixedProductArgs::COLUMNS_A_LANE;

/// The rows whose loads are in flight together.
const R: usize = 4;

/// A team's lanes are dealt the columns in turn, and keep their elements of x.
pub struct MixedProduct<T>(PhantomData<T>);

impl<T: Number> Program for MixedProduct<T> {
    type Args = MixedProductArgs;
    const GEOMETRY: Geometry = Geometry::unbounded(T::FORMAT);

    unsafe fn run(args: &MixedProductArgs) {
        // SAFETY: the host dealt the lots out for these teams.
        let slice = unsafe { BinSlice::of_block(&args.bins, MixedProductArgs::team) };
        let (n, team) = (slice.n, MixedProductArgs::team(slice.n));
        let (position, lane) = (thread_idx_x() >> team.trailing_zeros(), thread_idx_x() & (team - 1));
        let (place, column) = (slice.place(position), |c: usize| lane + c as u32 * team);
        T::specialise(args.a.format, |format| {
            let part = |flat: Strided, first| {
                Strided { format, column: format.bytes() as i64, ..flat }.from(0, 0, first)
            };
            let (a, x, y) =
                (part(args.a, place.offset), part(args.x, place.first_row), part(args.y, place.first_row));
            let load = |line: Strided, start: u32| -> [T; C] {
                // SAFETY: it is called on a row of the place's matrix or on its vector, and stays within them.
                array::from_fn(|c| unsafe { line.get(0u32, start + column(c).min(n - 1)) })
            };
            let x = load(x, 0);
            for first in strided(0, n, R as u32) {
                stay_rolled();
                let rows: [_; R] = array::from_fn(|r| load(a, (first + r as u32).min(n - 1) * n));
                for r in 0..R {
                    let own = (0..C)
                        .fold(T::ZERO, |sum, c| if column(c) < n { rows[r][c].fma(x[c], sum) } else { sum });
                    let (i, sum) = (first + r as u32, warp_reduce(own, team, |a, b| a + b));
                    if (lane == 0) & (i < n) & (position < slice.len) {
                        // SAFETY: the place's vector has that row.
                        unsafe { y.set(0u32, i, sum) };
                    }
                }
            }
        });
    }
}
