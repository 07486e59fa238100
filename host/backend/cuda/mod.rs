//! NVIDIA GPUs. Only `driver` knows where the driver's calls come from.

mod allocator;
mod compiled;
mod context;
mod driver;
pub mod generated;
mod hardware;
mod kernels;
pub mod ptx;
#[cfg(test)]
pub(crate) mod tests;

use std::ffi::c_void;
use std::ptr;
use std::sync::Arc;

use warpmat_kernels::catalog::Kernel;

use self::allocator::Allocator;
use self::context::Context;
use self::driver::types::{self, Address, Handle};
use self::driver::{Answer, Driver};
use crate::backend::Memory;
use crate::backend::gpu::fused::Generated;
use crate::backend::gpu::{Card, Grid, Queue};
use crate::{DeviceKind, Result};

/// The number of GPUs, or why none can be seen.
pub(crate) fn count() -> Result<usize> {
    hardware::count(hardware::driver("cuda")?, "cuda")
}

/// A stream. All of a device's copies, allocations and kernels go on it.
pub(crate) struct Cuda {
    context: &'static Context,
    stream: Handle,
    owns_stream: bool,
    allocator: Allocator,
}

// SAFETY: a stream may be used from any thread. `Device::from_raw_stream` rules out the exception.
unsafe impl Send for Cuda {}
// SAFETY: as above.
unsafe impl Sync for Cuda {}

impl Cuda {
    /// A queue on the caller's `stream`, or on a new one.
    pub fn open(ordinal: usize, stream: Option<*mut c_void>) -> Result<Self> {
        Self::new(Context::of(ordinal)?, stream)
    }

    fn new(context: &'static Context, stream: Option<Handle>) -> Result<Self> {
        let (mut stream, owns_stream) = (stream.unwrap_or_default(), stream.is_none());
        if owns_stream {
            context.within(|| {
                // SAFETY: the context is current, and it writes one handle.
                unsafe { context.driver.cuStreamCreate(&mut stream, types::STREAM_NON_BLOCKING) }.check()
            })?;
        }
        Ok(Self { context, stream, owns_stream, allocator: Allocator::new(context, stream) })
    }

    /// # Safety
    ///
    /// The context must be current. `parameter` must point to the function's one parameter, which must be right for the grid.
    unsafe fn launch_function(&self, function: Handle, grid: Grid, parameter: *const c_void) -> Result<()> {
        let (blocks, threads, shared) = (grid.blocks as u32, grid.threads, grid.shared_bytes as u32);
        let (driver, parameter, extra) = (self.context.driver, &mut parameter.cast_mut(), ptr::null_mut());
        // SAFETY: the driver copies the parameter, for which the caller vouches.
        unsafe {
            driver.cuLaunchKernel(
                function,
                blocks,
                1,
                1,
                threads,
                1,
                1,
                shared,
                self.stream,
                parameter,
                extra,
            )
        }
        .check()
    }

    /// Makes one call in the queue's context.
    fn call(&self, call: impl FnOnce(&'static Driver) -> Answer<'static>) -> Result<()> {
        self.context.within(|| call(self.context.driver).check())
    }
}

impl Drop for Cuda {
    fn drop(&mut self) {
        self.allocator.close();
        if self.owns_stream {
            // SAFETY: the stream is ours, and the driver lets the work on it finish.
            let _ = self.call(|driver| unsafe { driver.cuStreamDestroy_v2(self.stream) });
        }
    }
}

impl Queue for Cuda {
    fn kind(&self) -> DeviceKind {
        DeviceKind::Cuda(self.context.hardware.ordinal)
    }

    fn name(&self) -> &str {
        &self.context.hardware.name
    }

    fn card(&self) -> Card {
        self.context.hardware.card
    }

    fn fork(&self) -> Result<Self> {
        Self::new(self.context, None)
    }

    fn synchronize(&self) -> Result<()> {
        self.call(|driver| {
            self.allocator.catch_up();
            // SAFETY: the stream is live.
            unsafe { driver.cuStreamSynchronize(self.stream) }
        })
    }

