use fastrand::Rng;
use warpmat::Diagonal::{NonUnit, Unit};
use warpmat::Triangle::{Lower, Upper};
use warpmat::untyped::{Storage, Task};
use warpmat::{Shape, Triangle};

use crate::generators::{self, Kind};
use crate::harness::{Answer, Call, Expected, Op, Problem, Rig, Suite, each};
use crate::reference::{
    self, BOUND, Matrix, Type, Verdict, below, close, equal, inverse_ratio, rounded_once,
};

pub const SUITE: Suite = Suite {
    variants: &[
        Op::of(Task::TriangularInverse(Storage::Full(Lower), NonUnit)),
        Op::of(Task::TriangularInverse(Storage::Full(Upper), NonUnit)),
        Op::of(Task::TriangularInverse(Storage::Full(Lower), Unit)),
        Op::of(Task::TriangularInverse(Storage::Full(Upper), Unit)),
    ],
    types: Type::ALL,
    generate,
    corrupt,
    verify,
};

contract_tests!(with half storage);
on_every_device!(
    the_other_triangle_is_not_read,
    a_heavy_unit_triangle_needs_substitution,
    the_ends_of_the_range_are_exact,
    a_result_that_overflows_fails,
);

pub mod packed {
    use super::*;

    pub const SUITE: Suite = Suite {
        variants: &[
            Op::of(Task::TriangularInverse(Storage::Packed, NonUnit)),
            Op::of(Task::TriangularInverse(Storage::Packed, Unit)),
        ],
        ..super::SUITE
    };

    contract_tests!(with half storage);
    on_every_device!(the_diagonal_is_not_taken_for_unit);

    fn the_diagonal_is_not_taken_for_unit(rig: &Rig) {
        let a = rig
            .device
            .upload_packed(&[2.0, 1.0, 4.0, -3.0, 2.0, -1.0, 5.0, -6.0, 7.0, 8.0f64], 1, 4)
            .unwrap();
        let y = rig.device.triangular_inverse_packed(&a, NonUnit).unwrap().check().unwrap();
        assert_eq!(y.to_vec().unwrap(), [0.5, -0.125, 0.25, -1.75, 0.5, -1.0, 1.125, -0.25, 0.875, 0.125]);
    }
}

/// Turns a lower triangle into the one that `op` takes, or back.
pub fn oriented(op: Op, a: &Matrix) -> Matrix {
    if op.triangle() == Some(Upper) { a.transposed() } else { a.clone() }
}

/// A random element of the triangle that `op` names.
pub fn position(rng: &mut Rng, call: Call) -> (usize, usize) {
    let (i, j) = (generators::index(rng, call.n), generators::index(rng, call.n));
    if (i > j) == (call.op.triangle() == Some(Lower)) { (i, j) } else { (j, i) }
}

pub fn generate(rng: &mut Rng, call: Call, kind: Kind) -> Problem {
    let mut a = generators::lower_triangular(rng, kind, call.ty, call.n);
    if call.op.has_unit_diagonal() {
        a = Matrix::from_fn(call.n, call.n, |i, j| call.ty.round(a[(i, j)] / a[(j, j)]));
    }
    Problem::new(kind, oriented(call.op, &a))
}

pub fn corrupt(rng: &mut Rng, call: Call, problem: &mut Problem) -> Expected {
    let at = position(rng, call);
    if !call.op.has_unit_diagonal() && rng.bool() {
        problem.a[(at.0, at.0)] = 0.0;
        problem.a[(at.1, at.1)] = -0.0;
        Expected::Pivot(at.0.min(at.1) + 1)
    } else if call.op.reads(at) {
        problem.a[at] = generators::non_finite(rng);
        Expected::NonFinite
    } else {
        Expected::Success
    }
}

