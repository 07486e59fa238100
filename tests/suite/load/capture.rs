//! What a garbage collector or another thread may do while a graph is captured.

use std::sync::Arc;
use std::{ptr, thread};

use cudarc::driver::{CudaContext, CudaGraph, CudaStream, sys};
use warpmat::{Batch, BatchMut, BatchRef, Device, Error, Pipeline, Shape};

use super::gauge::Gauge;
use crate::harness::Rig;

on_the_gpu!(
    Alone: a_dropped_batch_is_freed,
    a_last_batch_is_freed_after_its_work,
    another_queue_is_free_to_work,
    a_graph_allocates_only_from_a_pool,
    kernels_can_be_loaded,
);

/// Far more than the driver takes for a graph or a module.
const BYTES: usize = 256 << 20;

fn large(device: &Device) -> Batch<f32> {
    device.zeros(Shape::new(BYTES / 64, 4, 4)).unwrap()
}

fn here(work: Box<dyn FnOnce() + Send + '_>) {
    work();
}

fn on_another_thread(work: Box<dyn FnOnce() + Send + '_>) {
    thread::scope(|scope| _ = scope.spawn(work));
}

/// A program that captures graphs from its own stream.
struct Program {
    stream: Arc<CudaStream>,
    gauge: Gauge,
}

impl Program {
    fn new(rig: &Rig) -> Self {
        Self { stream: CudaContext::new(0).unwrap().new_stream().unwrap(), gauge: Gauge::new(&rig.device) }
    }

    fn device(&self) -> Device {
        // SAFETY: the stream is of the primary context, and outlives the devices. Each graph is
        // launched on it, while the batches that it uses are alive.
        unsafe { Device::from_raw_stream(0, self.stream.cu_stream().cast()) }.unwrap()
    }

    /// In the strictest mode, in which a forbidden call of any thread spoils the capture.
    fn capture(&self, work: impl FnOnce()) -> CudaGraph {
        self.stream.begin_capture(sys::CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_GLOBAL).unwrap();
        work();
        self.stream.end_capture(sys::CUgraphInstantiate_flags(0)).expect("the capture is corrupted").unwrap()
    }

    /// Captures an inverse, with `disturbance` before it, and checks the graph.
    fn survives(&self, device: &Device, disturbance: impl FnOnce()) {
        let (mut a, mut status) =
            (device.upload(&[4.0f32], Shape::new(1, 1, 1)).unwrap(), device.status(1).unwrap());
        let graph = self.capture(|| {
            disturbance();
            device.inverse_in_place(&mut a, &mut status).unwrap();
        });
        for expected in [0.25, 4.0] {
            graph.launch().unwrap();
            assert_eq!(a.to_vec().unwrap(), [expected]);
        }
    }

    /// `work` must have some large batch alive when it calls its argument, and none afterwards.
    fn leaks_nothing(&self, work: impl FnOnce(&dyn Fn())) {
        let before = self.gauge.in_use();
        work(&|| assert!(self.gauge.in_use() > before + BYTES / 2, "the gauge does not see the batch"));
        // This also waits for the queues that are gone.
        self.stream.context().synchronize().unwrap();
        let after = self.gauge.in_use();
        assert!(after < before + BYTES / 2, "device memory grew from {before} to {after}");
    }
}

fn a_dropped_batch_is_freed(rig: &Rig) {
    let program = Program::new(rig);
    let device = program.device();
    // SAFETY: the default stream lasts for good.
    let default = unsafe { Device::from_raw_stream(0, ptr::null_mut()) }.unwrap();
    for owner in [&device, &rig.device, &default] {
        for run in [here, on_another_thread] {
            program.leaks_nothing(|is_seen| {
                let batch = large(owner);
                owner.synchronize().unwrap();
                is_seen();
                program.survives(&device, || run(Box::new(|| drop(batch))));
                owner.synchronize().unwrap();
            });
        }
    }
}

