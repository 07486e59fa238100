use warpmat::untyped::Task;

use crate::cholesky;
use crate::harness::{Answer, Call, Expected, Op, Problem, Rig, Suite};
use crate::reference::{BOUND, Matrix, Verdict, below, equal, inverse_ratio};

pub const SUITE: Suite = Suite { variants: &[Op::of(Task::SpdInverse)], verify, ..cholesky::SUITE };

contract_tests!();
on_every_device!(a_result_that_overflows_fails);

fn verify(call: Call, problem: &Problem, answer: &Answer) -> Verdict {
    equal(&answer.value, &answer.value.transposed())
        .map_err(|message| format!("not symmetric: {message}"))?;
    below("XA - I", inverse_ratio(&answer.value, &problem.a, call.ty), BOUND)
}

/// The factor and its inverse fit; only their product overflows.
fn a_result_that_overflows_fails(rig: &Rig) {
    SUITE.at_some_sizes(rig, |rng, call| {
        let (mut a, k) = (Matrix::identity(call.n), rng.usize(..call.n));
        let good = Problem::of(a.clone());
        a[(k, k)] = call.ty.tiniest();
        SUITE.check(rig, call, &[Problem::of(a).expecting(Expected::NonFinite), good])
    });
}
