//! Matrices of which a GPU's registers hold only a panel of columns at a time.

use warpmat::untyped::Decomposition::{self, Lstsq, Qr, Svd};
use warpmat::{Basis, Rank};

use super::tall::{QR, check_three};
use super::{lstsq, op, qr, svd};
use crate::harness::{Call, Expected, Extent, Problem, Rig, each};
use crate::reference::{BOUND, Matrix, Type, close};

on_every_device!(every_height_and_shape, tsqr_blocks_go_by_panels, a_lone_right_hand_side_has_its_own_scale);

fn call(way: Decomposition, ty: Type, [m, n, k]: [usize; 3]) -> Call {
    Call::new(op(way).m(Extent::Fixed(m)).k(Extent::Fixed(k)), ty, n)
}

/// The longer ones change to a shorter kernel on the way.
fn every_height_and_shape(rig: &Rig) {
    let few = [
        (QR, Type::F32, [259, 67]),
        (Qr(None), Type::F32, [515, 33]),
        (QR, Type::F64, [521, 35]),
        (Qr(Some(Basis::Complete)), Type::F64, [141, 34]),
        (QR, Type::F32, [37, 150]),
        (QR, Type::F32, [130, 65]),
        (QR, Type::F64, [130, 65]),
    ];
    let shapes = [[129, 129], [257, 200], [513, 100], [1024, 70], [200, 700]];
    let ways = [QR, Qr(None), Qr(Some(Basis::Complete))].into_iter().cycle();
    let typed = Type::FULL.iter().flat_map(|&ty| shapes.map(|shape| (ty, shape)));
    let more = ways.zip(typed).map(|(way, (ty, shape))| (way, ty, shape));
    each(few.into_iter().chain(more.take(rig.by_effort(0, 0, usize::MAX))), |(way, ty, [m, n])| {
        let call = call(way, ty, [m, n, 1]);
        // A small card has no room for the longest panel in `f64`.
        if ty == Type::F32 || m <= 512 {
            call.check_plan(rig, "route: Householder QR by panels")?;
        }
        check_three(rig, &qr::SUITE, call)
    });
}

fn tsqr_blocks_go_by_panels(rig: &Rig) {
    let ways = [
        (&lstsq::SUITE, Lstsq(Rank::Full), 1),
        (&qr::SUITE, QR, 1),
        (&lstsq::SUITE, Lstsq(Rank::Full), 3),
        (&lstsq::SUITE, Lstsq(Rank::Revealed(lstsq::COARSE)), 1),
        (&svd::SUITE, Svd(Some(Basis::Reduced)), 1),
    ];
    let (ways, shapes): (_, &[_]) = match rig.by_effort(false, false, true) {
        true => (&ways[..], &[[1100, 66], [3000, 130], [500, 128]]),
        false => (&ways[..2], &[[1100, 66]]),
    };
    each(shapes.iter().flat_map(|&shape| (0..ways.len()).map(move |way| (shape, way))), |([m, n], index)| {
        let (suite, way, k) = ways[index];
        let call = call(way, Type::FULL[(index + m / 1000) % 2], [m, n, k]);
        call.check_plan(rig, if m > 1024 { "route: TSQR by panels" } else { "QR by panels" })?;
        check_three(rig, suite, call)
    });
}

fn a_lone_right_hand_side_has_its_own_scale(rig: &Rig) {
    let (m, n) = (300, 70);
    each(Type::FULL, |&ty| {
        let pattern = Matrix::from_fn(m, n, |i, j| if i % n == j { 1.0 } else { 0.0 });
        let problem = |a: f64, b: f64| Problem::of(pattern.scaled(a)).with(Matrix::filled(m, 1, b));
        let (call, small) = (call(Lstsq(Rank::Full), ty, [m, n, 1]), 2f64.powi(-60));
        for [a, b] in [[1.0 / small, small], [small, 1.0 / small], [ty.huge(), ty.huge()]] {
            let expected = Matrix::filled(n, 1, b / a);
            call.check(&rig.device, &[problem(a, b)], |_, answer| {
                close(&answer.value, &expected, |_, _| BOUND * ty.roundoff() * b / a)
            })?;
        }
        let overflows = Problem::of(pattern.scaled(ty.huge())).expecting(Expected::NonFinite);
        self::call(QR, ty, [m, n, 1]).check(&rig.device, &[overflows], |_, _| Ok(())).map(drop)
    });
}
