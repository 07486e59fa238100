//! LU with delayed updates, a block a matrix, and whatever is wanted of it: the factors, a solve, the determinant.

use core::marker::PhantomData;

use crate::Program;
use crate::abi::delayed::DelayedLuArgs;
use crate::abi::{Geometry, NOT_FINITE, SUCCESS, Sides, Strided};
use crate::algorithms::lu::delayed::Form;
use crate::arch::memory::Word;
use crate::arch::thread::block_idx_x;
use crate::arch::variant;
use crate::layout::delayed::{Delayed, Patch};
use crate::layout::team::Team;
use crate::number::Number;

pub struct Lu<D>(PhantomData<D>);

impl<T: Number, L: Team, P: Patch<T>, const W: usize, const ON_CHIP: bool> Program
    for Lu<Delayed<T, L, P, W, ON_CHIP>>
{
    type Args = DelayedLuArgs;
    const GEOMETRY: Geometry = Delayed::<T, L, P, W, ON_CHIP>::GEOMETRY;

    unsafe fn run(args: &DelayedLuArgs) {
        let (sides, groups, lane) = (variant(args.sides as u32), args.groups.max(1), L::lane());
        let (m, group) = (u64::from(block_idx_x() / groups), u64::from(block_idx_x() % groups));
        let own = |operand: Strided| operand.only(m).holding(T::FORMAT);
        let solves = sides != Sides::None as u32;
        let keeps_factors = !solves && args.factors.is_given();
        let form = if solves | keeps_factors { Form::Factors } else { Form::Upper };
        // SAFETY: each operand that is given has the block's matrix, in the shape that `DelayedLuArgs` states.
        unsafe {
            let block = Delayed::<T, L, P, W, ON_CHIP>::of_block(&args.layout, args.rows, args.columns);
            let outcome = block.factor(own(args.a), form, !keeps_factors, || {}, |_| SUCCESS);
            let mut status = outcome.status;
            if solves {
                let first = group * args.width;
                let system = [args.b, args.x].map(|side| own(side).from(0, 0, first));
                let room = (sides == Sides::Many as u32).then_some(args.layout.sides);
                status = block.solve(outcome, system, args.width.min(args.right_hand_sides - first), room);
            } else if keeps_factors {
                if lane < block.steps() {
                    let exchanged = u32::load_shared(Delayed::<T, L, P, W, ON_CHIP>::exchange_at(lane));
                    (exchanged + 1).store_global(args.pivots.only(m).at(0u32, lane));
                }
                let replace = |_, _, value| if status == NOT_FINITE { T::NAN } else { value };
                block.work.store::<L, false>(own(args.factors), true, None, replace);
            } else if block.warp == 0 {
                let determinant = block.determinant(outcome.attempt);
                if lane == 0 && args.slogdet.is_given() {
                    determinant.write(own(args.slogdet), status);
                }
                if lane == 0 && args.det.is_given() {
                    own(args.det).set(0u32, 0u32, determinant.value(status));
                }
            }
            if lane == 0 && args.status.address != 0 {
                args.status.write(m, status);
            }
        }
    }
}
