//! Solves with a large triangle, or with the two of a factorisation, a block for each group of right-hand sides.

use core::marker::PhantomData;

use crate::Program;
use crate::abi::delayed::pitch_on_chip;
use crate::abi::substitution::{MOST_ROWS_BY_PANELS, PanelSubstitutionArgs, Sweep};
use crate::abi::{Format, Geometry, NOT_FINITE, Strided};
use crate::algorithms::triangular::order::Order;
use crate::algorithms::triangular::panels::{Panels, Triangle};
use crate::algorithms::triangular::range::scales_into_range;
use crate::arch::memory::{Chunk, Word};
use crate::arch::shared::dynamic_shared_mem;
use crate::arch::thread::block_idx_x;
use crate::arch::warp::{WARP, warp_reduce};
use crate::arch::{choose, stay_rolled};
use crate::layout::delayed::{Patch, WorkMatrix};
use crate::layout::team::{Lanes, Team};
use crate::layout::view::{SharedView, strided};
use crate::number::{Number, Real};

const WARPS: u32 = MOST_ROWS_BY_PANELS / WARP;
/// It has a thread for each row.
type Block = Lanes<WARP, WARPS>;

/// The scratch starts with the order of the rows.
const ORDER_BYTES: u32 = Order::bytes(MOST_ROWS_BY_PANELS).next_multiple_of(Chunk::BYTES);

/// See [`Panels`].
pub struct ByPanels<T, P, const W: usize, const COLUMNS: u32>(PhantomData<(T, P)>);

impl<T: Number, P: Patch<T>, const W: usize, const COLUMNS: u32> Program for ByPanels<T, P, W, COLUMNS> {
    type Args = PanelSubstitutionArgs;
    const GEOMETRY: Geometry = Geometry {
        rows: W as u32,
        columns: COLUMNS,
        team: Block::SIZE,
        scratch: ORDER_BYTES + Panels::<T, Block, P, W, COLUMNS>::BYTES,
        ..Geometry::unbounded(T::FORMAT)
    };

    unsafe fn run(args: &PanelSubstitutionArgs) {
        let (n, groups) = (args.n, args.groups.max(1));
        let (m, group) = (u64::from(block_idx_x() / groups), block_idx_x() % groups);
        let first = u64::from(group) * u64::from(COLUMNS);
        let columns = (args.columns - first).min(COLUMNS.into()) as u32;
        let own = |operand: Strided, first: u64| operand.from(m, 0, first).holding(T::FORMAT);
        let panels = Panels::<T, Block, P, W, COLUMNS>::at(dynamic_shared_mem() + ORDER_BYTES);
        // SAFETY: the launch has room for the sides, and each operand that is given has these columns of the matrix.
        unsafe {
            let (address, pitch) = (dynamic_shared_mem() + args.sides, pitch_on_chip(T::FORMAT, columns));
            let sides = WorkMatrix::<T, true>::new(address.into(), pitch, n, columns);
            let (mut start, mut back) = (0, T::Real::ONE);
            if args.b.is_given() {
                let order = args.pivots.is_given().then(|| order_of(args.pivots.only(m), n));
                let source = |i| order.map_or(i, |order| order.source(i));
                sides.load::<Block, false>(own(args.b, first), source, |_| {});
                if !args.is_scaled {
                    Block::sync();
                    back = Self::bring_into_range(sides);
                }
            } else {
                start = first as u32;
                Self::for_own_elements(sides, |i, j| {
                    sides.set(i, j, choose(i == start + j, T::ONE, T::ZERO))
                });
            }
            for index in 0..args.sweeps {
                stay_rolled();
                let sweep = Sweep::pick(index == 0, &args.first, &args.last);
                panels.sweep(Triangle::new(own(args.a, 0), n, sweep), sides, start);
            }
            let mut is_finite = true;
            Self::for_own_elements(sides, |i, j| {
                let value = sides.get::<T>(i, j).times(back);
                is_finite &= value.is_finite() | (j >= columns);
                if back != T::Real::ONE {
                    sides.set(i, j, value);
                }
            });
            // Blocks that race for the status write the same value.
            if Block::any(!is_finite) && Block::lane() == 0 && args.status.address != 0 {
                args.status.write(m, NOT_FINITE);
            }
            // Division leaves an inverse's zeros with the signs of the diagonal.
            let replace = |i, j, value| choose(!args.b.is_given() & (i < start + j), T::ZERO, value);
            sides.store::<Block, false>(own(args.x, first), true, None, replace);
        }
    }
}

impl<T: Number, P: Patch<T>, const W: usize, const COLUMNS: u32> ByPanels<T, P, W, COLUMNS> {
    /// The neighbouring threads that share a column between the sweeps.
    const DOWN: u32 = Block::SIZE / COLUMNS;

    fn for_own_elements(sides: WorkMatrix<T, true>, mut visit: impl FnMut(u32, u32)) {
        let j = Block::lane() / Self::DOWN;
        let rows = if j < sides.padded_columns() { sides.rows } else { 0 };
        strided(Block::lane() % Self::DOWN, rows, Self::DOWN).for_each(|i| visit(i, j));
    }

    /// Scales a column that is near either end of the range, and gives what undoes that for this thread's.
    fn bring_into_range(sides: WorkMatrix<T, true>) -> T::Real {
        let mut own = 0;
        Self::for_own_elements(sides, |i, j| own = own.max(sides.get::<T>(i, j).larger_part().high_bits()));
        let [there, back] = scales_into_range::<T::Real>(warp_reduce(own, Self::DOWN, u32::max));
        if there != T::Real::ONE {
            Self::for_own_elements(sides, |i, j| sides.set(i, j, sides.get::<T>(i, j).times(there)));
        }
        back
    }
}

/// The pivots pass through the panels' buffers. If any is out of range, the rows stay in their order.
///
/// # Safety
///
/// There must be `n` of them.
unsafe fn order_of(pivots: Strided, n: u32) -> Order {
    let (order, k) = (Order::at(dynamic_shared_mem()), Block::lane());
    let copy = SharedView::new(dynamic_shared_mem() + ORDER_BYTES, 0, u32::BYTES, Format::F32);
    if k < n {
        // SAFETY: the caller vouches for the pivot.
        unsafe { u32::load_global(pivots.at(0u32, k)) }.store_shared(copy.at(0, k));
    }
    Block::sync();
    order.follow::<Block, 1>(copy, n);
    order
}
