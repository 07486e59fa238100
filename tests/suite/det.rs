//! The determinant itself, and either form of it from factors.

use fastrand::Rng;
use warpmat::Triangle::{Lower, Upper};
use warpmat::untyped::Determinant::{Logarithm, Value};
use warpmat::untyped::{Storage, Task};

use crate::generators::{self, Kind};
use crate::harness::{Answer, Call, Expected, Op, Problem, Rig, Suite, Typed, each};
use crate::reference::{self, BOUND, Matrix, Type, Verdict, close, equal, power_of_two};
use crate::substitution::lu_factors;
use crate::{inverse, triangular};

pub const SUITE: Suite = Suite {
    variants: &[Op::of(Task::Det)],
    types: Type::FULL,
    generate: |rng, call, _| near_one(inverse::generate(rng, call, Kind::Benign), call),
    corrupt: inverse::corrupt,
    verify: |call, problem, answer| verify(call, problem, answer, || reference::slogdet(&problem.a)),
};

contract_tests!();
on_every_device!(nothing_overflows_on_the_way);

pub mod of_factors {
    use super::*;

    pub const SUITE: Suite = Suite {
        variants: &[
            Op::of(Task::LuDeterminant(Value)),
            Op::of(Task::CholeskyDeterminant(Storage::Packed, Logarithm)),
            Op::of(Task::LuDeterminant(Logarithm)),
            Op::of(Task::CholeskyDeterminant(Storage::Full(Upper), Value)),
            Op::of(Task::CholeskyDeterminant(Storage::Full(Lower), Logarithm)),
        ],
        types: Type::FULL,
        generate,
        corrupt,
        verify: |call, problem, answer| verify(call, problem, answer, || of_diagonal(call, problem)),
    };

    contract_tests!();

    fn generate(rng: &mut Rng, call: Call, _: Kind) -> Problem {
        let mut problem = if has_pivots(call) { lu_factors::factors } else { triangular::generate }(
            rng,
            call,
            Kind::Benign,
        );
        for k in 0..call.n {
            problem.a[(k, k)] = call.ty.round((rng.f64() - 0.5).exp2().copysign(rng.f64() - 0.5));
        }
        problem
    }

    fn corrupt(rng: &mut Rng, call: Call, problem: &mut Problem) -> Expected {
        let k = generators::index(rng, call.n);
        match rng.u8(..3) {
            0 if has_pivots(call) => problem.b[(0, k)] = 0.0,
            1 => problem.a[(k, k)] = generators::non_finite(rng),
            _ => {
                problem.a[(k, k)] = 0.0;
                return Expected::Pivot(k + 1);
            }
        }
        Expected::NonFinite
    }

    fn has_pivots(call: Call) -> bool {
        call.op.input_count() == 2
    }

    fn of_diagonal(call: Call, Problem { a, b: pivots, .. }: &Problem) -> (f64, f64) {
        let logarithm: f64 = (0..call.n).map(|k| a[(k, k)].abs().ln()).sum();
        let sign = |k: usize| a[(k, k)].signum() * if pivots[(0, k)] == k as f64 + 1.0 { 1.0 } else { -1.0 };
        if has_pivots(call) { ((0..call.n).map(sign).product(), logarithm) } else { (1.0, 2.0 * logarithm) }
    }
}

/// Scales the columns in turn by 2 until the determinant is near 1.
fn near_one(mut problem: Problem, call: Call) -> Problem {
    let doublings = (-reference::slogdet(&problem.a).1 / 2f64.ln()) as i32;
    for step in 0..doublings.unsigned_abs() as usize {
        problem
            .a
            .column_mut(step % call.n)
            .iter_mut()
            .for_each(|value| *value *= power_of_two(doublings.signum()));
    }
    problem
}

fn verify(call: Call, problem: &Problem, answer: &Answer, slogdet: impl Fn() -> (f64, f64)) -> Verdict {
    let (sign, logarithm) = match problem.expected {
        Expected::Success => slogdet(),
        Expected::Pivot(_) => (0.0, f64::NEG_INFINITY),
        Expected::NonFinite | Expected::Failure if answer.value.values.iter().all(|value| value.is_nan()) => {
            return Ok(());
        }
        Expected::NonFinite | Expected::NotDefinite | Expected::Failure => {
            return Err(format!("{:?} is not NaN", answer.value));
        }
    };
    // The error of n pivots of a matrix of condition 2, and that of the reference's sum of logarithms.
    let allowed = BOUND * call.n as f64 * 2.0 * call.ty.roundoff();
    match answer.value.columns {
        1 => close(&answer.value, &Matrix::from_rows(&[[sign * logarithm.exp()]]), |_, _| {
            allowed * logarithm.exp()
        }),
        _ => close(&answer.value, &Matrix::from_rows(&[[sign, logarithm]]), |_, j| j as f64 * allowed),
    }
}

/// Huge pivots come first and tiny ones last, or the other way round.
fn nothing_overflows_on_the_way(rig: &Rig) {
    let sizes = rig.some_sizes().into_iter().filter(|&n| n >= 4);
    each(sizes.flat_map(|n| Type::FULL.iter().map(move |&ty| (n, ty))), |(n, ty)| {
        let problems = [ty.huge() / 4.0, 4.0 / ty.huge()].map(|first| {
            let element = |k| {
                if k < n / 2 {
                    first
                } else if k < n / 2 * 2 {
                    first.recip()
                } else {
                    1.0
                }
            };
            let mut diagonal: Vec<_> = (0..n).map(element).collect();
            diagonal[0] *= -3.0;
            Problem::of(Matrix::diagonal(&diagonal))
        });
        let is_minus_three = |_, answer: &Answer| equal(&answer.value, &Matrix::from_rows(&[[-3]]));
        Call::new(Task::Det, ty, n).check(&rig.device, &problems, is_minus_three).map(drop)
    });
}

#[test]
fn the_typed_method_runs_the_task() {
    Typed::new(Task::Det).check(|device, [a], [result], _| device.det_into(a, result));
}
