//! The typed forms, empty matrices, limits and workspaces.

use fastrand::Rng;
use warpmat::Basis::{Complete, Reduced};
use warpmat::Triangle::{Lower, Upper};
use warpmat::untyped::{Decomposition, Sizes};
use warpmat::{Batch, Cutoff, Device, Error, Isometry, MAX_DECOMPOSITION_ORDER, Rank, Result, Shape};

use super::SUITES;
use crate::harness::{Call, Rig, Typed, each};
use crate::reference::Type;

on_every_device!(
    matrices_without_elements_succeed,
    no_right_hand_side_still_gives_the_rank,
    bad_arguments_are_refused,
    small_squares_need_no_workspace,
    the_workspace_that_is_asked_for_is_enough
);

#[test]
fn the_into_forms_run_their_tasks() {
    let typed = |decomposition: Decomposition| Typed::new(decomposition.into());
    typed(Decomposition::Qr(Some(Reduced)))
        .check(|device, [a], [q, r], status| device.qr_into(a, q, r, Reduced, status));
    typed(Decomposition::Eigh { triangle: Lower, vectors: true })
        .check(|device, [a], [w, v], status| device.eigh_into(a, w, v, Lower, status));
    typed(Decomposition::Eigh { triangle: Upper, vectors: false })
        .check(|device, [a], [w], status| device.eigvalsh_into(a, w, Upper, status));
    typed(Decomposition::Svd(Some(Reduced)))
        .check(|device, [a], [s, u, vh], status| device.svd_into(a, s, u, vh, Reduced, status));
    typed(Decomposition::Power { triangle: Upper, exponent: -0.5, floor: 0.0 })
        .check(|device, [a], [y], status| device.power_into(a, y, Upper, -0.5, status));
    typed(Decomposition::Polar(Isometry::Rotation))
        .check(|device, [a], [u, p], status| device.polar_into(a, u, p, Isometry::Rotation, status));
}

#[test]
fn the_other_forms_give_what_they_say() -> Result<()> {
    let device = Device::cpu();
    let a = device.upload(&[2.0f32, 0.0, 0.0, -8.0, 0.0, 0.0], Shape::new(1, 3, 2))?;
    let (mut ranks, status) = (device.ranks(1)?, &mut device.status(1)?);
    let written = |rows, columns, write: &mut dyn FnMut(&mut Batch<f32>) -> Result<()>| {
        let mut result = device.zeros(Shape::new(1, rows, columns))?;
        write(&mut result).and_then(|()| result.to_vec())
    };
    assert_eq!(device.qr_r(&a)?.check()?.to_vec()?, [2.0, 0.0, 0.0, -8.0]);
    assert_eq!(written(2, 2, &mut |r| device.qr_r_into(&a, r, status))?, [2.0, 0.0, 0.0, -8.0]);
    assert_eq!(device.svdvals(&a)?.check()?.to_vec()?, [8.0, 2.0]);
    assert_eq!(written(1, 2, &mut |values| device.svdvals_into(&a, values, status))?, [8.0, 2.0]);

    let y = written(2, 3, &mut |y| device.pinv_into(&a, y, &mut ranks, Cutoff::Relative(0.5), status))?;
    assert_eq!((y, ranks.to_vec()?), (vec![0.0, 0.0, 0.0, 0.0, -0.125, 0.0], vec![1]));
    let b = device.upload(&[4.0, 8.0, 1.0], Shape::new(1, 3, 1))?;
    let x = written(2, 1, &mut |x| device.lstsq_into(&a, &b, x, &mut ranks, Rank::Full, status))?;
    assert_eq!((x, ranks.to_vec()?), (vec![2.0, -1.0], vec![2]));

    let upper = device.upload(&[3.0f32, 0.0, f32::NAN, 1.0], Shape::new(1, 2, 2))?;
    assert_eq!(device.eigvalsh(&upper, Upper)?.check()?.to_vec()?, [1.0, 3.0]);
    Ok(())
}

fn matrices_without_elements_succeed(rig: &Rig) {
    let run = || -> Result<()> {
        let device = &rig.device;
        let (tall, wide) =
            (device.zeros::<f32>(Shape::new(3, 2, 0))?, device.zeros::<f32>(Shape::new(3, 0, 2))?);
        let (identities, zeros) = ([1.0, 0.0, 0.0, 1.0].repeat(3), vec![0.0; 12]);
        assert_eq!(device.qr(&tall, Complete)?.check()?.q.to_vec()?, identities);
        assert_eq!(device.qr(&tall, Reduced)?.check()?.q.shape(), Shape::new(3, 2, 0));
        assert_eq!(device.svd(&tall, Complete)?.check()?.u.to_vec()?, identities);
        assert_eq!(device.svd(&wide, Complete)?.check()?.vh.to_vec()?, identities);
        assert_eq!(device.polar(&wide, Isometry::Any)?.check()?.p.to_vec()?, zeros);
        let fit = device.lstsq(&wide, &wide, Rank::default())?.check()?;
        assert_eq!((fit.x.to_vec()?, fit.ranks.to_vec()?), (zeros, vec![0; 3]));
        assert_eq!(device.pinv(&tall, Cutoff::Rounding)?.check()?.ranks.to_vec()?, [0; 3]);
        Ok(())
    };
    run().unwrap();
}

