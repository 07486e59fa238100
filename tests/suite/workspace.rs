use fastrand::Rng;
use warpmat::untyped::{Sizes, Storage, Task};
use warpmat::{DeviceKind, Error, Shape, Triangle, Workspace};

use crate::harness::{Buffer, Call, Layout, Operand, Rig, Suite, each};
use crate::reference::Type;
use crate::{cholesky, det, gradient, inverse, lu, slogdet, solve, spd_inverse, substitution, triangular};

on_every_device!(
    its_size_is_bounded,
    only_an_lu_pays_for_pivots_and_scales,
    a_given_one_serves_and_a_short_one_is_refused,
    interleaved_matrices_go_through_it_if_it_has_room
);
on_the_gpu!(Heavy: a_batch_in_several_chunks_is_right_throughout);

const OPERATIONS: [&Suite; 12] = [
    &inverse::SUITE,
    &triangular::SUITE,
    &cholesky::SUITE,
    &spd_inverse::SUITE,
    &solve::SUITE,
    &slogdet::SUITE,
    &gradient::SUITE,
    &lu::SUITE,
    &det::SUITE,
    &solve::with_more::SUITE,
    &substitution::positive_definite::SUITE,
    &Suite { variants: &[substitution::triangle::SUITE.variants[2]], ..substitution::triangle::SUITE },
];

fn its_size_is_bounded(rig: &Rig) {
    for operation in OPERATIONS.map(|suite| suite.variants[0].task) {
        let size = |count, n| rig.workspace_size(operation, Type::F32, Sizes::square(count, n));
        // With n right-hand sides, a positive definite solve keeps its factor sooner.
        let on_chip = if operation == Task::SpdSolve {
            64
        } else if rig.is_t4() {
            96
        } else {
            128
        };
        assert_eq!((0..=on_chip).find(|&n| size(1_000_000, n) > 0), None, "{operation:?}");
        assert_eq!(size(0, 1000), 0, "{operation:?}");
        for n in [129, 1000, 8192] {
            // Few systems may have a work matrix for each 64 right-hand sides.
            let is_solve = matches!(operation, Task::Solve | Task::SolveWithRcond);
            let squares = if is_solve && n == 129 { 4 } else { 3 };
            assert!(size(1, n) <= squares * 4 * n * n, "{operation:?} at n = {n} needs {}", size(1, n));
            assert!(size(1_000_000, n) <= size(1, n).max(512 << 20), "{operation:?} at n = {n}");
        }
    }
}

/// A chunk more would repeat the whole chain of launches, for a few matrices.
fn only_an_lu_pays_for_pivots_and_scales(rig: &Rig) {
    let size = |operation| rig.workspace_size(operation, Type::F32, Sizes::square(256, 512));
    let square = if rig.device.kind() == DeviceKind::Cpu { 0 } else { 256 << 20 };
    let lower = Storage::Full(Triangle::Lower);
    let tasks =
        [Task::Cholesky(lower), Task::TriangularInverse(lower, warpmat::Diagonal::NonUnit), Task::SpdInverse];
    assert_eq!(tasks.map(size), [square, square, 2 * square]);
}

/// The workspace starts as NaN, and has guards round it.
fn a_given_one_serves_and_a_short_one_is_refused(rig: &Rig) {
    let (count, n) = (2, 195);
    each(0..OPERATIONS.len(), |index| {
        let (operation, suite) = (OPERATIONS[index].variants[0].task, OPERATIONS[index]);
        let call = Call::new(suite.variants[0], Type::F32, n);
        let problems = suite.benign(&mut Rng::with_seed(0), call, count);
        let needed = rig.workspace_size(operation, Type::F32, call.op.sizes(count, n));

        let blank = Buffer::blank(Type::F32, Shape::new(1, 1, needed.div_ceil(4)), Layout::ROW_MAJOR);
        let mut memory = Operand::<f32>::new(&rig.device, blank.clone());
        // SAFETY: `memory` outlives the workspace, and is read only after the call.
        let workspace =
            unsafe { Workspace::from_raw_parts(&rig.device, memory.view_mut().as_mut_ptr().cast(), needed) };
        let device = rig.device.with_workspace(workspace.unwrap()).unwrap();
        suite.check(&Rig { device, ..*rig }, call, &problems)?;
        let (after, used) = (memory.download()?.bits, blank.first..blank.first + blank.shape.columns);
        assert!(
            (0..after.len()).all(|i| used.contains(&i) || after[i] == blank.bits[i]),
            "{operation:?} overran"
        );

        if needed > 0 {
            let short = rig.device.with_workspace(rig.device.workspace(needed - 1).unwrap()).unwrap();
            let error = call.prepare(&rig.device, &problems).enqueue(&short).unwrap_err();
            assert!(
                matches!(error, Error::WorkspaceTooSmall { needed: told, .. } if told == needed),
                "{error}"
            );
        }
        Ok(())
    });
}

