use fastrand::Rng;
use warpmat::Triangle::{Lower, Upper};
use warpmat::untyped::Decomposition::Eigh;

use super::checks::{is_spectrum, normaliser, orthonormal_columns, rebuilds, weighted_rows, within};
use super::op;
use super::specimens::Specimen;
use crate::harness::{Answer, Call, Op, Problem};
use crate::reference::Verdict;

const VARIANTS: &[Op] = &[
    op(Eigh { triangle: Lower, vectors: true }),
    op(Eigh { triangle: Upper, vectors: false }),
    op(Eigh { triangle: Upper, vectors: true }),
    op(Eigh { triangle: Lower, vectors: false }),
];

decomposition_tests!(super::contract::corrupt);

fn problem(rng: &mut Rng, call: Call, specimen: Specimen) -> Problem {
    specimen.symmetric(rng, call, true)
}

fn verify(call: Call, Problem { a, spectrum, .. }: &Problem, answer: &Answer) -> Verdict {
    let (values, n, factor) = (&answer.value.values, call.n, normaliser(a));
    is_spectrum(values, a, spectrum.clone(), call.ty)?;
    let excess: f64 = (0..n).map(|i| values[i] * factor - a[(i, i)] * factor).sum();
    within("the mean of the values", excess.abs() / n as f64, a.scaled(factor).norm(), n, call.ty)?;

    let Some(v) = answer.other("vectors") else { return Ok(()) };
    orthonormal_columns("V", v, n, call.ty)?;
    rebuilds(a, v, &weighted_rows(values, &v.transposed(), n), n, call.ty)
}
