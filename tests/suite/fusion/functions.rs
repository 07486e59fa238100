//! Each elementwise function against the standard library's, over the whole range and at its special points.

use std::f64::consts::{FRAC_PI_2, PI};

use warpmat::Shape;
use warpmat::untyped::{AnyBatch, AnyProgram, Builder, ElementType, Function, Operand, Port};

use super::model::{apply, download, upload};
use crate::harness::{Rig, each};

on_every_device!(are_right_to_a_few_units_in_the_last_place);

#[allow(clippy::wildcard_enum_match_arm, reason = "any other function gets the tightest bound")]
fn are_right_to_a_few_units_in_the_last_place(rig: &Rig) {
    let types = [ElementType::F32, ElementType::F64];
    each(
        Function::ALL.iter().flat_map(|&function| types.map(|element| (function, element))),
        |(function, element)| {
            let is_single = element == ElementType::F32;
            let round = |x: f64| if is_single { (x as f32).into() } else { x };
            let (epsilon, tiny, huge) = match is_single {
                true => (f32::EPSILON.into(), f32::MIN_POSITIVE.into(), f32::MAX.into()),
                false => (f64::EPSILON, f64::MIN_POSITIVE, f64::MAX),
            };
            let sizes = [
                0.0,
                tiny * epsilon,
                tiny,
                epsilon,
                0.5,
                1.0,
                FRAC_PI_2,
                2.0,
                3.0,
                PI,
                88.5,
                709.5,
                huge,
                f64::INFINITY,
                f64::NAN,
            ];
            let (special, rng) = ([sizes, sizes.map(|x| -x)].concat(), &mut fastrand::Rng::with_seed(0));
            let count = special.len().pow(2) + rig.by_effort(100, 2000, 50_000);
            let mut number = |index: usize, divisor: usize| match rng.usize(..3) {
                _ if index < special.len().pow(2) => special[index / divisor % special.len()],
                0 => 8.0 * rng.f64() - 4.0,
                1 => (2.0 * rng.f64() - 1.0) * (rng.f64() * 24.0 - 14.0).exp2(),
                _ => (2.0 * rng.f64() - 1.0) * huge.powf(2.1 * rng.f64() - 1.1),
            };
            let values = [1, special.len(), 7]
                .map(|divisor| (0..count).map(|index| round(number(index, divisor))).collect::<Vec<_>>());

            let mut builder = Builder::new(element).unwrap();
            let inputs = [0; 3].map(|_| builder.input(Port { extents: [1, 1], element }).unwrap());
            let result = builder.map(function, &inputs[..function.arity()]).unwrap();
            builder.output(result, element).unwrap();
            let mut batches =
                [0; 4].map(|_| AnyBatch::zeros(&rig.device, element, Shape::new(count, 1, 1)).unwrap());
            batches.iter_mut().zip(&values).for_each(|(batch, values)| upload(batch, values));
            let (program, batch) = (AnyProgram::new(builder, None).unwrap(), [count]);
            let operands = batches.each_ref().map(|own| Operand::dense(own.address(), &batch, [1, 1]));
            // SAFETY: each operand is a batch of its own, and one part needs no workspace.
            unsafe { program.prepare(&rig.device, &batch, 1, &operands).unwrap().run(0).unwrap() };

            for (index, found) in download(&batches[3]).into_iter().enumerate() {
                let operands @ [x, ..] = values.each_ref().map(|values| values[index]);
                let expected = round(apply(function, operands));
                let allowed = match function {
                    // Such an angle is known only to within its own rounding.
                    Function::Sin | Function::Cos if x.abs() > 1e12 => {
                        (x.abs() * 1e-31).max(4.0 * epsilon).min(2.0)
                    }
                    Function::Pow if !is_single => {
                        (4.0 + 2.0 * expected.abs().ln().abs().min(750.0))
                            * epsilon
                            * expected.abs().max(tiny)
                    }
                    _ => 4.0 * epsilon * expected.abs().max(tiny),
                };
                let is_close = expected.is_finite() && (found - expected).abs() <= allowed;
                if !(found == expected || is_close || found.is_nan() && expected.is_nan()) {
                    return Err(format!("{operands:?} gives {found:e}, not {expected:e}"));
                }
            }
            Ok(())
        },
    );
}
