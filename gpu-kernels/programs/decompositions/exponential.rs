//! The exponential, or its Fréchet derivative, in a work area.

use core::marker::PhantomData;

use crate::Program;
use crate::abi::decomposition::LEVEL;
use crate::abi::exponential::ExpArgs;
use crate::abi::{Geometry, Strided};
use crate::algorithms::decompositions::exponential::{A, Exponential};
use crate::algorithms::decompositions::spectrum::status;
use crate::layout::work_area::{Address, Results, WorkArea};
use crate::number::Number;

pub struct Exp<T, Memory>(PhantomData<(T, Memory)>);

impl<T: Number, Memory: Address> Program for Exp<T, Memory> {
    type Args = ExpArgs;
    const GEOMETRY: Geometry = Geometry::unbounded(T::FORMAT);

    unsafe fn run(args: &ExpArgs) {
        // SAFETY: the work areas are the launch's, with room for each part of the exponential's matrices.
        let area = unsafe { WorkArea::<T, Memory>::new(&args.layout) };
        let parts = 1 + u32::from(args.direction.is_given());
        let of = |area| Exponential { area, parts };
        // SAFETY: these are operands, with the shape of each of those matrices.
        let load = |operand, part| unsafe { area.load(operand, false, |area| of(area).matrix(A, part)) };
        let of_a = load(&args.a, 0);
        let of_direction = if parts == 2 { load(&args.direction, 1) } else { Some(LEVEL) };
        of(area).compute(of_a.unwrap_or(0));
        area.publish(LEVEL - of_direction.unwrap_or(0));
        let (mut results, status) = (Results::new(area), status(of_a.and(of_direction).is_some(), true));
        // SAFETY: these are the outputs.
        unsafe {
            results.store(&args.y, |area, i, j| area.unscaled(of(area).element(i, j)));
            results.finish((&args.status, status), (&Strided::ABSENT, 0), [&args.y]);
        }
    }
}
