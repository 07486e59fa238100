//! The row exchanges of an LU, outside the panel that chose them: LAPACK's `laswp`.

use core::array;
use core::marker::PhantomData;

use crate::Program;
use crate::abi::{
    COLUMNS_A_WARP, ExchangeArgs, Geometry, Modulus, PANEL_COLUMNS, PanelExchangeArgs, Strided,
};
use crate::arch::memory::Word;
use crate::arch::shared::{commit_copies, copy_async, dynamic_shared_mem, wait_for_copies};
use crate::arch::thread::{block_dim_x, block_idx_x, sync_threads, thread_idx_x};
use crate::arch::warp::{WARP, lane_id, sync_warp, warp_shuffle_idx};
use crate::arch::{choose, stay_rolled, thread};
use crate::layout::strided::split;
use crate::layout::view::strided;
use crate::number::Number;

const STEPS: u32 = PANEL_COLUMNS as u32;
const _: () = assert!(2 * STEPS == WARP && PANEL_COLUMNS.is_multiple_of(COLUMNS_A_WARP));

/// Swaps rows `k` and `chosen` in column `j`, and gives what is now in row `k`.
pub unsafe fn exchange<T: Number>(matrix: Strided, k: u32, chosen: u32, j: u64) -> T {
    // SAFETY: the caller vouches for both elements.
    unsafe {
        let (old, new): (T, T) = (matrix.get(k, j), matrix.get(chosen, j));
        matrix.set(chosen, j, old);
        matrix.set(k, j, new);
        new
    }
}

/// A table in shared memory: the row that some exchanges bring to each place.
#[derive(Clone, Copy)]
pub struct Sources(u32);

impl Sources {
    /// The whole block follows each place back through a step for each of the `rows`. A pivot that names no such row is skipped.
    ///
    /// # Safety
    ///
    /// `pivots` must have an entry for each step.
    pub unsafe fn trace(table: u32, pivots: Strided, rows: u32, backwards: bool) -> Self {
        let chosen = |k: u32| table + 4 * (rows + k);
        for k in strided(thread_idx_x(), rows, block_dim_x()) {
            // SAFETY: the caller vouches for the entry.
            let row = unsafe { u32::load_global(pivots.at(0u32, k)) }.wrapping_sub(1);
            if row < rows { row } else { k }.store_shared(chosen(k));
        }
        sync_threads();
        for place in strided(thread_idx_x(), rows, block_dim_x()) {
            stay_rolled();
            let follow = |source: u32, turn: u32| {
                let k = if backwards { turn } else { rows - 1 - turn };
                let row = u32::load_shared(chosen(k));
                choose(source == k, row, choose(source == row, k, source))
            };
            (0..rows).fold(place, follow).store_shared(table + 4 * place);
        }
        sync_threads();
        Self(table)
    }

    pub fn of(self, place: u32) -> u32 {
        u32::load_shared(self.0 + 4 * place)
    }
}

/// All exchanges at once, a block a group of columns. The rows that move pass through shared memory.
pub struct Exchange<T>(PhantomData<T>);

impl<T: Number> Program for Exchange<T> {
    type Args = ExchangeArgs;
    const GEOMETRY: Geometry = Geometry::unbounded(T::FORMAT);

    unsafe fn run(args: &ExchangeArgs) {
        let (m, group) = split(block_idx_x().into(), args.groups);
        let first = group * u64::from(args.width);
        let (rows, columns) = (args.rows, (args.columns - first).min(args.width.into()) as u32);
        let (target, table) =
            (args.target.from(m, 0, first), dynamic_shared_mem() + args.rows * args.width * T::BYTES);
        // SAFETY: there is a pivot for each step.
        let sources = unsafe { Sources::trace(table, args.pivots.only(m), args.rows, args.backwards) };

        // Neighbouring threads move neighbouring elements, whichever way the target lies.
        let line = Modulus::new(if args.down_columns { rows } else { columns }.max(1));
        let moves = || {
            strided(thread_idx_x(), rows * columns, block_dim_x()).filter_map(move |index| {
                let (outer, inner) = (line.divide(index), index - line.divide(index) * line.get());
                let (i, j) = if args.down_columns { (inner, outer) } else { (outer, inner) };
                let (slot, source) = (dynamic_shared_mem() + index * T::BYTES, sources.of(i));
                (source != i).then_some((slot, target.at(source, j), target.at(i, j)))
            })
        };
        // SAFETY: these are elements of the block's own columns.
        moves().for_each(|(slot, from, _)| unsafe { copy_async::<T>(slot, from, T::BYTES) });
        commit_copies();
        wait_for_copies::<0>();
        sync_threads();
        // SAFETY: as above.
        moves().for_each(|(slot, _, to)| unsafe { T::load_shared(slot).store_global(to) });
    }
}

/// One exchange after another, a thread a column: for so many rows that tracing them would take longer.
pub struct ExchangeInTurn<T>(PhantomData<T>);

impl<T: Number> Program for ExchangeInTurn<T> {
    type Args = ExchangeArgs;
    const GEOMETRY: Geometry = Geometry::unbounded(T::FORMAT);

    unsafe fn run(args: &ExchangeArgs) {
        let (m, j) = split(thread::index(), args.groups * u64::from(args.width));
        for step in 0..if j < args.columns { args.rows } else { 0 } {
            let k = if args.backwards { args.rows - 1 - step } else { step };
            // SAFETY: there is a pivot for each step, one that is used names a row, and the column is this thread's.
            unsafe {
                let chosen = u32::load_global(args.pivots.only(m).at(0u32, k)).wrapping_sub(1);
                if chosen != k && chosen < args.rows {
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
