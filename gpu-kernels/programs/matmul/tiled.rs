//! Large products: a block a tile of C, with the operands streamed through shared memory.
//!
//! Neighbouring lanes hold neighbouring rows, so the host arranges for C to be column-major.

use core::marker::PhantomData;

use crate::Program;
use crate::abi::{Extent, Geometry, ProductArgs};
use crate::arch::thread::block_idx_x;
use crate::layout::stage::{add_tile_product, tile_product_bytes};
use crate::layout::sums::{Sums, geometry};
use crate::number::Stored;
use crate::programs::matmul::Weights;

pub struct TiledProduct<S, M>(PhantomData<(S, M)>);

impl<S: Stored, M: Sums<Number = S::Number>> Program for TiledProduct<S, M> {
    type Args = ProductArgs;
    const GEOMETRY: Geometry = geometry::<M>(S::STORED, tile_product_bytes::<M, S>());

    unsafe fn run(args: &ProductArgs) {
        let (height, width) = (u64::from(M::ROWS), u64::from(M::COLUMNS));
        let Extent { rows, columns, .. } = args.extent;
        let tiles = Extent {
            rows: rows.div_ceil(height),
            columns: columns.div_ceil(width),
            down_columns: true,
            ..args.extent
        };
        let (m, tile_row, tile_column) = tiles.locate(block_idx_x().into());
        let (i, j) = (tile_row * height, tile_column * width);
        let (rows, columns) = (rows - i, columns - j);

        let ((a, b, depth), mut sums) = (args.factors(m), M::zero());
        // SAFETY: these are the operands from the tile on.
        unsafe {
            add_tile_product::<M, S>(&mut sums, [a.from(0, i, 0), b.from(0, 0, j)], [rows, depth, columns])
        };

        let (rows, columns) = (rows.min(height) as u32, columns.min(width) as u32);
        S::specialise_product(args.c.format, |format| {
            let c = args.c.from(m, i, j).holding(format);
            // SAFETY: the elements within `rows` and `columns` exist, and are this block's alone.
            Weights::new(args.scaling, args.imaginary)
                .apply(&mut sums, rows, columns, |i, j| unsafe { c.get(i, j) });
            // SAFETY: as above.
            sums.for_each_within(rows, columns, |i, j, sum| unsafe { c.set(i, j, *sum) });
        });
    }
}
