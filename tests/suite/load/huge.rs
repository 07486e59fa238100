//! Batches beyond a grid's dimension, and beyond 32-bit offsets.

use fastrand::Rng;
use warpmat::untyped::Task;
use warpmat::{Batch, BatchMut, Device, Error, Shape, Status, Strides};

use crate::harness::{Call, Form, Rig, Suite, each};
use crate::reference::{Type, Verdict};

on_the_gpu!(Heavy: counts_beyond_65536);
on_the_gpu!(Alone: elements_beyond_2_to_the_32, a_product_beyond_2_to_the_31_elements);

/// Flat memory, which the cases share: room for three large operands, and three smaller ones.
struct Arena(Vec<Batch<f32>>);

fn flat(device: &Device, len: usize) -> warpmat::Result<Batch<f32>> {
    device.zeros(Shape::new(1, 1, len))
}

fn shaped(memory: &mut Batch<f32>, shape: Shape) -> BatchMut<'_, f32> {
    memory.view_mut().strided(0, shape, Strides::row_major(shape)).unwrap()
}

impl Arena {
    fn new(device: &Device, large: usize, small: usize) -> warpmat::Result<Self> {
        [[large; 3], [small; 3]]
            .concat()
            .into_iter()
            .map(|len| flat(device, len))
            .collect::<Result<_, _>>()
            .map(Self)
    }

    /// Runs `op` on a batch of one repeated matrix, with others at the ends and in the middle,
    /// and gives the bits of every output at those places.
    fn run(&mut self, device: &Device, call: Call, inputs: &[Batch<f32>], count: usize) -> Vec<u32> {
        let places = [0, 1, count / 2, count - 2, count - 1];
        let shapes = [call.op.shapes(count, call.n), vec![Shape::new(count, 1, 1)]].concat();
        let mut memory: Vec<_> = self.0.iter_mut().collect();
        let view = |&shape: &Shape| {
            let holds =
                |memory: &&mut Batch<f32>| memory.shape().columns >= shape.count * shape.rows * shape.columns;
            shaped(memory.remove(memory.iter().rposition(holds).expect("room for every operand")), shape)
        };
        let mut views: Vec<_> = shapes.iter().map(view).collect();
        for (i, view) in views.iter_mut().enumerate() {
            let matrix = |m: usize| inputs[i].view().matrices(m..=m).unwrap();
            if i < inputs.len() {
                device.copy_into(matrix(places.len()).broadcast(count).unwrap(), &mut *view).unwrap();
            }
            for (m, place) in places.into_iter().enumerate() {
                let mut target = view.view_mut().matrices(place..=place).unwrap();
                let Shape { rows, columns, .. } = target.shape();
                let stale = if i + 1 == shapes.len() && !call.op.writes_status() { 0.0 } else { -7.0 };
                match i < inputs.len() {
                    true => device.copy_into(matrix(m), target).unwrap(),
                    false => target.copy_from_slice(&vec![stale; rows * columns]).unwrap(),
                }
            }
        }

        let (statuses, operands) = views.split_last_mut().unwrap();
        // SAFETY: the arena outlives the status, and nothing else uses these elements meanwhile.
        let status =
            &mut unsafe { Status::from_raw_parts(device, statuses.as_mut_ptr().cast(), count) }.unwrap();
        let (read, written) = operands.split_at_mut(inputs.len());
        let read = read.iter().map(|input| input.view().into()).collect();
        let written = written.iter_mut().map(|output| output.view_mut().into()).collect();
        call.op.enqueue(device, Form::Into, read, written, status).unwrap();

        let at =
            |view: &BatchMut<'_, f32>, place| view.view().matrices(place..=place).unwrap().to_vec().unwrap();
        views[inputs.len()..]
            .iter()
            .flat_map(|view| places.map(|place| at(view, place)))
            .flatten()
            .map(f32::to_bits)
            .collect()
    }

    /// The matrices of a huge batch get the bits that they get in a small one.
    fn check(&mut self, rig: &Rig, suite: &Suite, call: Call, count: usize) -> Verdict {
        let problems = suite.benign(&mut Rng::with_seed(0), call, 6);
        suite.check(rig, call, &problems)?;
        let inputs = call.buffers(&problems).into_iter().take(call.op.input_count()).map(|buffer| {
            let len = buffer.shape.count * buffer.shape.rows * buffer.shape.columns;
            let values: Vec<_> = buffer.bits[..len].iter().map(|&bits| f32::from_bits(bits as u32)).collect();
            rig.device.upload(&values, buffer.shape).unwrap()
        });
        let inputs: Vec<_> = inputs.collect();
        let (small, huge) =
            (self.run(&rig.device, call, &inputs, 7), self.run(&rig.device, call, &inputs, count));
        match small.iter().zip(&huge).position(|(small, huge)| small != huge) {
            None => Ok(()),
            Some(at) => Err(format!("{call:?} on {count} matrices: output {at} of {} differs", small.len())),
        }
    }
}

