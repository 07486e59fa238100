//! Inverses of kinds that have broken other libraries.

use std::thread;

use warpmat::untyped::Task;
use warpmat::{Batch, Device, Error, Shape, Strides};

use crate::harness::{Call, Effort, Expected, Problem, Rig, each};
use crate::reference::{self, Matrix, Type, Verdict, below, close, power_of_two};

on_every_device!(
    the_first_example,
    singular_matrices_are_found_in_any_company,
    zero_and_tiny_leading_pivots,
    extreme_scales_are_not_singular,
    counts_beyond_a_grid_dimension,
    sizes_at_boundaries_repeat_exactly,
    padded_rows_at_an_offset,
    two_queues_keep_their_order,
    two_handles_keep_apart,
);

const FIRST: [[i8; 3]; 3] = [[4, 1, 0], [2, 5, 1], [-1, 0, 3]];
const SECOND: [[i8; 3]; 3] = [[1, 2, -1], [3, 0, 2], [0, -2, 4]];
const THIRD: [[i8; 3]; 3] = [[2, -1, 1], [0, 3, 1], [5, 1, -2]];

fn is_inverse(found: &Matrix, a: &Matrix) -> Verdict {
    let expected = reference::inverse(a);
    let error = Matrix::from_fn(a.rows, a.rows, |i, j| found[(i, j)] - expected[(i, j)]);
    below("the relative error", error.norm() / expected.norm(), 1e-5)
}

fn check(rig: &Rig, problems: &[Problem]) -> Verdict {
    let call = Call::new(Task::Inverse, Type::F32, problems[0].a.rows);
    let answers = call.check(&rig.device, problems, |m, answer| match answer.status {
        Some(0) => is_inverse(&answer.value, &problems[m].a),
        _ => Ok(()),
    });
    answers.map(drop)
}

fn upload(device: &Device, matrices: &[[[i8; 3]; 3]]) -> Batch<f32> {
    let values: Vec<_> = matrices.as_flattened().as_flattened().iter().map(|&value| value.into()).collect();
    device.upload(&values, Shape::new(matrices.len(), 3, 3)).unwrap()
}

fn assert_inverses(found: &[f32], matrices: &[[[i8; 3]; 3]]) {
    assert_eq!(found.len(), 9 * matrices.len());
    for (found, a) in found.chunks(9).zip(matrices) {
        is_inverse(&Matrix::from_fn(3, 3, |i, j| found[3 * i + j].into()), &Matrix::from_rows(a)).unwrap();
    }
}

fn the_first_example(rig: &Rig) {
    let a = rig.device.upload(&[0.0f32, 2.0, 4.0, 1.0], Shape::new(1, 2, 2)).unwrap();
    assert_eq!(rig.device.inverse(&a).unwrap().check().unwrap().to_vec().unwrap(), [-0.125, 0.25, 0.5, 0.0]);
}

fn singular_matrices_are_found_in_any_company(rig: &Rig) {
    let matrices = [FIRST, [[2, 4, 6], [1, 2, 3], [0, 1, 5]], SECOND, [[0; 3]; 3]];
    let expected = [Expected::Success, Expected::Pivot(3), Expected::Success, Expected::Pivot(1)];
    let problems = [0, 1, 2, 3].map(|m| Problem::of(Matrix::from_rows(&matrices[m])).expecting(expected[m]));
    each([1, 2, 4], |together| problems.windows(together).try_for_each(|problems| check(rig, problems)));

    let error = rig.device.inverse(&upload(&rig.device, &matrices)).unwrap().check().unwrap_err();
    assert!(matches!(error, Error::Failed { failures: 2, count: 4, index: 1, status: 3, .. }), "{error}");
}

fn zero_and_tiny_leading_pivots(rig: &Rig) {
    let zero_block = Matrix::from_rows(&[[0, 0, 2, 1], [0, 0, 1, 3], [4, 1, 0, 0], [1, -2, 0, 0]]);
    let zero_at_step_two = Matrix::from_rows(&[[1, 2, 0, 1], [2, 4, 1, 0], [0, 1, 3, 1], [1, 0, 1, 2]]);
    let mut tiny_first = Matrix::from_rows(&[[0, 1, 2, 0], [1, 1, 0, 1], [-3, 0, 1, 1], [0, 2, 1, 3]]);
    tiny_first[(0, 0)] = power_of_two(-30);
    check(rig, &[zero_block, zero_at_step_two, tiny_first].map(Problem::of)).unwrap();
}

/// An absolute threshold on pivots rejects the first two, and a relative one the third.
fn extreme_scales_are_not_singular(rig: &Rig) {
    let scaled = |exponent| Matrix::from_rows(&FIRST).scaled(power_of_two(exponent));
    let [p71, p70, m68, m70] = [71, 70, -68, -70].map(power_of_two);
    let graded = Matrix::from_rows(&[[p71, p70, 0.0], [0.0, m68, m70], [0.0, 0.0, 8.0]]);
    let problems = [scaled(-100), scaled(-10), graded].map(Problem::of);
    let answers = Call::new(Task::Inverse, Type::F32, 3).check(&rig.device, &problems, |m, answer| {
        let expected = reference::inverse(&problems[m].a);
        close(&answer.value, &expected, |i, j| 1e-5 * expected[(i, j)].abs())
    });
    answers.unwrap();
}

