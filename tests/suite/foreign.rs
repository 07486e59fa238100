//! warpmat inside a program that has its own memory, streams and contexts, here from cudarc.

use std::ptr;
use std::sync::Arc;

use cudarc::driver::{CudaContext, CudaGraph, CudaStream, DevicePtr, DevicePtrMut, result, sys};
use fastrand::Rng;
use warpmat::{BatchMut, BatchRef, Device, Shape, Status, Strides};

use crate::harness::{Call, Rig, each};
use crate::reference::{Type, Verdict};

on_the_gpu!(Shared: memory_and_streams_can_be_borrowed, the_current_context_is_left_alone);
// A capture is broken by any thread that waits for the whole context.
on_the_gpu!(Alone: every_operation_replays_from_a_graph, mixed_sizes_replay_from_a_graph);

fn device_on(stream: &CudaStream) -> Device {
    // SAFETY: the streams here are of the primary context, and are dropped after their devices.
    unsafe { Device::from_raw_stream(0, stream.cu_stream().cast()) }.unwrap()
}

/// Nothing waits between cudarc's copies and warpmat's kernel: only the stream orders them.
fn memory_and_streams_can_be_borrowed(rig: &Rig) {
    let context = CudaContext::new(0).unwrap();
    let shape = Shape::new(rig.by_effort(1000, 1000, 1_000_000), 2, 2);
    let strides = Strides::row_major(shape);
    for stream in [context.new_stream().unwrap(), context.default_stream()] {
        let source = stream.clone_htod(&[0.0f32, 2.0, 4.0, 1.0].repeat(shape.count)).unwrap();
        let mut y = stream.alloc_zeros::<f32>(source.len()).unwrap();
        let mut status = stream.clone_htod(&vec![-7i32; shape.count]).unwrap();
        let device = device_on(&stream);
        let a = stream.clone_dtod(&source).unwrap();
        {
            let (a, _reading) = a.device_ptr(&stream);
            let (y, _writing) = y.device_ptr_mut(&stream);
            let (status, _reporting) = status.device_ptr_mut(&stream);
            // SAFETY: the three allocations have these sizes, and are used only on this stream.
            let (a, y, mut status) = unsafe {
                (
                    BatchRef::from_raw_parts(&device, a as *const f32, shape, strides).unwrap(),
                    BatchMut::from_raw_parts(&device, y as *mut f32, shape, strides).unwrap(),
                    Status::from_raw_parts(&device, status as *mut i32, shape.count).unwrap(),
                )
            };
            device.inverse_into(a, y, &mut status).unwrap();
        }
        // The stream and the memory are still cudarc's after this.
        drop(device);
        let (y, status) = (stream.clone_dtoh(&y).unwrap(), stream.clone_dtoh(&status).unwrap());
        stream.synchronize().unwrap();
        assert!(y == [-0.125, 0.25, 0.5, 0.0].repeat(shape.count));
        assert!(status.iter().all(|&status| status == 0));
    }
}

fn the_current_context_is_left_alone(_: &Rig) {
    let life_cycle = || {
        let before = result::ctx::get_current().unwrap();
        let after = |step| assert_eq!(result::ctx::get_current().unwrap(), before, "after {step}");
        let device = Device::cuda(0).unwrap();
        after("opening");
        let fork = device.fork().unwrap();
        after("forking");
        let a = fork.upload(&[4.0f32], Shape::new(1, 1, 1)).unwrap();
        after("uploading");
        let y = fork.inverse(&a).unwrap().check().unwrap();
        after("inverting");
        assert_eq!(y.to_vec().unwrap(), [0.25]);
        after("downloading");
        fork.zeros::<f32>(Shape::new(1 << 46, 4, 4)).unwrap_err();
        after("failing");
        drop((device, fork, a, y));
        after("dropping");
        before
    };
    std::thread::spawn(move || assert_eq!(life_cycle(), None)).join().unwrap();
    for context in [CudaContext::new(0), CudaContext::new_non_primary(0, 0)] {
        let context = context.unwrap();
        context.bind_to_thread().unwrap();
        assert_eq!(life_cycle(), Some(context.cu_ctx()));
    }
}

