use fastrand::Rng;
use warpmat::{Device, Error, Shape};

use super::gauge::Gauge;
use crate::harness::{Call, Rig};
use crate::reference::Type;

on_the_gpu!(Alone: stays_level_over_many_rounds, can_run_out_and_recover, none_is_needed_beyond_the_operands);

const MIB: usize = 1 << 20;

fn invert_once(device: &Device) -> warpmat::Outcome<warpmat::Batch<f32>> {
    let a = device.zeros::<f32>(Shape::new(1000, 4, 4)).unwrap();
    device.inverse(&a).unwrap()
}

/// Takes all the device memory that `device` can get, down to chunks of `smallest` bytes.
fn exhaust(device: &Device, smallest: usize) -> Vec<warpmat::Workspace> {
    let (mut held, mut bytes) = (Vec::new(), 16 << 30);
    while bytes >= smallest {
        match device.workspace(bytes) {
            Ok(chunk) => held.push(chunk),
            Err(Error::OutOfMemory { .. }) => bytes /= 4,
            Err(error) => panic!("{error}"),
        }
    }
    held
}

fn stays_level_over_many_rounds(rig: &Rig) {
    let gauge = Gauge::new(&rig.device);
    let levels_after = |rounds: usize| {
        (0..rounds).for_each(|_| drop(invert_once(&rig.device)));
        rig.device.synchronize().unwrap();
        (memory_stats::memory_stats().unwrap().physical_mem, gauge.in_use())
    };
    let ((host_before, before), (host_after, after)) = (levels_after(5_000), levels_after(100_000));
    assert!(host_after < host_before + 2 * MIB, "host memory grew from {host_before} to {host_after}");
    assert!(after <= before, "device memory grew from {before} to {after}");
}

fn can_run_out_and_recover(rig: &Rig) {
    let device = &rig.device;
    let one = device.upload(&[4.0f32], Shape::new(1, 1, 1)).unwrap();
    let invert = |count| device.inverse(one.view().broadcast(count).unwrap());
    invert(1).unwrap().check().unwrap();

    let held = exhaust(device, 256 * MIB);
    let error = invert(256 * MIB).unwrap_err();
    assert!(matches!(error, Error::OutOfMemory { .. }), "{error}");
    drop(held);
    let y = invert(256 * MIB).unwrap().check().unwrap();
    assert_eq!(y.view().matrices(256 * MIB - 1..).unwrap().to_vec().unwrap(), [0.25]);
}

/// The graph tests show besides that these calls queue no allocation.
fn none_is_needed_beyond_the_operands(rig: &Rig) {
    let gauge = Gauge::new(&rig.device);
    assert!(gauge.growth_during(&rig.device, || rig.device.workspace(64 * MIB).unwrap()) >= 64 * MIB);
    for (suite, op) in crate::every_operation() {
        for n in [3, 32, 128].into_iter().filter(|&n| op.fits_on_chip(rig, n)) {
            let call = Call::new(op, Type::F32, n);
            let problems = suite.benign(&mut Rng::with_seed(0), call, 1);
            call.run(&rig.device, &problems).unwrap();
            let mut prepared = call.prepare(&rig.device, &vec![problems[0].clone(); 100_000 / (n * n)]);
            let without_workspace = rig.device.with_workspace(rig.device.workspace(0).unwrap()).unwrap();
            let growth = gauge.growth_during(&rig.device, || prepared.enqueue(&without_workspace).unwrap());
            assert_eq!(growth, 0, "{call:?}");
        }
    }
}
