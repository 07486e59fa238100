//! Well-conditioned matrices whose rows and columns are scaled to the ends of the range.
//!
//! Each answer is scaled back and compared with the reference's for the matrix in the middle, so an
//! error in a small row counts as much as one in a large row.

mod cases;

use std::f64::consts::LN_2;

use fastrand::Rng;
use warpmat::untyped::{Storage, Task};
use warpmat::{Diagonal, Shape, Triangle};

use self::cases::{Scaled, agrees, bottom, dominant, general, graded, invertible, largest, shifted, top};
use crate::harness::{Answer, Call, Effort, Extent, Op, Problem, Rig, each};
use crate::reference::{self, BOUND, Matrix, Type, Verdict, below, close, equal, power_of_two};

on_every_device!(
    the_smallest_overflow,
    inverse,
    mixed_inverse,
    solve,
    many_right_hand_sides,
    slogdet,
    growth_leaves_slogdet_finite,
    small_elements_survive,
    triangular_inverse,
    cholesky_and_spd_inverse,
    gradient,
);

fn at_sizes(rig: &Rig, op: impl Into<Op>, types: &[Type], check: impl Fn(&mut Rng, Call) -> Verdict) {
    let (op, few) = (op.into(), [1, 2, 3, 4, 7, 16, 33, 65, 131]);
    let sizes = rig.some_sizes().into_iter().filter(|n| rig.effort != Effort::Moderate || few.contains(n));
    each(sizes.flat_map(|n| types.iter().map(move |&ty| (n, ty))), |(n, ty)| {
        if n > 33 && (rig.effort != Effort::Full || n > 130) && ty != types[n / 2 % types.len()] {
            return Ok(());
        }
        let call = Call::new(op, ty, n);
        check(&mut Rng::with_seed(n as u64), if n % 2 == 0 { call.in_place() } else { call })
    });
}

/// Judges every answer. The first two must keep their bits without the others, and without each other.
fn check(rig: &Rig, call: Call, problems: &[Problem], verify: impl Fn(usize, &Answer) -> Verdict) -> Verdict {
    let answers = call.check(&rig.device, problems, verify)?;
    for m in 0..if call.n <= 33 { 2 } else { 0 } {
        if !call.run(&rig.device, &problems[m..=m])?[0].same_bits(&answers[m]) {
            return Err(format!("{call:?}: matrix {m} has other bits alone"));
        }
    }
    Ok(())
}

fn problems(cases: &[Scaled]) -> Vec<Problem> {
    cases.iter().map(|case| Problem::of(case.a.clone())).collect()
}

fn the_smallest_overflow(rig: &Rig) {
    let a = [3.0, 3.0, -3.0, 3.0].map(|value| value * 2f32.powi(126));
    let a = rig.device.upload(&a, Shape::new(1, 2, 2)).unwrap();
    assert_eq!(rig.device.slogdet(&a).unwrap().to_vec().unwrap(), [1.0, 177.56346]);
    assert_eq!(rig.device.solve(&a, &a).unwrap().check().unwrap().to_vec().unwrap(), [1.0, 0.0, 0.0, 1.0]);
    let (_, rcond) = rig.device.inverse_with_rcond(&a).unwrap().check().unwrap();
    assert!((rcond.to_vec().unwrap()[0] - 0.5).abs() < 1e-5);
}

fn inverse(rig: &Rig) {
    at_sizes(rig, Task::Inverse, &[Type::F32, Type::F64, Type::Bf16], |rng, call| {
        let call = if call.n % 2 == 1 { Call::new(Task::InverseWithRcond, call.ty, call.n) } else { call };
        let cases = general(rng, call, invertible(call.ty));
        check(rig, call, &problems(&cases), |m, answer| {
            let case = &cases[m];
            case.is_inverse(call.ty, &answer.value)?;
            let Some(rcond) = answer.rcond().filter(|_| m < 3) else { return Ok(()) };
            let expected = 1.0 / (case.middle.norm() * reference::inverse(&case.middle).norm());
            // A norm is a sum of n terms, which are subnormal here.
            let allowed = 0.01 + 8.0 * call.n as f64 * call.ty.roundoff();
            below(&format!("rcond is {rcond:e}, not {expected:e}"), (rcond / expected - 1.0).abs(), allowed)
        })
    });
}

fn mixed_inverse(rig: &Rig) {
    let (ty, rng) = (Type::F32, &mut Rng::with_seed(0));
    let of_size = |n| general(rng, Call::new(Task::Inverse, ty, n), invertible(ty));
    let mut cases: Vec<_> = [2, 5, 17, 40].into_iter().flat_map(of_size).collect();
    rng.shuffle(&mut cases);
    let sizes = rig.device.mixed_sizes(&cases.iter().map(|case| case.a.rows).collect::<Vec<_>>()).unwrap();
    let values: Vec<_> = cases.iter().flat_map(|case| case.a.transposed().values).map(|x| x as f32).collect();
    let a = rig.device.upload(&values, Shape::new(1, 1, values.len())).unwrap();
    let found = rig.device.inverse_mixed(&sizes, &a).unwrap().check().unwrap().to_vec().unwrap();
    let mut found = found.into_iter().map(f64::from);
    for case in cases {
        let transposed = Matrix::from_fn(case.a.rows, case.a.rows, |_, _| found.next().unwrap());
        case.is_inverse(ty, &transposed.transposed()).unwrap();
    }
}

