//! LU factors, and what follows from them.

use fastrand::Rng;
use warpmat::untyped::Task;
use warpmat::{BatchMut, BatchRef, Device, Factor, LuRef, Pipeline, Shape};

use crate::generators::{self, Kind};
use crate::harness::{Answer, Call, Expected, Extent, Op, Problem, Rig, Suite, each};
use crate::reference::{BOUND, Matrix, Type, Verdict, below, residual};

const LU: Op = Op::of(Task::Lu);

pub const SUITE: Suite = Suite {
    variants: &[LU, LU.m(Extent::Halves(3)), LU, LU.m(Extent::Halves(1)), LU.m(Extent::Fixed(1))],
    types: Type::FULL,
    generate,
    corrupt,
    verify,
};

contract_tests!();
on_every_device!(
    singular_matrices_keep_their_factors,
    a_factor_is_kept_and_reused,
    factors_work_in_a_pipeline,
    ties_fall_alike_on_every_route
);

fn generate(rng: &mut Rng, call: Call, kind: Kind) -> Problem {
    let m = call.op.sizes(1, call.n).m;
    match m == call.n {
        true => Problem::new(kind, generators::general(rng, kind, call.ty, m)),
        false => Problem::of(generators::uniform(rng, call.ty, m, call.n).scaled(kind.scale(call.ty))),
    }
}

fn corrupt(rng: &mut Rng, _: Call, problem: &mut Problem) -> Expected {
    let Matrix { rows, columns, .. } = problem.a;
    if rng.bool() {
        problem.a[(generators::index(rng, rows), generators::index(rng, columns))] =
            generators::non_finite(rng);
        return Expected::NonFinite;
    }
    let j = generators::index(rng, rows.min(columns));
    problem.a.column_mut(j).fill(0.0);
    Expected::Pivot(j + 1)
}

fn verify(call: Call, problem: &Problem, answer: &Answer) -> Verdict {
    check_factors(call, &problem.a, &answer.value, answer.other("pivots").unwrap())
}

pub fn check_factors(call: Call, a: &Matrix, factors: &Matrix, pivots: &Matrix) -> Verdict {
    if let Some(k) = (0..pivots.columns).find(|&k| !(k + 1..=a.rows).contains(&(pivots[(0, k)] as usize))) {
        return Err(format!("pivot {k} is {}", pivots[(0, k)]));
    }
    let (l, u) = triangles(factors);
    // The search for a pivot may ignore the last bits of the candidates.
    if let Some(at) = l.positions().find(|&at| l[at].abs() > 1.001) {
        return Err(format!("multiplier {at:?} is {}", l[at]));
    }
    let scale = a.columns as f64 * call.ty.roundoff();
    match residual(&l, &u, &exchanged(a, pivots)) {
        0.0 => Ok(()),
        residual => below("PA - LU", residual / a.norm() / scale, BOUND),
    }
}

/// L and U.
pub fn triangles(factors: &Matrix) -> (Matrix, Matrix) {
    let steps = factors.rows.min(factors.columns);
    (
        Matrix::from_fn(factors.rows, steps, |i, j| if i > j { factors[(i, j)] } else { f64::from(i == j) }),
        Matrix::from_fn(steps, factors.columns, |i, j| if i <= j { factors[(i, j)] } else { 0.0 }),
    )
}

/// P A.
pub fn exchanged(a: &Matrix, pivots: &Matrix) -> Matrix {
    let mut rows: Vec<_> = (0..a.rows).collect();
    (0..pivots.columns).for_each(|k| rows.swap(k, pivots[(0, k)] as usize - 1));
    Matrix::from_fn(a.rows, a.columns, |i, j| a[(rows[i], j)])
}

fn singular_matrices_keep_their_factors(rig: &Rig) {
    let matrices = [
        [[0, 1, 2], [0, 3, 4], [0, 5, 7]],
        [[2, 4, 1], [1, 2, 3], [4, 8, 5]],
        [[1, 2, 3], [4, 1, 2], [0, 0, 0]],
        [[0; 3]; 3],
    ];
    let problems = matrices
        .iter()
        .zip([1, 2, 3, 1])
        .map(|(a, k)| Problem::of(Matrix::from_rows(a)).expecting(Expected::Pivot(k)));
    let problems: Vec<_> = problems.collect();
    each(Type::FULL, |&ty| SUITE.check(rig, Call::new(LU, ty, 3), &problems));
}

