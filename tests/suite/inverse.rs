use fastrand::Rng;
use warpmat::untyped::Task;

use crate::generators::{self, Kind};
use crate::harness::{Answer, Call, Expected, Op, Problem, Rig, Suite, each};
use crate::reference::{self, BOUND, Type, Verdict, below, equal, inverse_ratio, rounded_once};

pub const SUITE: Suite =
    Suite { variants: &[Op::of(Task::Inverse)], types: Type::ALL, generate, corrupt, verify };

contract_tests!(with half storage);
on_every_device!(
    one_large_singular_value_keeps_both_residuals,
    zero_columns_give_their_index,
    duplicate_rows_are_singular,
    the_ends_of_the_range_are_exact,
    a_result_that_overflows_fails,
);

pub fn generate(rng: &mut Rng, call: Call, kind: Kind) -> Problem {
    Problem::new(kind, generators::general(rng, kind, call.ty, call.n))
}

pub fn corrupt(rng: &mut Rng, call: Call, problem: &mut Problem) -> Expected {
    let (i, j) = (generators::index(rng, call.n), generators::index(rng, call.n));
    if rng.bool() {
        problem.a[(i, j)] = generators::non_finite(rng);
        Expected::NonFinite
    } else {
        problem.a.column_mut(j).fill(0.0);
        Expected::Pivot(j + 1)
    }
}

pub fn verify(call: Call, problem: &Problem, answer: &Answer) -> Verdict {
    let (a, x) = (&problem.a, &answer.value);
    if call.ty.is_half() {
        return rounded_once(x, &reference::inverse(a), call.ty);
    }
    below("XA - I", inverse_ratio(x, a, call.ty), BOUND)?;
    if call.n > 32 && problem.kind == Kind::OneLarge {
        below("AX - I", inverse_ratio(a, x, call.ty), BOUND)?;
    }
    Ok(())
}

/// A careless blocked elimination loses three digits of AX - I on this family.
fn one_large_singular_value_keeps_both_residuals(rig: &Rig) {
    let sizes = rig.some_sizes().into_iter().filter(|&n| n > 32).chain(rig.by_effort(None, Some(260), None));
    each(sizes, |n| {
        Type::FULL.iter().try_for_each(|&ty| {
            let call = Call::new(Task::Inverse, ty, n);
            SUITE.check(rig, call, &[generate(&mut Rng::with_seed(n as u64), call, Kind::OneLarge)])
        })
    });
}

fn zero_columns_give_their_index(rig: &Rig) {
    SUITE.at_some_sizes(rig, |rng, call| {
        let n = call.n;
        let problems = [0..1, n - 1..n, n / 2..n].map(|columns| {
            let mut problem = generate(rng, call, Kind::Benign).expecting(Expected::Pivot(columns.start + 1));
            columns.for_each(|j| problem.a.column_mut(j).fill(0.0));
            problem
        });
        SUITE.check(rig, call, &problems)
    });
}

/// A multiplier taken as a * (1 / a) is not always 1, and then the row does not cancel.
fn duplicate_rows_are_singular(rig: &Rig) {
    SUITE.at_some_sizes(rig, |rng, call| {
        let n = call.n;
        if !(2..=32).contains(&n) {
            return Ok(());
        }
        let mut problems = SUITE.benign(rng, call, rig.by_effort(3, 9, 33));
        for problem in &mut problems {
            let source = rng.usize(..n);
            let copy = (source + rng.usize(1..n)) % n;
            (0..n).for_each(|j| problem.a[(copy, j)] = problem.a[(source, j)]);
            problem.expected = Expected::Failure;
        }
        SUITE.check(rig, call, &problems)
    });
}

/// The largest power of two and its subnormal reciprocal are each other's inverses.
fn the_ends_of_the_range_are_exact(rig: &Rig) {
    SUITE.at_some_sizes(rig, |rng, call| {
        let (p, scales) = (generators::permutation(rng, call.n), [call.ty.huge().recip(), call.ty.huge()]);
        let problems = scales.map(|scale| Problem::of(p.scaled(scale)));
        let exact =
            |m: usize, answer: &Answer| equal(&answer.value, &p.transposed().scaled(scales[m].recip()));
        call.check(&rig.device, &problems, exact).map(drop)
    });
}

/// The smallest subnormal is no zero pivot, but its reciprocal does not fit.
fn a_result_that_overflows_fails(rig: &Rig) {
    SUITE.at_some_sizes(rig, |rng, call| {
        let mut a = generators::permutation(rng, call.n);
        let good = Problem::of(a.clone());
        a.column_mut(generators::index(rng, call.n)).iter_mut().for_each(|value| *value *= call.ty.tiniest());
        SUITE.check(rig, call, &[Problem::of(a).expecting(Expected::NonFinite), good])
    });
}
