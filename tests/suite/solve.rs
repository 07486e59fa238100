use fastrand::Rng;
use warpmat::untyped::Task;

use crate::generators::{self, Kind};
use crate::harness::{Answer, Call, Expected, Extent, Op, Problem, Rig, Suite, each};
use crate::inverse;
use crate::reference::{BOUND, Matrix, Type, Verdict, below, close, residual};

pub const SUITE: Suite = Suite {
    variants: &[
        Op::of(Task::Solve).k(Extent::Fixed(1)),
        Op::of(Task::Solve).k(Extent::Fixed(3)),
        Op::of(Task::Solve).k(Extent::Fixed(1)),
        Op::of(Task::Solve).k(Extent::Fixed(9)),
    ],
    types: Type::FULL,
    generate,
    corrupt,
    verify,
};

contract_tests!();
on_every_device!(
    any_number_of_right_hand_sides,
    a_few_matrices_with_very_many_right_hand_sides,
    blocks_share_the_right_hand_sides_of_a_large_matrix,
    subnormal_pivots_divide,
    a_result_that_overflows_fails
);

pub mod with_more {
    use super::*;
    use crate::harness::Typed;
    use crate::{lu, reference};

    pub const SUITE: Suite = Suite {
        variants: &[
            Op::of(Task::SolveWithRcond).k(Extent::Fixed(1)),
            Op::of(Task::SolveWithFactors).k(Extent::Fixed(1)),
            Op::of(Task::SolveWithFactors).k(Extent::Fixed(5)),
        ],
        verify,
        ..super::SUITE
    };

    contract_tests!();
    on_every_device!(kept_factors_serve_many_right_hand_sides);

    fn kept_factors_serve_many_right_hand_sides(rig: &Rig) {
        each([1, 8, 33], |n| {
            let (rng, op) =
                (&mut Rng::with_seed(n as u64), Op::of(Task::SolveWithFactors).k(Extent::Fixed(150)));
            let call = Call::new(op, Type::FULL[n % 2], n);
            let mut problems = SUITE.problems(rng, call, 3);
            problems.extend([(); 3].map(|()| SUITE.corrupted(rng, call)));
            SUITE.check(rig, call, &problems)
        });
    }

    fn verify(call: Call, problem: &Problem, answer: &Answer) -> Verdict {
        super::verify(call, problem, answer)?;
        let Some(rcond) = answer.rcond() else {
            return lu::check_factors(
                call,
                &problem.a,
                answer.other("factors").unwrap(),
                answer.other("pivots").unwrap(),
            );
        };
        // Either inverse is off by its condition times the roundoff.
        let expected = 1.0 / (problem.a.norm() * reference::inverse(&problem.a).norm());
        below("rcond", (rcond - expected).abs() / (call.n as f64 * call.ty.roundoff()), BOUND)
    }

    #[test]
    fn the_typed_methods_run_these_tasks() {
        Typed::new(Task::SolveWithRcond)
            .check(|device, [a, b], [x, rcond], status| device.solve_with_rcond_into(a, b, x, rcond, status));
        let device = warpmat::Device::cpu();
        let mut a = device.upload(&[0.0f32, 2.0, 4.0, 1.0], warpmat::Shape::new(1, 2, 2)).unwrap();
        let (x, lu) = device.solve_with_factors(&a, a.view().transposed()).unwrap().check().unwrap();
        assert_eq!(
            (x.to_vec().unwrap(), lu.pivots().to_vec().unwrap()),
            (vec![0.5, -0.25, 0.0, 2.0], vec![2, 2])
        );
        let (mut x, mut pivots, b) = (x, device.pivots(1, 2).unwrap(), device.copy(&a).unwrap());
        device
            .solve_with_factors_into(&b, &b, &mut x, &mut a, &mut pivots, &mut device.status(1).unwrap())
            .unwrap();
        assert_eq!(
            (x.to_vec().unwrap(), a.to_vec().unwrap()),
            (vec![1.0, 0.0, 0.0, 1.0], lu.factors().to_vec().unwrap())
        );
    }
}

/// B = A X for a modest X, on which multiplying by the inverse leaves a large residual.
fn generate(rng: &mut Rng, call: Call, kind: Kind) -> Problem {
    let columns = call.op.sizes(1, call.n).k;
    let problem = inverse::generate(rng, call, kind);
    let b = problem.a.times(&generators::uniform(rng, call.ty, call.n, columns)).rounded(call.ty);
    problem.with(b)
}

fn corrupt(rng: &mut Rng, call: Call, problem: &mut Problem) -> Expected {
    if problem.b.columns == 0 || rng.u8(..3) > 0 {
        return inverse::corrupt(rng, call, problem);
    }
    let at = (generators::index(rng, call.n), generators::index(rng, problem.b.columns));
    problem.b[at] = generators::non_finite(rng);
    Expected::NonFinite
}

fn verify(call: Call, problem: &Problem, answer: &Answer) -> Verdict {
    let (a, x) = (&problem.a, &answer.value);
    if x.columns == 0 {
        return Ok(());
    }
    let ratio = residual(a, x, &problem.b) / a.norm() / x.norm() / (call.n as f64 * call.ty.roundoff());
    below("AX - B", ratio, BOUND)
}

