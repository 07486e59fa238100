//! A bad argument gives a typed error that quotes both sides. Nothing is written, and the device
//! goes on working.

use std::ptr;

use warpmat::untyped::{self, StatusUse, Task};
use warpmat::{
    Batch, BatchMut, BatchRef, Compute, Device, Error, MAX_ORDER, MatmulOptions, PackedRef, Shape, Status,
    Strides, Triangle, f16,
};

use crate::harness::{Form, Rig};

on_every_device!(
    every_operation_checks_every_operand,
    shapes_that_do_not_fit,
    a_single_matrix_among_batches_is_blamed,
    an_untyped_call_checks_types_and_operands,
    lengths_that_do_not_fit,
    views_beyond_their_memory,
    outputs_that_overlap,
    sizes_beyond_the_limits,
    combinations_that_are_not_offered,
);

/// Asserts that a call gives this variant, with each of the texts in its message.
macro_rules! refused {
    ($call:expr, $variant:ident $(, $text:expr)*) => {
        let error = $call.map(drop).unwrap_err();
        assert!(matches!(error, Error::$variant { .. }), "{error:?}");
        $(assert!(error.to_string().contains($text), "`{error}` does not say `{}`", $text);)*
    };
}

fn sevens(device: &Device, shape: Shape) -> Batch<f32> {
    device.upload(&vec![7.0; shape.count * shape.rows * shape.columns], shape).unwrap()
}

fn assert_still_works(device: &Device) {
    let a = device.upload(&[4.0f32], Shape::new(1, 1, 1)).unwrap();
    assert_eq!(device.inverse(&a).unwrap().check().unwrap().to_vec().unwrap(), [0.25]);
}

/// Gives each operand in turn the wrong count, and then the wrong queue.
fn every_operation_checks_every_operand(rig: &Rig) {
    let (device, other) = (&rig.device, &rig.device.fork().unwrap());
    for (_, op) in crate::every_operation() {
        let shapes = op.shapes(2, 3);
        let operands = shapes.len() + usize::from(op.status() != StatusUse::Absent);
        for (culprit, (owner, count)) in (0..operands).flat_map(|i| [(i, (device, 5)), (i, (other, 2))]) {
            let place = |i| if i == culprit { (owner, count) } else { (device, 2) };
            let batch = |i: usize| sevens(place(i).0, Shape { count: place(i).1, ..shapes[i] });
            let inputs: Vec<_> = (0..op.input_count()).map(batch).collect();
            let mut outputs: Vec<_> = (inputs.len()..shapes.len()).map(batch).collect();
            let status = &mut place(shapes.len()).0.status(place(shapes.len()).1).unwrap();
            let read = inputs.iter().map(|input| input.view().into()).collect();
            let written = outputs.iter_mut().map(|output| output.view_mut().into()).collect();
            let error = op
                .enqueue(device, Form::Into, read, written, status)
                .expect_err(&format!("{op:?}, operand {culprit}"));
            let fitting = matches!(&error, Error::ShapeMismatch { expected, found, .. } if expected.count + found.count == 7)
                || matches!(error, Error::LengthMismatch { expected: 2, found: 5, .. })
                || matches!(error, Error::WrongDevice { .. } if count == 2);
            assert!(fitting, "{op:?}, operand {culprit}: {error}");
            assert!(outputs.iter().flat_map(|batch| batch.to_vec().unwrap()).all(|value| value == 7.0));
        }
    }
    assert_still_works(device);
}

fn shapes_that_do_not_fit(rig: &Rig) {
    let device = &rig.device;
    let (wide, square) = (sevens(device, Shape::new(2, 2, 3)), sevens(device, Shape::new(2, 3, 3)));
    refused!(device.inverse(&wide), NotSquare, "inverse", "`a`", "(2, 2, 3)");
    refused!(device.inverse_with_rcond(&wide), NotSquare, "(2, 2, 3)");
    refused!(
        device.triangular_inverse(&wide, Triangle::Lower, warpmat::Diagonal::Unit),
        NotSquare,
        "triangular_inverse"
    );
    refused!(device.cholesky(&wide, Triangle::Upper), NotSquare, "cholesky");
    refused!(device.spd_inverse(&wide), NotSquare, "spd_inverse");
    refused!(device.slogdet(&wide), NotSquare, "slogdet");
    refused!(device.solve(&wide, &square), NotSquare, "solve");
    refused!(device.inverse_gradient(&wide, &wide, None), NotSquare, "`y`");
    refused!(device.pack(&wide), NotSquare, "pack");
    refused!(device.solve(&square, &wide), ShapeMismatch, "solve", "`b`", "(2, 3, 3)", "(2, 2, 3)");
    refused!(device.matmul(&square, &wide), ShapeMismatch, "matmul", "`b`", "(2, 3, 3)", "(2, 2, 3)");
    refused!(device.inverse_gradient(&square, &wide, None), ShapeMismatch, "`g`", "(2, 3, 3)", "(2, 2, 3)");
    refused!(square.view().broadcast(4), ShapeMismatch, "(1, 3, 3)", "(2, 3, 3)");
    assert_still_works(device);
}

