//! QR, a team a matrix.

use core::marker::PhantomData;

use crate::Program;
use crate::abi::decomposition::TileQrArgs;
use crate::abi::{Geometry, NOT_FINITE, SUCCESS, Staged};
use crate::algorithms::decompositions::tile_qr::Factors;
use crate::arch::stay_rolled;
use crate::layout::stage::{BlockMatrices, Slot};
use crate::layout::team::{Relay, Team};
use crate::layout::tile::ColumnTile;
use crate::layout::view::{SharedView, strided};
use crate::number::scale::{Scale, magnitude};
use crate::number::{Number, Real};

pub struct TileQr<T, L, const R: usize, const C: usize>(PhantomData<(T, L)>);

impl<T: Number, L: Team, const R: usize, const C: usize> Program for TileQr<T, L, R, C> {
    type Args = TileQrArgs;
    const GEOMETRY: Geometry = Geometry {
        rows: R as u32 * L::DOWN,
        columns: C as u32 * L::ACROSS,
        team: L::SIZE,
        scratch: Relay::bytes::<T, L>(R),
        ..Geometry::unbounded(T::FORMAT)
    };

    unsafe fn run(args: &TileQrArgs) {
        let &TileQrArgs { rows, columns, basis, .. } = args;
        let [a, r, q] = [args.a, args.r, args.q].map(|operand| Staged { format: T::FORMAT, ..operand });
        let (block, steps) = (BlockMatrices::of_block(args.partition), rows.min(columns));
        let relay = |slot: Slot| Relay::new::<T, L>(slot.scratch::<L>(Self::GEOMETRY.scratch), R);
        let mut matrix =
            Factors::<T, L, R, C> { tile: ColumnTile::zero(), heads: [T::ZERO; C], factors: [T::ZERO; C] };
        let (mut scales, mut fails) = ([0; C], false);

        // SAFETY: `a` is an operand.
        unsafe { block.load::<T>(&a) };
        block.for_each::<L>(Self::GEOMETRY, |slot| {
            matrix.tile = ColumnTile::load(slot.view(&a), rows, columns);
            L::sync(); // the relay lies where the views do
            (scales, fails) = matrix.scale();
            matrix.factor(&mut relay(slot), steps);
        });
        block.for_each::<L>(Self::GEOMETRY, |slot| {
            let (scales, rows, mut largest) = (
                scales.map(|scale_exponent| Scale::new(-scale_exponent)),
                if slot.live { basis } else { 0 },
                0,
            );
            matrix.tile.store(slot.view(&r), rows, columns, |value, i, c| {
                let j = L::dealt_column(c);
                let value = if (i <= j) & (j < columns) { scales[c].apply(value) } else { T::ZERO };
                largest = largest.max(magnitude(value));
                value
            });
            fails = L::any(fails | (largest >= magnitude(T::Real::INFINITY)));
            Self::fill_with_nan_if(fails, slot.view(&r), rows, columns);
            if slot.leads::<L>() {
                // SAFETY: the slot is a matrix of the launch.
                unsafe { args.status.write(slot.index(), if fails { NOT_FINITE } else { SUCCESS }) };
            }
        });
        // SAFETY: `r` is an output.
        unsafe { block.store::<T>(&r) };
        if args.has_q {
            block.for_each::<L>(Self::GEOMETRY, |slot| {
                let rows = if slot.live { rows } else { 0 };
                matrix.multiply_out(&mut relay(slot), steps);
                L::sync();
                matrix.tile.store(slot.view(&q), rows, basis, |value, _, _| value);
                Self::fill_with_nan_if(fails, slot.view(&q), rows, basis);
            });
            // SAFETY: `q` is an output.
            unsafe { block.store::<T>(&q) };
        }
    }
}

impl<T: Number, L: Team, const R: usize, const C: usize> TileQr<T, L, R, C> {
    /// Each lane overwrites with NaN what it has stored itself.
    fn fill_with_nan_if(fails: bool, view: SharedView, rows: u32, columns: u32) {
        for i in strided(L::row(), if fails { rows } else { 0 }, L::DOWN) {
            stay_rolled();
            for j in strided(L::column(), columns, L::ACROSS) {
                stay_rolled();
                T::NAN.store_shared(view.at(i, j));
            }
        }
    }
}
