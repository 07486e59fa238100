//! Drops and first uses during a graph capture. tests/suite/load/capture.rs has them on a real GPU.

use std::ptr;

use super::mock::{Mock, device, with_and_without_pools};
use super::model::Model;
use crate::backend::cuda::driver::types::Handle;
use crate::{Batch, Device, Error, Shape};

/// Runs `test` with a device on a stream of the program's, which is destroyed afterwards.
fn on_a_borrowed_stream(models: impl IntoIterator<Item = Model>, test: impl Fn(&Mock, Handle, Device)) {
    for model in models {
        let mock = Mock::new(model);
        let stream = mock.model().new_stream();
        test(&mock, stream, device(mock.context().unwrap(), Some(stream)).unwrap());
        mock.model().destroy_stream(stream);
        mock.assert_clean();
        assert!(mock.model().threads_are_as_they_were());
    }
}

/// Its zeroing is still in flight.
fn batch(device: &Device) -> Batch<f32> {
    device.zeros(Shape::new(1, 2, 2)).unwrap()
}

/// The nodes that `work` records.
fn capture(mock: &Mock, stream: Handle, work: impl FnOnce()) -> Vec<&'static str> {
    mock.model().begin_capture(stream);
    work();
    mock.model().end_capture()
}

#[test]
fn a_dropped_batch_is_freed_by_the_next_wait_allocation_or_drop() {
    on_a_borrowed_stream(with_and_without_pools(), |mock, stream, device| {
        let drop_two_in_a_capture = || {
            let (here, there) = (batch(&device), batch(&device));
            let before = mock.model().allocations();
            let nodes = capture(mock, stream, || {
                drop(here);
                mock.on_another_thread(|| drop(there));
            });
            assert_eq!((nodes, mock.model().allocations()), (vec![], before));
        };
        drop_two_in_a_capture();
        device.synchronize().unwrap();
        assert_eq!(mock.model().allocations(), 0);

        drop_two_in_a_capture();
        let last = batch(&device);
        assert_eq!(mock.model().allocations(), 1);

        drop_two_in_a_capture();
        drop(last);
        assert_eq!(mock.model().allocations(), 0);
    });
}

#[test]
fn a_batch_can_take_its_device_with_it() {
    on_a_borrowed_stream(with_and_without_pools(), |mock, stream, device| {
        let last = batch(&device);
        drop(device);
        assert!(capture(mock, stream, || drop(last)).is_empty());
    });
}

#[test]
fn another_queue_lives_and_dies_beside_a_capture() {
    on_a_borrowed_stream(with_and_without_pools(), |mock, stream, _| {
        let life = || {
            let other = device(mock.context().unwrap(), None).unwrap();
            other.inverse(&batch(&other)).unwrap().check().unwrap();
            let staging = other.backend.memory().allocate_staging(4).unwrap();
            // SAFETY: it was just allocated, and nothing uses it.
            unsafe { other.backend.memory().free_staging(staging, 4) };
        };
        assert!(capture(mock, stream, life).is_empty());
        assert!(capture(mock, stream, || mock.on_another_thread(life)).is_empty());
    });
}

#[test]
fn the_default_stream_is_not_used_while_a_capture_blocks_it() {
    on_a_borrowed_stream(with_and_without_pools(), |mock, stream, _| {
        let default = device(mock.context().unwrap(), Some(ptr::null_mut())).unwrap();
        let last = batch(&default);
        assert!(capture(mock, stream, || drop((default, last))).is_empty());
        mock.model().destroy_stream(ptr::null_mut());
    });
}

#[test]
fn a_kernel_can_be_loaded_during_a_capture() {
    on_a_borrowed_stream(with_and_without_pools(), |mock, stream, device| {
        let (mut a, mut status) = (batch(&device), device.status(1).unwrap());
        let nodes = capture(mock, stream, || device.inverse_in_place(&mut a, &mut status).unwrap());
        assert_eq!(nodes, ["cuLaunchKernel"]);
    });
}

#[test]
fn a_graph_frees_what_it_allocates_and_nothing_of_another_graphs() {
    on_a_borrowed_stream([Model::default()], |mock, stream, device| {
        let mut kept = None;
        let nodes = capture(mock, stream, || {
            drop(device.workspace(4).unwrap());
            kept = Some(device.workspace(4).unwrap());
        });
        assert_eq!(nodes, ["cuMemAllocFromPoolAsync", "cuMemFreeAsync", "cuMemAllocFromPoolAsync"]);
        assert!(capture(mock, stream, || drop(kept)).is_empty());
    });
}

#[test]
fn without_pools_a_graph_cannot_allocate() {
    on_a_borrowed_stream([Model { has_pools: false, ..Model::default() }], |mock, stream, device| {
        let refused = || assert!(matches!(device.workspace(4), Err(Error::Unsupported { .. })));
        assert!(capture(mock, stream, refused).is_empty());
    });
}
