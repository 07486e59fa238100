use warpmat::Cutoff;
use warpmat::untyped::Decomposition::Pinv;

use super::lstsq::{COARSE, is_least, of_clear_rank as problem};
use super::{TALL, WIDE, op};
use crate::harness::{Answer, Call, Op, Problem};
use crate::reference::{Verdict, probes};

const VARIANTS: &[Op] = &[
    op(Pinv(COARSE)),
    op(Pinv(COARSE)).m(WIDE),
    op(Pinv(COARSE)).m(TALL),
    op(Pinv(Cutoff::Rounding)),
    op(Pinv(Cutoff::Rounding)).m(TALL),
];

decomposition_tests!(super::contract::corrupt);

/// A⁺ is the least solution of A Y = I.
fn verify(call: Call, problem: &Problem, answer: &Answer) -> Verdict {
    let b = probes(problem.a.rows);
    is_least(problem, &b, &answer.value.times(&b), answer, call.ty)
}
