//! Solves with a triangle, with LU or Cholesky factors, and with a positive definite matrix.

use fastrand::Rng;
use warpmat::Diagonal::{NonUnit, Unit};
use warpmat::Side::{Left, Right};
use warpmat::Triangle::{Lower, Upper};
use warpmat::untyped::Storage::{Full, Packed};
use warpmat::untyped::{self, Storage, Task};
use warpmat::{CholeskyRef, Diagonal, Factor, PackedRef, Shape, Side, TriangularRef};

use crate::generators::{self, Kind};
use crate::harness::{Answer, Call, Expected, Extent, Layout, Op, Problem, Rig, Suite, Typed, each};
use crate::reference::{BOUND, Matrix, Type, Verdict, below, close, residual};
use crate::triangular::oriented;
use crate::{cholesky, lu, triangular};

const fn with(columns: usize, task: Task) -> Op {
    Op::of(task).k(Extent::Fixed(columns))
}

const fn by_triangle(storage: Storage, diagonal: Diagonal, transposed: bool, side: Side) -> Task {
    Task::TriangularSolve { storage, diagonal, transposed, side }
}

pub mod triangle {
    use super::*;

    pub const SUITE: Suite = Suite {
        variants: &[
            with(1, by_triangle(Full(Lower), NonUnit, false, Left)),
            with(5, by_triangle(Full(Upper), NonUnit, false, Left)),
            with(2, by_triangle(Packed, Unit, true, Left)),
            with(9, by_triangle(Full(Upper), Unit, true, Right)),
            with(19, by_triangle(Packed, NonUnit, false, Right)),
            with(1, by_triangle(Packed, NonUnit, false, Left)),
            with(3, by_triangle(Full(Lower), NonUnit, true, Right)),
        ],
        types: Type::FULL,
        generate: |rng, call, kind| with_sides(triangular::generate(rng, call, kind), rng, call),
        corrupt: |rng, call, problem| corrupt_either(rng, call, problem, triangular::corrupt),
        verify,
    };

    contract_tests!();
}

pub mod lu_factors {
    use super::*;

    pub const SUITE: Suite = Suite {
        variants: &[
            with(1, Task::LuSolve { transposed: false }),
            with(7, Task::LuSolve { transposed: true }),
            with(1, Task::LuSolve { transposed: true }),
            with(18, Task::LuSolve { transposed: false }),
            with(2, Task::LuSolve { transposed: false }),
        ],
        generate: |rng, call, kind| with_sides(factors(rng, call, kind), rng, call),
        corrupt: |rng, call, problem| corrupt_either(rng, call, problem, corrupt_factors),
        ..triangle::SUITE
    };

    contract_tests!();

    /// Any pivots that are in range, even those above the diagonal that no factorisation gives.
    pub fn factors(rng: &mut Rng, call: Call, kind: Kind) -> Problem {
        let (n, ty) = (call.n, call.ty);
        let [l, u] = [Kind::Benign, kind].map(|kind| generators::lower_triangular(rng, kind, ty, n));
        let factors =
            Matrix::from_fn(n, n, |i, j| if i > j { ty.round(l[(i, j)] / l[(j, j)]) } else { u[(j, i)] });
        Problem::new(kind, factors).with(Matrix::from_fn(1, n, |_, _| rng.usize(1..=n) as f64))
    }

    pub fn corrupt_factors(rng: &mut Rng, call: Call, problem: &mut Problem) -> Expected {
        let (i, j) = (generators::index(rng, call.n), generators::index(rng, call.n));
        match rng.u8(..3) {
            0 => problem.a[(i, j)] = generators::non_finite(rng),
            1 => {
                problem.b[(0, j)] = f64::from([0, -1, call.n as i32 + 1, i32::MAX, i32::MIN][rng.usize(..5)])
            }
            _ => {
                (problem.a[(i, i)], problem.a[(j, j)]) = (0.0, -0.0);
                return Expected::Pivot(i.min(j) + 1);
            }
        }
        Expected::NonFinite
    }
}

pub mod cholesky_factor {
    use super::*;

