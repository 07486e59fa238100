//! NVIDIA GPUs. Nothing outside this folder names cust.

mod context;
mod driver;
mod images;
mod kernels;

use std::ffi::c_void;
use std::ptr;

use cust::stream::StreamFlags;
use cust::sys::{CU_MEMHOSTALLOC_PORTABLE, CUstream};
use warpmat_kernels::catalog::Kernel;

use self::context::Context;
pub(crate) use self::context::count;
use crate::backend::Memory;
use crate::backend::gpu::{Card, Grid, Queue};
use crate::{DeviceKind, Result};

/// A stream. All of a device's copies, allocations and kernels go on it.
pub(crate) struct Cuda {
    context: &'static Context,
    stream: CUstream,
    owns_stream: bool,
}

// SAFETY: a stream may be used from any thread. `Device::from_raw_stream` rules out the exception.
unsafe impl Send for Cuda {}
// SAFETY: as above.
unsafe impl Sync for Cuda {}

impl Cuda {
    /// A queue on the caller's `stream`, or on a new one.
    pub fn open(ordinal: usize, stream: Option<*mut c_void>) -> Result<Self> {
        let context = Context::of(ordinal)?;
        let (mut stream, owns_stream) = (stream.unwrap_or_default().cast(), stream.is_none());
        if owns_stream {
            let create = || {
                // SAFETY: the context is current.
                unsafe { driver::cuStreamCreate(&mut stream, StreamFlags::NON_BLOCKING.bits()) }
                    .check("cuStreamCreate")
            };
            context.within(create)?;
        }
        Ok(Self { context, stream, owns_stream })
    }
}

impl Drop for Cuda {
    fn drop(&mut self) {
        if self.owns_stream {
            // SAFETY: the stream is ours, and the driver lets the work on it finish.
            let _ = self
                .context
                .within(|| unsafe { driver::cuStreamDestroy_v2(self.stream) }.check("cuStreamDestroy"));
        }
    }
}

impl Queue for Cuda {
    fn kind(&self) -> DeviceKind {
        DeviceKind::Cuda(self.context.ordinal)
    }

    fn name(&self) -> &str {
        &self.context.name
    }

    fn card(&self) -> Card {
        self.context.card
    }

    fn fork(&self) -> Result<Self> {
        Self::open(self.context.ordinal, None)
    }

    fn synchronize(&self) -> Result<()> {
        // SAFETY: the stream is live.
        self.context
            .within(|| unsafe { driver::cuStreamSynchronize(self.stream) }.check("cuStreamSynchronize"))
    }

    unsafe fn launch<A>(&self, kernel: &Kernel<A>, grid: Grid, args: &A) -> Result<()> {
        let (blocks, shared_bytes) = (grid.blocks as u32, grid.shared_bytes as u32);
        let mut parameter = ptr::from_ref(args).cast_mut().cast();
        self.context.within(|| {
            let function = self.context.kernels.function(kernel, grid.variant)?;
            // SAFETY: the kernel's one parameter is an `A`, which the driver copies and the caller vouches for.
            unsafe {
                driver::cuLaunchKernel(
                    function,
                    blocks,
                    1,
                    1,
                    grid.threads,
                    1,
                    1,
                    shared_bytes,
                    self.stream,
                    &mut parameter,
                    ptr::null_mut(),
                )
            }
            .check("cuLaunchKernel")
        })
    }
}

impl Memory for Cuda {
    fn allocate(&self, bytes: usize) -> Result<usize> {
        let mut address = 0;
        self.context.within(|| {
            // SAFETY: the pool and the stream are live.
            unsafe { driver::cuMemAllocFromPoolAsync(&mut address, bytes, self.context.pool, self.stream) }
                .check_allocation("cuMemAllocFromPoolAsync", bytes)
        })?;
        Ok(address as usize)
    }

