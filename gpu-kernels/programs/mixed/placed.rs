//! Moves matrices of a mixed batch to and from a workspace.

use core::marker::PhantomData;

use crate::Program;
use crate::abi::Geometry;
use crate::abi::mixed::{Place, PlacedArgs};
use crate::arch::thread::{block_dim_x, block_idx_x, thread_idx_x};
use crate::layout::strided::status_of;
use crate::layout::view::strided;
use crate::number::Number;

/// A block a matrix.
pub struct MovePlaced<T>(PhantomData<T>);

impl<T: Number> Program for MovePlaced<T> {
    type Args = PlacedArgs;
    const GEOMETRY: Geometry = Geometry::unbounded(T::FORMAT);

    unsafe fn run(args: &PlacedArgs) {
        let (m, n, outwards) = (u64::from(block_idx_x()), args.n.max(1), args.own_status != 0);
        // SAFETY: each block has a place, where a matrix of order n lies, a square and a status.
        unsafe {
            let place = Place::load(args.places, m);
            for index in strided(thread_idx_x(), n * n, block_dim_x()) {
                let placed = args.flat + (place.offset + u64::from(index)) * u64::from(T::BYTES);
                let square = args.squares.only(m).at(index / n, index % n);
                let (source, target) = if outwards { (square, placed) } else { (placed, square) };
                T::load_global(source).conj_if(args.squares.conjugated.is_set()).store_global(target);
            }
            if outwards && thread_idx_x() == 0 {
                args.status.write(place.index, status_of(args.own_status, m));
            }
        }
    }
}
