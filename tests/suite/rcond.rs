use warpmat::untyped::Task;

use crate::harness::{Answer, Call, Op, Problem, Rig, Suite};
use crate::inverse;
use crate::reference::{Matrix, Type, Verdict, below};

pub const SUITE: Suite = Suite { variants: &[Op::of(Task::InverseWithRcond)], verify, ..inverse::SUITE };

fn every_size(rig: &Rig) {
    SUITE.at_some_sizes(rig, |rng, call| {
        let mut problems = SUITE.problems(rng, call, rig.count(call.ty, call.n * call.n));
        problems.insert(rng.usize(..problems.len()), SUITE.corrupted(rng, call));
        SUITE.check(rig, call, &problems)
    });
}

fn any_layout(rig: &Rig) {
    SUITE.any_layout(rig);
}

fn bits_are_repeatable(rig: &Rig) {
    SUITE.bits_are_repeatable(rig);
}

on_every_device!(
    every_size,
    any_layout,
    bits_are_repeatable,
    finds_a_matrix_that_is_singular_but_for_rounding
);

fn verify(call: Call, problem: &Problem, answer: &Answer) -> Verdict {
    inverse::verify(call, problem, answer)?;
    let (found, expected) = (answer.rcond().unwrap(), 1.0 / (problem.a.norm() * answer.value.norm()));
    // Two sums of n terms, and the roundings of the result and of rcond to the stored type.
    let allowed = (2 * call.n + 4) as f64 * call.ty.widened().roundoff() * expected
        + 3.0 * call.ty.rounding_error(expected);
    below(&format!("rcond is {found:e}, not {expected:e}"), (found - expected).abs() / allowed, 1.0)
}

fn finds_a_matrix_that_is_singular_but_for_rounding(rig: &Rig) {
    let third_row_is_the_sum = Matrix::from_rows(&[[3, 7, 11], [2, 5, 13], [5, 12, 24]]);
    let problems =
        [third_row_is_the_sum, Matrix::from_rows(&[[4, 1, 0], [2, 5, 1], [-1, 0, 3]])].map(Problem::of);
    for &ty in Type::FULL {
        let call = Call::new(Task::InverseWithRcond, ty, 3);
        let answers = call.run(&rig.device, &problems).unwrap();
        assert!(answers[0].rcond().unwrap() < 2.0 * ty.roundoff(), "{ty:?}: {:?}", answers[0]);
        verify(call, &problems[1], &answers[1]).unwrap();
    }
}
