//! Cholesky, the triangular inverse, and from the two the inverse of a positive definite matrix.
//!
//! They are stages of one kernel, because they share the tile and everything around it.

use core::marker::PhantomData;

use crate::Program;
use crate::abi::{Above, Geometry, NOT_FINITE, SUCCESS, Stages, TriangularArgs};
use crate::algorithms::cholesky::cholesky_status;
use crate::algorithms::triangular::inverse::first_failure_in;
use crate::arch::variant;
use crate::layout::stage::BlockMatrices;
use crate::layout::team::Team;
use crate::layout::tile::LowerTile;
use crate::layout::view::SharedView;
use crate::number::Number;
use crate::number::real::root_and_reciprocal;

/// A `PACKED` kernel takes only packed triangles of `T`, and so never runs all three stages.
pub struct Triangular<T, L, const R: usize, const C: usize, const PACKED: bool = false>(PhantomData<(T, L)>);

impl<T: Number, L: Team, const R: usize, const C: usize, const PACKED: bool> Program
    for Triangular<T, L, R, C, PACKED>
{
    type Args = TriangularArgs;
    const GEOMETRY: Geometry = LowerTile::<T, L, R, C>::GEOMETRY;

    unsafe fn run(args: &TriangularArgs) {
        let (block, n) = (BlockMatrices::of_block(args.partition), args.n);
        let [factor, invert] =
            [Stages::Factor, Stages::Invert].map(|stage| variant(args.stages as u32) & stage as u32 != 0);
        // SAFETY: `a` is an operand.
        unsafe { block.load::<T>(&args.a) };
        block.for_each::<L>(Self::GEOMETRY, |slot| {
            let [a, y] = [&args.a, &args.y].map(|operand| match PACKED {
                true => SharedView { packed: true, ..slot.view(operand).holding(T::FORMAT) },
                false => SharedView { packed: args.packed, ..slot.view(operand) },
            });
            let mut tile = LowerTile::<T, L, R, C>::load(a, n, slot.scratch::<L>(Self::GEOMETRY.scratch));
            let mut diagonal = [T::ONE; R];
            if !factor && !args.unit {
                diagonal = LowerTile::<T, L, R, C>::load_diagonal(a, n);
            }
            L::sync();

            let mut status = if factor {
                let pivots = tile.factor(n);
                diagonal =
                    pivots.map(|pivot| T::real(if invert { root_and_reciprocal(pivot).0 } else { pivot }));
                cholesky_status::<_, L, R>(pivots)
            } else {
                first_failure_in::<L, R>(diagonal.map(|value| (value != T::ZERO, true)))
            };
            if invert {
                tile.invert(n, diagonal);
                if factor && !PACKED {
                    tile.multiply_by_adjoint(
                        SharedView { packed: false, ..y.holding(T::FORMAT) },
                        n,
                        slot.live,
                    );
                }
                if L::any(!tile.is_below(T::overflow(y.format), n)) && status == SUCCESS {
                    status = NOT_FINITE;
                }
            }

            if slot.live && status == SUCCESS {
                tile.store(y, n, if PACKED { Above::Keep } else { args.above }, args.keep_diagonal);
            } else if slot.live {
                y.fill_with_nan::<T, L>(n);
            }
            if slot.leads::<L>() {
                // SAFETY: the slot is a matrix of the launch.
                unsafe { args.status.write(slot.index(), status) };
            }
        });
        // SAFETY: `y` is an output.
        unsafe { block.store::<T>(&args.y) };
    }
}
