//! Cholesky with no copy in shared memory.

use core::marker::PhantomData;

use crate::Program;
use crate::abi::{Geometry, SUCCESS, UnstagedArgs};
use crate::algorithms::cholesky::cholesky_status;
use crate::arch::shared::dynamic_shared_mem;
use crate::arch::thread::block_idx_x;
use crate::layout::team::Team;
use crate::layout::tile::LowerTile;
use crate::number::Real;

/// Cholesky of full storage, straight between device memory and the registers of a whole block.
pub struct UnstagedCholesky<T, L, const R: usize, const C: usize>(PhantomData<(T, L)>);

impl<T: Real, L: Team, const R: usize, const C: usize> Program for UnstagedCholesky<T, L, R, C> {
    type Args = UnstagedArgs;
    const GEOMETRY: Geometry = LowerTile::<T, L, R, C>::GEOMETRY;

    unsafe fn run(args: &UnstagedArgs) {
        let (m, n) = (u64::from(block_idx_x()), args.n);
        let [a, l] = [args.a, args.l].map(|operand| operand.only(m));
        // SAFETY: the block has matrix `m` to itself, and the barriers of `factor` lie between the
        // reads of the triangle and its writes.
        unsafe {
            let mut tile = LowerTile::<T, L, R, C>::fetch(a, n, dynamic_shared_mem());
            if args.zero_above {
                LowerTile::<T, L, R, C>::fill_above(l, n, T::ZERO);
            }
            let status = cholesky_status::<_, L, R>(tile.factor(n));
            tile.deliver(l, n, status != SUCCESS);
            if status != SUCCESS {
                LowerTile::<T, L, R, C>::fill_above(l, n, T::NAN);
            }
            if L::lane() == 0 {
                args.status.write(m, status);
            }
        }
    }
}
