//! The emulator's allocations and copies, in the order of its queue.

use std::ptr;

use super::global::{DEVICE, STAGING};
use super::{Emulator, Fault};
use crate::Result;
use crate::backend::Memory;
use crate::backend::gpu::Queue;
use crate::backend::host_memory::HostMemory;

impl Emulator {
    /// Queues `access` to device memory. If it is deferred, the memory may be gone by its turn.
    fn submit_access(
        &self,
        call: &'static str,
        address: usize,
        bytes: usize,
        access: impl FnOnce() -> Result<()> + Send + 'static,
    ) -> Result<()> {
        if self.deferred.is_none() {
            return access();
        }
        self.submit(Box::new(move || {
            DEVICE.find(address, bytes).map_err(|fault| fault.in_call(call))?;
            access()
        }))
    }

    /// As on a GPU, only a copy from or to staging memory goes on after its call.
    fn defers_copies_of(&self, host: *const [u8]) -> bool {
        self.deferred.is_some() && STAGING.find(host.addr(), host.len()).is_ok()
    }

    /// Waits for the queue, so that the host can access device memory in its place.
    fn wait_to_access(&self, call: &'static str, address: usize, bytes: usize) -> Result<()> {
        self.submit_access(call, address, bytes, || Ok(()))?;
        self.synchronize()
    }
}

/// Staging memory, if it is still allocated.
fn staged(call: &'static str, address: usize, len: usize) -> Result<*mut [u8]> {
    STAGING.find(address, len).map_err(|fault| fault.in_call(call))?;
    Ok(ptr::slice_from_raw_parts_mut(ptr::with_exposed_provenance_mut(address), len))
}

impl Memory for Emulator {
    fn allocate(&self, bytes: usize) -> Result<usize> {
        DEVICE.allocate(bytes)
    }

    unsafe fn free(&self, address: usize, bytes: usize) {
        let _ = self.submit(Box::new(move || {
            // SAFETY: the caller gave it up, and the queue's earlier work has finished.
            unsafe { DEVICE.free(address, bytes) };
            Ok(())
        }));
    }

    unsafe fn zero(&self, address: usize, bytes: usize) -> Result<()> {
        // SAFETY: the caller vouches for the range.
        self.submit_access("zero", address, bytes, move || unsafe { HostMemory.zero(address, bytes) })
    }

    unsafe fn write(&self, address: usize, source: &[u8]) -> Result<()> {
        self.wait_to_access("write", address, source.len())?;
        // SAFETY: the caller vouches for the range, and the queue's earlier work has finished.
        unsafe { HostMemory.write(address, source) }
    }

    unsafe fn read(&self, address: usize, target: &mut [u8]) -> Result<()> {
        self.wait_to_access("read", address, target.len())?;
        // SAFETY: the caller vouches for the range, and the queue's earlier work has finished.
        unsafe { HostMemory.read(address, target) }
    }

    unsafe fn start_write(&self, address: usize, source: *const [u8]) -> Result<()> {
        // SAFETY: the caller vouches for the source, and keeps it unchanged.
        let source = unsafe { &*source };
        if !self.defers_copies_of(source) {
            // SAFETY: the caller vouches for the range.
            return unsafe { self.write(address, source) };
        }
        let (host, original) = (source.as_ptr().expose_provenance(), source.to_vec());
        self.submit_access("write", address, source.len(), move || {
            // SAFETY: it is still allocated.
            if unsafe { &*staged("write", host, original.len())? } != original {
                let detail = format!("{} bytes at {host:#x}, before they were copied", original.len());
                return Err(Fault { name: "changed staging memory", detail }.in_call("write"));
            }
            // SAFETY: the range was just found to be allocated.
            unsafe { HostMemory.write(address, &original) }
        })
    }

    unsafe fn start_read(&self, address: usize, target: *mut [u8]) -> Result<()> {
        if !self.defers_copies_of(target) {
            // SAFETY: the caller vouches for both ranges.
            return unsafe { self.read(address, &mut *target) };
        }
        let (host, len) = (target.expose_provenance(), target.len());
        // SAFETY: both ranges are found to be allocated, and the caller leaves the target alone.
        self.submit_access("read", address, len, move || unsafe {
            HostMemory.read(address, &mut *staged("read", host, len)?)
        })
    }

    fn allocate_staging(&self, bytes: usize) -> Result<usize> {
        STAGING.allocate(bytes)
    }

    unsafe fn free_staging(&self, address: usize, bytes: usize) {
        // SAFETY: it came from `allocate_staging`. A copy that is still queued will find it gone.
        unsafe { STAGING.free(address, bytes) }
    }
}