/// The batch takes its device with it, so no later call can free it.
fn a_last_batch_is_freed_after_its_work(rig: &Rig) {
    let program = Program::new(rig);
    let device = program.device();
    for run in [here, on_another_thread] {
        program.leaks_nothing(|is_seen| {
            let owner = program.device();
            let (mut batch, mut status) = (large(&owner), owner.status(BYTES / 64).unwrap());
            let (mut small, mut small_status) =
                (device.zeros::<f32>(Shape::new(1, 4, 4)).unwrap(), device.status(1).unwrap());
            device.inverse_in_place(&mut small, &mut small_status).unwrap();
            owner.inverse_in_place(&mut batch, &mut status).unwrap();
            owner.synchronize().unwrap();
            is_seen();

            (0..800).for_each(|_| owner.inverse_in_place(&mut batch, &mut status).unwrap());
            let finished = program.stream.record_event(None).unwrap();
            assert!(!finished.is_complete(), "no work is in flight");
            let mut was_waited_for = false;
            program.capture(|| {
                run(Box::new(|| drop((owner, batch, status))));
                was_waited_for = is_complete_during_a_capture(finished.cu_event());
                device.inverse_in_place(&mut small, &mut small_status).unwrap();
            });
            assert!(was_waited_for, "the memory was freed under the work queued before the capture");
        });
    }
}

fn is_complete_during_a_capture(event: sys::CUevent) -> bool {
    let mut mode = sys::CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_RELAXED;
    // SAFETY: the event is alive, and was recorded before the capture.
    unsafe {
        sys::cuThreadExchangeStreamCaptureMode(&mut mode).result().unwrap();
        let answer = sys::cuEventQuery(event);
        sys::cuThreadExchangeStreamCaptureMode(&mut mode).result().unwrap();
        answer == sys::CUresult::CUDA_SUCCESS
    }
}

/// Streams, device memory and staging memory all come and go.
fn another_queue_is_free_to_work(rig: &Rig) {
    let life = || {
        let (other, host, shape) = (Device::cuda(0).unwrap(), Device::cpu(), Shape::new(1000, 1, 1));
        let (_batch, a, mut y) = (large(&other), [2.0f32; 1000], [0.0f32; 1000]);
        assert_eq!(
            other.inverse(&other.upload(&a, shape).unwrap()).unwrap().check().unwrap().to_vec().unwrap(),
            [0.5; 1000]
        );
        let (from, to) = (
            BatchRef::from_slice(&host, &a, shape).unwrap(),
            BatchMut::from_slice(&host, &mut y, shape).unwrap(),
        );
        let mut pipeline = Pipeline::new(&[other], 1 << 20).unwrap();
        pipeline
            .run([from], [to], None, |device, [a], [y], status| device.inverse_into(a, y, status))
            .unwrap();
        assert_eq!(y, [0.5; 1000]);
    };
    let program = Program::new(rig);
    for run in [here, on_another_thread] {
        program.leaks_nothing(|_| program.survives(&program.device(), || run(Box::new(life))));
    }
}

/// Above n = 192 an inverse without a workspace allocates one and frees it.
fn a_graph_allocates_only_from_a_pool(rig: &Rig) {
    let (program, n) = (Program::new(rig), 200);
    let diagonal =
        |value: f32| Vec::from_iter((0..n * n).map(|at| if at % (n + 1) == 0 { value } else { 0.0 }));
    let device = program.device();
    let (mut a, mut status) =
        (device.upload(&diagonal(4.0), Shape::new(1, n, n)).unwrap(), device.status(1).unwrap());
    device.inverse_in_place(&mut a, &mut status).unwrap();
    if !program.gauge.has_pool() {
        return program.survives(&device, || {
            let refusal = device.inverse_in_place(&mut a, &mut status).unwrap_err();
            assert!(matches!(refusal, Error::Unsupported { .. }), "{refusal}");
        });
    }
    let graph = program.capture(|| device.inverse_in_place(&mut a, &mut status).unwrap());
    for expected in [4.0, 0.25] {
        graph.launch().unwrap();
        assert!(a.to_vec().unwrap() == diagonal(expected));
    }
}

/// These tests make no call before they capture it.
fn kernels_can_be_loaded(_: &Rig) {
    super::in_a_new_process("load::capture::a_dropped_batch_is_freed::cuda");
    super::in_a_new_process("load::capture::another_queue_is_free_to_work::cuda");
}
