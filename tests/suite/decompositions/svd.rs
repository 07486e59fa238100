use fastrand::Rng;
use warpmat::Basis::{Complete, Reduced};
use warpmat::untyped::Decomposition::Svd;

use super::checks::{is_spectrum, orthonormal_columns, rebuilds, weighted_rows};
use super::specimens::Specimen;
use super::{TALL, WIDE, op};
use crate::harness::{Answer, Call, Op, Problem};
use crate::reference::Verdict;

const VARIANTS: &[Op] = &[
    op(Svd(Some(Reduced))),
    op(Svd(Some(Reduced))).m(TALL),
    op(Svd(Some(Reduced))).m(WIDE),
    op(Svd(None)),
    op(Svd(None)).m(TALL),
    op(Svd(None)).m(WIDE),
    op(Svd(Some(Complete))).m(TALL),
    op(Svd(Some(Complete))).m(WIDE),
];

decomposition_tests!(super::contract::corrupt);

fn problem(rng: &mut Rng, call: Call, specimen: Specimen) -> Problem {
    specimen.general(rng, call)
}

fn verify(call: Call, Problem { a, spectrum, .. }: &Problem, answer: &Answer) -> Verdict {
    let (values, steps) = (&answer.value.values, a.rows.max(a.columns));
    if values.iter().any(|value| value.is_sign_negative()) {
        return Err(format!("a value is negative: {values:?}"));
    }
    let ascending: Vec<_> = values.iter().rev().copied().collect();
    let known = spectrum.as_ref().map(|known| known.iter().map(|value| value.abs()).collect());
    is_spectrum(&ascending, a, known, call.ty)?;

    let (Some(u), Some(vh)) = (answer.other("u"), answer.other("vh")) else { return Ok(()) };
    orthonormal_columns("U", u, steps, call.ty)?;
    orthonormal_columns("V", &vh.transposed(), steps, call.ty)?;
    rebuilds(a, u, &weighted_rows(values, vh, u.columns), steps, call.ty)
}
