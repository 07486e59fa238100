//! Solves by substitution: with a triangle, with LU or Cholesky factors, or after factoring on the spot.
//!
//! A stays in shared memory. A team holds a group of right-hand sides in its registers, with the rows
//! dealt out down its lanes and the columns across them, so only the lanes of one column ever exchange.

use core::marker::PhantomData;

use crate::Program;
use crate::abi::growth::LARGEST_WITHOUT_GROWTH;
use crate::abi::substitution::{Exchanged, SubstitutionArgs, Sweep};
use crate::abi::{Above, Format, Geometry, NOT_FINITE, PIVOT_GROWTH, SUCCESS, Staged};
use crate::algorithms::cholesky::cholesky_status;
use crate::algorithms::lu::growth::has_outgrown;
use crate::algorithms::triangular::order::Order;
use crate::algorithms::triangular::sweep::Sides;
use crate::arch::stay_rolled;
use crate::arch::thread::block_idx_x;
use crate::layout::stage::BlockMatrices;
use crate::layout::team::Team;
use crate::layout::tile::LowerTile;
use crate::layout::view::{SharedView, strided};
use crate::number::Number;

/// Where the triangles come from.
pub trait Source<T, L, const R: usize> {
    /// The most rows, and the shared memory that a team needs.
    const ROWS: u32;
    const SCRATCH: u32;
    const HAS_PIVOTS: bool;

    /// Leaves them in `a`, and gives the status so far.
    fn prepare(a: SharedView, n: u32, scratch: u32, live: bool) -> i32;
}

/// They are the input.
pub struct Given;

impl<T, L: Team, const R: usize> Source<T, L, R> for Given {
    const ROWS: u32 = R as u32 * L::DOWN;
    const SCRATCH: u32 = Order::bytes(R as u32 * L::DOWN);
    const HAS_PIVOTS: bool = true;

    fn prepare(_: SharedView, _: u32, _: u32, _: bool) -> i32 {
        SUCCESS
    }
}

/// They are the input's Cholesky factor, made in a tile of `C` columns a lane.
pub struct Factored<const C: usize>;

impl<T: Number, L: Team, const R: usize, const C: usize> Source<T, L, R> for Factored<C> {
    const ROWS: u32 = LowerTile::<T, L, R, C>::GEOMETRY.rows;
    const SCRATCH: u32 = LowerTile::<T, L, R, C>::GEOMETRY.scratch;
    const HAS_PIVOTS: bool = false;

    fn prepare(a: SharedView, n: u32, scratch: u32, live: bool) -> i32 {
        let a = SharedView { packed: false, ..a };
        let mut tile = LowerTile::<T, L, R, C>::load(a, n, scratch);
        L::sync();
        let status = cholesky_status::<_, L, R>(tile.factor(n));
        if live {
            tile.store(a, n, Above::Keep, false);
        }
        L::sync();
        status
    }
}

/// Each lane has `R` rows of `C` right-hand sides.
pub struct Substitution<T, L, const R: usize, const C: usize, S = Given>(PhantomData<(T, L, S)>);

impl<T: Number, L: Team, const R: usize, const C: usize, S: Source<T, L, R>> Program
    for Substitution<T, L, R, C, S>
{
    type Args = SubstitutionArgs;
    const GEOMETRY: Geometry = Geometry {
        rows: S::ROWS,
        columns: C as u32 * L::ACROSS,
        team: L::SIZE,
        scratch: S::SCRATCH,
        repeats: L::SIZE == 1,
        ..Geometry::unbounded(T::FORMAT)
    };

    unsafe fn run(args: &SubstitutionArgs) {
        let &SubstitutionArgs { n, columns, per_matrix, .. } = args;
        let matrix = block_idx_x().checked_div(per_matrix.blocks).unwrap_or(0);
        let block = BlockMatrices::nth(args.partition, block_idx_x() - matrix * per_matrix.blocks);
        let own = |operand: Staged, stride: i64, format: Format| Staged {
            address: operand.address.wrapping_add(u64::from(matrix).wrapping_mul(stride as u64)),
            format,
            ..operand
        };
        let (a, pivots) =
            (own(args.a, per_matrix.a, T::FORMAT), own(args.pivots, per_matrix.pivots, Format::F32));
        let (b, x) = (own(args.b, per_matrix.b, T::FORMAT), own(args.x, per_matrix.x, T::FORMAT));
        let exchanged = if S::HAS_PIVOTS { args.exchanged } else { Exchanged::Nothing };
        // SAFETY: these are operands, and the grid has blocks only for their matrices.
        unsafe {
            block.load::<T>(&a);
            block.load::<T>(&b);
            if exchanged != Exchanged::Nothing {
                block.load::<f32>(&pivots);
            }
        }
        block.for_each::<L>(Self::GEOMETRY, |slot| {
            let (a, scratch) =
                (SharedView { packed: args.packed, ..slot.view(&a) }, slot.scratch::<L>(S::SCRATCH));
            let (b, x, order) = (slot.view(&b), slot.view(&x), Order::at(scratch));
            let mut status = S::prepare(a, n, scratch, slot.live);
            if exchanged != Exchanged::Nothing && !order.follow::<L, R>(slot.view(&pivots), n) {
                status = NOT_FINITE;
            }
            if S::ROWS > LARGEST_WITHOUT_GROWTH && exchanged != Exchanged::Nothing {
                let lu = if exchanged == Exchanged::Before { a } else { a.transposed() };
                let lu = |i, j| SharedView { packed: false, ..lu }.get::<T>(i, j);
                let has_grown = L::any(strided(L::lane(), n, L::SIZE).any(|j| has_outgrown(n, j, lu)));
                status = if has_grown && status == SUCCESS { PIVOT_GROWTH } else { status };
            }

            for first in strided(0, columns, Self::GEOMETRY.columns) {
                stay_rolled();
                let mut sides = Sides::<T, L, R, C>::new(n, first..columns, slot.live);
                for index in 0..args.sweeps {
                    stay_rolled();
                    let (is_first, is_last) = (index == 0, index + 1 == args.sweeps);
                    let sweep = Sweep::pick(is_first, &args.first, &args.last);
                    sides.load(b, sweep, (is_first & (exchanged == Exchanged::Before)).then_some(order));
                    if is_first & !args.is_scaled {
                        sides.bring_into_range();
                    }
                    let found = sides.solve(a, sweep);
                    status = if status == SUCCESS { found } else { status };
                    if is_last && !sides.restore_range() && status == SUCCESS {
                        status = NOT_FINITE;
                    }
                    let order = (is_last & (exchanged == Exchanged::After)).then_some(order);
                    sides.store(if is_last { x } else { b }, sweep, order);
                }
            }

            if args.status.address == 0 {
                return;
            }
            if slot.live && status != SUCCESS {
                for i in strided(L::lane(), n, L::SIZE) {
                    (0..columns).for_each(|j| x.set(i, j, T::NAN));
                }
            }
            if slot.leads::<L>() {
                // SAFETY: either way it is a matrix of the launch. Teams that share one write only failures.
                unsafe {
                    args.status
                        .write(if per_matrix.blocks == 0 { slot.index() } else { matrix.into() }, status)
                };
            }
        });
        // SAFETY: `x` is an output.
        unsafe { block.store::<T>(&x) };
    }
}
