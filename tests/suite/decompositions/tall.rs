//! Tall matrices, which a GPU takes in one tall tile or in a tree of blocks.

use fastrand::Rng;
use warpmat::untyped::Decomposition::{self, Lstsq, Pinv, Polar, Qr, Svd};
use warpmat::{Basis, Isometry, Rank};

use super::lstsq::COARSE;
use super::{lstsq, op, pinv, polar, qr, svd};
use crate::generators::Kind;
use crate::harness::{Call, Expected, Extent, Layout, Problem, Rig, Suite, each};
use crate::reference::{BOUND, Matrix, Type, Verdict, close};

on_every_device!(
    every_tile,
    one_tsqr_block_serves_least_squares,
    every_result_passes_through_a_tree,
    any_tree,
    norms_that_overflow_spare_what_fits
);

pub const QR: Decomposition = Qr(Some(Basis::Reduced));

/// Each with whether it also goes through a tree as a wide matrix.
const WAYS: [(&Suite, Decomposition, bool); 8] = [
    (&qr::SUITE, QR, false),
    (&qr::SUITE, Qr(None), false),
    (&svd::SUITE, Svd(Some(Basis::Reduced)), true),
    (&svd::SUITE, Svd(None), true),
    (&lstsq::SUITE, Lstsq(Rank::Full), false),
    (&lstsq::SUITE, Lstsq(Rank::Revealed(COARSE)), false),
    (&pinv::SUITE, Pinv(COARSE), true),
    (&polar::SUITE, Polar(Isometry::Any), false),
];

fn call(way: Decomposition, ty: Type, (m, n): (usize, usize)) -> Call {
    Call::new(op(way).m(Extent::Fixed(m)).k(Extent::Fixed(m.min(n) + 1)), ty, n)
}

fn every_tile(rig: &Rig) {
    let shapes = [(127, 8), (128, 13), (256, 17), (200, 33)];
    each(Type::FULL.iter().flat_map(|&ty| shapes.map(|shape| (ty, shape))), |(ty, shape)| {
        let call = call(QR, ty, shape);
        call.check_plan(
            rig,
            &format!("kernel tall_qr_f{}_{}:", 8 * ty.bytes(), shape.1.next_power_of_two()),
        )?;
        qr::SUITE.check(rig, call, &qr::SUITE.problems(&mut Rng::with_seed(0), call, rig.by_effort(1, 1, 9)))
    });
}

fn one_tsqr_block_serves_least_squares(rig: &Rig) {
    each([(Type::F32, (128, 120)), (Type::F64, (250, 60))], |(ty, shape)| {
        let (rng, suite) = (&mut Rng::with_seed(0), &lstsq::SUITE);
        let call = call(Lstsq(Rank::Full), ty, shape);
        call.check_plan(rig, "then substitution")?;
        suite.check(rig, call, &[suite.corrupted(rng, call), suite.benign(rng, call, 1).remove(0)])
    });
}

/// A deficient matrix, a failed one and a plain one, of which the last gives the same bits alone.
pub fn check_three(rig: &Rig, suite: &Suite, call: Call) -> Verdict {
    let rng = &mut Rng::with_seed(0);
    let deficient = (suite.generate)(rng, call, Kind::NearlySingular);
    let problems = [deficient, suite.corrupted(rng, call), suite.benign(rng, call, 1).remove(0)];
    suite.check(rig, call, &problems)?;
    let [together, alone] = [0, 2].map(|first| call.run(&rig.device, &problems[first..]));
    together?[2].same_bits(&alone?[0]).then_some(()).ok_or("its bits differ alone".into())
}

fn every_result_passes_through_a_tree(rig: &Rig) {
    let shapes: &[_] =
        rig.by_effort(&[(2991, 10)], &[(2991, 10)], &[(2991, 10), (40_001, 3), (2500, 40), (700, 70)]);
    each(shapes.iter().flat_map(|&shape| (0..WAYS.len()).map(move |way| (shape, way))), |((m, n), index)| {
        let (suite, way, is_also_wide) = WAYS[index];
        // The check of a wide pseudoinverse's rank takes the square of the longer side.
        [(m, n), (n, m)][..1 + usize::from(is_also_wide && m < 3000)].iter().try_for_each(|&shape| {
            let call = call(way, Type::FULL[(index + shape.1 + 1) % 2], shape);
            call.check_plan(
                rig,
                if matches!(way, Qr(_)) && m <= 1024 { "QR by panels" } else { "route: TSQR" },
            )?;
            check_three(rig, suite, call)
        })
    });
}

fn any_tree(rig: &Rig) {
    let rng = &mut Rng::with_seed(0);
    let seeds: Vec<_> = (0..rig.by_effort(2, 4, 48)).map(|_| rng.u64(..)).collect();
    each(seeds, |seed| {
        let rng = &mut Rng::with_seed(seed);
        let ((suite, way, _), n) = (WAYS[rng.usize(..WAYS.len())], rng.usize(6..rig.by_effort(12, 12, 50)));
        let shape = (rng.usize(1..3) * 150_000 / (n * n) + rng.usize(..300), n);
        let layouts = [(); 4].map(|()| Layout::random(rng));
        let call = Call { layouts, ..call(way, Type::FULL[rng.usize(..2)], shape) };
        suite.check(rig, call, &suite.problems(rng, call, 2))
    });
}

fn norms_that_overflow_spare_what_fits(rig: &Rig) {
    let (m, n) = (3001, 10);
    each(Type::FULL, |&ty| {
        let of_size = |size: f64| {
            let a = Matrix::from_fn(m, n, |i, j| if i % n == j { size } else { 0.0 });
            Problem::of(a.clone()).with(Matrix::from_fn(m, n + 1, |i, j| a[(i, j % n)]))
        };
        let expected = Matrix::from_fn(n, n + 1, |i, j| f64::from(i == j % n));
        for rank in [Rank::Full, Rank::default()] {
            call(Lstsq(rank), ty, (m, n)).check_plan(rig, "route: TSQR")?;
            call(Lstsq(rank), ty, (m, n)).check(
                &rig.device,
                &[of_size(1.0), of_size(ty.huge())],
                |_, answer| close(&answer.value, &expected, |_, _| BOUND * ty.roundoff()),
            )?;
        }
        let fails = |way, size| {
            call(way, ty, (m, n)).check(
                &rig.device,
                &[of_size(size).expecting(Expected::NonFinite)],
                |_, _| Ok(()),
            )
        };
        fails(QR, ty.huge())?;
        fails(Pinv(COARSE), ty.tiniest()).map(drop)
    });
}
