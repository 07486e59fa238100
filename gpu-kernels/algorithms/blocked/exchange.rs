//! The row exchanges of the blocked LU, outside the panel that chose them.

use core::array;
use core::marker::PhantomData;

use crate::Program;
use crate::abi::{COLUMNS_A_WARP, ExchangeArgs, Geometry, PANEL_COLUMNS, PanelExchangeArgs, Strided};
use crate::arch::memory::Word;
use crate::arch::thread;
use crate::arch::warp::{WARP, lane_id, sync_warp, warp_shuffle_idx};
use crate::layout::strided::split;
use crate::number::Number;

const STEPS: u32 = PANEL_COLUMNS as u32;
const _: () = assert!(2 * STEPS == WARP && PANEL_COLUMNS.is_multiple_of(COLUMNS_A_WARP));

/// Swaps rows `k` and `chosen` in column `j`, and gives what is now in row `k`.
pub(super) unsafe fn exchange<T: Number>(matrix: Strided, k: u32, chosen: u32, j: u64) -> T {
    // SAFETY: the caller vouches for both elements.
    unsafe {
        let (old, new): (T, T) = (matrix.get(k, j), matrix.get(chosen, j));
        matrix.set(chosen, j, old);
        matrix.set(k, j, new);
        new
    }
}

/// One exchange after another, a thread a column. It suits targets whose rows are contiguous.
pub struct Exchange<T>(PhantomData<T>);

impl<T: Number> Program for Exchange<T> {
    type Args = ExchangeArgs;
    const GEOMETRY: Geometry = Geometry::unbounded(T::FORMAT);

    unsafe fn run(args: &ExchangeArgs) {
        let (m, j) = split(thread::index(), args.columns);
        if m >= args.count {
            return;
        }
        for step in 0..args.steps {
            let k = if args.backwards { args.steps - 1 - step } else { step };
            // SAFETY: there is a pivot for each step, one that is used names a row, and
            //  the column is this thread's.
            unsafe {
                let chosen = u32::load_global(args.pivots.only(m).at(0u32, k)).wrapping_sub(1);
                if chosen != k && chosen < args.steps {
                    exchange::<T>(args.target.only(m).holding(T::FORMAT), k, chosen, j);
                }
            }
        }
    }
}

/// One panel's exchanges all at once, so that a contiguous column is visited only once.
///
/// Lane k fills row k, and lane 16 + k the row that step k chose. Lanes that share a row agree on it.
pub struct PanelExchange<T>(PhantomData<T>);

impl<T: Number> Program for PanelExchange<T> {
    type Args = PanelExchangeArgs;
    const GEOMETRY: Geometry = Geometry::unbounded(T::FORMAT);

    unsafe fn run(args: &PanelExchangeArgs) {
        let (m, group) =
            split(thread::index() / u64::from(WARP), args.columns.div_ceil(COLUMNS_A_WARP as u32).into());
        let first = group as u32 * COLUMNS_A_WARP as u32;
        let in_panel = |j: u32| (args.first_step..args.steps.min(args.first_step + STEPS)).contains(&j);
        if m >= args.count || in_panel(first) && in_panel(first + COLUMNS_A_WARP as u32 - 1) {
            return;
        }
        let step = args.first_step + lane_id() % STEPS;
        let pivot = args.pivots.only(m).at(0u32, step);
        // SAFETY: there is a pivot for each step.
        let chosen = if step < args.steps { unsafe { u32::load_global(pivot) - 1 } } else { step };
        let row = if lane_id() < STEPS { step } else { chosen };
        let mut source = row;
        for later in 0..STEPS {
            let k = STEPS - 1 - later;
            let (upper, lower) = (args.first_step + k, warp_shuffle_idx(chosen, k, STEPS));
            source = if source == upper {
                lower
            } else if source == lower {
                upper
            } else {
                source
            };
        }

        let columns = args.lu.from(m, 0, first.into()).holding(T::FORMAT);
        let moves =
            |j: usize| source != row && first + (j as u32) < args.columns && !in_panel(first + j as u32);
        // SAFETY: only rows of the matrix move, the columns are this warp's, and all loads precede all stores.
        unsafe {
            let values: [T; COLUMNS_A_WARP] =
                array::from_fn(|j| if moves(j) { columns.get(source, j as u32) } else { T::ZERO });
            sync_warp();
            for j in 0..COLUMNS_A_WARP {
                if moves(j) {
                    columns.set(row, j as u32, values[j]);
                }
            }
        }
    }
}
