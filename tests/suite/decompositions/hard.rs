//! Inputs of kinds that break careless algorithms.

use fastrand::Rng;
use warpmat::Triangle::{Lower, Upper};
use warpmat::untyped::Decomposition::{self, Eigh, Lstsq, Pinv, Polar, Power, Qr, Svd};
use warpmat::{Basis, Cutoff, Isometry, Rank};

use super::checks::within;
use super::{eigh, lstsq, op, pinv, polar, qr, svd};
use crate::generators::{self, Kind};
use crate::harness::{Answer, Call, Expected, Extent, Problem, Rig, Suite, each};
use crate::reference::{BOUND, Matrix, Type, Verdict, close, power_of_two};

on_every_device!(
    repeated_eigenvalues_keep_their_vectors,
    close_eigenvalues_keep_their_vectors,
    a_non_finite_element_fails_wherever_it_is,
    dependent_and_zero_columns_keep_orthonormal_factors,
    scaled_rotations_are_rebuilt,
    many_equal_singular_values_keep_orthonormal_vectors,
    the_ends_of_the_range_succeed_if_the_result_fits,
    deficient_systems_get_the_least_solution,
    the_full_rank_route_refuses_dependent_columns,
    least_squares_does_not_square_the_condition,
    the_cutoff_decides_the_rank,
    a_power_takes_any_exponent,
    a_power_refuses_what_has_none,
    a_floor_lifts_low_eigenvalues,
);

fn call(decomposition: Decomposition, ty: Type, Problem { a, b, .. }: &Problem) -> Call {
    Call::new(op(decomposition).m(Extent::Fixed(a.rows)).k(Extent::Fixed(b.columns)), ty, a.columns)
}

fn known<const C: usize, T: Copy + Into<f64>>(rows: &[[T; C]], spectrum: &[f64]) -> Problem {
    Problem { spectrum: Some(spectrum.to_vec()), ..Problem::of(Matrix::from_rows(rows)) }
}

/// Problems of one shape, in each of the ways, and in both types.
pub fn check(rig: &Rig, suite: &Suite, ways: &[Decomposition], problems: &[Problem]) {
    let cases = ways.iter().flat_map(|&way| Type::FULL.iter().map(move |&ty| (way, ty)));
    each(cases, |(way, ty)| suite.check(rig, call(way, ty, &problems[0]), problems));
}

/// The answer to one problem, whose status is as expected.
pub fn answer(rig: &Rig, decomposition: Decomposition, ty: Type, problem: Problem) -> Result<Answer, String> {
    Ok(call(decomposition, ty, &problem).check(&rig.device, &[problem], |_, _| Ok(()))?.remove(0))
}

/// Each element is right to within rounding errors of the largest.
fn near(found: &Matrix, expected: &Matrix, ty: Type) -> Verdict {
    let largest = expected.values.iter().fold(0.0, |largest, value| value.abs().max(largest));
    close(found, expected, |_, _| BOUND * ty.rounding_error(largest))
}

const EIGH: &[Decomposition] =
    &[Eigh { triangle: Lower, vectors: true }, Eigh { triangle: Upper, vectors: false }];
const SVD: &[Decomposition] = &[Svd(None), Svd(Some(Basis::Reduced)), Svd(Some(Basis::Complete))];
const QR: &[Decomposition] = &[Qr(None), Qr(Some(Basis::Reduced)), Qr(Some(Basis::Complete))];
const LSTSQ: Decomposition = Lstsq(Rank::Revealed(Cutoff::Rounding));
const PINV: Decomposition = Pinv(Cutoff::Rounding);

fn repeated_eigenvalues_keep_their_vectors(rig: &Rig) {
    let problems = [
        known(&[[0, 0, 0], [0, 9, 0], [0, 0, 0]], &[0.0, 0.0, 9.0]),
        known(&[[4, 0, 0], [0, 4, 0], [0, 0, -6]], &[4.0, 4.0, -6.0]),
        known(&[[-2, 0, 0], [0, -2, 0], [0, 0, -2]], &[-2.0; 3]),
        known(&[[4, -1, -1], [-1, 4, -1], [-1, -1, 4]], &[2.0, 5.0, 5.0]),
        known(&[[4, 6, -12], [6, 9, -18], [-12, -18, 36]], &[0.0, 0.0, 49.0]),
        known(&[[0, 1, 0], [1, 0, 1], [0, 1, 0]], &[0.0, 2f64.sqrt(), -(2f64.sqrt())]),
    ];
    check(rig, &eigh::SUITE, EIGH, &problems);
}

