//! warpmat inside a cust program: in its context, on its stream and in its buffers.

use std::error::Error;

use cust::memory::DeviceBuffer;
use cust::stream::{Stream, StreamFlags};
use warpmat::{BatchMut, BatchRef, Device, Shape, Status, Strides};

const COUNT: usize = 100_000;

fn main() -> Result<(), Box<dyn Error>> {
    // The program's own context, stream and buffers. cust's copies are on the default stream, with
    // which a stream of these flags takes turns.
    let _context = cust::quick_init()?;
    let stream = Stream::new(StreamFlags::DEFAULT, None)?;
    let matrices: Vec<f32> = (0..COUNT).flat_map(|m| [1.0, m as f32, 0.0, 2.0]).collect();
    let a = DeviceBuffer::from_slice(&matrices)?;
    let y = DeviceBuffer::from_slice(&vec![f32::NAN; matrices.len()])?;
    let statuses = DeviceBuffer::from_slice(&vec![-1i32; COUNT])?;

    // SAFETY: `quick_init` takes the primary context of GPU 0, and `stream` outlives `device`.
    let device = unsafe { Device::from_raw_stream(0, stream.as_inner().cast())? };
    {
        let shape = Shape::new(COUNT, 2, 2);
        let strides = Strides::row_major(shape);
        // SAFETY: each buffer has this size, and cust leaves it alone until the stream is waited for.
        let (a, y, mut status) = unsafe {
            (
                BatchRef::from_raw_parts(&device, a.as_device_ptr().as_ptr(), shape, strides)?,
                BatchMut::from_raw_parts(&device, y.as_device_ptr().as_mut_ptr(), shape, strides)?,
                Status::from_raw_parts(&device, statuses.as_device_ptr().as_mut_ptr(), COUNT)?,
            )
        };
        device.inverse_into(a, y, &mut status)?;
    }

    stream.synchronize()?;
    assert!(statuses.as_host_vec()?.iter().all(|&status| status == 0));
    assert!(y.as_host_vec()?.into_iter().eq((0..COUNT).flat_map(|m| [1.0, m as f32 / -2.0, 0.0, 0.5])));
    println!("Inverted {COUNT} matrices in cust's memory, on {}", device.name());
    Ok(())
}