    pub const SUITE: Suite = Suite {
        variants: &[
            with(1, Task::CholeskySolve(Full(Lower))),
            with(6, Task::CholeskySolve(Packed)),
            with(17, Task::CholeskySolve(Full(Upper))),
            with(1, Task::CholeskySolve(Packed)),
        ],
        generate: |rng, call, kind| {
            // The scale of L Lᵀ is the square of L's.
            let kind = if kind.scale(call.ty) == 1.0 { kind } else { Kind::Benign };
            with_sides(triangular::generate(rng, call, kind), rng, call)
        },
        ..triangle::SUITE
    };

    contract_tests!();
}

pub mod positive_definite {
    use super::*;

    pub const SUITE: Suite = Suite {
        variants: &[with(1, Task::SpdSolve), with(4, Task::SpdSolve), with(11, Task::SpdSolve)],
        generate: |rng, call, kind| with_sides(cholesky::generate(rng, call, kind), rng, call),
        corrupt: |rng, call, problem| corrupt_either(rng, call, problem, cholesky::corrupt),
        ..triangle::SUITE
    };

    contract_tests!();
}

const SUITES: [&Suite; 4] =
    [&triangle::SUITE, &lu_factors::SUITE, &cholesky_factor::SUITE, &positive_definite::SUITE];

on_every_device!(
    a_column_keeps_its_bits_among_many,
    any_number_of_right_hand_sides,
    few_sides_of_a_large_triangle,
    right_hand_sides_at_the_ends_of_the_range,
    without_a_status_nan_stays_in_its_column
);

/// Two factors of the matrix that X is multiplied by, from the left, once B and X are transposed for
/// the right side. Their product would take too long at the largest sizes.
fn matrix(call: Call, Problem { a, b: pivots, .. }: &Problem) -> [Matrix; 2] {
    let identity = Matrix::identity(call.n);
    if let Task::TriangularSolve { transposed, side, .. } = call.op.task {
        [if transposed ^ (side == Right) { a.transposed() } else { a.clone() }, identity]
    } else if let Task::LuSolve { transposed } = call.op.task {
        let (l, u) = lu::triangles(a);
        let last = l.transposed().times(&lu::exchanged(&identity, pivots));
        if transposed { [u.transposed(), last] } else { [last.transposed(), u] }
    } else if call.op.task == Task::SpdSolve {
        [a.clone(), identity]
    } else {
        [oriented(call.op, a), oriented(call.op, a).transposed()]
    }
}

fn times([first, second]: &[Matrix; 2], x: &Matrix) -> Matrix {
    first.times(&second.times(x))
}

fn as_columns(call: Call, sides: &Matrix) -> Matrix {
    if matches!(call.op.task, Task::TriangularSolve { side: Right, .. }) {
        sides.transposed()
    } else {
        sides.clone()
    }
}

fn sides_of(call: Call, problem: &mut Problem) -> &mut Matrix {
    if call.op.input_count() == 3 { &mut problem.more[0] } else { &mut problem.b }
}

/// Adds B = A X for a modest X.
fn with_sides(mut problem: Problem, rng: &mut Rng, call: Call) -> Problem {
    let x = generators::uniform(rng, call.ty, call.n, call.op.sizes(1, call.n).k);
    let b = as_columns(call, &times(&matrix(call, &problem), &x).rounded(call.ty));
    problem.more = vec![b.clone(); call.op.input_count() - 2];
    *sides_of(call, &mut problem) = b;
    problem
}

fn corrupt_either(
    rng: &mut Rng,
    call: Call,
    problem: &mut Problem,
    corrupt_matrix: fn(&mut Rng, Call, &mut Problem) -> Expected,
) -> Expected {
    if rng.u8(..4) > 0 {
        return corrupt_matrix(rng, call, problem);
    }
    let sides = &mut sides_of(call, problem).values;
    let at = generators::index(rng, sides.len());
    sides[at] = generators::non_finite(rng);
    Expected::NonFinite
}