/// A failure that shows only in a late column must still fill the early ones with NaN.
fn any_number_of_right_hand_sides(rig: &Rig) {
    let columns: &[usize] =
        rig.by_effort(&[0, 35], &[0, 2, 33, 140], &[0, 2, 4, 5, 8, 16, 17, 32, 33, 64, 129, 300]);
    let sizes: &[usize] =
        rig.by_effort(&[3, 40, 130], &[3, 17, 40, 130], &[1, 2, 3, 8, 17, 32, 40, 64, 128, 130]);
    each(sizes.iter().flat_map(|&n| columns.iter().map(move |&columns| (n, columns))), |(n, columns)| {
        let rng = &mut Rng::with_seed((n * columns + n) as u64);
        let call = Call::new(Op::of(Task::Solve).k(Extent::Fixed(columns)), Type::FULL[rng.usize(..2)], n);
        let mut problems = SUITE.problems(rng, call, if n > 32 { 2 } else { 7 });
        problems.push(SUITE.corrupted(rng, call));
        if let Some(last) = problems[0].b.values.last_mut() {
            *last = f64::NAN;
            problems[0].expected = Expected::NonFinite;
        }
        SUITE.check(rig, if rng.bool() { call.in_place() } else { call }, &problems)
    });
}

/// Each block has a work matrix in the workspace, and the last has fewer columns.
fn blocks_share_the_right_hand_sides_of_a_large_matrix(rig: &Rig) {
    let (rng, op) = (&mut Rng::with_seed(0), Op::of(Task::Solve).k(Extent::Fixed(139)));
    let call = Call::new(op, Type::F64, 170);
    let mut problems = SUITE.benign(rng, call, 2);
    problems[1].b[(0, 138)] = f64::NAN;
    problems[1].expected = Expected::NonFinite;
    each([(call.in_place(), 0, 1), (call, 1, 2), (call, 0, 2)], |(call, first, end)| {
        SUITE.check(rig, call, &problems[first..end])
    });
}

/// A GPU shares so many columns among teams, each of which factors the matrix.
fn a_few_matrices_with_very_many_right_hand_sides(rig: &Rig) {
    each(
        rig.by_effort(&[3][..], &[1, 3, 8, 17], &[1, 2, 3, 8, 17, 32, 40, 64, 128, 130]).iter().copied(),
        |n| {
            let (rng, columns) = (&mut Rng::with_seed(n as u64), 12 * n + 200);
            let call =
                |columns| Call::new(Op::of(Task::Solve).k(Extent::Fixed(columns)), Type::FULL[n / 2 % 2], n);
            let mut problems = SUITE.benign(rng, call(columns), 12);
            problems[1].b[(0, 20)] = f64::INFINITY;
            problems[1].expected = Expected::NonFinite;
            problems[2] = SUITE.corrupted(rng, call(columns));
            SUITE.check(rig, call(columns), &problems[..2])?;
            SUITE.check(rig, call(columns).in_place(), &problems[2..4])?;
            let few = call(columns).run(&rig.device, &problems[..2])?;
            if !few[0].same_bits(&call(columns).run(&rig.device, &problems)?[0]) {
                return Err(format!("{:?}: the bits depend on the batch", call(columns)));
            }

            // A card without room for the matrix takes so many columns by recursion, in another order.
            let (element, sizes) = (Type::FULL[n / 2 % 2].element(), call(columns).op.sizes(1, n));
            let plan = warpmat::untyped::plan(&rig.device, Task::Solve, element, sizes).unwrap().unwrap();
            if n >= 128 && plan.route().starts_with("recursive") {
                return Ok(());
            }
            let first_columns = |b: &Matrix| Matrix::from_fn(n, 5, |i, j| b[(i, j)]);
            let narrow = Problem::of(problems[0].a.clone()).with(first_columns(&problems[0].b));
            match first_columns(&few[0].value).values == call(5).run(&rig.device, &[narrow])?[0].value.values
            {
                true => Ok(()),
                false => Err(format!("at n = {n}, a column's bits depend on how many there are")),
            }
        },
    );
}

/// The pivots' reciprocals overflow, but the solution is small integers.
fn subnormal_pivots_divide(rig: &Rig) {
    Suite { variants: &SUITE.variants[..1], ..SUITE }.at_some_sizes(rig, |rng, call| {
        let (p, x) =
            (generators::permutation(rng, call.n), Matrix::from_fn(call.n, 1, |i, _| i as f64 + 1.0));
        let problem = Problem::of(p.scaled(call.ty.tiniest())).with(p.times(&x).scaled(call.ty.tiniest()));
        let integers =
            |_, answer: &Answer| close(&answer.value, &x, |i, j| 4.0 * call.ty.rounding_error(x[(i, j)]));
        call.check(&rig.device, &[problem], integers).map(drop)
    });
}

fn a_result_that_overflows_fails(rig: &Rig) {
    SUITE.at_some_sizes(rig, |rng, call| {
        let mut problems = SUITE.benign(rng, call, 2);
        problems[0].a = generators::permutation(rng, call.n).scaled(0.25);
        *problems[0].b.values.last_mut().unwrap() = call.ty.huge();
        problems[0].expected = Expected::NonFinite;
        SUITE.check(rig, call, &problems)
    });
}
