//! One launch of a right-looking blocked LU in strips, of a matrix that is not wide.
//!
//! A panel makes the last launch's row exchanges as it loads, so finished rows leave the later tiles. During its
//! own steps rows never move. The exchanges of later panels are left to [`Exchange`](super::super::Exchange).

use core::array;
use core::marker::PhantomData;
use core::ops::Range;

use super::exchange::Sources;
use crate::Program;
use crate::abi::{Geometry, SUCCESS, StripFactorArgs};
use crate::algorithms::lu::pivot::{Pivot, Pivoting, RowOrder, first_failure};
use crate::arch::memory::Word;
use crate::arch::shared::{dynamic_shared_mem, wait_for_copies};
use crate::arch::stay_rolled;
use crate::arch::thread::{sync_threads, thread_idx_x};
use crate::arch::warp::WARP;
use crate::layout::team::Team;
use crate::layout::tile::{SharedColumns, StripTile, Warp, store_column};
use crate::layout::view::strided;
use crate::number::Number;
use crate::programs::strips::{STRIPS_A_PANEL, geometry, own_panel, own_warp, report_in_turn};

/// A lane has `R` rows of a strip's `C` columns.
pub struct LuInStrips<T, const R: usize, const C: usize>(PhantomData<T>);

impl<T: Number, const R: usize, const C: usize> Program for LuInStrips<T, R, C> {
    type Args = StripFactorArgs;
    const GEOMETRY: Geometry = geometry::<T, R>(C, Sources::bytes(R as u32 * WARP));

    unsafe fn run(args: &StripFactorArgs) {
        let (width, top) = (Self::GEOMETRY.columns, args.lacking);
        let ((m, first), warp) = (own_panel(args, width), own_warp());
        // Rows and steps count from the first step that the panel lacks.
        let (matrix, rows, done) = (args.matrix.from(m, top.into(), 0), args.rows - top, args.first - top);
        let (own, l) = (first + warp * C as u32, SharedColumns::<T, R>::at(dynamic_shared_mem()));
        let (tables, pivots) =
            (dynamic_shared_mem() + width * SharedColumns::<T, R>::PITCH, args.pivots.only(m));

        // SAFETY: the earlier steps have their columns and pivots, and only this block touches its panel.
        let mut tile = unsafe {
            l.fetch(matrix, rows, top..args.first);
            let sources = Sources::trace(tables, pivots, top..args.first, args.rows, false);
            StripTile::<T, R, C>::load(
                matrix,
                rows,
                |i| sources.of(i),
                |c| (own + c as u32).min(args.columns - 1),
            )
        };
        wait_for_copies::<0>();
        sync_threads();
        // The pivots' rows now lie in order, so the loop is unrolled over the registers that hold them.
        for current in 0..width.div_ceil(WARP) as usize {
            let start = current as u32 * WARP;
            for k in start..if own < args.columns { done.min(start + WARP) } else { 0 } {
                stay_rolled();
                let column = l.column(k);
                let is_finished = |r: usize| r < current || r == current && Warp::dealt_row(r) <= k;
                let multipliers = array::from_fn(|r| if is_finished(r) { T::ZERO } else { column[r] });
                tile.subtract::<0>(multipliers, tile.row_in(current, k));
            }
        }
        if first != args.first {
            // SAFETY: as above.
            return unsafe { tile.store(matrix, own, args.columns) };
        }

        sync_threads();
        let (order, count) = (RowOrder(tables), width.min(args.columns - first));
        let (places, status) = Self::eliminate(tile, l, order, done..done + count, rows);
        // SAFETY: the matrix is one of the launch.
        unsafe { report_in_turn(&args.status, m, status) };
        for j in strided(warp, count, STRIPS_A_PANEL) {
            stay_rolled();
            // SAFETY: the column is the panel's, and this warp's now.
            unsafe { store_column(matrix, rows, first + j, l.reorder(j, l.column(j), places)) };
        }
        if thread_idx_x() < count {
            let chosen = top + order.exchanged_with(done + thread_idx_x());
            // SAFETY: there is a pivot for each step.
            unsafe { (chosen + 1).store_global(pivots.at(0u32, first + thread_idx_x())) };
        }
    }
}

impl<T: Number, const R: usize, const C: usize> LuInStrips<T, R, C> {
    /// Makes the panel's `steps`, whose columns go to `finished`. It gives the place of each of the lane's rows, and
    /// the status of the warp's own steps.
    fn eliminate(
        mut tile: StripTile<T, R, C>,
        finished: SharedColumns<T, R>,
        order: RowOrder,
        steps: Range<u32>,
        rows: u32,
    ) -> ([u32; R], i32) {
        let mut status = SUCCESS;
        let (mut pivoting, warp) = (Pivoting::<Warp, R>::among(steps.start..rows), own_warp());
        for k in steps.clone() {
            stay_rolled();
            let j = k - steps.start;
            let owner = j / C as u32;
            if warp == owner {
                let column = tile.columns[0];
                let Pivot { row, value, quotients } = pivoting.choose_and_divide(column, |row| row);
                let is_cleared = |r: usize| pivoting.is_candidate(r) & (Warp::dealt_row(r) != row);
                finished
                    .set_column(j, array::from_fn(|r| if is_cleared(r) { quotients[r] } else { column[r] }));
                if Warp::lane() == 0 {
                    order.set_source(k, row);
                }
                status = first_failure(status, j, value != T::ZERO, value.is_finite());
            }
            sync_threads();
            let (row, column) = (order.source(k), finished.column(j));
            pivoting.retire(row, k);
            if warp >= owner {
                let multipliers =
                    array::from_fn(|r| if pivoting.is_candidate(r) { column[r] } else { T::ZERO });
                match (warp == owner, tile.row(row)) {
                    (true, row) => tile.subtract::<1>(multipliers, row),
                    (false, row) => tile.subtract::<0>(multipliers, row),
                }
            }
        }
        let places = array::from_fn(|r| match pivoting.is_candidate(r) {
            true => order.place_before_step(Warp::dealt_row(r), steps.end),
            false => pivoting.steps()[r],
        });
        (places, status)
    }
}
