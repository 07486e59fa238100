//! LU of a panel, with pivoting over its whole height: LAPACK's `getf2`.

use core::array;
use core::marker::PhantomData;

use super::exchange::exchange;
use crate::Program;
use crate::abi::{Geometry, PANEL_COLUMNS, PanelArgs, SUCCESS};
use crate::algorithms::lu::pivot::first_failure;
use crate::arch::memory::Word;
use crate::arch::shared::dynamic_shared_mem;
use crate::arch::thread::{block_dim_x, block_idx_x, sync_threads, thread_idx_x};
use crate::arch::warp::{WARP, lane_id, warp_reduce};
use crate::layout::view::strided;
use crate::number::{Divisor, Number, Real};

/// The low bits of a key, which hold the row: enough for n = 8192.
const ROW_BITS: u64 = 0x1fff;

/// Room for a key from each warp of a block.
pub const KEYS_BYTES: u32 = 8 * WARP;

/// Each thread keeps to its own rows, so only the choice of the pivot and the exchange need barriers.
pub struct Panel<T>(PhantomData<T>);

impl<T: Number> Program for Panel<T> {
    type Args = PanelArgs;
    /// The scratch holds a key for each warp, then the pivot row.
    const GEOMETRY: Geometry =
        Geometry { scratch: KEYS_BYTES + PANEL_COLUMNS as u32 * T::BYTES, ..Geometry::unbounded(T::FORMAT) };

    unsafe fn run(args: &PanelArgs) {
        let m = u64::from(block_idx_x());
        let (panel, columns) = (args.panel.only(m).holding(T::FORMAT), args.columns);
        let (keys, pivot_row) = (dynamic_shared_mem(), dynamic_shared_mem() + KEYS_BYTES);
        let own_rows =
            |first: u32| strided(thread_idx_x(), args.rows, block_dim_x()).filter(move |&i| i >= first);

        let mut status = SUCCESS;
        // SAFETY: every row is below `rows`, every column below `columns`, and barriers separate
        // the exchange from the owners' accesses.
        unsafe {
            let mut best = own_rows(0).fold(0, |best, i| key(panel.get::<T>(i, 0u32), i).max(best));
            for k in 0..columns {
                let chosen = row_of_largest(best, keys);
                let j = thread_idx_x();
                if j < columns {
                    exchange::<T>(panel, k, chosen, j.into()).store_shared(pivot_row + j * T::BYTES);
                }
                if j == 0 {
                    (args.status.earlier_pivots as u32 + chosen + 1)
                        .store_global(args.pivots.only(m).at(0u32, k));
                }
                sync_threads();

                let pivot = T::load_shared(pivot_row + k * T::BYTES);
                status = first_failure(status, k, pivot != T::ZERO, pivot.is_finite());
                // Below a zero pivot all is zero, and stays so.
                let divisor = Divisor::new(if pivot == T::ZERO { T::ONE } else { pivot });
                let exists = |offset: usize| k + (offset as u32) < columns;
                best = 0;
                for i in own_rows(k + 1) {
                    let rest = panel.from(0, i.into(), k.into());
                    let row: [T; PANEL_COLUMNS] =
                        array::from_fn(
                            |offset| if exists(offset) { rest.get(0u32, offset as u32) } else { T::ZERO },
                        );
                    let multiplier = divisor.divide(row[0]);
                    rest.set(0u32, 0u32, multiplier);
                    for offset in 1..PANEL_COLUMNS {
                        if exists(offset) {
                            let value = (-multiplier)
                                .fma(T::load_shared(pivot_row + (k + offset as u32) * T::BYTES), row[offset]);
                            rest.set(0u32, offset as u32, value);
                            best = if offset == 1 { key(value, i).max(best) } else { best };
                        }
                    }
                }
            }
            if thread_idx_x() == 0 {
                args.status.write(m, status);
            }
        }
    }
}

/// The magnitude, over the row. NaN is the largest.
///
/// A subnormal one is boosted, so that the row takes none of its few digits, and all others are put above those.
pub fn key<T: Number>(value: T, row: u32) -> u64 {
    let size = value.cast::<T::Wide>().size();
    let magnitude = match size < f64::TINY {
        true => (size * f64::BOOST).to_bits(),
        false => (size.to_bits() << 1 >> 1) + (64 << 52),
    };
    magnitude & !ROW_BITS | !u64::from(row) & ROW_BITS
}

/// The row of the largest key in the block. It has a barrier.
pub fn row_of_largest(key: u64, keys: u32) -> u32 {
    let key = warp_reduce(key, WARP, u64::max);
    if lane_id() == 0 {
        key.store_shared(keys + 8 * (thread_idx_x() / WARP));
    }
    sync_threads();
    let of_warp = u64::load_shared(keys + 8 * lane_id().min(block_dim_x() / WARP - 1));
    (!warp_reduce(of_warp, WARP, u64::max) & ROW_BITS) as u32
}
