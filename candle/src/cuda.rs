//! Tensors on a GPU.

use candle_core::cuda::cudarc::driver::{DevicePtr, DevicePtrMut};
use candle_core::{CudaStorage, Error, Layout, Result};
use warpmat::{BatchMut, BatchRef, Device, Shape, Strides};

use crate::layout::matrices;
use crate::storage::{Float, Storage};

impl Storage for CudaStorage {
    fn compute<T: Float>(
        inputs: &[(&Self, &Layout)],
        shape: Shape,
        run: impl for<'a> FnOnce(&'a Device, &[BatchRef<'a, T>], BatchMut<'a, T>) -> warpmat::Result<()>,
    ) -> Result<Self> {
        let (first, _) = inputs[0];
        let stream = first.device.cuda_stream();
        let ordinal = stream.context().ordinal();
        // SAFETY: cudarc works in the primary context. The device ends with this call, so it is
        // outlived by `stream` and stays on this thread, as a per-thread stream needs.
        let device = unsafe { Device::from_raw_stream(ordinal, stream.cu_stream().cast()) };
        let device = device.map_err(Error::wrap)?;

        // Dropping a guard tells cudarc's other streams that the work on its slice has been queued.
        let (mut views, mut guards) = (Vec::new(), Vec::new());
        for (storage, layout) in inputs {
            let elements = storage.as_cuda_slice::<T>()?;
            let (address, guard) = elements.device_ptr(&stream);
            guards.push(guard);
            let flat = Shape::new(1, 1, elements.len());
            // SAFETY: this is the whole slice, which candle writes and frees in stream order.
            let whole =
                unsafe { BatchRef::from_raw_parts(&device, address as _, flat, Strides::row_major(flat)) };
            views.push(matrices(whole.map_err(Error::wrap)?, layout)?);
        }

        // SAFETY: `run` writes every element, and if it fails the slice is dropped unread.
        let mut output = unsafe { first.device.alloc::<T>(shape.count * shape.rows * shape.columns)? };
        let (address, guard) = output.device_ptr_mut(&stream);
        // SAFETY: this is the whole slice, which nothing else has seen and is freed in stream order.
        unsafe { BatchMut::from_raw_parts(&device, address as _, shape, Strides::row_major(shape)) }
            .and_then(|output| run(&device, &views, output))
            .map_err(Error::wrap)?;
        drop(guard);
        Ok(Self::wrap_cuda_slice(output, first.device.clone()))
    }
}