fn a_single_matrix_among_batches_is_blamed(rig: &Rig) {
    let device = &rig.device;
    let (one, many) = (sevens(device, Shape::new(1, 3, 3)), sevens(device, Shape::new(4, 3, 3)));
    refused!(device.matmul(&one, &many), ShapeMismatch, "`a` must have shape (4, 3, 3)", "`broadcast`");
    refused!(device.matmul(&many, &one), ShapeMismatch, "`b` must have shape (4, 3, 3)", "`broadcast`");
    refused!(device.solve(&one, &many), ShapeMismatch, "`a`", "`broadcast`");
    refused!(device.inverse_gradient(&one, &many, None), ShapeMismatch, "`y`", "`broadcast`");
}

fn an_untyped_call_checks_types_and_operands(rig: &Rig) {
    let (device, shape) = (&rig.device, Shape::new(1, 2, 2));
    let (single, half) = (sevens(device, shape), device.zeros::<f16>(shape).unwrap());
    let mut y = sevens(device, shape);
    let mut run = |task, inputs: &[untyped::Input<'_>]| {
        untyped::run(device, task, inputs, &mut [y.view_mut().into()], Some(&mut device.status(1).unwrap()))
    };
    refused!(run(Task::SpdInverse, &[half.view().into()]), Unsupported, "`a` of type f16");
    refused!(run(Task::Inverse, &[half.view().into()]), Unsupported, "`y` of type f32, beside f16");
    refused!(run(Task::Solve, &[single.view().into()]), Unsupported, "1 inputs, rather than 2");
    refused!(run(Task::Copy, &[single.view().into()]), Unsupported, "1 statuses, rather than 0");
    assert_eq!(y.to_vec().unwrap(), [7.0; 4]);
}

fn lengths_that_do_not_fit(rig: &Rig) {
    let device = &rig.device;
    let mut flat = sevens(device, Shape::new(1, 1, 7));
    refused!(device.upload(&[0f32; 7], Shape::new(2, 2, 2)), LengthMismatch, "upload", "8", "7");
    refused!(device.upload_packed(&[0f32; 7], 1, 3), LengthMismatch, "6", "7");
    refused!(PackedRef::new(&flat, 3), ShapeMismatch, "(1, 1, 6)", "(1, 1, 7)");
    refused!(flat.view_mut().copy_from_slice(&[0.0; 8]), LengthMismatch, "7", "8");
    refused!(flat.view().copy_to_slice(&mut [0.0; 6]), LengthMismatch, "7", "6");

    let (sizes, status) = (device.mixed_sizes(&[2, 1]).unwrap(), &mut device.status(2).unwrap());
    refused!(device.inverse_mixed(&sizes, &flat), LengthMismatch, "inverse_mixed", "5", "7");
    refused!(device.inverse_mixed_in_place(&sizes, &mut flat, status), LengthMismatch, "5", "7");
    let [blocks, vector] = [5, 3].map(|len| device.zeros(Shape::new(1, 1, len)).unwrap());
    refused!(device.matvec_mixed(&sizes, &flat, &vector), LengthMismatch, "matvec_mixed", "`a`", "5", "7");
    refused!(device.matvec_mixed(&sizes, &blocks, &flat), LengthMismatch, "`x`", "3", "7");
    refused!(device.matvec_mixed_into(&sizes, &blocks, &vector, &mut flat), LengthMismatch, "`y`", "3", "7");
    assert_eq!(flat.to_vec().unwrap(), [7.0; 7]);
}

fn views_beyond_their_memory(rig: &Rig) {
    let a = sevens(&rig.device, Shape::new(2, 3, 3));
    let (view, shape) = (a.view(), a.shape());
    refused!(view.matrices(1..3), OutOfBounds, "1..3", "2");
    refused!(view.block(..=usize::MAX, ..), OutOfBounds, "rows");
    refused!(view.strided(1, shape, Strides::row_major(shape)), OutOfBounds, "1..19", "18");
    refused!(view.strided(0, shape, Strides::new(-9, 3, 1)), OutOfBounds, "-9");
    refused!(view.strided(usize::MAX, shape, Strides::new(isize::MAX, isize::MIN, isize::MAX)), OutOfBounds);
    for pointer in [ptr::null(), view.as_ptr().wrapping_byte_add(2)] {
        // SAFETY: it is refused before any use.
        let view = unsafe { BatchRef::from_raw_parts(&rig.device, pointer, shape, view.strides()) };
        refused!(view, Unsupported, "aligned");
    }
}

