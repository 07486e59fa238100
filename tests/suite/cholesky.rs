use fastrand::Rng;
use warpmat::Shape;
use warpmat::Triangle::{Lower, Upper};
use warpmat::untyped::{Storage, Task};

use crate::generators::{self, Kind};
use crate::harness::{Answer, Call, Expected, Op, Problem, Rig, Suite};
use crate::reference::{BOUND, Matrix, Type, Verdict, below, close, equal, residual};
use crate::triangular::{oriented, position};

pub const SUITE: Suite = Suite {
    variants: &[Op::of(Task::Cholesky(Storage::Full(Lower))), Op::of(Task::Cholesky(Storage::Full(Upper)))],
    types: Type::FULL,
    generate,
    corrupt,
    verify,
};

contract_tests!();
on_every_device!(nan_and_infinity_fail, subnormal_pivots_are_positive);

pub mod packed {
    use super::*;

    pub const SUITE: Suite = Suite { variants: &[Op::of(Task::Cholesky(Storage::Packed))], ..super::SUITE };

    contract_tests!();
}

pub fn generate(rng: &mut Rng, call: Call, kind: Kind) -> Problem {
    Problem::new(kind, generators::positive_definite(rng, kind, call.ty, call.n))
}

pub fn corrupt(rng: &mut Rng, call: Call, problem: &mut Problem) -> Expected {
    let (at, k) = (position(rng, call), generators::index(rng, call.n));
    match rng.u8(..3) {
        0 => {
            problem.a[at] = generators::non_finite(rng);
            return Expected::Failure;
        }
        1 => problem.a[(k, k)] *= -1.0,
        _ => (0..call.n).for_each(|j| (problem.a[(k, j)], problem.a[(j, k)]) = (0.0, 0.0)),
    }
    Expected::Pivot(k + 1)
}

fn verify(call: Call, problem: &Problem, answer: &Answer) -> Verdict {
    let (a, l) = (&problem.a, &oriented(call.op, &answer.value));
    equal(l, &l.lower())?;
    if let Some(k) = (0..call.n).find(|&k| l[(k, k)] <= 0.0) {
        return Err(format!("diagonal element {k} is not positive"));
    }
    below("LL' - A", residual(l, &l.transposed(), a) / a.norm() / (call.n as f64 * call.ty.roundoff()), BOUND)
}

/// A test of d <= 0 lets NaN through, and one of !(d > 0) lets infinity through.
fn nan_and_infinity_fail(rig: &Rig) {
    let (nan, inf) = (f32::NAN, f32::INFINITY);
    let a = [
        [nan, 2., -2., 2., 10., 5., -2., 5., 21.],
        [1., -2., 3., -2., 8., -4., 3., -4., 35.],
        [4., 2., -2., 2., 10., nan, -2., nan, 21.],
        [4., 2., -2., 2., 10., 5., -2., 5., inf],
    ];
    let a = rig.device.upload(a.as_flattened(), Shape::new(4, 3, 3)).unwrap();
    let (l, status) = rig.device.cholesky(&a, Lower).unwrap().into_parts();
    let failed: Vec<_> = status.to_vec().unwrap().iter().map(|&status| status != 0).collect();
    assert_eq!(failed, [true, false, true, true]);
    let l = l.to_vec().unwrap();
    let found = Matrix::from_fn(3, 3, |i, j| l[9 + 3 * i + j].into());
    close(&found, &Matrix::from_rows(&[[1, 0, 0], [-2, 2, 0], [3, 1, 5]]), |_, _| 1e-5).unwrap();
    assert!(l[..9].iter().chain(&l[18..]).all(|value| value.is_nan()));
}

fn subnormal_pivots_are_positive(rig: &Rig) {
    SUITE.at_some_sizes(rig, |rng, call| {
        let diagonal: Vec<_> = (0..call.n).map(|_| f64::from(rng.u8(1..)) * call.ty.tiniest()).collect();
        let a = Matrix::diagonal(&diagonal);
        let expected = a.map(f64::sqrt);
        let roots = |_, answer: &Answer| {
            close(&answer.value, &expected, |i, j| 8.0 * call.ty.roundoff() * expected[(i, j)])
        };
        call.check(&rig.device, &[Problem::of(a)], roots).map(drop)
    });
}
