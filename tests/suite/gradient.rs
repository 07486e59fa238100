use fastrand::Rng;
use warpmat::Shape;
use warpmat::untyped::Task;

use crate::generators::{self, Kind};
use crate::harness::{Answer, Call, Expected, Op, Problem, Rig, Suite, each};
use crate::reference::{self, Matrix, Type, Verdict, below, close, equal, probes};

pub const SUITE: Suite = Suite {
    variants: &[Op::of(Task::InverseGradient), Op::of(Task::MaskedInverseGradient)],
    types: Type::ALL,
    generate,
    corrupt,
    verify,
};

contract_tests!(with half storage);
on_every_device!(agrees_with_finite_differences, a_singular_matrix_gets_a_zero_gradient);

fn generate(rng: &mut Rng, call: Call, _: Kind) -> Problem {
    let [y, g] = [(); 2].map(|()| generators::uniform(rng, call.ty, call.n, call.n));
    Problem::of(y).with(g)
}

/// What a failed inverse leaves.
fn corrupt(rng: &mut Rng, call: Call, problem: &mut Problem) -> Expected {
    problem.a.values.fill(f64::NAN);
    if rng.bool() { Expected::NonFinite } else { Expected::Pivot(rng.usize(1..=call.n)) }
}

fn verify(call: Call, problem: &Problem, answer: &Answer) -> Verdict {
    let found = &answer.value;
    match (problem.expected, call.op.task) {
        (Expected::Success, _) => {}
        (_, Task::MaskedInverseGradient) => return equal(found, &Matrix::filled(call.n, call.n, 0.0)),
        _ if found.values.iter().all(|value| value.is_nan()) => return Ok(()),
        _ => return Err("NaN did not propagate".to_owned()),
    }
    let (yt, g, probes) = (problem.a.transposed(), &problem.b, probes(call.n));
    let expected = yt.times(&g.times(&yt.times(&probes))).scaled(-1.0);
    // Two products of n terms each, and one rounding to the stored type.
    let [yt, g, sizes, weights] = [&yt, g, found, &probes].map(|matrix| matrix.map(f64::abs));
    let (terms, sizes) = (yt.times(&g.times(&yt.times(&weights))), sizes.times(&weights));
    let computing = (2 * call.n + 4) as f64 * call.ty.widened().roundoff();
    close(&found.times(&probes), &expected, |i, j| {
        computing * terms[(i, j)] + call.ty.rounding_error(sizes[(i, j)])
    })
}

/// With L = <G, inverse(A)>, the slope of L along a direction E is <dA, E>.
fn agrees_with_finite_differences(rig: &Rig) {
    const STEP: f64 = 1e-6;
    let dot = |x: &Matrix, y: &Matrix| x.values.iter().zip(&y.values).map(|(x, y)| x * y).sum::<f64>();
    each([1, 2, 3, 8, 13, 32, 45, 130], |n| {
        let rng = &mut Rng::with_seed(n as u64);
        let a = generators::general(rng, Kind::Benign, Type::F64, n);
        let [g, e] = [(); 2].map(|()| generators::uniform(rng, Type::F64, n, n));
        let loss = |step: f64| {
            dot(&g, &reference::inverse(&Matrix::from_fn(n, n, |i, j| a[(i, j)] + step * e[(i, j)])))
        };
        let slope = (loss(STEP) - loss(-STEP)) / (2.0 * STEP);

        let y = Call::new(Task::Inverse, Type::F64, n).run(&rig.device, &[Problem::of(a)])?.remove(0).value;
        let da = Call::new(Task::InverseGradient, Type::F64, n)
            .run(&rig.device, &[Problem::of(y).with(g)])?
            .remove(0)
            .value;
        below("the slope", (dot(&da, &e) - slope).abs() / dot(&da, &da).sqrt(), 1e-6)
    });
}

fn a_singular_matrix_gets_a_zero_gradient(rig: &Rig) {
    let upload = |values: [[i8; 9]; 2]| {
        rig.device
            .upload(values.map(|matrix| matrix.map(f32::from)).as_flattened(), Shape::new(2, 3, 3))
            .unwrap()
    };
    let a = upload([[4, 1, 0, 2, 5, 1, -1, 0, 3], [2, 4, 6, 1, 2, 3, 0, 1, 5]]);
    let g = upload([[-2, 1, -3, 0, 3, -1, 2, -2, 1], [0; 9]]);
    let (y, status) = rig.device.inverse(&a).unwrap().into_parts();
    let da = rig.device.inverse_gradient(&y, &g, Some(&status)).unwrap().to_vec().unwrap();
    assert_eq!(status.to_vec().unwrap(), [0, 3]);
    let expected =
        Matrix::from_rows(&[[285, -80, 678], [49, -408, 87], [-670, 878, -559]]).scaled(1.0 / 2809.0);
    close(&Matrix::from_fn(3, 3, |i, j| da[3 * i + j].into()), &expected, |_, _| 1e-6).unwrap();
    assert_eq!(da[9..], [0.0; 9]);
}
