//! One launch of a Cholesky factorisation in strips. It leaves junk above the diagonal.

use core::array;
use core::marker::PhantomData;

use super::{geometry, own_panel, own_warp};
use crate::Program;
use crate::abi::{Geometry, SUCCESS, StripFactorArgs};
use crate::algorithms::pivot::first_failure;
use crate::arch::shared::{dynamic_shared_mem, wait_for_copies};
use crate::arch::stay_rolled;
use crate::arch::thread::sync_threads;
use crate::layout::team::Team;
use crate::layout::tile::{SharedColumns, StripTile, Warp, store_column};
use crate::number::Number;
use crate::number::real::root_and_reciprocal;

/// A lane has `R` rows of a strip's `C` columns.
pub struct CholeskyInStrips<T, const R: usize, const C: usize>(PhantomData<T>);

impl<T: Number, const R: usize, const C: usize> Program for CholeskyInStrips<T, R, C> {
    type Args = StripFactorArgs;
    const GEOMETRY: Geometry = geometry::<T, R>(C, 0);

    unsafe fn run(args: &StripFactorArgs) {
        let ((m, first), warp) = (own_panel(args, Self::GEOMETRY.columns), own_warp());
        // Rows and columns count from the panel's diagonal.
        let (rows, own) = (args.rows - first, warp * C as u32);
        let (matrix, l) = (
            args.matrix.from(m, first.into(), first.into()),
            SharedColumns::<T, R>::at(dynamic_shared_mem()),
        );
        let conjugates = |start: u32, k: u32| array::from_fn(|c| l.get(start + c as u32, k).conj());

        // SAFETY: the matrix has these columns, and only this block touches those of its panel.
        let mut tile = unsafe {
            l.fetch(args.matrix.from(m, first.into(), 0), rows, args.lacking..args.first);
            StripTile::<T, R, C>::load(matrix, rows, |i| i, |c| (own + c as u32).min(rows - 1))
        };
        wait_for_copies::<0>();
        sync_threads();
        for k in 0..if own < rows { args.first - args.lacking } else { 0 } {
            stay_rolled();
            tile.subtract::<0>(l.column(k), conjugates(own, k));
        }
        if first != args.first {
            // SAFETY: as above.
            return unsafe { tile.store(matrix, own, rows) };
        }

        sync_threads();
        for k in 0..rows.min(Self::GEOMETRY.columns) {
            stay_rolled();
            let owner = k / C as u32;
            if warp == owner {
                let pivot = Warp::from_row(Warp::in_register_of(tile.columns[0], k).re(), k);
                let (root, reciprocal) = root_and_reciprocal(pivot);
                let column: [T; R] = array::from_fn(|r| match Warp::dealt_row(r) == k {
                    true => T::real(root),
                    false => tile.columns[0][r].times(reciprocal),
                });
                l.set_column(k, column);
                // NaN is no bad pivot, but something that is not finite.
                let status =
                    first_failure(SUCCESS, k, !T::Real::le(&pivot, &T::Real::ZERO), pivot.is_finite());
                // SAFETY: the column is this warp's, and the barriers order the reports.
                unsafe {
                    store_column(matrix, rows, k, column);
                    if Warp::lane() == 0 {
                        args.status.write(m, status);
                    }
                }
            }
            sync_threads();
            if warp == owner {
                tile.subtract::<1>(l.column(k), conjugates(k, k));
            } else if warp > owner {
                tile.subtract::<0>(l.column(k), conjugates(own, k));
            }
        }
    }
}
