//! The inverse's gradient D = -(Yᵀ G) Yᵀ, with the first product kept in shared memory.
//!
//! The host hands over the conjugate of a complex Y.

use core::marker::PhantomData;

use crate::Program;
use crate::abi::{Geometry, SUCCESS, StagedGradientArgs, StripGradientArgs};
use crate::arch::shared::dynamic_shared_mem;
use crate::arch::thread::{block_idx_x, sync_threads};
use crate::layout::stage::{BlockMatrices, Panels, Resident, add_streamed_product};
use crate::layout::strided::status_of;
use crate::layout::sums::{Factor, Sums, geometry};
use crate::layout::team::Team;
use crate::number::{Number, Stored};

/// A team a matrix, with Y and G whole in shared memory. It takes every format that `M` widens.
///
/// The same team makes Yᵀ G in `First`. With 16-bit Y and G, that can be the tensor cores.
pub struct StagedGradient<M, First = M>(PhantomData<(M, First)>);

impl<M: Sums, First: Sums<Number = M::Number>> Program for StagedGradient<M, First> {
    type Args = StagedGradientArgs;
    const GEOMETRY: Geometry = geometry::<M>(M::Number::FORMAT, 0);

    unsafe fn run(args: &StagedGradientArgs) {
        let (block, n) = (BlockMatrices::of_block(args.partition), args.n);
        let [y, g, d] = [args.y, args.g, args.d];
        // SAFETY: both are operands.
        unsafe {
            block.load::<M::Number>(&y);
            block.load::<M::Number>(&g);
        }
        block.for_each::<M::Team>(Self::GEOMETRY, |slot| {
            // SAFETY: the slot is a matrix of the launch.
            let failed = unsafe { status_of(args.status, slot.index()) } != SUCCESS;
            M::Number::specialise(y.format, |format| {
                let [y, g, d] = [&y, &g, &d].map(|operand| slot.view(operand).holding(format));
                let middle = if args.middle_replaces_g { g } else { slot.view_in(args.middle, format) }
                    .holding(M::Number::FORMAT);

                let mut sums =
                    First::product(Factor::exact(y.transposed(), n), Factor::exact(g.transposed(), n), n);
                M::Team::sync();
                if slot.live {
                    sums.for_each_within(n, n, |i, j, sum| middle.set(i, j, *sum));
                }
                M::Team::sync();
                let mut sums = M::product(Factor::exact(middle, n), Factor::exact(y, n), n);
                M::Team::sync();
                if slot.live {
                    sums.for_each_within(n, n, |i, j, sum| d.set(i, j, finish(*sum, failed)));
                }
            });
        });
        // SAFETY: `d` is an output.
        unsafe { block.store::<M::Number>(&d) };
    }
}

/// A block a strip of rows, with Y and G streamed, so that it needs little shared memory.
pub struct StripGradient<S, M>(PhantomData<(S, M)>);

impl<S: Stored, M: Sums<Number = S::Number>> StripGradient<S, M> {
    const WIDE_BYTES: u32 = Panels::<S>::bytes(M::COLUMNS);
    /// The strip of Yᵀ G takes the place of the panels of Yᵀ.
    const NARROW_BYTES: u32 = {
        let (panels, middle) =
            (Panels::<S>::bytes(M::ROWS), Resident::bytes(S::Number::FORMAT, M::ROWS, M::COLUMNS));
        if panels > middle { panels } else { middle }
    };
}

impl<S: Stored, M: Sums<Number = S::Number>> Program for StripGradient<S, M> {
    type Args = StripGradientArgs;
    const GEOMETRY: Geometry = geometry::<M>(S::STORED, Self::WIDE_BYTES + Self::NARROW_BYTES);

    unsafe fn run(args: &StripGradientArgs) {
        let strips = args.n.div_ceil(M::ROWS).max(1);
        let (m, i, n) =
            (u64::from(block_idx_x() / strips), block_idx_x() % strips * M::ROWS, u64::from(args.n));
        let (y, g, rows) = (args.y.only(m), args.g.only(m), args.n - i);
        let (wide, narrow) = (dynamic_shared_mem(), dynamic_shared_mem() + Self::WIDE_BYTES);

        let mut sums = M::zero();
        let strip = Panels::<S>::new(y.transposed().from(0, i.into(), 0), M::ROWS, rows.into(), n, narrow);
        // SAFETY: the panels are of operands.
        unsafe {
            add_streamed_product(&mut sums, strip, Panels::<S>::new(g.transposed(), M::COLUMNS, n, n, wide))
        };

        let middle = Resident::new(narrow, S::Number::FORMAT, M::ROWS, M::COLUMNS, S::STORED);
        sync_threads();
        // An infinity in Y would leave NaN in the padding, which the second product reads.
        sums.for_each(|i, j, sum| middle.view().set(i, j, if j < args.n { *sum } else { S::Number::ZERO }));

        let mut sums = M::zero();
        // SAFETY: the panels are of an operand, the block has a matrix `m`, and the strip is its alone.
        unsafe {
            add_streamed_product(&mut sums, middle, Panels::<S>::new(y, M::COLUMNS, n, n, wide));
            let (d, failed) =
                (args.d.from(m, i.into(), 0).holding(S::STORED), status_of(args.status, m) != SUCCESS);
            sums.for_each_within(rows, args.n, |i, j, sum| d.set(i, j, finish(*sum, failed)));
        }
    }
}

fn finish<T: Number>(sum: T, failed: bool) -> T {
    if failed { T::ZERO } else { -sum }
}
