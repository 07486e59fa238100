//! A GPU, with warpmat and its peers on one stream, timed by events.

use std::cell::RefCell;
use std::sync::Arc;

use anyhow::Result;
use cudarc::driver::sys::{self, CUevent_flags};
use cudarc::driver::{CudaContext, CudaSlice, CudaStream, result};
use warpmat::Device;

use super::cpu::Cpu;
use super::interface::{Machine, Step};
use crate::base::memory::Span;

/// Clearing so much keeps the GPU busy while the host queues the timed runs behind it.
const HEAD_START_BYTES: usize = 512 << 20;

pub struct Cuda {
    head_start: RefCell<CudaSlice<u8>>,
    device: Device,
    /// Last, so that it outlives the device.
    stream: Arc<CudaStream>,
}

impl Cuda {
    pub fn open() -> Result<Self> {
        Device::cuda_count()?; // says why there is no GPU, where cudarc would panic
        let context = CudaContext::new(0)?;
        // SAFETY: there is one stream, so no slice needs events to order its uses.
        unsafe { context.disable_event_tracking() };
        let stream = context.new_stream()?;
        // SAFETY: the stream is of the primary context, and the device and its batches are dropped first.
        let device = unsafe { Device::from_raw_stream(0, stream.cu_stream().cast())? };
        let head_start = RefCell::new(stream.alloc_zeros(HEAD_START_BYTES)?);
        Ok(Self { head_start, device, stream })
    }
}

impl Machine for Cuda {
    fn device(&self) -> &Device {
        &self.device
    }

    fn describe(&self) -> Result<String> {
        let mut version = 0;
        // SAFETY: it writes one integer.
        unsafe { sys::cuDriverGetVersion(&mut version).result()? };
        Ok(format!("{}, CUDA {}.{}", self.device.name(), version / 1000, version % 1000 / 10))
    }

    fn copy(&self, source: Span, target: Span) -> Result<()> {
        let (from, to) = (source.pointer::<u8>() as u64, target.pointer::<u8>() as u64);
        // SAFETY: both spans are live device memory of this length.
        Ok(unsafe {
            result::memcpy_dtod_async(to, from, source.bytes().min(target.bytes()), self.stream.cu_stream())
        }?)
    }

    fn poison(&self, span: Span) -> Result<()> {
        // SAFETY: the span is live device memory.
        Ok(unsafe {
            result::memset_d8_async(
                span.pointer::<u8>() as u64,
                u8::MAX,
                span.bytes(),
                self.stream.cu_stream(),
            )
        }?)
    }

    fn time(&self, runs: usize, prepare: Step<'_>, run: Step<'_>) -> Result<Vec<f64>> {
        let event = || self.stream.context().new_event(Some(CUevent_flags::CU_EVENT_DEFAULT));
        let events = (0..runs).map(|_| Ok((event()?, event()?))).collect::<Result<Vec<_>>>()?;
        self.stream.memset_zeros(&mut *self.head_start.borrow_mut())?;
        for (start, end) in &events {
            prepare()?;
            start.record(&self.stream)?;
            run()?;
            end.record(&self.stream)?;
        }
        events.iter().map(|(start, end)| Ok(f64::from(start.elapsed_ms(end)?) * 1e3)).collect()
    }

    fn two_way_time(&self, bytes: usize) -> Result<f64> {
        const COPIES: usize = 8;
        let (context, bytes) = (self.stream.context(), bytes / COPIES);
        let (up, down) = (&self.stream, context.new_stream()?);
        let (mut uploaded, downloaded) = (up.alloc_zeros::<u8>(bytes)?, down.alloc_zeros::<u8>(bytes)?);
        // SAFETY: the host never reads the bytes.
        let pinned = || unsafe { context.alloc_pinned_with_flags::<u8>(bytes, 0) };
        let (source, mut target) = (pinned()?, pinned()?);
        Cpu(Device::cpu()).median_time(&mut || Ok(()), &mut || {
            for _ in 0..COPIES {
                up.memcpy_htod(&source, &mut uploaded)?;
                down.memcpy_dtoh(&downloaded, &mut target)?;
            }
            up.synchronize()?;
            Ok(down.synchronize()?)
        })
    }

    fn stream(&self) -> Option<&Arc<CudaStream>> {
        Some(&self.stream)
    }
}