/// Wilkinson's matrix has pairs that agree to nearly every digit. A projector has only 0 and 1.
fn close_eigenvalues_keep_their_vectors(rig: &Rig) {
    for n in [7, 21] {
        let wilkinson = Matrix::from_fn(n, n, |i, j| {
            if i == j { i.abs_diff(n / 2) as f64 } else { f64::from(i.abs_diff(j) == 1) }
        });
        let projector =
            Matrix::from_fn(n, n, |i, j| f64::from(i == j) - if i < 4 && j < 4 { 0.25 } else { 0.0 });
        let nearly_diagonal = Matrix::from_fn(n, n, |i, j| if i == j { 1.0 } else { power_of_two(-70) });
        let problems = [wilkinson, projector, nearly_diagonal].map(Problem::of);
        check(rig, &eigh::SUITE, EIGH, &problems);
        check(rig, &svd::SUITE, &SVD[..2], &problems);
    }
}

fn a_non_finite_element_fails_wherever_it_is(rig: &Rig) {
    let rng = &mut Rng::with_seed(0);
    let operations = crate::every_operation().filter(|(_, op)| op.is_decomposition());
    for (suite, op) in operations {
        let call = Call::new(op, Type::F32, 3);
        let good = suite.benign(rng, call, 1).remove(0);
        let corrupted = good.a.positions().filter(|&at| op.reads(at)).flat_map(|at| {
            let mut bad = good.clone().expecting(Expected::NonFinite);
            bad.a[at] = generators::non_finite(rng);
            [bad, good.clone()]
        });
        suite.check(rig, call, &corrupted.collect::<Vec<_>>()).unwrap();
    }
}

fn dependent_and_zero_columns_keep_orthonormal_factors(rig: &Rig) {
    let matrices = [
        [[0, 2, -1], [0, 5, 3], [0, -3, 2], [0, 1, 1], [0, 4, 0]],
        [[1, -3, 2], [2, -6, 0], [-4, 12, 1], [3, -9, 5], [1, -3, 1]],
        [[1, 4, 5], [2, -1, 1], [0, 3, 3], [5, 2, 7], [-2, 2, 0]],
        [[0, 0, 0], [0, 0, 0], [0, 0, 1], [0, 1, 0], [1, 0, 0]],
        [[0, 0, 0], [0, 0, 0], [0, 0, 0], [0, 0, -7], [0, 0, 0]],
        [[0, 1, 0], [0, 0, 1], [0, 0, 0], [0, 0, 0], [0, 0, 0]],
        [[3; 3]; 5],
        [[0; 3]; 5],
    ];
    let tall = matrices.map(|rows| Matrix::from_rows(&rows));
    let square = matrices.map(|rows| Matrix::from_rows(&rows[..3]));
    for matrices in [tall.each_ref().map(Matrix::transposed), tall, square.clone()] {
        let problems = matrices.map(Problem::of);
        check(rig, &qr::SUITE, QR, &problems);
        check(rig, &svd::SUITE, SVD, &problems);
        check(rig, &polar::SUITE, &[Polar(Isometry::Any)], &problems);
    }
    check(rig, &polar::SUITE, &[Polar(Isometry::Rotation)], &square.map(Problem::of));
}

/// Each rotation then normalises the same length, so any bias in a root adds up.
fn many_equal_singular_values_keep_orthonormal_vectors(rig: &Rig) {
    let n = if rig.is_cpu() { 70 } else { rig.by_effort(20, 40, 300) };
    let angle = std::f64::consts::PI / n as f64;
    let cosines = Matrix::from_fn(n, n, |i, j| (angle * (i as f64 + 0.5) * (j as f64 + 0.5)).cos());
    let problems: Vec<_> = (0..rig.by_effort(2, 2, 12))
        .map(|k| Problem::of(cosines.scaled(1.0 + f64::from(k) / 12.0)))
        .collect();
    check(rig, &polar::SUITE, &[Polar(Isometry::Any)], &problems);
}

