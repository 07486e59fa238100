use fastrand::Rng;
use warpmat::untyped::Task;

use crate::generators::{self, Kind};
use crate::harness::{Answer, Call, Expected, Op, Problem, Rig, Suite};
use crate::inverse;
use crate::reference::{self, BOUND, Matrix, Type, Verdict, below, equal};

pub const SUITE: Suite = Suite {
    variants: &[Op::of(Task::Slogdet)],
    types: Type::FULL,
    generate,
    corrupt: inverse::corrupt,
    verify,
};

contract_tests!();
on_every_device!(pivots_at_the_ends_of_the_range_count);

/// Rounding decides the determinant of a nearly singular matrix, so those would test nothing.
fn generate(rng: &mut Rng, call: Call, kind: Kind) -> Problem {
    let hopeless = matches!(kind, Kind::OneLarge | Kind::NearlySingular);
    inverse::generate(rng, call, if hopeless { Kind::Benign } else { kind })
}

fn verify(call: Call, problem: &Problem, answer: &Answer) -> Verdict {
    let (sign, log) = (answer.value[(0, 0)], answer.value[(0, 1)]);
    match problem.expected {
        Expected::Success => {}
        Expected::Pivot(_) => return equal(&answer.value, &Matrix::from_rows(&[[0.0, f64::NEG_INFINITY]])),
        _ if sign.is_nan() && log.is_nan() => return Ok(()),
        Expected::NonFinite | Expected::NotDefinite | Expected::Failure => {
            return Err(format!("a matrix that is not finite gave ({sign}, {log})"));
        }
    }
    let (expected_sign, expected_log) = reference::slogdet(&problem.a);
    if sign != expected_sign {
        return Err(format!("the sign is {sign}, not {expected_sign}"));
    }
    // The elimination's error, and that of a sum of n logarithms.
    let (n, u) = (call.n as f64, call.ty.roundoff());
    let allowed = u * (n * problem.kind.condition(call.ty) + n.sqrt() * expected_log.abs());
    below(
        &format!("the logarithm is {log:e}, not {expected_log:e}"),
        (log - expected_log).abs() / allowed,
        BOUND,
    )
}

/// The search for the pivot must tell the smallest subnormal from zero.
fn pivots_at_the_ends_of_the_range_count(rig: &Rig) {
    SUITE.at_some_sizes(rig, |rng, call| {
        let scales = [call.ty.tiniest(), -3.0 * call.ty.tiniest(), 1.5 * call.ty.huge()];
        SUITE.check(
            rig,
            call,
            &scales.map(|scale| Problem::of(generators::permutation(rng, call.n).scaled(scale))),
        )
    });
}
