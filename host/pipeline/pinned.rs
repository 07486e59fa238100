//! A worker's pinned memory, which data passes through unless it is pinned already.

use std::ops::Range;
use std::ptr;

use bytemuck::Pod;

use crate::backend::cpu;
use crate::base::region::Region;
use crate::{Device, Fill, Result};

pub(super) struct PinnedBuffer {
    device: Device,
    address: usize,
    bytes: usize,
    /// The parts that the device may still be copying.
    busy: Vec<Range<usize>>,
}

impl PinnedBuffer {
    pub fn new(device: &Device, bytes: usize) -> Result<Self> {
        let address = device.backend.memory().allocate_staging(bytes)?;
        Ok(Self { device: device.clone(), address, bytes, busy: Vec::new() })
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// `len` elements from byte `offset` on. It waits only if the device may be copying them.
    pub fn elements<T: Pod>(&mut self, offset: usize, len: usize) -> Result<&mut [T]> {
        let bytes = len * size_of::<T>();
        if self.busy.iter().any(|busy| busy.start < offset + bytes && offset < busy.end) {
            self.wait()?;
        }
        // SAFETY: the memory is ours and initialised, and no copy of this part is in flight.
        Ok(bytemuck::cast_slice_mut(unsafe { &mut *self.part(offset, bytes) }))
    }

    /// Copies `source` to byte `offset`, in row-major order.
    ///
    /// # Safety
    ///
    /// `source` must be host memory that nothing writes.
    pub unsafe fn gather(&mut self, source: Region, offset: usize) -> Result<()> {
        let target = self.region_like(&source, offset)?;
        // SAFETY: the caller vouches for `source`, and `target` is ours and idle.
        unsafe { copy_on_host(source, target) }
    }

    /// Copies the row-major elements at byte `offset` to `target`.
    ///
    /// # Safety
    ///
    /// `target` must be distinct elements of host memory that nothing else uses.
    pub unsafe fn scatter(&mut self, offset: usize, target: Region) -> Result<()> {
        let source = self.region_like(&target, offset)?;
        // SAFETY: the caller vouches for `target`, and `source` is ours and idle.
        unsafe { copy_on_host(source, target) }
    }

    /// # Safety
    ///
    /// `target` must be that many bytes of the device's memory, which nothing else uses.
    pub unsafe fn start_upload(&mut self, offset: usize, target: usize, bytes: usize) -> Result<()> {
        let source = self.lend(offset, bytes);
        // SAFETY: the caller vouches for `target`, and `elements` gives out no busy part before a wait.
        if bytes == 0 { Ok(()) } else { unsafe { self.device.backend.memory().start_write(target, source) } }
    }

    /// # Safety
    ///
    /// `source` must be that many bytes of the device's memory.
    pub unsafe fn start_download(&mut self, source: usize, offset: usize, bytes: usize) -> Result<()> {
        let target = self.lend(offset, bytes);
        // SAFETY: the caller vouches for `source`, and `elements` gives out no busy part before a wait.
        if bytes == 0 { Ok(()) } else { unsafe { self.device.backend.memory().start_read(source, target) } }
    }

    /// Waits for all the device's work.
    pub fn wait(&mut self) -> Result<()> {
        self.device.synchronize().map(|()| self.busy.clear())
    }

    fn region_like(&mut self, other: &Region, offset: usize) -> Result<Region> {
        let part = self.elements::<u8>(offset, other.shape.len() * other.format.bytes())?;
        Ok(Region::row_major(part.as_mut_ptr().expose_provenance(), other.format, other.shape))
    }

    fn lend(&mut self, offset: usize, bytes: usize) -> *mut [u8] {
        self.busy.push(offset..offset + bytes);
        self.part(offset, bytes)
    }

    fn part(&self, offset: usize, bytes: usize) -> *mut [u8] {
        assert!(offset + bytes <= self.bytes, "the partition has room for every operand");
        ptr::slice_from_raw_parts_mut(ptr::with_exposed_provenance_mut(self.address + offset), bytes)
    }
}

/// # Safety
///
/// The two must be disjoint host memory of one shape and format, and `target` the caller's to write.
unsafe fn copy_on_host(source: Region, target: Region) -> Result<()> {
    if source.shape.is_empty() {
        return Ok(());
    }
    // SAFETY: the regions are not empty, and the caller vouches for the rest.
    unsafe { cpu::copy(source, target, Fill::Zero) }
}

impl Drop for PinnedBuffer {
    fn drop(&mut self) {
        // A queue that has failed copies nothing more.
        let _ = self.wait();
        // SAFETY: `new` allocated it on this device, and no copy is in flight.
        unsafe { self.device.backend.memory().free_staging(self.address, self.bytes) }
    }
}
