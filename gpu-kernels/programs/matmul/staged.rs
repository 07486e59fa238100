//! Small products: a team a matrix, with whole operands in shared memory.

use core::marker::PhantomData;

use crate::Program;
use crate::abi::{Geometry, Staged, StagedProductArgs};
use crate::layout::stage::BlockMatrices;
use crate::layout::sums::{Factor, Sums, geometry};
use crate::layout::team::Team;
use crate::number::Stored;
use crate::programs::matmul::Weights;

pub struct StagedProduct<S, M>(PhantomData<(S, M)>);

impl<S: Stored, M: Sums<Number = S::Number>> Program for StagedProduct<S, M> {
    type Args = StagedProductArgs;
    const GEOMETRY: Geometry = geometry::<M>(S::STORED, 0);

    unsafe fn run(args: &StagedProductArgs) {
        let &StagedProductArgs { rows, columns, depth, scaling, imaginary, .. } = args;
        let weights = Weights::new(scaling, imaginary);
        let [a, b] = [args.a, args.b].map(|operand| Staged { format: S::STORED, ..operand });
        let c = Staged { format: S::specialise_product(args.c.format, |format| format), ..args.c };
        let block = BlockMatrices::of_block(args.partition);
        // SAFETY: all three are operands.
        unsafe {
            block.load::<S::Number>(&a);
            block.load::<S::Number>(&b);
            if weights.reads_c::<S::Number>() {
                block.load::<S::Number>(&c);
            }
        }
        block.for_each::<M::Team>(Self::GEOMETRY, |slot| {
            let (a, b) =
                (Factor::exact(slot.view(&a), rows), Factor::exact(slot.view(&b).transposed(), columns));
            let mut sums = M::product(a, b, depth);
            S::specialise_product(c.format, |format| {
                let c = slot.view(&c).holding(format);
                weights.apply(&mut sums, rows, columns, |i, j| c.get(i, j));
                M::Team::sync(); // C may lie over A or B
                if slot.live {
                    sums.for_each_within(rows, columns, |i, j, sum| c.set(i, j, *sum));
                }
            });
        });
        // SAFETY: `c` is an output.
        unsafe { block.store::<S::Number>(&c) };
    }
}