fn no_right_hand_side_still_gives_the_rank(rig: &Rig) {
    let a = rig.device.upload(&[1.0f64, 2.0, 0.0, 0.0, 1.0, 2.0, 3.0, 4.0], Shape::new(2, 2, 2)).unwrap();
    let b = rig.device.zeros(Shape::new(2, 2, 0)).unwrap();
    for (rank, ranks, statuses) in [(Rank::default(), [1, 2], [0, 0]), (Rank::Full, [0, 2], [2, 0])] {
        let (fit, status) = rig.device.lstsq(&a, &b, rank).unwrap().into_parts();
        assert_eq!((fit.ranks.to_vec().unwrap(), status.to_vec().unwrap()), (ranks.into(), statuses.into()));
    }
}

fn bad_arguments_are_refused(rig: &Rig) {
    let device = &rig.device;
    let zeros = |rows, columns| device.zeros::<f32>(Shape::new(1, rows, columns)).unwrap();
    let (large, tall) = (zeros(MAX_DECOMPOSITION_ORDER + 1, 1100), zeros(3, 2));
    let square = zeros(MAX_DECOMPOSITION_ORDER + 1, MAX_DECOMPOSITION_ORDER + 1);
    let too_large = [
        device.qr(&large, Reduced).map(drop),
        device.svdvals(&large).map(drop),
        device.eigh(&square, Upper).map(drop),
        device.pinv(&large, Cutoff::Rounding).map(drop),
    ];
    for error in too_large.map(Result::unwrap_err) {
        assert!(matches!(error, Error::TooLarge { limit: 1024, found: 1025, .. }), "{error}");
    }
    let not_square = [
        device.eigvalsh(&tall, Upper).map(drop),
        device.power(&tall, Upper, 2.0).map(drop),
        device.polar(&tall, Isometry::Rotation).map(drop),
    ];
    for error in not_square.map(Result::unwrap_err) {
        assert!(matches!(error, Error::NotSquare { .. }), "{error}");
    }
    let meaningless = [
        (device.pinv(&tall, Cutoff::Relative(f64::INFINITY)).map(drop), "cutoff of inf"),
        (device.power_with_floor(&zeros(2, 2), Upper, 1.0, -1.0).map(drop), "floor of -1"),
        (device.lstsq(&tall, &tall, Rank::Revealed(Cutoff::Relative(f64::NAN))).map(drop), "cutoff of NaN"),
        (device.power(&zeros(2, 2), Upper, f64::INFINITY).map(drop), "exponent of inf"),
    ];
    for (error, text) in meaningless.map(|(result, text)| (result.unwrap_err(), text)) {
        assert!(matches!(error, Error::Unsupported { .. }) && error.to_string().contains(text), "{error}");
    }
    let error = device.lstsq(&tall, &zeros(2, 1), Rank::Full).unwrap_err();
    assert!(matches!(error, Error::ShapeMismatch { operand: "b", .. }), "{error}");
}

fn small_squares_need_no_workspace(rig: &Rig) {
    for op in SUITES.iter().flat_map(|suite| suite.variants) {
        let size = |n| rig.workspace_size(op.task, Type::F64, Sizes::square(1000, n));
        assert_eq!((0..=32).find(|&n| size(n) > 0), None, "{op:?}");
    }
}

fn the_workspace_that_is_asked_for_is_enough(rig: &Rig) {
    let n = rig.by_effort(34, 34, 70);
    for suite in SUITES {
        each(rig.by_effort(&suite.variants[1..2], &suite.variants[1..2], suite.variants), |&op| {
            let (call, shape) = (Call::new(op, Type::F32, n), op.shapes(2, n)[0]);
            let bytes = rig.workspace_size(op.task, Type::F32, op.sizes(2, n));
            let device = rig.device.with_workspace(rig.device.workspace(bytes).unwrap()).unwrap();
            suite.check(
                &Rig { device, ..*rig },
                call,
                &suite.benign(&mut Rng::with_seed(0), call, shape.count),
            )
        });
    }
}