fn verify(call: Call, problem: &Problem, answer: &Answer) -> Verdict {
    let (a, x) = (matrix(call, problem), as_columns(call, &answer.value));
    let b = as_columns(call, problem.input(call.op.input_count() - 1));
    // Above n = 129 this is the norm of some columns, which can only make the test stricter.
    let columns = if call.n > 129 { 16 } else { call.n };
    let norm =
        times(&a, &Matrix::from_fn(call.n, columns, |i, j| f64::from(i == j * call.n / columns))).norm();
    below(
        "AX - B",
        residual(&a[0], &a[1].times(&x), &b) / norm / x.norm() / (call.n as f64 * call.ty.roundoff()),
        BOUND,
    )
}

/// A failure that shows only in the last column must still fill the first with NaN.
fn any_number_of_right_hand_sides(rig: &Rig) {
    let columns: &[usize] = rig.by_effort(&[70], &[3, 33, 140], &[3, 4, 8, 16, 32, 33, 64, 129, 300, 5000]);
    let sizes: &[usize] =
        rig.by_effort(&[3, 40], &[2, 7, 17, 40, 130], &[1, 2, 3, 8, 13, 32, 40, 64, 128, 130]);
    each(sizes.iter().flat_map(|&n| columns.iter().map(move |&columns| (n, columns))), |(n, columns)| {
        let rng = &mut Rng::with_seed((n * columns + n) as u64);
        let one = [SUITES[rng.usize(..SUITES.len())]];
        for suite in rig.by_effort(&one[..], &one, &SUITES) {
            let op = suite.variants[rng.usize(..suite.variants.len())].k(Extent::Fixed(columns));
            let layouts = [(); 4].map(|()| if rng.bool() { Layout::random(rng) } else { Layout::TIGHT });
            let call = Call { layouts, ..Call::new(op, Type::FULL[rng.usize(..2)], n) };
            let mut problems = suite.benign(rng, call, if n > 32 { 2 } else { 5 });
            problems.push(suite.corrupted(rng, call));
            *sides_of(call, &mut problems[0]).values.last_mut().unwrap() = f64::NAN;
            problems[0].expected = Expected::NonFinite;
            suite.check(rig, if rng.bool() { call.in_place() } else { call }, &problems)?;
        }
        Ok(())
    });
}

/// A GPU reads these from device memory, in rounds that do not divide them.
fn few_sides_of_a_large_triangle(rig: &Rig) {
    let shapes = [(Type::F64, 131, 1), (Type::F64, 140, 6), (Type::F32, 171, 1), (Type::F32, 181, 2)];
    let shapes = shapes.into_iter().chain([(Type::F64, 256, 16), (Type::F32, 300, 5)]);
    each(shapes.take(rig.by_effort(4, 4, 6)).enumerate(), |(index, (ty, n, columns))| {
        let (rng, one) = (&mut Rng::with_seed(0), [SUITES[index % SUITES.len()]]);
        for suite in rig.by_effort(&one[..], &one, &SUITES) {
            let op = suite.variants[index % suite.variants.len()].k(Extent::Fixed(columns));
            let call = Call { layouts: [Layout::COLUMN_MAJOR; 4], ..Call::new(op, ty, n) };
            suite.check(rig, call, &[suite.corrupted(rng, call), suite.benign(rng, call, 1).remove(0)])?;
        }
        Ok(())
    });
}

/// The last sum passes the largest number on its way, or all the sums are subnormal.
fn right_hand_sides_at_the_ends_of_the_range(rig: &Rig) {
    let scales = Type::FULL.iter().flat_map(|&ty| [(ty, ty.huge() / 2.0), (ty, ty.tiniest())]);
    // The last shape goes by panels.
    let shapes = [(2, 1), (70, 37), (140, 37)];
    each(scales.flat_map(|(ty, scale)| shapes.map(|(n, k)| (ty, scale, n, k))), |(ty, scale, n, k)| {
        let op = with(k, by_triangle(Full(Lower), NonUnit, false, Left));
        let a = Matrix::from_fn(n, n, |i, j| if (i, j) == (1, 0) { -3.0 } else { 3.0 * f64::from(i == j) });
        let b = Matrix::from_fn(n, k, |i, _| if i == 0 { 2.0 } else { 3.0 });
        let problem = Problem::of(a.scaled(scale)).with(b.scaled(scale));
        let x = Matrix::from_fn(n, k, |i, _| [2.0 / 3.0, 5.0 / 3.0, 1.0][i.min(2)]);
        let right = |_, answer: &Answer| close(&answer.value, &x, |i, j| 4.0 * ty.rounding_error(x[(i, j)]));
        Call::new(op, ty, n).check(&rig.device, &[problem], right).map(drop)
    });
}

