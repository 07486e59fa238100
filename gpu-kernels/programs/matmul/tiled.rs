//! Large products: a block a tile of C, with the operands streamed through shared memory.
//!
//! Neighbouring lanes hold neighbouring rows, so the host arranges for C to be column-major.

use core::marker::PhantomData;

use crate::Program;
use crate::abi::{Extent, Geometry, ProductArgs};
use crate::arch::shared::dynamic_shared_mem;
use crate::arch::thread::block_idx_x;
use crate::layout::stage::{Panels, add_streamed_product};
use crate::layout::sums::{Sums, geometry};
use crate::number::Stored;
use crate::programs::matmul::Weights;

pub struct TiledProduct<S, M>(PhantomData<(S, M)>);

impl<S: Stored, M: Sums<Number = S::Number>> Program for TiledProduct<S, M> {
    type Args = ProductArgs;
    const GEOMETRY: Geometry =
        geometry::<M>(S::STORED, Panels::<S>::bytes(M::ROWS) + Panels::<S>::bytes(M::COLUMNS));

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

        let buffers = dynamic_shared_mem();
        let (a, b, depth) = args.factors(m);
        let a = Panels::<S>::new(a.from(0, i, 0), M::ROWS, rows, depth, buffers);
        let b = b.from(0, 0, j).transposed();
        let b = Panels::<S>::new(b, M::COLUMNS, columns, depth, buffers + Panels::<S>::bytes(M::ROWS));
        let mut sums = M::zero();
        // SAFETY: the panels are of operands.
        unsafe { add_streamed_product(&mut sums, a, b) };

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
