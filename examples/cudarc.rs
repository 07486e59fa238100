//! warpmat inside a cudarc program: on its stream and in its memory, with no copy and no wait.

use std::error::Error;

use cudarc::driver::{CudaContext, DevicePtr, DevicePtrMut};
use warpmat::{BatchMut, BatchRef, Device, Shape, Status, Strides};

const COUNT: usize = 100_000;

fn main() -> Result<(), Box<dyn Error>> {
    // The program's own stream and buffers.
    let stream = CudaContext::new(0)?.new_stream()?;
    let matrices: Vec<f32> = (0..COUNT).flat_map(|m| [1.0, m as f32, 0.0, 2.0]).collect();
    let a = stream.clone_htod(&matrices)?;
    let mut y = stream.alloc_zeros::<f32>(matrices.len())?;
    let mut statuses = stream.clone_htod(&vec![-1i32; COUNT])?;

    // SAFETY: cudarc uses the primary context, and `stream` outlives `device`.
    let device = unsafe { Device::from_raw_stream(0, stream.cu_stream().cast())? };
    {
        // When these guards drop, cudarc notes that the work queued so far uses the buffers.
        let (a, _reading) = a.device_ptr(&stream);
        let (y, _writing) = y.device_ptr_mut(&stream);
        let (statuses, _writing) = statuses.device_ptr_mut(&stream);

        let shape = Shape::new(COUNT, 2, 2);
        // SAFETY: each buffer has this size, and is used and freed only on this stream.
        let (a, y, mut status) = unsafe {
            (
                BatchRef::from_raw_parts(&device, a as *const f32, shape, Strides::row_major(shape))?,
                BatchMut::from_raw_parts(&device, y as *mut f32, shape, Strides::row_major(shape))?,
                Status::from_raw_parts(&device, statuses as *mut i32, COUNT)?,
            )
        };
        device.inverse_into(a, y, &mut status)?;
    }

    // The same stream, so these copies come after the inverse.
    let (inverses, statuses) = (stream.clone_dtoh(&y)?, stream.clone_dtoh(&statuses)?);
    stream.synchronize()?;
    assert!(statuses.iter().all(|&status| status == 0));
    assert!(inverses.into_iter().eq((0..COUNT).flat_map(|m| [1.0, m as f32 / -2.0, 0.0, 0.5])));
    println!("Inverted {COUNT} matrices in cudarc's memory, on {}", device.name());
    Ok(())
}
