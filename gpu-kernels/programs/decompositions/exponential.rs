//! The exponential in registers, and it or its Fréchet derivative in shared memory.

use core::marker::PhantomData;

use crate::Program;
use crate::abi::exponential::{ExpArgs, TileExpArgs};
use crate::abi::{Geometry, Staged};
use crate::algorithms::decompositions::exponential::Exponential;
use crate::algorithms::decompositions::in_registers::exponential::TileExp;
use crate::algorithms::decompositions::spectrum::status;
use crate::layout::stage::BlockMatrices;
use crate::layout::team::Team;
use crate::layout::tile::RowTile;
use crate::layout::work_area::{Shared, WorkArea};
use crate::number::Number;

pub struct Exp<T>(PhantomData<T>);

impl<T: Number> Program for Exp<T> {
    type Args = ExpArgs;
    const GEOMETRY: Geometry = Geometry::unbounded(T::FORMAT);

    unsafe fn run(args: &ExpArgs) {
        // SAFETY: the work areas are the launch's, with room for each part of the exponential's matrices.
        unsafe {
            let exponential = Exponential::of(WorkArea::<T, Shared>::new(&args.layout), args);
            let loaded = exponential.load(args);
            exponential.compute(loaded.scale_exponent);
            exponential.store(args, loaded);
        }
    }
}

impl<T: Number, L: Team, const R: usize, const N: usize> Program for TileExp<T, L, R, N> {
    type Args = TileExpArgs;
    const GEOMETRY: Geometry = Geometry {
        rows: N as u32,
        columns: N as u32,
        team: L::SIZE,
        scratch: Self::BYTES,
        ..Geometry::unbounded(T::FORMAT)
    };

    unsafe fn run(args: &TileExpArgs) {
        let [a, y] = [args.a, args.y].map(|operand| Staged { format: T::FORMAT, ..operand });
        let (block, n) = (BlockMatrices::of_block(args.partition), args.n);
        let (mut tile, mut succeeds) = (RowTile::<T, L, R, N>::identity(), true);
        // SAFETY: `a` is an operand.
        unsafe { block.load::<T>(&a) };
        block.for_each::<L>(Self::GEOMETRY, |slot| tile = RowTile::load(slot.view(&a), n, n, false));
        block.for_each::<L>(Self::GEOMETRY, |slot| {
            let scale_exponent = tile.scale();
            Self::new(slot.scratch::<L>(Self::BYTES)).compute(&mut tile, scale_exponent);
            tile.for_each(|value| succeeds &= value.is_finite());
            succeeds = !L::any(!succeeds) & scale_exponent.is_some();
        });
        block.for_each::<L>(Self::GEOMETRY, |slot| {
            for (r, j) in (0..R * N).map(|index| (index / N, index % N)) {
                if slot.live & (L::dealt_row(r) < n) & ((j as u32) < n) {
                    let value = if succeeds { tile.rows[r][j] } else { T::NAN };
                    value.store_shared(slot.view(&y).at(L::dealt_row(r), j as u32));
                }
            }
            if slot.leads::<L>() {
                // SAFETY: the slot is a matrix of the launch.
                unsafe { args.status.write(slot.index(), status(succeeds, true)) };
            }
        });
        // SAFETY: it is an output.
        unsafe { block.store::<T>(&y) };
    }
}
