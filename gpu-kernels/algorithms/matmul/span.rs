//! Small products: a team a matrix, with whole operands in shared memory.

use core::marker::PhantomData;

use super::Weights;
use crate::Program;
use crate::abi::{Geometry, SpanProductArgs, Staged};
use crate::layout::stage::Span;
use crate::layout::sums::{Factor, Sums, geometry};
use crate::layout::team::Team;
use crate::number::Stored;

pub struct SpanProduct<S, M>(PhantomData<(S, M)>);

impl<S: Stored, M: Sums<Number = S::Number>> Program for SpanProduct<S, M> {
    type Args = SpanProductArgs;
    const GEOMETRY: Geometry = geometry::<M>(S::STORED, 0);

    unsafe fn run(args: &SpanProductArgs) {
        let &SpanProductArgs { rows, columns, depth, scaling, imaginary, .. } = args;
        let weights = Weights::new(scaling, imaginary);
        let [a, b] = [args.a, args.b].map(|operand| Staged { format: S::STORED, ..operand });
        let c = Staged { format: S::specialise_product(args.c.format, |format| format), ..args.c };
        let span = Span::of_block(args.spans);
        // SAFETY: all three are operands.
        unsafe {
            span.load::<S::Number>(&a);
            span.load::<S::Number>(&b);
            if weights.reads_c::<S::Number>() {
                span.load::<S::Number>(&c);
            }
        }
        span.for_each::<M::Team>(Self::GEOMETRY, |slot| {
            let (a, b) =
                (Factor::exact(slot.image(&a), rows), Factor::exact(slot.image(&b).transposed(), columns));
            let mut sums = M::product(a, b, depth);
            S::specialise_product(c.format, |format| {
                let c = slot.image(&c).holding(format);
                weights.apply(&mut sums, rows, columns, |i, j| c.get(i, j));
                M::Team::sync(); // C may lie over A or B
                if slot.live {
                    sums.for_each_within(rows, columns, |i, j, sum| c.set(i, j, *sum));
                }
            });
        });
        // SAFETY: `c` is an output.
        unsafe { span.store::<S::Number>(&c) };
    }
}
