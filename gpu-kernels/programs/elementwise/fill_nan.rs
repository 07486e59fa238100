//! NaN for the matrices that failed in one of several launches.

use core::marker::PhantomData;

use crate::Program;
use crate::abi::substitution::FillNanArgs;
use crate::abi::{Geometry, SUCCESS};
use crate::arch::thread;
use crate::layout::strided::{split, status_of};
use crate::number::Number;

/// Its threads end at once where the matrix has not failed, so it costs little more than a launch.
pub struct FillNan<T>(PhantomData<T>);

impl<T: Number> Program for FillNan<T> {
    type Args = FillNanArgs;
    const GEOMETRY: Geometry = Geometry::unbounded(T::FORMAT);

    unsafe fn run(args: &FillNanArgs) {
        let (m, mut index) = split(thread::index(), args.threads);
        // SAFETY: only the launch's matrices are taken, and each index is that of an element.
        unsafe {
            let status = if m < args.count { status_of(args.status, m) } else { SUCCESS };
            if status == SUCCESS || status > 0 && args.spares_singular {
                return;
            }
            while index < args.rows * args.columns {
                let (i, j) = split(index, args.columns);
                args.x.only(m).holding(T::FORMAT).set(i, j, T::NAN);
                index += args.threads;
            }
        }
    }
}
