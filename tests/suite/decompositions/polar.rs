use fastrand::Rng;
use warpmat::Isometry::{Any, Rotation};
use warpmat::untyped::Decomposition::Polar;

use super::checks::{normaliser, orthonormal_columns, rebuilds, semidefinite, symmetric, within};
use super::specimens::Specimen;
use super::{TALL, WIDE, op};
use crate::harness::{Answer, Call, Op, Problem};
use crate::reference::{Verdict, slogdet};

const VARIANTS: &[Op] =
    &[op(Polar(Rotation)), op(Polar(Any)).m(TALL), op(Polar(Any)), op(Polar(Any)).m(WIDE)];

decomposition_tests!(super::contract::corrupt);

fn problem(rng: &mut Rng, call: Call, specimen: Specimen) -> Problem {
    specimen.general(rng, call)
}

fn verify(call: Call, Problem { a, spectrum, .. }: &Problem, answer: &Answer) -> Verdict {
    let (u, p, steps) = (&answer.value, answer.other("p").expect("a stretch"), a.rows.max(a.columns));
    orthonormal_columns("U", &if a.rows < a.columns { u.transposed() } else { u.clone() }, steps, call.ty)?;
    symmetric(p)?;
    rebuilds(a, u, p, steps, call.ty)?;
    if call.op.task == Polar(Any).into() {
        return semidefinite(p, steps, call.ty);
    }
    if slogdet(u).0 != 1.0 {
        return Err("U is a reflection".into());
    }
    // The nearest rotation has the largest trace of UᵀA. The generator's rotations keep the determinant.
    let Some(spectrum) = spectrum else { return Ok(()) };
    let factor = normaliser(a);
    let sizes = spectrum.iter().map(|value| value.abs() * factor);
    let reflects = spectrum.iter().filter(|&&value| value < 0.0).count() % 2 == 1;
    let lost = if reflects { 2.0 * sizes.clone().fold(f64::INFINITY, f64::min) } else { 0.0 };
    let (best, trace) = (sizes.sum::<f64>() - lost, (0..call.n).map(|i| p[(i, i)] * factor).sum::<f64>());
    within("the trace of P", (trace - best).abs(), best + lost, steps, call.ty)
}
