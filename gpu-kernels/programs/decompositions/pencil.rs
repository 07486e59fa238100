//! The generalised Hermitian eigenproblem, a team a matrix.

use core::array;
use core::marker::PhantomData;

use crate::Program;
use crate::abi::decomposition::TilePencilArgs;
use crate::abi::{Geometry, SUCCESS, Staged};
use crate::algorithms::decompositions::in_registers::pencil::Metric;
use crate::algorithms::decompositions::in_registers::reduction::Side;
use crate::algorithms::decompositions::in_registers::scratch::Scratch;
use crate::algorithms::decompositions::in_registers::{TileEigh, rotate};
use crate::algorithms::decompositions::spectrum::status;
use crate::arch::shared::dynamic_shared_mem;
use crate::arch::thread::{sync_threads, thread_idx_x};
use crate::layout::stage::BlockMatrices;
use crate::layout::team::Team;
use crate::layout::tile::RowTile;
use crate::number::Number;
use crate::number::scale::Scale;

pub struct TilePencil<T, L, const R: usize, const N: usize>(PhantomData<(T, L)>);

impl<T: Number, L: Team, const R: usize, const N: usize> Program for TilePencil<T, L, R, N> {
    type Args = TilePencilArgs;
    const GEOMETRY: Geometry = TileEigh::<T, L, R, N>::GEOMETRY;

    unsafe fn run(args: &TilePencilArgs) {
        let &TilePencilArgs { n, has_vectors, .. } = args;
        let [a, b, vectors] =
            [args.a, args.b, args.vectors].map(|operand| Staged { format: T::FORMAT, ..operand });
        let values = Staged { format: T::Real::FORMAT, ..args.values };
        let block = BlockMatrices::of_block(args.partition);
        let own = thread_idx_x() / L::SIZE * TilePencilArgs::factor_bytes(Self::GEOMETRY);
        let mut metric = Metric::<T, L, R, N>::at(dynamic_shared_mem() + args.factors + own);
        // It holds B, then A, and then the vectors.
        let mut tile = RowTile::<T, L, R, N>::identity();
        let (mut spectrum, mut places) = ([T::Real::ZERO; R], [0; R]);

        // SAFETY: `b` is an operand.
        unsafe { block.load::<T>(&b) };
        block.for_each::<L>(Self::GEOMETRY, |slot| tile = RowTile::load(slot.view(&b), n, n, true));
        sync_threads();
        // SAFETY: `a` is an operand.
        unsafe { block.load::<T>(&a) };
        let mut verdict = metric.factor(&mut tile, n);
        block.for_each::<L>(Self::GEOMETRY, |slot| tile = RowTile::load(slot.view(&a), n, n, true));

        block.for_each::<L>(Self::GEOMETRY, |slot| {
            let scratch = Scratch::<T, N>::new(slot.scratch::<L>(Self::GEOMETRY.scratch));
            metric.reduce(&mut tile, scratch, n);
            let scale_exponent = tile.scale();
            tile.tridiagonalise(scratch, n);
            if has_vectors {
                tile = metric.basis(n).times_reflections(scratch, Side::Left, n);
            }
            let condensed = scratch.own_condensed::<L>(n);
            // A matrix that has failed has nothing to iterate on.
            let order = if verdict == SUCCESS && scale_exponent.is_some() { n } else { 1 };
            let has_converged = match has_vectors {
                false => TileEigh::<T, L, R, N>::iterate::<0>(condensed, order, |_, _, _| {}),
                true => TileEigh::<T, L, R, N>::iterate::<N>(condensed, order, |k, rotation, _| {
                    rotate(&mut tile, k, rotation)
                }),
            };
            let restoring = Scale::new(-scale_exponent.unwrap_or(0));
            spectrum = array::from_fn(|r| restoring.apply(condensed.diagonal(L::dealt_row(r).min(n - 1))));
            let mut fits = spectrum.iter().fold(true, |all, value| all & value.is_finite());
            tile.for_each(|value| fits &= !has_vectors | value.is_finite());
            let found = status(scale_exponent.is_some() & !L::any(!fits), has_converged);
            verdict = if verdict == SUCCESS { found } else { verdict };
            places = TileEigh::<T, L, R, N>::places(condensed, if verdict == SUCCESS { n } else { 0 });
        });

        // SAFETY: these are the outputs, and the status.
        unsafe {
            TileEigh::<T, L, R, N>::store_values(
                block,
                &values,
                n,
                (spectrum, places),
                (args.status, verdict),
            );
            if has_vectors {
                let factors = [TileEigh::<T, L, R, N>::one_or_nan(verdict); R];
                TileEigh::<T, L, R, N>::store_vectors(block, &vectors, [n, n], &tile, (factors, places));
            }
        }
    }
}
