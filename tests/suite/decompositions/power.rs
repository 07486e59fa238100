use fastrand::Rng;
use warpmat::Triangle::{Lower, Upper};
use warpmat::untyped::Decomposition::Power;
use warpmat::untyped::Task;

use super::checks::{normaliser, rebuilds, semidefinite, symmetric, within};
use super::specimens::{Specimen, Spectrum};
use super::{contract, op};
use crate::generators;
use crate::harness::{Answer, Call, Expected, Op, Problem};
use crate::reference::{Matrix, Verdict, residual};

const VARIANTS: &[Op] = &[
    op(Power { triangle: Lower, exponent: 0.5, floor: 0.0 }),
    op(Power { triangle: Upper, exponent: -0.5, floor: 0.0 }),
    op(Power { triangle: Upper, exponent: 0.25, floor: 0.0 }),
];

decomposition_tests!(corrupt);

fn exponent(call: Call) -> f64 {
    let Task::Decomposition(Power { exponent, .. }) = call.op.task else { unreachable!("a power") };
    exponent
}

fn problem(rng: &mut Rng, call: Call, specimen: Specimen) -> Problem {
    let allowed =
        |spectrum| if exponent(call) > 0.0 || spectrum == Spectrum::One { spectrum } else { Spectrum::Mild };
    specimen.with_spectrum(allowed).symmetric(rng, call, false)
}

fn corrupt(rng: &mut Rng, call: Call, problem: &mut Problem) -> Expected {
    if rng.bool() {
        return contract::corrupt(rng, call, problem);
    }
    let k = generators::index(rng, call.n);
    problem.a[(k, k)] = -0.125;
    Expected::NotDefinite
}

fn verify(call: Call, Problem { a, .. }: &Problem, answer: &Answer) -> Verdict {
    let (y, n) = (&answer.value, call.n);
    symmetric(y)?;
    semidefinite(y, n, call.ty)?;
    match exponent(call) {
        0.5 => rebuilds(a, y, y, n, call.ty),
        // Each of the two squarings doubles the error.
        0.25 => rebuilds(a, &y.times(y), &y.times(y), 2 * n, call.ty),
        -0.5 => {
            let (a, y) =
                (a.scaled(normaliser(y).recip()).scaled(normaliser(y).recip()), y.scaled(normaliser(y)));
            let error = residual(&y.times(&a), &y, &Matrix::identity(n));
            within("Y A Y - I", error, y.norm() * a.norm() * y.norm(), n, call.ty)
        }
        other => unreachable!("no variant has the exponent {other}"),
    }
}
