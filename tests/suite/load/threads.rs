use std::any::Any;
use std::sync::Barrier;
use std::thread;

use cudarc::driver::CudaContext;
use fastrand::Rng;
use warpmat::{Batch, BatchMut, Device, DeviceKind, Shape, Status, Strides};

use crate::harness::{Answer, Call, Effort, Problem, Rig};
use crate::reference::Type;

on_every_device!(sixteen_give_the_bits_of_one, anything_can_be_dropped_with_work_in_flight);
on_the_gpu!(Heavy: sixteen_race_to_load_the_kernels);

/// Half of the threads share one queue and one workspace, and half have forks.
fn sixteen_give_the_bits_of_one(rig: &Rig) {
    const THREADS: usize = 16;
    let sizes: &[usize] = rig.by_effort(&[5], &[5], &[5, 32, 70, 200]);
    let operations = crate::every_operation().enumerate().map(|(i, (suite, op))| {
        let call = Call::new(op, Type::F32, sizes[i % sizes.len()]);
        (call, suite.benign(&mut Rng::with_seed(0), call, 3))
    });
    let work: Vec<(Call, Vec<Problem>)> = operations.collect();
    let run_all = |device: &Device| -> Vec<Answer> {
        work.iter().flat_map(|(call, problems)| call.run(device, problems).unwrap()).collect()
    };

    let shared = rig.device.with_workspace(rig.device.workspace(4 << 20).unwrap()).unwrap();
    let devices = (0..THREADS).map(|i| if i % 2 == 0 { shared.clone() } else { rig.device.fork().unwrap() });
    let (devices, start): (Vec<_>, _) = (devices.collect(), Barrier::new(THREADS));
    let raced: Vec<_> = thread::scope(|scope| {
        let race = |device| {
            start.wait();
            run_all(device)
        };
        let threads: Vec<_> = devices.iter().map(|device| scope.spawn(move || race(device))).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    });
    let alone = run_all(&rig.device);
    for (i, answers) in raced.iter().enumerate() {
        let differing = answers.iter().zip(&alone).position(|(ours, theirs)| !ours.same_bits(theirs));
        assert!(differing.is_none(), "thread {i}: {:?}", differing.map(|m| work[m / 3].0));
    }
}

/// The test above, in a process that has loaded nothing yet.
fn sixteen_race_to_load_the_kernels(_: &Rig) {
    super::in_a_new_process("load::threads::sixteen_give_the_bits_of_one::cuda");
}

/// A queue's last work writes to a batch of another. Memory freed too early would go to the next
/// allocation, which is filled with NaN. The emulator runs nothing before the last drop.
fn anything_can_be_dropped_with_work_in_flight(rig: &Rig) {
    let rng = &mut Rng::with_seed(0);
    for round in 0..rig.by_effort(6, 6, 48) {
        let n = [2, 32, 200][round % 3];
        let shape = Shape::new(rig.by_effort(1, 1, 200_000 / (n * n)), n, n);
        let diagonal = |value: f32| {
            (0..shape.count * n * n).map(move |at| if at % (n * n) % (n + 1) == 0 { value } else { 0.0 })
        };
        let nans = vec![f32::NAN; shape.count * n * n];
        let mut result = rig.device.upload(&nans, shape).unwrap();
        let root = if let (DeviceKind::Cuda(ordinal), ..3) = (rig.device.kind(), round) {
            Device::cuda(ordinal).unwrap()
        } else {
            rig.device.fork().unwrap()
        };
        let fork = root.fork().unwrap();
        let device = fork.with_workspace(fork.workspace(8 << 20).unwrap()).unwrap();
        let a = device.upload(&diagonal(4.0).collect::<Vec<_>>(), shape).unwrap();

        let ballast = keep_busy(rig, &device);
        let (y, status) = device.inverse(&a).unwrap().into_parts();
        let abandoned = device.inverse(&y).unwrap();
        let (pointer, strides) = (result.view_mut().as_mut_ptr(), Strides::row_major(shape));
        // SAFETY: the result was waited for, and is not touched again until this work has finished.
        device
            .copy_into(&y, unsafe { BatchMut::from_raw_parts(&device, pointer, shape, strides) }.unwrap())
            .unwrap();

        let mut everything: Vec<Box<dyn Any>> = vec![
            Box::new(root),
            Box::new(fork),
            Box::new(device),
            Box::new(a),
            Box::new(ballast),
            Box::new(y),
            Box::new(status),
            Box::new(abandoned),
        ];
        rng.shuffle(&mut everything);
        let reuse = |dropped| {
            drop(dropped);
            rig.device.upload(&nans, shape).unwrap()
        };
        let later: Vec<_> = everything.into_iter().map(reuse).collect();
        if is_cuda(rig) {
            CudaContext::new(0).unwrap().synchronize().unwrap();
        }
        assert!(result.to_vec().unwrap().into_iter().eq(diagonal(0.25)), "round {round}, n = {n}");
        let is_untouched = |batch: &Batch<f32>| batch.to_vec().unwrap().iter().all(|value| value.is_nan());
        assert!(later.iter().all(is_untouched), "round {round}, n = {n}");
    }
}

fn is_cuda(rig: &Rig) -> bool {
    matches!(rig.device.kind(), DeviceKind::Cuda(_))
}

/// Queues tens of milliseconds of work on a GPU, which is otherwise done before anything is dropped.
fn keep_busy(rig: &Rig, device: &Device) -> (Batch<f32>, Status) {
    let (count, calls) = if is_cuda(rig) && rig.effort == Effort::Full { (4 << 20, 200) } else { (1, 0) };
    let (mut ballast, mut status) =
        (device.zeros(Shape::new(count, 4, 4)).unwrap(), device.status(count).unwrap());
    (0..calls).for_each(|_| device.inverse_in_place(&mut ballast, &mut status).unwrap());
    (ballast, status)
}