fn counts_beyond_a_grid_dimension(rig: &Rig) {
    let all = [65_537, 65_535, 65_536, 524_289];
    for &count in &all[..rig.by_effort(1, 1, 4)] {
        let a: Vec<_> = (0..count).flat_map(|m| [1.0, m as f32, 0.0, 2.0]).collect();
        let shape = Shape::new(count, 2, 2);
        let mut y = rig.device.upload(&vec![f32::NAN; a.len()], shape).unwrap();
        let mut status = rig.device.status(count).unwrap();
        rig.device.inverse_into(&rig.device.upload(&a, shape).unwrap(), &mut y, &mut status).unwrap();
        status.check().unwrap();
        for (m, found) in y.to_vec().unwrap().chunks(4).enumerate() {
            assert_eq!(found, [1.0, m as f32 / -2.0, 0.0, 0.5], "matrix {m} of {count}");
        }
    }
}

/// The dominant elements lie off the diagonal, so every step has to pivot.
fn sizes_at_boundaries_repeat_exactly(rig: &Rig) {
    let repeats = if rig.effort == Effort::Full && !rig.is_cpu() { 200 } else { rig.by_effort(0, 1, 2) };
    each([1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 31, 32, 33, 47, 63, 64, 65, 127, 128, 129], |n| {
        let count = if rig.effort == Effort::Full || n < 16 { 67 } else { 2 };
        let element = |m: usize, i: usize, j: usize| {
            ((7 * i + 13 * j + 5 * m) % 11 + if j == (i + m + 1) % n { 6 * n } else { 0 }) as f32 - 5.0
        };
        let matrices = 67 - count..67;
        let problem = |m| Problem::of(Matrix::from_fn(n, n, |i, j| element(m, i, j).into()));
        check(rig, &matrices.clone().map(problem).collect::<Vec<_>>())?;

        let values: Vec<_> =
            matrices.flat_map(|m| (0..n * n).map(move |at| element(m, at / n, at % n))).collect();
        let a = rig.device.upload(&values, Shape::new(count, n, n)).unwrap();
        let invert = || rig.device.inverse(&a).unwrap().check().unwrap().to_vec().unwrap();
        let first = invert();
        let same = |other: Vec<f32>| {
            bytemuck::cast_slice::<_, u32>(&other) == bytemuck::cast_slice::<_, u32>(&first)
        };
        (0..repeats).find(|_| !same(invert())).map_or(Ok(()), |run| Err(format!("run {run} gave other bits")))
    });
}

fn padded_rows_at_an_offset(rig: &Rig) {
    let mut buffer = [f32::NAN; 32];
    for (m, matrix) in [SECOND, THIRD].iter().enumerate() {
        for (i, row) in matrix.iter().enumerate() {
            buffer[5 + 13 * m + 4 * i..][..3].copy_from_slice(&row.map(f32::from));
        }
    }
    let buffer = rig.device.upload(&buffer, Shape::new(1, 1, 32)).unwrap();
    let a = buffer.view().strided(5, Shape::new(2, 3, 3), Strides::new(13, 4, 1)).unwrap();
    assert_inverses(&rig.device.inverse(a).unwrap().check().unwrap().to_vec().unwrap(), &[SECOND, THIRD]);
}

/// Work that strays from its queue sees the NaN, and nothing waits until the end.
fn two_queues_keep_their_order(rig: &Rig) {
    let rounds = rig.by_effort(20, 100, 100_000);
    let work = |device: Device| {
        let source = upload(&device, &[FIRST, SECOND]);
        let nan = device.upload(&[f32::NAN; 18], source.shape()).unwrap();
        let [mut a, mut y] = [(); 2].map(|()| device.zeros(source.shape()).unwrap());
        let (mut slots, mut status) =
            (device.zeros(Shape::new(2 * rounds, 3, 3)).unwrap(), device.status(2).unwrap());
        for round in 0..rounds {
            device.copy_into(&nan, &mut a).unwrap();
            device.copy_into(&source, &mut a).unwrap();
            device.inverse_into(&a, &mut y, &mut status).unwrap();
            device.copy_into(&y, slots.view_mut().matrices(2 * round..2 * round + 2).unwrap()).unwrap();
        }
        let slots = slots.to_vec().unwrap();
        assert_inverses(&slots[..18], &[FIRST, SECOND]);
        assert_eq!(slots.chunks(18).position(|slot| slot != &slots[..18]), None);
    };
    thread::scope(|scope| {
        for _ in 0..2 {
            scope.spawn(|| work(rig.device.fork().unwrap()));
        }
    });
}

fn two_handles_keep_apart(rig: &Rig) {
    let invert = |device: &Device| {
        let y = device.inverse(&upload(device, &[THIRD])).unwrap().check().unwrap();
        assert_inverses(&y.to_vec().unwrap(), &[THIRD]);
    };
    let first = &rig.device;
    let second = match matches!(first.kind(), warpmat::DeviceKind::Cuda(_)) {
        true => Device::cuda(Device::cuda_count().unwrap() - 1).unwrap(),
        false => first.fork().unwrap(),
    };
    [first, &second, first].into_iter().for_each(invert);
    thread::scope(|scope| scope.spawn(|| invert(first)).join().unwrap());

    let error = first.inverse(&upload(&second, &[THIRD])).unwrap_err();
    assert!(matches!(error, Error::WrongDevice { operation: "inverse", operand: "a", .. }), "{error}");
    drop(second);
    invert(first);
}
