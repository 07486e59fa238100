//! The inverse with delayed updates, a block a matrix.

use core::marker::PhantomData;

use crate::Program;
use crate::abi::delayed::DelayedInverseArgs;
use crate::abi::mixed::Place;
use crate::abi::{Geometry, Strided};
use crate::algorithms::inverse::gauss_jordan::{Verdict, reciprocal_condition};
use crate::arch::thread::block_idx_x;
use crate::layout::delayed::{Delayed, Patch};
use crate::layout::team::Team;
use crate::number::Number;

pub struct Invert<D>(PhantomData<D>);

impl<T: Number, L: Team, P: Patch<T>, const W: usize, const ON_CHIP: bool> Program
    for Invert<Delayed<T, L, P, W, ON_CHIP>>
{
    type Args = DelayedInverseArgs;
    const GEOMETRY: Geometry = Delayed::<T, L, P, W, ON_CHIP>::GEOMETRY;

    unsafe fn run(args: &DelayedInverseArgs) {
        let (mut m, n) = (u64::from(block_idx_x()), args.n);
        let [mut a, mut y] = [args.a, args.y].map(|operand| operand.only(m));
        // SAFETY: each operand that is given has the block's matrix, or its place says where that lies.
        unsafe {
            if args.places != 0 {
                let place = Place::load(args.places, m);
                let bytes = place.offset * if T::widens(a.format) { 2 } else { u64::from(T::BYTES) };
                let placed =
                    |flat: Strided| Strided { address: flat.address + bytes, chunked: false, ..flat };
                (m, a, y) = (place.index, placed(args.a), placed(args.y));
            }
            let block = Delayed::<T, L, P, W, ON_CHIP>::of_block(&args.layout, n, n);
            let Verdict { status, norms } = block.invert(a, y, args.rcond.is_given());
            if L::lane() == 0 {
                args.status.write(m, status);
                if args.rcond.is_given() {
                    args.rcond.only(m).set(0u32, 0u32, reciprocal_condition(norms[0], norms[1], n, status));
                }
            }
        }
    }
}
