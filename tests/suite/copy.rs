//! Copying, packing and unpacking.

use fastrand::Rng;
use proptest::prelude::*;
use warpmat::untyped::Task;
use warpmat::{Fill, Shape};

use crate::generators::{self, Kind};
use crate::harness::{Answer, Buffer, Call, Expected, Layout, Op, Operand, Problem, Rig, Suite, each};
use crate::reference::{Type, Verdict, equal};
use crate::triangular::position;

pub const SUITE: Suite = Suite {
    variants: &[
        Op::of(Task::Copy),
        Op::of(Task::Pack),
        Op::of(Task::Unpack(Fill::Zero)),
        Op::of(Task::Unpack(Fill::Mirror)),
    ],
    types: Type::ALL,
    generate,
    corrupt,
    verify,
};

contract_tests!(with half storage);
on_every_device!(rectangles_in_any_layout, to_and_from_a_structure_of_arrays, packing_follows_kaldi);

fn generate(rng: &mut Rng, call: Call, _: Kind) -> Problem {
    Problem::of(generators::uniform(rng, call.ty, call.n, call.n))
}

/// A copy cannot fail: it moves any value as it is.
fn corrupt(rng: &mut Rng, call: Call, problem: &mut Problem) -> Expected {
    problem.a[position(rng, call)] = if rng.bool() { f64::INFINITY } else { call.ty.tiniest() };
    Expected::Success
}

fn verify(call: Call, problem: &Problem, answer: &Answer) -> Verdict {
    let triangle =
        if call.op.task == Task::Unpack(Fill::Mirror) { problem.a.mirrored() } else { problem.a.lower() };
    equal(&answer.value, if call.op.task == Task::Copy { &problem.a } else { &triangle })
}

fn rectangles_in_any_layout(rig: &Rig) {
    let shape = (1..20usize, 1..60usize, 1..60usize)
        .prop_map(|(count, rows, columns)| Shape::new(count, rows, columns));
    rig.for_any((shape, Layout::any_output(), Layout::any_output()), |(shape, from, to)| {
        let rng = &mut Rng::with_seed(0);
        let matrices: Vec<_> = (0..shape.count)
            .map(|_| generators::uniform(rng, Type::F32, shape.rows, shape.columns))
            .collect();
        let source = Operand::<f32>::new(&rig.device, Buffer::of(Type::F32, shape, from, &matrices));
        let mut target = Operand::new(&rig.device, Buffer::blank(Type::F32, shape, to));
        rig.device.copy_into(source.view(), target.view_mut()).unwrap();
        target
            .written("the target")?
            .iter()
            .zip(&matrices)
            .try_for_each(|(found, expected)| equal(found, expected))
    });
}

/// With matrices enough that a GPU's lanes go across them.
fn to_and_from_a_structure_of_arrays(rig: &Rig) {
    let (dense, interleaved) = ([Layout::ROW_MAJOR, Layout::COLUMN_MAJOR], Layout::INTERLEAVED);
    each(SUITE.variants.iter().enumerate(), |(index, &op)| {
        [[dense[index % 2], interleaved], [interleaved, dense[index / 2]]].into_iter().try_for_each(
            |[from, to]| {
                let call = Call { layouts: [from, from, to, to], ..Call::new(op, Type::ALL[index], 7) };
                SUITE.check(rig, call, &SUITE.benign(&mut Rng::with_seed(0), call, 67))
            },
        )
    });
}

fn packing_follows_kaldi(rig: &Rig) {
    let device = &rig.device;
    let a = device.upload(&[1., 2., 3., 4., 5., 6., 7., 8., 9f32], Shape::new(1, 3, 3)).unwrap();
    assert_eq!(device.pack(a.view().transposed()).unwrap().to_vec().unwrap(), [1., 2., 5., 3., 6., 9.]);

    let lower = device.pack(&a).unwrap().try_clone().unwrap();
    assert_eq!((lower.shape(), lower.to_vec().unwrap()), (a.shape(), vec![1., 4., 5., 7., 8., 9.]));
    let unpacked = |fill| device.unpack(&lower, fill).unwrap().to_vec().unwrap();
    assert_eq!(unpacked(Fill::Zero), [1., 0., 0., 4., 5., 0., 7., 8., 9.]);
    assert_eq!(unpacked(Fill::Mirror), [1., 4., 7., 4., 5., 8., 7., 8., 9.]);
}