fn outputs_that_overlap(rig: &Rig) {
    let (device, shape) = (&rig.device, Shape::new(2, 2, 2));
    let mut memory = sevens(device, Shape::new(3, 2, 2));
    refused!(memory.view_mut().strided(0, shape, Strides::new(0, 2, 1)), Overlap, "itself");
    refused!(memory.view_mut().strided(0, shape, Strides::new(4, 1, 1)), Overlap, "itself");

    let (pointer, strides) = (memory.view_mut().as_mut_ptr(), Strides::row_major(shape));
    // SAFETY: all three lie in `memory`, and the calls that would alias them are refused.
    let (a, mut shifted, mut status_within) = unsafe {
        (
            BatchRef::from_raw_parts(device, pointer, shape, strides).unwrap(),
            BatchMut::from_raw_parts(device, pointer.wrapping_add(4), shape, strides).unwrap(),
            Status::from_raw_parts(device, pointer.wrapping_add(10).cast(), 2).unwrap(),
        )
    };
    refused!(device.inverse_into(a, &mut shifted, &mut device.status(2).unwrap()), Overlap, "`y`", "`a`");
    refused!(device.matmul_into(a, a, &mut shifted, MatmulOptions::new()), Overlap, "`c`");
    refused!(device.inverse_in_place(&mut shifted, &mut status_within), Overlap, "`status`");
    assert_eq!(memory.to_vec().unwrap(), [7.0; 12]);
}

fn sizes_beyond_the_limits(rig: &Rig) {
    let device = &rig.device;
    refused!(device.zeros::<f32>(Shape::new(usize::MAX / 2, 2, 2)), SizeOverflow);
    refused!(device.upload::<f64>(&[], Shape::new(1 << 32, 1 << 16, 1 << 16)), SizeOverflow);
    refused!(device.zeros_packed::<f32>(1, usize::MAX), SizeOverflow);
    refused!(device.status(usize::MAX), SizeOverflow);
    refused!(device.zeros::<f32>(Shape::new(1 << 46, 4, 4)), OutOfMemory, "4503599627370496");
    refused!(device.mixed_sizes(&[3, 129]), TooLarge, "129", "128");

    let one = sevens(device, Shape::new(1, 1, 1));
    let shape = Shape::new(1 << 20, MAX_ORDER + 1, MAX_ORDER + 1);
    let a = one.view().strided(0, shape, Strides::new(0, 0, 0)).unwrap();
    refused!(device.inverse(a), TooLarge, "8193", "8192");
    refused!(device.cholesky(a, Triangle::Lower), TooLarge, "8193", "8192");
    refused!(device.solve(a, a), TooLarge, "8193", "8192");
    refused!(device.slogdet(a), TooLarge, "8193", "8192");
    refused!(device.inverse_gradient(a, a, None), TooLarge, "8193", "8192");
    assert_still_works(device);
}

fn combinations_that_are_not_offered(rig: &Rig) {
    let (device, shape) = (&rig.device, Shape::new(1, 2, 2));
    let (a, mut c) = (device.zeros::<f16>(shape).unwrap(), sevens(device, shape));
    let native = MatmulOptions::new().compute(Compute::Native);
    refused!(device.matmul_into(&a, &a, &mut c, native), Unsupported, "Native", "f16", "f32");
    assert_eq!(c.to_vec().unwrap(), [7.0; 4]);

    let other = device.fork().unwrap();
    refused!(
        device.inverse_mixed(&device.mixed_sizes(&[2]).unwrap(), c.view().transposed()),
        Unsupported,
        "contiguous"
    );
    refused!(device.inverse_mixed(&other.mixed_sizes(&[2]).unwrap(), &c), WrongDevice, "`sizes`");
    refused!(device.with_workspace(other.workspace(256).unwrap()), WrongDevice, "`workspace`");
    if !rig.is_cpu() {
        refused!(BatchRef::from_slice(device, &[0f32; 4], shape), WrongDevice, "cpu");
    }
}

#[test]
fn a_missing_gpu_is_named_and_only_auto_falls_back() {
    refused!(Device::cuda(1000), Unavailable, "cuda:1000");
    let expected = Device::cuda(0).map_or(warpmat::DeviceKind::Cpu, |gpu| gpu.kind());
    assert_eq!(Device::auto().unwrap().kind(), expected);
}