/// With dense copies or without, each call is right, in place too, and its bits are the same.
fn interleaved_matrices_go_through_it_if_it_has_room(rig: &Rig) {
    let (count, n) = (rig.by_effort(3, 3, 35), 81);
    let bare = Rig { device: rig.device.with_workspace(rig.device.workspace(0).unwrap()).unwrap(), ..*rig };
    each(0..OPERATIONS.len(), |index| {
        let suite = OPERATIONS[index];
        let plain = Call::new(suite.variants[0], Type::F32, n);
        let problems = suite.benign(&mut Rng::with_seed(0), plain, count);
        let call = Call {
            layouts: [Layout::INTERLEAVED; 4],
            ..if index % 2 == 0 { plain.in_place() } else { plain }
        };
        for (rig, has_copies) in [(rig, !rig.is_cpu()), (&bare, false)] {
            let plans =
                rig.device.explain(|| call.prepare(&rig.device, &problems).enqueue(&rig.device)).unwrap();
            assert_eq!(plans.iter().any(|plan| plan.route().ends_with("in dense copies")), has_copies);
        }
        let [copied, direct] = [rig, &bare].map(|rig| call.run(&rig.device, &problems).unwrap());
        assert!(copied.iter().zip(&direct).all(|(copied, direct)| copied.same_bits(direct)));
        suite.check(rig, call, &problems)
    });
}

/// Matrix m is (m + 1) I, with one element that makes the last chunk's last matrix fail.
fn a_batch_in_several_chunks_is_right_throughout(rig: &Rig) {
    let (device, n, count) = (&rig.device, 200, 8_501);
    let shape = Shape::new(count, n, n);
    let one = rig.workspace_size(Task::Inverse, Type::F32, Sizes::square(1, n));
    assert!(2 * rig.workspace_size(Task::Inverse, Type::F32, Sizes::square(count, n)) < count * one);

    let diagonals = (Shape::new(count, 1, n), warpmat::Strides::new((n * n) as isize, 0, n as isize + 1));
    let value = |m: usize| if m + 1 == count { 0.0 } else { (m + 1) as f32 };
    let values: Vec<_> = (0..count * n).map(|i| value(i / n)).collect();
    let mut a = device.zeros::<f32>(shape).unwrap();
    a.view_mut().strided(0, diagonals.0, diagonals.1).unwrap().copy_from_slice(&values).unwrap();

    each([Task::Inverse, Task::SpdInverse, Task::Cholesky(Storage::Full(Triangle::Lower))], |op| {
        let (outcome, power) = if let Task::Cholesky(_) = op {
            (device.cholesky(&a, Triangle::Lower), 0.5)
        } else {
            (if op == Task::Inverse { device.inverse(&a) } else { device.spd_inverse(&a) }, -1.0)
        };
        let (y, status) = outcome.unwrap().into_parts();
        let error = status.check().unwrap_err();
        assert!(matches!(error, Error::Failed { failures: 1, index, .. } if index == count - 1), "{error}");
        let found = y.view().strided(0, diagonals.0, diagonals.1).unwrap().to_vec().unwrap();
        let right = |i: usize| (found[i] / values[i].powf(power) - 1.0).abs() < 1e-6;
        (0..(count - 1) * n)
            .find(|&i| !right(i))
            .map_or(Ok(()), |i| Err(format!("matrix {} is wrong", i / n)))
    });
}