fn verify(call: Call, problem: &Problem, answer: &Answer) -> Verdict {
    let (a, x) = (&problem.a, &answer.value);
    equal(x, &oriented(call.op, &oriented(call.op, x).lower()))?;
    if call.ty.is_half() {
        return rounded_once(x, &reference::inverse(a), call.ty);
    }
    below("XA - I", inverse_ratio(x, a, call.ty), BOUND).or_else(|left| {
        below("AX - I", inverse_ratio(a, x, call.ty), BOUND).map_err(|right| format!("{left}; {right}"))
    })
}

fn the_other_triangle_is_not_read(rig: &Rig) {
    let (nan, inf) = (f32::NAN, f32::INFINITY);
    let a = [[2., 99., -77., 3., 4., 55., -1., 5., 8.], [4., nan, inf, -2., 1., nan, 6., 3., -2.]];
    let non_unit = [
        [0.5, 0., 0., -0.375, 0.25, 0., 0.296875, -0.15625, 0.125],
        [0.25, 0., 0., 0.5, 1., 0., 1.5, 1.5, -0.5],
    ];
    let unit = [[1., 0., 0., -3., 1., 0., 16., -5., 1.], [1., 0., 0., 2., 1., 0., -12., -3., 1.]];
    let a = rig.device.upload(a.as_flattened(), Shape::new(2, 3, 3)).unwrap();
    for (diagonal, expected) in [(NonUnit, non_unit), (Unit, unit)] {
        let invert = |a, triangle: Triangle| {
            rig.device.triangular_inverse(a, triangle, diagonal).unwrap().check().unwrap()
        };
        assert_eq!(invert(a.view(), Lower).to_vec().unwrap(), expected.as_flattened());
        let upper = invert(a.view().transposed(), Upper);
        assert_eq!(upper.view().transposed().to_vec().unwrap(), expected.as_flattened());
    }
}

/// Linear attention makes such matrices, and a Neumann series fails grossly on them.
fn a_heavy_unit_triangle_needs_substitution(rig: &Rig) {
    let variants = [
        Task::TriangularInverse(Storage::Full(Lower), NonUnit),
        Task::TriangularInverse(Storage::Full(Lower), Unit),
        Task::TriangularInverse(Storage::Packed, Unit),
    ];
    each([16, 32, 64, 128], |n| {
        let unit_lower = |below: fn(i32) -> f64| {
            Matrix::from_fn(n, n, |i, j| if i > j { below((i - j) as i32) } else { f64::from(i == j) })
        };
        let (a, expected) =
            (unit_lower(|_| 0.9375), unit_lower(|distance| -0.9375 * 0.0625f64.powi(distance - 1)));
        for (op, ty) in
            variants.into_iter().flat_map(|op| [Type::F32, Type::F16, Type::Bf16].map(|ty| (op, ty)))
        {
            Call::new(op, ty, n).check(&rig.device, &[Problem::of(a.clone())], |_, answer| {
                close(&answer.value, &expected, |i, j| 1e-5 + ty.rounding_error(expected[(i, j)]))
            })?;
        }
        Ok(())
    });
}

fn the_ends_of_the_range_are_exact(rig: &Rig) {
    Suite { variants: &SUITE.variants[..2], ..SUITE }.at_some_sizes(rig, |rng, call| {
        let ends = [call.ty.huge(), call.ty.huge().recip()];
        let diagonal: Vec<_> = (0..call.n).map(|_| ends[rng.usize(..2)]).collect();
        let expected = Matrix::diagonal(&diagonal.iter().map(|value| value.recip()).collect::<Vec<_>>());
        let problems = [Problem::of(Matrix::diagonal(&diagonal))];
        call.check(&rig.device, &problems, |_, answer| equal(&answer.value, &expected)).map(drop)
    });
}

fn a_result_that_overflows_fails(rig: &Rig) {
    Suite { variants: &SUITE.variants[..2], ..SUITE }.at_some_sizes(rig, |rng, call| {
        let mut problems = SUITE.benign(rng, call, 2);
        let k = generators::index(rng, call.n);
        problems[0].a[(k, k)] = call.ty.tiniest();
        problems[0].expected = Expected::NonFinite;
        SUITE.check(rig, call, &problems)
    });
}