/// The graph of what `enqueue` queues, which must not allocate. Waiting would break the capture.
fn capture(
    stream: &Arc<CudaStream>,
    enqueue: impl FnOnce() -> warpmat::Result<()>,
) -> Result<CudaGraph, String> {
    stream.begin_capture(sys::CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_GLOBAL).unwrap();
    let queued = enqueue();
    let graph = stream.end_capture(sys::CUgraphInstantiate_flags(0));
    queued.map_err(|error| error.to_string())?;
    let graph = graph.map_err(|error| error.to_string())?.unwrap();

    let mut count = 0;
    // SAFETY: the graph is alive, and a null array asks only for the count.
    unsafe { sys::cuGraphGetNodes(graph.cu_graph(), ptr::null_mut(), &raw mut count) }.result().unwrap();
    assert!(count > 0, "the work did not go to the borrowed stream");
    let mut nodes = vec![ptr::null_mut(); count];
    // SAFETY: the array has room for `count` nodes.
    unsafe { sys::cuGraphGetNodes(graph.cu_graph(), nodes.as_mut_ptr(), &raw mut count) }.result().unwrap();
    for node in nodes {
        let mut kind = sys::CUgraphNodeType::CU_GRAPH_NODE_TYPE_EMPTY;
        // SAFETY: the node is of a live graph.
        unsafe { sys::cuGraphNodeGetType(node, &raw mut kind) }.result().unwrap();
        assert_ne!(kind, sys::CUgraphNodeType::CU_GRAPH_NODE_TYPE_MEM_ALLOC);
    }
    Ok(graph)
}

/// What does not fit on chip takes a workspace of the caller's.
fn every_operation_replays_from_a_graph(rig: &Rig) {
    let stream = CudaContext::new(0).unwrap().new_stream().unwrap();
    let plain = device_on(&stream);
    let supplied = plain.with_workspace(plain.workspace(16 << 20).unwrap()).unwrap();
    for (suite, op) in crate::every_operation() {
        let calls = [4, 32, 128, 200].map(|n| Call::new(op, Type::F32, n));
        each(calls.into_iter().chain([calls[1].in_place()]), |call| -> Verdict {
            let device = if op.fits_on_chip(rig, call.n) { &plain } else { &supplied };
            let mut prepared = call.prepare(device, &suite.benign(&mut Rng::with_seed(0), call, 3));
            prepared.enqueue(device).unwrap();
            let warm_up = prepared.answers()?;
            let graph = capture(&stream, || prepared.enqueue(device))?;
            for replay in 0..2 {
                prepared.restore();
                graph.launch().unwrap();
                let same =
                    prepared.answers()?.iter().zip(&warm_up).all(|(ours, theirs)| ours.same_bits(theirs));
                assert!(same, "{call:?}: replay {replay} gave other bits");
            }
            Ok(())
        });
    }
}

fn mixed_sizes_replay_from_a_graph(_: &Rig) {
    let stream = CudaContext::new(0).unwrap().new_stream().unwrap();
    let device = device_on(&stream);
    let (sizes, mut status) = (device.mixed_sizes(&[2, 0, 1]).unwrap(), device.status(3).unwrap());
    let (values, inverses) = ([0.0f32, 2.0, 4.0, 1.0, 8.0], [-0.125, 0.25, 0.5, 0.0, 0.125]);
    let mut a = device.upload(&values, Shape::new(1, 1, 5)).unwrap();
    device.inverse_mixed_in_place(&sizes, &mut a, &mut status).unwrap();
    let graph = capture(&stream, || device.inverse_mixed_in_place(&sizes, &mut a, &mut status)).unwrap();
    for expected in [inverses, values, inverses] {
        assert_eq!(a.to_vec().unwrap(), expected);
        graph.launch().unwrap();
    }
    status.check().unwrap();
}
