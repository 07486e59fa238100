//! NaN for the matrices that failed in one of several launches.

use core::marker::PhantomData;

use crate::Program;
use crate::abi::substitution::FillNanArgs;
use crate::abi::{Geometry, SUCCESS};
use crate::arch::thread::{block_dim_x, block_idx_x, thread_idx_x};
use crate::layout::strided::{split, status_of};
use crate::number::Number;

/// Its blocks end at once where the matrix has not failed, so it costs little more than a launch.
pub struct FillNan<T>(PhantomData<T>);

impl<T: Number> Program for FillNan<T> {
    type Args = FillNanArgs;
    const GEOMETRY: Geometry = Geometry::unbounded(T::FORMAT);

    unsafe fn run(args: &FillNanArgs) {
        let (m, block) = split(block_idx_x().into(), args.blocks.into());
        // SAFETY: the grid has blocks only for the matrices, and each index is that of an element.
        unsafe {
            let status = status_of(args.status, m);
            if status == SUCCESS || status > 0 && args.spares_singular {
                return;
            }
            let mut index = block * u64::from(block_dim_x()) + u64::from(thread_idx_x());
            while index < args.rows * args.columns {
                let (i, j) = split(index, args.columns);
                args.x.only(m).holding(T::FORMAT).set(i, j, T::NAN);
                index += u64::from(args.blocks * block_dim_x());
            }
        }
    }
}