/// On a GPU, one column takes a narrow kernel, and many a wide one.
fn a_column_keeps_its_bits_among_many(rig: &Rig) {
    each(0..2 * SUITES.len(), |index| {
        let (suite, (ty, n)) = (SUITES[index / 2], [(Type::F32, 70), (Type::F64, 50)][index % 2]);
        let call = |k| Call::new(suite.variants[index % 2].k(Extent::Fixed(k)), ty, n);
        let many = suite.benign(&mut Rng::with_seed(0), call(67), 1).remove(0);
        let last = |sides: &Matrix| Matrix::from_fn(n, 1, |i, _| sides[(i, 66)]);
        let mut one = many.clone();
        *sides_of(call(1), &mut one) = last(sides_of(call(67), &mut one));
        let [many, one] = [(67, many), (1, one)].map(|(k, problem)| call(k).run(&rig.device, &[problem]));
        let is_same = last(&many?[0].value).values == one?[0].value.values;
        if is_same { Ok(()) } else { Err(format!("{:?}: the bits depend on the columns", call(67))) }
    });
}

fn without_a_status_nan_stays_in_its_column(Rig { device, .. }: &Rig) {
    let triangle = by_triangle(Full(Lower), NonUnit, false, Left);
    for (task, solution) in [(triangle, 4.0), (Task::CholeskySolve(Full(Lower)), 2.0)] {
        for (n, k) in [(3, 2), (40, 9), (130, 3)] {
            let a: Vec<f32> = (0..n * n).map(|at| if at % (n + 1) == 0 { 2.0 } else { 0.0 }).collect();
            let b: Vec<f32> = (0..n * k).map(|at| if at == 0 { f32::NAN } else { 8.0 }).collect();
            let a = device.upload(&a, Shape::new(1, n, n)).unwrap();
            let [b, mut x] = [(); 2].map(|()| device.upload(&b, Shape::new(1, n, k)).unwrap());
            untyped::run(device, task, &[a.view().into(), b.view().into()], &mut [x.view_mut().into()], None)
                .unwrap();
            let x = x.to_vec().unwrap();
            assert!(x[0].is_nan(), "{task:?}, n = {n}");
            assert!(x.chunks(k).all(|row| row[1..].iter().all(|&x| x == solution)), "{task:?}, n = {n}");
        }
    }
}

#[test]
fn the_typed_methods_run_these_tasks() {
    let full = Typed::new(by_triangle(Full(Upper), Unit, true, Right));
    full.check(|device, [a, b], [x], status| {
        device.triangular_solve_into(TriangularRef::new(a, Upper, Unit).transposed(), b, x, Right, status)
    });
    Typed::new(by_triangle(Packed, NonUnit, false, Left)).check_in_place(|device, [a], [b], status| {
        device.triangular_solve_in_place(
            TriangularRef::packed(PackedRef::new(a, Typed::N)?, NonUnit),
            b,
            Left,
            status,
        )
    });
    Typed::new(Task::CholeskySolve(Full(Upper)))
        .check(|_, [u, b], [x], status| CholeskyRef::new(u, Upper).solve_into(b, x, status));
    Typed::new(Task::CholeskySolve(Packed)).check_in_place(|_, [l], [b], status| {
        CholeskyRef::packed(PackedRef::new(l, Typed::N)?).solve_in_place(b, status)
    });
    Typed::new(Task::SpdSolve).check(|device, [a, b], [x], status| device.spd_solve_into(a, b, x, status));
    Typed::new(Task::SpdSolve)
        .check_in_place(|device, [a], [b], status| device.spd_solve_in_place(a, b, status));
}