    unsafe fn free(&self, address: usize, _: usize) {
        // After a failure, the next call reports the cause.
        let _ = self.context.within(|| {
            // SAFETY: the caller vouches for the allocation.
            unsafe { driver::cuMemFreeAsync(address as u64, self.stream) }.check("cuMemFreeAsync")
        });
    }

    unsafe fn zero(&self, address: usize, bytes: usize) -> Result<()> {
        self.context.within(|| {
            // SAFETY: the caller vouches for the range.
            unsafe { driver::cuMemsetD8Async(address as u64, 0, bytes, self.stream) }.check("cuMemsetD8Async")
        })
    }

    unsafe fn write(&self, address: usize, source: &[u8]) -> Result<()> {
        // SAFETY: passed on, and `source` is borrowed until the wait.
        unsafe { self.start_write(address, source)? };
        self.synchronize()
    }

    unsafe fn read(&self, address: usize, target: &mut [u8]) -> Result<()> {
        // SAFETY: passed on, and `target` is borrowed until the wait.
        unsafe { self.start_read(address, target)? };
        self.synchronize()
    }

    unsafe fn start_write(&self, address: usize, source: *const [u8]) -> Result<()> {
        self.context.within(|| {
            // SAFETY: the caller vouches for both ranges.
            unsafe { driver::cuMemcpyHtoDAsync_v2(address as u64, source.cast(), source.len(), self.stream) }
                .check("cuMemcpyHtoDAsync")
        })
    }

    unsafe fn start_read(&self, address: usize, target: *mut [u8]) -> Result<()> {
        self.context.within(|| {
            // SAFETY: the caller vouches for both ranges.
            unsafe { driver::cuMemcpyDtoHAsync_v2(target.cast(), address as u64, target.len(), self.stream) }
                .check("cuMemcpyDtoHAsync")
        })
    }

    fn allocate_staging(&self, bytes: usize) -> Result<usize> {
        let mut memory = ptr::null_mut();
        // SAFETY: the context is current, and on success the memory is that long.
        unsafe {
            self.context.within(|| {
                driver::cuMemHostAlloc(&mut memory, bytes, CU_MEMHOSTALLOC_PORTABLE)
                    .check_allocation("cuMemHostAlloc", bytes)
            })?;
            memory.cast::<u8>().write_bytes(0, bytes);
        }
        Ok(memory.expose_provenance())
    }

    unsafe fn free_staging(&self, address: usize, _: usize) {
        let memory = ptr::with_exposed_provenance_mut(address);
        // SAFETY: it came from `allocate_staging`, and every copy has been waited for.
        let _ = self.context.within(|| unsafe { driver::cuMemFreeHost(memory) }.check("cuMemFreeHost"));
    }
}

#[cfg(test)]
pub(crate) mod tests {
    use std::io::{self, Write};

    use super::*;
    use crate::Error;

    /// The first GPU. Without one the test says that it is skipped, or fails if a GPU is required.
    pub fn gpu() -> Option<Cuda> {
        match Cuda::open(0, None) {
            Err(error @ Error::Unavailable { .. }) => {
                assert!(std::env::var_os("WARPMAT_REQUIRE_GPU").is_none_or(|value| value != "1"), "{error}");
                let _ = writeln!(
                    io::stderr(),
                    "SKIPPED {}: no GPU",
                    std::thread::current().name().unwrap_or_default()
                );
                None
            }
            other => Some(other.unwrap()),
        }
    }

    #[test]
    fn a_failed_compilation_carries_the_drivers_name_and_log() {
        let Some(gpu) = gpu() else { return };
        let ptx = c".version 7.8\n.target sm_80\n.address_size 64\n.visible .entry faulty() { nonsense; }\n";
        let Err(Error::Driver { name, log, .. }) = gpu.context.within(|| kernels::compile(ptx)) else {
            panic!("it compiled")
        };
        assert_eq!(name, "CUDA_ERROR_INVALID_PTX");
        assert!(log.contains("nonsense"), "{log}");
        gpu.synchronize().unwrap();
    }
}
