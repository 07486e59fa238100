//! The inverse of many sizes in one launch. Each block takes the tile that suits its slice.

use core::marker::PhantomData;

use crate::Program;
use crate::abi::Geometry;
use crate::abi::growth::LARGEST_TINY;
use crate::abi::mixed::MixedInverseArgs;
use crate::algorithms::inverse::gauss_jordan::{Inverse, Task};
use crate::arch::shared::dynamic_shared_mem;
use crate::arch::thread::thread_idx_x;
use crate::arch::warp::{WARP, warp_vote_ballot};
use crate::layout::stage::{BinSlice, BinViews};
use crate::layout::team::Team;
use crate::number::Number;

pub struct MixedInverse<T, S>(PhantomData<(T, S)>);

/// The `Smaller` tiles where a matrix fits them, and otherwise the `Largest`.
pub struct Or<Smaller, Largest>(PhantomData<(Smaller, Largest)>);

/// One size class of the inverse, or several.
pub trait Tiles {
    /// That of the largest, but with the scratch of a whole block.
    const LARGEST: Geometry;

    /// Inverts each view where it lies, and gives the status of this lane's.
    fn invert_each(views: BinViews) -> i32;
}

impl<T: Number, L: Team, const R: usize, const C: usize> Tiles for Inverse<T, L, R, C> {
    const LARGEST: Geometry =
        Geometry { scratch: WARP.div_ceil(L::SIZE) * Self::GEOMETRY.scratch, ..Self::GEOMETRY };

    fn invert_each(views: BinViews) -> i32 {
        let (position, BinSlice { n, len, .. }) = (thread_idx_x() / L::SIZE, views.slice);
        let (a, scratch) = (views.view(position), dynamic_shared_mem() + position * Self::GEOMETRY.scratch);
        // The vote tells ptxas that the warp stays together.
        let is_tiny =
            Self::GEOMETRY.rows <= MixedInverseArgs::ROWS_APART && warp_vote_ballot(n <= LARGEST_TINY) != 0;
        let (measured, keeps_inverse, wanted) = (false, true, position < len);
        Self::invert(Task { a, y: a, n, scratch, measured, keeps_inverse, is_tiny, wanted }).status
    }
}

impl<Smaller: Tiles, Largest: Tiles> Tiles for Or<Smaller, Largest> {
    const LARGEST: Geometry = {
        let (smaller, largest) = (Smaller::LARGEST, Largest::LARGEST);
        assert!(smaller.rows + MixedInverseArgs::ROWS_APART == largest.rows);
        assert!(2 * smaller.team == largest.team && largest.team <= WARP);
        Geometry {
            scratch: if smaller.scratch > largest.scratch { smaller } else { largest }.scratch,
            ..largest
        }
    };

    fn invert_each(views: BinViews) -> i32 {
        // The vote tells ptxas that the warp stays together.
        match warp_vote_ballot(views.slice.n <= Smaller::LARGEST.rows) {
            0 => Largest::invert_each(views),
            _ => Smaller::invert_each(views),
        }
    }
}

impl<T: Number, S: Tiles> Program for MixedInverse<T, S> {
    type Args = MixedInverseArgs;
    const GEOMETRY: Geometry = S::LARGEST;

    unsafe fn run(args: &MixedInverseArgs) {
        let team = |n| MixedInverseArgs::team(Self::GEOMETRY, n);
        // SAFETY: the host dealt the lots out for these teams, and the table is that of the operands and the status.
        unsafe {
            let slice = BinSlice::of_block(&args.bins, team);
            let (start, team) = (dynamic_shared_mem() + Self::GEOMETRY.scratch, team(slice.n));
            let views = BinViews::new::<T>(slice, start, T::narrow_down(args.a.format), team);
            views.load::<T>(&args.a);
            let status = S::invert_each(views);
            views.store::<T>(&args.y);
            let position = thread_idx_x() >> team.trailing_zeros();
            if position < slice.len && thread_idx_x() == position * team {
                args.status.write(slice.place(position).index, status);
            }
        }
    }
}