    fn wait_for(&self, other: &Self) -> Result<()> {
        let (driver, mut event) = (self.context.driver, ptr::null_mut());
        // SAFETY: each stream is live and is used in its own context. The driver keeps a destroyed
        // event until it has happened.
        other.context.within(|| unsafe {
            driver.cuEventCreate(&mut event, types::EVENT_DISABLE_TIMING).check()?;
            let waited = (driver.cuEventRecord(event, other.stream).check())
                .and_then(|()| self.call(|driver| driver.cuStreamWaitEvent(self.stream, event, 0)));
            waited.and(driver.cuEventDestroy_v2(event).check())
        })
    }

    fn raw_stream(&self) -> Option<*mut c_void> {
        Some(self.stream)
    }

    unsafe fn launch<A>(&self, kernel: &Kernel<A>, grid: Grid, args: &A) -> Result<()> {
        let kernels = &self.context.kernels;
        let function = match kernels.loaded(kernel, grid.variant) {
            Some(function) => function,
            None => self.context.within(|| kernels.load(kernel, grid.variant))?,
        };
        let _current = self.context.enter()?;
        // SAFETY: the kernel's one parameter is an `A`, for which the caller vouches.
        unsafe { self.launch_function(function, grid, ptr::from_ref(args).cast()) }
    }

    unsafe fn launch_generated(&self, kernel: &Arc<Generated>, grid: Grid, arguments: &[u64]) -> Result<()> {
        let (module, _current) = (self.context.module_of(kernel)?, self.context.enter()?);
        if self.allocator.may_be_capturing() {
            module.keep_for_good();
        }
        // SAFETY: the kernel's one parameter is that array, for which the caller vouches.
        unsafe { self.launch_function(module.function, grid, arguments.as_ptr().cast()) }
    }
}

impl Memory for Cuda {
    fn allocate(&self, bytes: usize) -> Result<usize> {
        self.allocator.allocate(bytes).map(|address| address as usize)
    }

    unsafe fn free(&self, address: usize, _: usize) {
        // SAFETY: an allocation of this queue is used only in its order.
        unsafe { self.allocator.free(address as Address) }
    }

    unsafe fn zero(&self, address: usize, bytes: usize) -> Result<()> {
        // SAFETY: the caller vouches for the range.
        self.call(|driver| unsafe { driver.cuMemsetD8Async(address as Address, 0, bytes, self.stream) })
    }

    unsafe fn write(&self, address: usize, source: &[u8]) -> Result<()> {
        // SAFETY: the caller vouches for the range, and `source` is borrowed until the wait.
        unsafe { self.start_write(address, source)? };
        self.synchronize()
    }

    unsafe fn read(&self, address: usize, target: &mut [u8]) -> Result<()> {
        // SAFETY: the caller vouches for the range, and `target` is borrowed until the wait.
        unsafe { self.start_read(address, target)? };
        self.synchronize()
    }

    unsafe fn start_write(&self, address: usize, source: *const [u8]) -> Result<()> {
        // SAFETY: the caller vouches for both ranges.
        self.call(|driver| unsafe {
            driver.cuMemcpyHtoDAsync_v2(address as Address, source.cast(), source.len(), self.stream)
        })
    }

    unsafe fn start_read(&self, address: usize, target: *mut [u8]) -> Result<()> {
        // SAFETY: the caller vouches for both ranges.
        self.call(|driver| unsafe {
            driver.cuMemcpyDtoHAsync_v2(target.cast(), address as Address, target.len(), self.stream)
        })
    }

    fn allocate_staging(&self, bytes: usize) -> Result<usize> {
        let (driver, mut memory) = (self.context.driver, ptr::null_mut());
        // SAFETY: the context is current, and on success the memory is that long.
        unsafe {
            self.context.within(|| {
                driver
                    .cuMemHostAlloc(&mut memory, bytes, types::MEMHOSTALLOC_PORTABLE)
                    .check_allocation(bytes)
            })?;
            memory.cast::<u8>().write_bytes(0, bytes);
        }
        Ok(memory.expose_provenance())
    }

    unsafe fn free_staging(&self, address: usize, _: usize) {
        // SAFETY: it came from `allocate_staging`, and every copy has been waited for.
        let _ =
            self.call(|driver| unsafe { driver.cuMemFreeHost(ptr::with_exposed_provenance_mut(address)) });
    }
}
