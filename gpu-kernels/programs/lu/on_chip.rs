//! LU with partial pivoting on chip, and whatever is wanted of it: the factors, a solve, the determinant.

use core::array;
use core::marker::PhantomData;

use crate::Program;
use crate::abi::{Geometry, LuArgs, SUCCESS, Sides, Strided};
use crate::algorithms::lu::determinant::Determinant;
use crate::algorithms::lu::factors::Factors;
use crate::algorithms::lu::single::Single;
use crate::algorithms::lu::solve::System;
use crate::arch::variant;
use crate::arch::warp::warp_vote_ballot;
use crate::layout::stage::{BlockMatrices, Slot};
use crate::layout::strided::split;
use crate::layout::team::Team;
use crate::layout::tile::ShrinkingTile;
use crate::number::Number;

/// A team `L` holds A, `R` by `C` elements a lane. Regrouped as `K`, it holds many right-hand sides,
/// `H` by `W` a lane.
pub struct Lu<T, L, const R: usize, const C: usize, K, const H: usize, const W: usize>(
    PhantomData<(T, L, K)>,
);

impl<T: Number, L: Team, const R: usize, const C: usize, K: Team, const H: usize, const W: usize> Program
    for Lu<T, L, R, C, K, H, W>
{
    type Args = LuArgs;
    const GEOMETRY: Geometry = {
        let order = C as u32 * L::ACROSS;
        assert!(R as u32 * L::DOWN >= order && R as u32 * L::DOWN <= 128 && R <= 5);
        assert!(K::SIZE == L::SIZE && H as u32 * K::DOWN >= order && (L::ACROSS == 1 || L::SIZE >= 32));
        Geometry {
            rows: order,
            columns: order,
            team: L::SIZE,
            scratch: Factors::<T, L, R>::SCRATCH,
            repeats: L::SIZE == 1,
            ..Geometry::unbounded(T::FORMAT)
        }
    };

    unsafe fn run(args: &LuArgs) {
        let block = BlockMatrices::of_block(args.partition);
        // SAFETY: `a` is an operand.
        unsafe { block.load::<T>(&args.a) };
        // SAFETY: each slot is a matrix of the launch.
        block.for_each::<L>(Self::GEOMETRY, |mut slot| unsafe {
            if L::SIZE == 1 && args.source.is_given() && variant(args.sides as u32) != Sides::Many as u32 {
                slot.live &= !Self::serve_alone(args, slot);
                if warp_vote_ballot(slot.live) == 0 {
                    return;
                }
            }
            Self::serve(args, slot)
        });
        if args.keeps_factors {
            // SAFETY: `factors` is then an output.
            unsafe { block.store::<T>(&args.factors) };
        }
    }
}

impl<T: Number, L: Team, const R: usize, const C: usize, K: Team, const H: usize, const W: usize>
    Lu<T, L, R, C, K, H, W>
{
    /// # Safety
    ///
    /// `slot` must be a matrix of the launch that `args` describe.
    unsafe fn serve(args: &LuArgs, slot: Slot) {
        let (matrix, group) = Self::matrix_and_group(args, slot);
        let own = |operand: Strided| operand.only(matrix).holding(T::FORMAT);
        let (a, scratch) = (slot.view(&args.a).holding(T::FORMAT), slot.scratch::<L>(Self::GEOMETRY.scratch));
        // SAFETY: `Factors` asks only for A's elements.
        let reread = args.source.is_given().then_some(|i: u32, j: u32| unsafe { own(args.source).get(i, j) });
        if let Some(source) = reread.filter(|_| Self::has_groups(args)) {
            a.fill::<T, L>(if slot.live { args.rows } else { 0 }, source);
        }
        let (shape, sides) = ([args.rows, args.columns], variant(args.sides as u32));
        let solves = sides != Sides::None as u32;
        let factors = Factors::<T, L, R>::new::<C>(a, shape, reread, solves, scratch, slot.live);

        let of_group = |operand: Strided, stride: i64| Strided { matrix: stride, ..own(operand) }.only(group);
        let (b, x) = (of_group(args.b, args.groups.b), of_group(args.x, args.groups.x));
        let system = System { b, x, columns: args.right_hand_sides };
        let mut status = factors.status;
        // SAFETY: each operand that is given has the slot's matrix, in the shape that `LuArgs` states.
        unsafe {
            if solves {
                let done =
                    if sides == Sides::Many as u32 { factors.solve_tiles::<K, H, W>(system) } else { 0 };
                status = factors.solve_columns(system, done);
            }
            Self::report(args, slot, status);
            if args.slogdet.is_given() | args.det.is_given() {
                Self::write_determinant(args, slot, factors.determinant(), factors.status);
            }
            if args.pivots.is_given() {
                factors.store_pivots(args.pivots.only(slot.index()));
            }
        }
        if args.keeps_factors {
            factors.store::<C>(slot.view(&args.factors));
        }
        L::sync();
    }

    fn has_groups(args: &LuArgs) -> bool {
        variant(args.sides as u32) == Sides::Many as u32 && args.groups.count > 1
    }

    fn matrix_and_group(args: &LuArgs, slot: Slot) -> (u64, u64) {
        if Self::has_groups(args) { split(slot.index(), args.groups.count) } else { (slot.index(), 0) }
    }

    /// Serves a matrix of order `R` by the fast path, if that is right for it, and tells whether it did.
    ///
    /// # Safety
    ///
    /// As for [`serve`](Self::serve), with a team of one, a square A, and no factors or pivots wanted.
    unsafe fn serve_alone(args: &LuArgs, slot: Slot) -> bool {
        let solves = variant(args.sides as u32) == Sides::One as u32;
        if args.rows != R as u32 || (solves && args.right_hand_sides == 0) {
            return false;
        }
        let [b, x] = [args.b, args.x].map(|operand| operand.only(slot.index()).holding(T::FORMAT));
        // SAFETY: B and X have a column of `R` elements, and the other operands have the slot's matrix.
        unsafe {
            let b = solves.then(|| array::from_fn(|i| b.get(i as u32, 0u32)));
            let a = ShrinkingTile::<T, L, R, R>::load(slot.view(&args.a), R as u32, R as u32);
            let single = Single::<T, R>::new(a.into_values(), b);
            if single.is_right && slot.live {
                (0..R).filter(|_| solves).for_each(|i| x.set(i as u32, 0u32, single.x[i]));
                Self::report(args, slot, SUCCESS);
                if args.slogdet.is_given() | args.det.is_given() {
                    Self::write_determinant(args, slot, single.determinant(), SUCCESS);
                }
            }
            single.is_right
        }
    }

    /// # Safety
    ///
    /// As for [`serve`](Self::serve).
    unsafe fn report(args: &LuArgs, slot: Slot, status: i32) {
        if args.status.address != 0 && slot.leads::<L>() {
            // SAFETY: the status has an entry for the slot's matrix.
            unsafe { args.status.write(Self::matrix_and_group(args, slot).0, status) };
        }
    }

    /// # Safety
    ///
    /// As for [`serve`](Self::serve).
    unsafe fn write_determinant(args: &LuArgs, slot: Slot, determinant: Determinant<T>, status: i32) {
        let own = |operand: Strided| operand.only(slot.index()).holding(T::FORMAT);
        // SAFETY: each result that is given has the slot's matrix.
        unsafe {
            if args.slogdet.is_given() && slot.leads::<L>() {
                determinant.write(own(args.slogdet), status);
            }
            if args.det.is_given() && slot.leads::<L>() {
                own(args.det).set(0u32, 0u32, determinant.value(status));
            }
        }
    }
}