/// Their singular values are equal, and their squares leave the range of `f32`.
fn scaled_rotations_are_rebuilt(rig: &Rig) {
    let problems = [-100, -70, 0, 70, 100].map(power_of_two).map(|s| {
        [
            known(&[[5.0 * s, -12.0 * s], [12.0 * s, 5.0 * s]], &[13.0 * s; 2]),
            known(&[[0.0, 3.0 * s], [3.0 * s, 0.0]], &[3.0 * s, -3.0 * s]),
            known(&[[8.0 * s, 15.0 * s], [0.0, 0.0]], &[17.0 * s, 0.0]),
        ]
    });
    check(rig, &svd::SUITE, SVD, problems.as_flattened());
    check(rig, &qr::SUITE, QR, problems.as_flattened());
    check(rig, &polar::SUITE, &[Polar(Isometry::Any), Polar(Isometry::Rotation)], problems.as_flattened());
}

fn the_ends_of_the_range_succeed_if_the_result_fits(rig: &Rig) {
    each(Type::FULL, |&ty| {
        let reflection = |s: f64| Problem::of(Matrix::from_rows(&[[3.0 * s, 4.0 * s], [4.0 * s, -3.0 * s]]));
        for s in [ty.huge() / 4.0, ty.tiniest() * 1024.0] {
            let row = |first: f64| Matrix::from_rows(&[[first * s, 5.0 * s]]);
            near(&answer(rig, SVD[1], ty, reflection(s))?.value, &row(5.0), ty)?;
            near(&answer(rig, EIGH[0], ty, reflection(s))?.value, &row(-5.0), ty)?;
            near(
                &answer(rig, QR[1], ty, reflection(s))?.value.map(f64::abs),
                &Matrix::from_rows(&[[0.6, 0.8], [0.8, 0.6]]),
                ty,
            )?;
            for way in [LSTSQ, Lstsq(Rank::Full)] {
                near(
                    &answer(rig, way, ty, reflection(s).with(reflection(s).a))?.value,
                    &Matrix::identity(2),
                    ty,
                )?;
            }
        }
        let too_large = Problem::of(Matrix::filled(2, 2, 1.5 * ty.huge()));
        for way in [SVD, EIGH, QR].concat() {
            answer(rig, way, ty, too_large.clone().expecting(Expected::NonFinite))?;
        }
        let x =
            answer(rig, Lstsq(Rank::Revealed(lstsq::COARSE)), ty, too_large.clone().with(too_large.a))?.value;
        near(&x, &Matrix::filled(2, 2, 0.5), ty)?;
        answer(rig, PINV, ty, reflection(ty.tiniest()).expecting(Expected::NonFinite)).map(drop)
    });
}

/// Here the spectrum only tells the rank.
fn deficient_systems_get_the_least_solution(rig: &Rig) {
    let problems = [
        known(&[[3, 1, 4], [-1, 2, 1], [2, 2, 4], [0, -3, -3], [1, -1, 0]], &[1.0, 1.0, 0.0]),
        known(&[[3, 1, 0], [-1, 2, 1], [2, 2, -2], [0, -3, 1], [1, -1, 3]], &[1.0; 3]),
        known(&[[2, 0, 2], [1, 0, 1], [-3, 0, -3], [4, 0, 4], [1, 0, 1]], &[1.0, 0.0, 0.0]),
        known(&[[0; 3]; 5], &[0.0; 3]),
    ];
    let wide = problems.clone().map(|problem| Problem { a: problem.a.transposed(), ..problem });
    for problems in [problems, wide] {
        check(rig, &pinv::SUITE, &[PINV], &problems);
        let b = Matrix::from_fn(problems[0].a.rows, 1, |i, _| [2.0, -1.0, 3.0, 1.0, 4.0][i]);
        check(rig, &lstsq::SUITE, &[LSTSQ], &problems.map(|problem| problem.with(b.clone())));
    }
}

fn the_full_rank_route_refuses_dependent_columns(rig: &Rig) {
    let a = Matrix::from_rows(&[[3, 1, 4], [-1, 2, 1], [2, 2, 4], [0, -3, -3], [1, -1, 0], [5, 1, 6]]);
    for a in [a.transposed(), a] {
        let b = Matrix::filled(a.rows, 1, 1.0);
        check(
            rig,
            &lstsq::SUITE,
            &[Lstsq(Rank::Full)],
            &[Problem::of(a).with(b).expecting(Expected::Pivot(3))],
        );
    }
}