fn counts_beyond_65536(rig: &Rig) {
    let count = 65_537;
    let mut arena = Arena::new(&rig.device, count * 130 * 195, count * 130 * 20).unwrap();
    for (suite, op) in crate::every_operation() {
        each([2, 17, 66, 130], |n| arena.check(rig, suite, Call::new(op, Type::F32, n), count));
    }
}

/// The largest operand of each operation has more than 2³² elements. That takes 62 GB.
fn elements_beyond_2_to_the_32(rig: &Rig) {
    const ELEMENTS: usize = 1 << 32;
    let mut arena = match Arena::new(&rig.device, ELEMENTS + (1 << 20), ELEMENTS / 5 + (1 << 20)) {
        Err(Error::OutOfMemory { .. }) => return crate::harness::skip("the GPU has too little free memory"),
        arena => arena.unwrap(),
    };
    let mut seen = Vec::new();
    for (suite, op) in crate::every_operation() {
        let family = (std::mem::discriminant(&op.task), op.task.description().name);
        if seen.contains(&family) {
            continue;
        }
        seen.push(family);
        let sizes: &[usize] =
            if matches!(op.task, Task::Inverse | Task::Matmul(_)) { &[5, 48, 200] } else { &[5, 48] };
        each(sizes, |&n| {
            let largest = op.shapes(1, n).iter().map(|shape| shape.rows * shape.columns).max().unwrap();
            arena.check(rig, suite, Call::new(op, Type::F32, n), ELEMENTS / largest + 3)
        });
    }
    mixed_sizes_beyond(rig, &mut arena.0[0], ELEMENTS);
}

/// Zero matrices of order 64 come first, and the one that matters lies beyond them.
fn mixed_sizes_beyond(rig: &Rig, memory: &mut Batch<f32>, elements: usize) {
    let (device, values) = (&rig.device, [0.0f32, 2.0, 4.0, 1.0]);
    let sizes = [vec![2], vec![64; elements / 4096], vec![2]].concat();
    let (sizes, mut status) = (device.mixed_sizes(&sizes).unwrap(), device.status(sizes.len()).unwrap());
    let mut a = shaped(memory, Shape::new(sizes.elements() / 4, 2, 2));
    let (zero, count) = (device.zeros(Shape::new(1, 2, 2)).unwrap(), a.shape().count);
    device.copy_into(zero.view().broadcast(count).unwrap(), &mut a).unwrap();
    for m in [0, count - 1] {
        a.view_mut().matrices(m..=m).unwrap().copy_from_slice(&values).unwrap();
    }
    device.inverse_mixed_in_place(&sizes, &mut a, &mut status).unwrap();
    for m in [0, count - 1] {
        assert_eq!(a.view().matrices(m..=m).unwrap().to_vec().unwrap(), [-0.125, 0.25, 0.5, 0.0]);
    }
    assert!(status.to_vec().unwrap() == [vec![0], vec![1; elements / 4096], vec![0]].concat());
}

fn a_product_beyond_2_to_the_31_elements(rig: &Rig) {
    let (device, count) = (&rig.device, (1 << 21) + 1);
    let left = |m: usize, i: usize| (m % 251 + i + 1) as f32;
    let a: Vec<_> = (0..count * 32).map(|at| left(at / 32, at % 32)).collect();
    let a = device.upload(&a, Shape::new(count, 32, 1)).unwrap();
    let b = device.upload(&(1..=32u8).map(f32::from).collect::<Vec<_>>(), Shape::new(1, 1, 32)).unwrap();
    let b = device.copy(b.view().broadcast(count).unwrap()).unwrap();
    let nan = device.upload(&[f32::NAN; 1024], Shape::new(1, 32, 32)).unwrap();
    let mut c = device.copy(nan.view().broadcast(count).unwrap()).unwrap();
    device.matmul_into(&a, &b, &mut c, warpmat::MatmulOptions::new()).unwrap();
    for m in [0, 1 << 20, count - 2, count - 1] {
        let expected = (0..1024).map(|at| left(m, at / 32) * (at % 32 + 1) as f32);
        assert!(c.view().matrices(m..=m).unwrap().to_vec().unwrap().into_iter().eq(expected), "matrix {m}");
    }
}
