//! One launch of a Cholesky factorisation in strips. It leaves junk above the diagonal.

use core::array;
use core::marker::PhantomData;

use crate::Program;
use crate::abi::{Geometry, SUCCESS, StripFactorArgs};
use crate::algorithms::lu::pivot::first_failure;
use crate::arch::shared::{dynamic_shared_mem, wait_for_copies};
use crate::arch::thread::sync_threads;
use crate::arch::warp::WARP;
use crate::arch::{choose, stay_rolled};
use crate::layout::team::Team;
use crate::layout::tile::{SharedColumns, StripTile, Warp, store_column};
use crate::layout::view::strided;
use crate::number::Number;
use crate::number::real::root_and_reciprocal;
use crate::programs::strips::{STRIPS_A_PANEL, geometry, own_panel, own_warp, report_in_turn};

/// A lane has `R` rows of a strip's `C` columns.
pub struct CholeskyInStrips<T, const R: usize, const C: usize>(PhantomData<T>);

impl<T: Number, const R: usize, const C: usize> Program for CholeskyInStrips<T, R, C> {
    type Args = StripFactorArgs;
    const GEOMETRY: Geometry = geometry::<T, R>(C, 0);

    unsafe fn run(args: &StripFactorArgs) {
        const { assert!(Self::GEOMETRY.columns <= 2 * WARP) };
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
        let (steps, mut status) = (rows.min(Self::GEOMETRY.columns), SUCCESS);
        for k in 0..steps {
            stay_rolled();
            let owner = k / C as u32;
            if warp == owner {
                let pivot = Warp::from_row(choose(k < WARP, tile.columns[0][0], tile.columns[0][1]).re(), k);
                let (root, reciprocal) = root_and_reciprocal(pivot);
                let column: [T; R] = array::from_fn(|r| match Warp::dealt_row(r) == k {
                    true => T::real(root),
                    false => tile.columns[0][r].times(reciprocal),
                });
                l.set_column(k, column);
                // NaN is no bad pivot, but something that is not finite.
                status = first_failure(status, k, !T::Real::le(&pivot, &T::Real::ZERO), pivot.is_finite());
            }
            sync_threads();
            if warp == owner {
                tile.subtract::<1>(l.column(k), conjugates(k, k));
            } else if warp > owner {
                tile.subtract::<0>(l.column(k), conjugates(own, k));
            }
        }
        // SAFETY: the columns are the panel's, and the matrix is one of the launch.
        unsafe {
            strided(warp, steps, STRIPS_A_PANEL).for_each(|j| store_column(matrix, rows, j, l.column(j)));
            report_in_turn(&args.status, m, status);
        }
    }
}
