//! The inverse, a team a matrix.

use crate::Program;
use crate::abi::growth::LARGEST_TINY;
use crate::abi::{Geometry, InverseArgs};
use crate::algorithms::inverse::gauss_jordan::{Inverse, Task, Verdict, reciprocal_condition};
use crate::layout::stage::BlockMatrices;
use crate::layout::team::Team;
use crate::layout::tile::RollingTile;
use crate::number::Number;

impl<T: Number, L: Team, const R: usize, const C: usize> Program for Inverse<T, L, R, C> {
    type Args = InverseArgs;
    const GEOMETRY: Geometry = RollingTile::<T, L, R, C>::GEOMETRY;

    unsafe fn run(args: &InverseArgs) {
        let (block, n) = (BlockMatrices::of_block(args.partition), args.n);
        // SAFETY: `a` is an operand.
        unsafe { block.load::<T>(&args.a) };
        block.for_each::<L>(Self::GEOMETRY, |slot| {
            let (a, y) = (slot.view(&args.a), slot.view(&args.y));
            let (scratch, measured) = (slot.scratch::<L>(Self::GEOMETRY.scratch), args.rcond.is_given());
            let (keeps_inverse, is_tiny) = (args.keeps_inverse, Self::GEOMETRY.rows <= LARGEST_TINY);
            let Verdict { status, norms } =
                Self::invert(Task { a, y, n, scratch, measured, keeps_inverse, is_tiny, wanted: slot.live });
            if measured && slot.leads::<L>() {
                let rcond = reciprocal_condition(norms[0], norms[1], n, status);
                // SAFETY: `rcond` has an element for each matrix.
                unsafe { args.rcond.only(slot.index()).set(0u32, 0u32, rcond) };
            }
            if slot.leads::<L>() {
                // SAFETY: the slot is a matrix of the launch.
                unsafe { args.status.write(slot.index(), status) };
            }
        });
        // SAFETY: `y` is an output.
        unsafe { block.store::<T>(&args.y) };
    }
}