fn a_factor_is_kept_and_reused(rig: &Rig) {
    let (device, shape) = (&rig.device, Shape::new(2, 2, 2));
    let mut a = device.upload(&[0.0f32, 2.0, 4.0, 1.0, 1.0, 2.0, 2.0, 4.0], shape).unwrap();
    let (lu, mut status) = device.lu(&a).unwrap().into_parts();
    assert_eq!((status.to_vec().unwrap(), lu.pivots().to_vec().unwrap()), (vec![0, 2], vec![2; 4]));
    assert_eq!(lu.det().unwrap().to_vec().unwrap(), [-8.0, 0.0]);
    assert_eq!(lu.slogdet().unwrap().to_vec().unwrap()[2..], [0.0, f32::NEG_INFINITY]);

    let b = device.upload(&[6.0, 7.0, 6.0, 7.0], Shape::new(2, 2, 1)).unwrap();
    let mut x = device.copy(&b).unwrap();
    lu.solve_in_place(&mut x, &mut status).unwrap();
    let solution = x.to_vec().unwrap();
    assert!(solution[..2] == [1.0, 3.0] && solution[2].is_nan() && status.to_vec().unwrap() == [0, 2]);
    lu.view().transposed().solve_into(&b, &mut x, &mut status).unwrap();
    assert_eq!(x.to_vec().unwrap()[..2], [2.75, 1.5]);

    let (mut y, short) = (device.copy(&a).unwrap(), &mut device.status(1).unwrap());
    assert!(lu.inverse_into(&mut y, short).is_err());
    assert_eq!(y.to_vec().unwrap(), a.to_vec().unwrap());

    let (mut factors, mut pivots) = lu.into_parts();
    device.lu_into(a.view().transposed(), &mut factors, &mut pivots, &mut status).unwrap();
    assert_eq!(
        LuRef::new(&factors, &pivots).inverse().unwrap().into_parts().0.to_vec().unwrap()[..4],
        [-0.125, 0.5, 0.25, 0.0]
    );
    device.lu_in_place(&mut a, &mut pivots, &mut status).unwrap();
    assert_eq!(a.to_vec().unwrap(), [4.0, 1.0, 0.0, 2.0, 2.0, 4.0, 0.5, 0.0]);
}

fn factors_work_in_a_pipeline(rig: &Rig) {
    let (host, count) = (Device::cpu(), 500);
    let (a, b) = ([0.0f32, 2.0, 4.0, 1.0].repeat(count), [6.0f32, 7.0].repeat(count));
    let (mut x, mut det, mut status) = (vec![0.0f32; 2 * count], vec![0.0; count], vec![7; count]);
    let view = |values, columns| BatchRef::from_slice(&host, values, Shape::new(count, 2, columns)).unwrap();
    let outputs = [(&mut x, 2), (&mut det, 1)]
        .map(|(values, rows)| BatchMut::from_slice(&host, values, Shape::new(count, rows, 1)).unwrap());
    let mut pipeline = Pipeline::new(std::slice::from_ref(&rig.device), 8 << 10).unwrap();
    let outcome = pipeline.run(
        [view(&a, 2), view(&b, 1)],
        outputs,
        Some(&mut status),
        |device, [a, b], [x, det], status| {
            let (lu, _) = device.lu(a)?.into_parts();
            lu.det_into(det)?;
            lu.solve_into(b, x, status)
        },
    );
    outcome.unwrap();
    assert_eq!((x, det, status), ([1.0, 3.0].repeat(count), vec![-8.0; count], vec![0; count]));
}

/// On a GPU, an LU of these orders goes by panels unless it comes with a solve, and so does a solve of one column.
fn ties_fall_alike_on_every_route(rig: &Rig) {
    let (device, rng) = (&rig.device, &mut Rng::with_seed(0));
    for n in rig.chosen(&[61, 83, 100]) {
        // The second matrix has a column of zeros.
        let element =
            |index| if index >= n * n && index % n == n / 3 { 0.0 } else { f64::from(rng.i8(-1..=1)) };
        let a = device.upload(&(0..2 * n * n).map(element).collect::<Vec<_>>(), Shape::new(2, n, n)).unwrap();
        let [one, two] = [1, 2].map(|k| device.upload(&vec![1.0; 2 * n * k], Shape::new(2, n, k)).unwrap());
        let (lu, status) = device.lu(&a).unwrap().into_parts();
        let ((_, kept), kept_status) = device.solve_with_factors(&a, &one).unwrap().into_parts();
        assert_eq!(
            [status, kept_status].map(|status| status.to_vec().unwrap()),
            [[0, n as i32 / 3 + 1]; 2],
            "n = {n}"
        );
        assert!(lu.pivots().to_vec().unwrap() == kept.pivots().to_vec().unwrap(), "n = {n}");
        assert!(lu.factors().to_vec().unwrap() == kept.factors().to_vec().unwrap(), "n = {n}");
        let [alone, both] =
            [one, two].map(|b| device.solve(&a, &b).unwrap().into_parts().0.to_vec().unwrap());
        assert!((0..n).all(|i| alone[i] == both[2 * i]), "n = {n}");
    }
}