/// Through AᵀA, the residual would be larger by the condition.
fn least_squares_does_not_square_the_condition(rig: &Rig) {
    let rng = &mut Rng::with_seed(0);
    each(Type::FULL.iter().flat_map(|&ty| [3, 8, 20].map(|n| (ty, n))), |(ty, n)| {
        let square = generators::general(rng, Kind::IllConditioned, ty, n);
        let a = Matrix::from_fn(2 * n, n, |i, j| square[(i % n, j)]);
        let b = Matrix::from_fn(2 * n, 1, |i, _| (i % n) as f64 + 1.0);
        [LSTSQ, Lstsq(Rank::Full)].into_iter().try_for_each(|way| {
            let x = answer(rig, way, ty, Problem::of(a.clone()).with(b.clone()))?.value;
            within("A X - B", a.times_plus(&x, b.scaled(-1.0)).norm(), a.norm() * x.norm(), 2 * n, ty)
        })
    });
}

fn the_cutoff_decides_the_rank(rig: &Rig) {
    each(Type::FULL, |&ty| {
        // The default cutoff is 8 u.
        let values = [0.25, 1.0, 12.0 * ty.roundoff(), 6.0 * ty.roundoff()];
        let relative = [(0.0, 4), (0.125, 2), (0.5, 1), (2.0, 0), (-1.0, 4)]
            .map(|(factor, rank)| (Cutoff::Relative(factor), rank));
        relative.into_iter().chain([(Cutoff::Rounding, 3)]).try_for_each(|(cutoff, rank)| {
            let is_kept = |value: f64| values.iter().filter(|&&other| other > value).count() < rank;
            let expected =
                Matrix::diagonal(&values.map(|value| if is_kept(value) { 1.0 / value } else { 0.0 }));
            let problem = Problem::of(Matrix::diagonal(&values)).with(Matrix::identity(4));
            [Pinv(cutoff), Lstsq(Rank::Revealed(cutoff))].into_iter().try_for_each(|way| {
                let found = answer(rig, way, ty, problem.clone())?;
                assert_eq!(found.other("ranks").unwrap().values, [rank as f64], "{way:?}");
                near(&found.value, &expected, ty)
            })
        })
    });
}

fn a_power_takes_any_exponent(rig: &Rig) {
    let cases = Type::FULL.iter().flat_map(|&ty| [-1.0, -0.25, 0.0, 1.0 / 3.0, 1.0, 2.5].map(|p| (ty, p)));
    each(cases, |(ty, exponent)| {
        let with_eigenvalues =
            |x: f64, y: f64| Matrix::from_rows(&[[x + y, x - y], [x - y, x + y]]).scaled(0.5);
        let found = answer(
            rig,
            Power { triangle: Lower, exponent, floor: 0.0 },
            ty,
            Problem::of(with_eigenvalues(7.0, 3.0)),
        )?;
        near(&found.value, &with_eigenvalues(7f64.powf(exponent), 3f64.powf(exponent)), ty)
    });
}

fn a_power_refuses_what_has_none(rig: &Rig) {
    each(Type::FULL, |&ty| {
        let power = |exponent, values: [f64; 2], expected| {
            let problem = Problem::of(Matrix::diagonal(&values)).expecting(expected);
            answer(rig, Power { triangle: Lower, exponent, floor: 0.0 }, ty, problem)
                .map(|answer| answer.value)
        };
        // Rounding explains 30 n u times the largest.
        let explained = 240.0 * ty.roundoff();
        near(&power(0.5, [4.0, -0.9 * explained], Expected::Success)?, &Matrix::diagonal(&[2.0, 0.0]), ty)?;
        near(&power(0.0, [4.0, 0.0], Expected::Success)?, &Matrix::identity(2), ty)?;
        power(0.5, [4.0, -1.1 * explained], Expected::NotDefinite)?;
        power(-0.5, [4.0, 0.0], Expected::NotDefinite)?;
        power(2.0, [1.0, ty.huge() / 4.0], Expected::NonFinite).map(drop)
    });
}

fn a_floor_lifts_low_eigenvalues(rig: &Rig) {
    each(Type::FULL.iter().flat_map(|&ty| [-80, 0, 80].map(|k| (ty, power_of_two(k)))), |(ty, scale)| {
        let power = Power { triangle: Lower, exponent: -0.25, floor: scale / 16.0 };
        [[16.0, 1.0, 0.01], [16.0, 0.0, -5.0], [0.0; 3]].into_iter().try_for_each(|values| {
            let found =
                answer(rig, power, ty, Problem::of(Matrix::diagonal(&values).scaled(scale).rounded(ty)))?;
            let expected = values.map(|value| (scale * value.max(1.0 / 16.0)).powf(-0.25));
            near(&found.value, &Matrix::diagonal(&expected), ty)
        })
    });
}