/// Solves for right-hand sides as large as fit, as small as keep some digits, and between, a `run` of each in turn.
fn check_systems(rig: &Rig, rng: &mut Rng, call: Call, cases: &[Scaled], run: usize) -> Verdict {
    let (ty, columns) = (call.ty, call.op.sizes(1, call.n).k);
    let system = |case: &Scaled| {
        let b = Matrix::from_fn(call.n, columns, |_, _| if rng.bool() { 1.75 } else { -1.75 });
        let x = reference::inverse(&case.middle).times(&b);
        let extremes = |all: &[i32]| (*all.iter().min().unwrap(), *all.iter().max().unwrap());
        let (rows, unknowns) = (extremes(&case.rows), extremes(&case.columns));
        let highest = (top(ty) - rows.1).min(top(ty) - largest(&x).log2().ceil() as i32 + unknowns.0);
        let lowest = (bottom(ty) - rows.0).max(bottom(ty) + unknowns.1).min(highest);
        let sides: Vec<_> =
            (0..columns).map(|j| [highest, lowest, (highest + lowest) / 2][j / run % 3]).collect();
        let b = shifted(&b, |i, j| case.rows[i] + sides[j]);
        assert_eq!(b, b.rounded(ty));
        (Problem::of(case.a.clone()).with(b), (x, sides))
    };
    let (problems, solutions): (Vec<_>, Vec<_>) = cases.iter().map(system).unzip();
    check(rig, call, &problems, |m, answer| {
        let (x, sides) = &solutions[m];
        agrees(ty, &answer.value, x, |i, j| sides[j] - cases[m].columns[i])
    })
}

fn solve(rig: &Rig) {
    at_sizes(rig, Op::of(Task::Solve).k(Extent::Fixed(3)), Type::FULL, |rng, call| {
        let mut cases = general(rng, call, bottom(call.ty) + 10);
        // Its pivots are moderate, but their quotient times a right-hand side is not.
        let (edge, m) = (top(call.ty) * 3 / 8, dominant(rng, call.n));
        cases.push(Scaled::new(call.ty, &m, graded(call.n, edge, -edge), vec![0; call.n]));
        cases.push(Scaled::uniform(call.ty, &m, -edge));
        check_systems(rig, rng, call, &cases, 1)
    });
}

/// So many that the blocked path has no room for a shift each.
fn many_right_hand_sides(rig: &Rig) {
    each([5, 130], |n| {
        let (call, rng) =
            (Call::new(Op::of(Task::Solve).k(Extent::Fixed(601)), Type::F32, n), &mut Rng::with_seed(0));
        let cases = general(rng, call, bottom(call.ty) + 10);
        check_systems(rig, rng, call, &cases[1..if n > 33 { 2 } else { 4 }], 100)
    });
}

fn is_slogdet(
    call: Call,
    answer: &Answer,
    (sign, log): (f64, f64),
    exponents: impl Iterator<Item = i32>,
) -> Verdict {
    let (sum, size) = exponents.fold((0, 0), |(sum, size), e| (sum + e, size + e.abs()));
    let expected = Matrix::from_rows(&[[sign, log + f64::from(sum) * LN_2]]);
    // The elimination's error, and that of logarithms which are summed in `f64`.
    let error = BOUND * (call.n as f64 * call.ty.roundoff() + f64::from(size) * Type::F64.roundoff());
    close(&answer.value, &expected, |_, j| j as f64 * (error + call.ty.rounding_error(expected[(0, 1)])))
}

fn slogdet(rig: &Rig) {
    at_sizes(rig, Task::Slogdet, Type::FULL, |rng, call| {
        let cases = general(rng, call, bottom(call.ty));
        check(rig, call, &problems(&cases), |m, answer| {
            let Scaled { middle, rows, columns, .. } = &cases[m];
            is_slogdet(call, answer, reference::slogdet(middle), rows.iter().chain(columns).copied())
        })
    });
}

/// Each step doubles the last column of Wilkinson's matrix, whose determinant is 2ⁿ⁻¹.
fn growth_leaves_slogdet_finite(rig: &Rig) {
    let beyond_any_shift = rig.by_effort(None, Some((300, Type::F32)), Some((300, Type::F32)));
    let largest = [(1100, Type::F64), (2200, Type::F64)].into_iter().filter(|_| rig.effort == Effort::Full);
    let sizes = [(48, Type::F32), (64, Type::F32), (128, Type::F32), (128, Type::F64), (129, Type::F32)];
    each(sizes.into_iter().chain(beyond_any_shift).chain(largest), |(n, ty)| {
        let w = Matrix::from_fn(n, n, |i, j| if i == j || j == n - 1 { 1.0 } else { -f64::from(i > j) });
        let exponents = &[0, top(ty), bottom(ty)][..if n > 129 { 1 } else { 3 }];
        let mut problems: Vec<_> =
            exponents.iter().map(|&e| Problem::of(w.scaled(power_of_two(e)))).collect();
        if n <= 300 {
            // Its last two columns are equal, and overflow before that shows.
            let twice = Matrix::from_fn(n, n, |i, j| w[(i, if j == n - 2 { n - 1 } else { j })]);
            problems.push(Problem::of(twice.scaled(ty.huge())));
        }
        let call = Call::new(Task::Slogdet, ty, n);
        let verify = |m: usize, answer: &Answer| match exponents.get(m) {
            Some(&e) => is_slogdet(call, answer, (1.0, 0.0), [n as i32 - 1, e * n as i32].into_iter()),
            None => equal(&answer.value, &Matrix::from_rows(&[[0.0, f64::NEG_INFINITY]])),
        };
        call.check(&rig.device, &problems, verify).map(drop)
    });
}

