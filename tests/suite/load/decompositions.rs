//! Ten million 3x3 matrices in one call of each decomposition.

use fastrand::Rng;
use warpmat::untyped::{self, AnyBatch, ElementType};
use warpmat::{Device, Shape};

use super::gauge::Gauge;
use crate::decompositions::SUITES;
use crate::harness::{Call, Op, Problem, Rig, each};
use crate::reference::Type;

on_the_gpu!(Alone: ten_million_take_no_memory_beyond_the_operands);

const COUNT: usize = 10_000_000;

/// The batch repeats so many matrices. No warp or block holds a multiple of it.
const PERIOD: usize = 125;

fn ten_million_take_no_memory_beyond_the_operands(rig: &Rig) {
    for suite in SUITES {
        let mut ops: Vec<_> = suite.variants.iter().filter(|op| op.fits_on_chip(rig, 3)).collect();
        ops.dedup_by_key(|op| op.task);
        each(ops, |&op| {
            let call = Call::new(op, Type::F32, 3);
            let problems = suite.problems(&mut Rng::with_seed(0), call, PERIOD);
            suite.check(rig, call, &problems)?;
            let [few, many] = [PERIOD, COUNT].map(|count| outputs(&rig.device, op, &problems, count));
            match few.iter().zip(&many).all(|(few, many)| many.chunks(few.len()).all(|period| period == few))
            {
                true => Ok(()),
                false => Err("the bits differ from those in a small batch".into()),
            }
        });
    }
}

/// The bytes of each output, for `count` matrices that go through the problems in turn.
fn outputs(device: &Device, op: Op, problems: &[Problem], count: usize) -> Vec<Vec<u8>> {
    let shapes = op.shapes(count, 3);
    let input = |index| {
        let matrices = problems.iter().flat_map(|problem| problem.input(index).transposed().values);
        let period: Vec<_> = matrices.map(|value| value as f32).collect();
        device.upload(&period.repeat(count / PERIOD), shapes[index]).unwrap()
    };
    let inputs: Vec<_> = (0..op.input_count()).map(input).collect();
    let output = |(parameter, &shape): (&untyped::Parameter, &Shape)| {
        AnyBatch::zeros(device, parameter.element(ElementType::F32), shape).unwrap()
    };
    let mut outputs: Vec<_> = op.parameters().zip(&shapes).skip(inputs.len()).map(output).collect();
    let mut status = device.status(count).unwrap();

    let read: Vec<_> = inputs.iter().map(|input| input.view().into()).collect();
    let mut written: Vec<_> = outputs.iter_mut().map(AnyBatch::view_mut).collect();
    let without_workspace = device.with_workspace(device.workspace(0).unwrap()).unwrap();
    let mut run =
        || untyped::run(&without_workspace, op.task, &read, &mut written, Some(&mut status)).unwrap();
    // The first call loads the kernel.
    run();
    assert_eq!(Gauge::new(device).growth_during(device, run), 0);
    status.check().unwrap();
    let download = |output: &AnyBatch| {
        let Shape { rows, columns, .. } = output.view().shape();
        let mut bytes = vec![0; count * rows * columns * size_of::<f32>()];
        output.view().copy_to_bytes(&mut bytes).unwrap();
        bytes
    };
    outputs.iter().map(download).collect()
}