/// Shifting a column's largest element to 1 would flush the pivot below it, or a right-hand side's element.
fn small_elements_survive(rig: &Rig) {
    each([3, 20, 130].into_iter().flat_map(|n| Type::FULL.iter().map(move |&ty| (n, ty))), |(n, ty)| {
        let (large, mut a) = (power_of_two(top(ty) * 25 / 32), Matrix::identity(n));
        (a[(0, 0)], a[(0, 1)], a[(1, 1)], a[(1, 2)]) = (large, large, large.recip(), 1.0);
        let call = Call::new(Task::Slogdet, ty, n);
        let is_one =
            |_, answer: &Answer| is_slogdet(call, answer, (1.0, 0.0), [top(ty), -top(ty)].into_iter());
        call.check(&rig.device, &[Problem::of(a)], is_one)?;

        let b = Matrix::from_fn(n, 1, |i, _| if i == 0 { large } else { large.recip() / 3.0 }).rounded(ty);
        let call = Call::new(Op::of(Task::Solve).k(Extent::Fixed(1)), ty, n);
        let system = Problem::of(Matrix::identity(n)).with(b.clone());
        call.check(&rig.device, &[system], |_, answer| equal(&answer.value, &b)).map(drop)
    });
}

fn triangular_inverse(rig: &Rig) {
    let task = Task::TriangularInverse(Storage::Full(Triangle::Lower), Diagonal::NonUnit);
    at_sizes(rig, task, &[Type::F32, Type::F64, Type::Bf16], |rng, call @ Call { ty, n, .. }| {
        let (high, low, l) = (top(ty), invertible(ty), dominant(rng, n).lower());
        let cases = [
            Scaled::uniform(ty, &l, high),
            Scaled::uniform(ty, &l, low),
            Scaled::new(ty, &l, vec![0; n], graded(n, high, low)),
            Scaled::new(ty, &l, vec![0; n], graded(n, low, high)),
            Scaled::new(ty, &l, graded(n, high, 12), vec![0; n]),
            Scaled::new(ty, &l, graded(n, low, -2), vec![0; n]),
        ];
        check(rig, call, &problems(&cases), |m, answer| cases[m].is_inverse(ty, &answer.value))
    });
}

fn cholesky_and_spd_inverse(rig: &Rig) {
    at_sizes(rig, Task::SpdInverse, Type::FULL, |rng, call @ Call { ty, n, .. }| {
        let m = dominant(rng, n).mirrored();
        let m = Matrix::from_fn(n, n, |i, j| if i == j { m[(i, j)].abs() } else { m[(i, j)] });
        let (high, low) = (top(ty) / 2, invertible(ty) / 2);
        let exponents = [vec![high; n], vec![low; n], graded(n, high, low), graded(n, low, high)];
        let cases = exponents.map(|exponents| Scaled::new(ty, &m, exponents.clone(), exponents));
        check(rig, call, &problems(&cases), |m, answer| cases[m].is_inverse(ty, &answer.value))?;

        let call = Call::new(Task::Cholesky(Storage::Full(Triangle::Lower)), ty, n);
        check(rig, call, &problems(&cases), |m, answer| {
            let l = shifted(&answer.value, |i, _| -cases[m].rows[i]);
            agrees(ty, &l.times(&l.transposed()), &cases[m].middle, |_, _| 0)
        })
    });
}

/// Yᵀ G lies midway between G and the result, so it fits where they do, though Yᵀ Yᵀ would not.
fn gradient(rig: &Rig) {
    at_sizes(
        rig,
        Task::InverseGradient,
        &[Type::F32, Type::F64, Type::Bf16],
        |rng, call @ Call { ty, n, .. }| {
            let edge = top(ty) - 10;
            let cases = [edge, -edge].map(|e| [e, -e].map(|e| Scaled::uniform(ty, &dominant(rng, n), e)));
            let problems = cases.each_ref().map(|[y, g]| Problem::of(y.a.clone()).with(g.a.clone()));
            check(rig, call, &problems, |m, answer| {
                let [y, g] = &cases[m];
                let middle = y.middle.transposed().times(&g.middle).times(&y.middle.transposed());
                agrees(ty, &answer.value, &middle.scaled(-1.0), |_, _| [edge, -edge][m])
            })
        },
    );
}
