//! Host memory that a device copies from and to at the full rate of its link.

use std::ops::Range;
use std::ptr;

use bytemuck::Pod;

use crate::{Device, Result};

pub(super) struct Staging {
    device: Device,
    address: usize,
    bytes: usize,
    /// The parts that the device may still be copying.
    busy: Vec<Range<usize>>,
}

impl Staging {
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

    /// # Safety
    ///
    /// `target` must be that many bytes of the device's memory, which nothing else uses.
    pub unsafe fn start_upload(&mut self, offset: usize, target: usize, bytes: usize) -> Result<()> {
        let source = self.lend(offset, bytes);
        // SAFETY: passed on, and the part is busy until the next wait.
        if bytes == 0 { Ok(()) } else { unsafe { self.device.backend.memory().start_write(target, source) } }
    }

    /// # Safety
    ///
    /// `source` must be that many bytes of the device's memory.
    pub unsafe fn start_download(&mut self, source: usize, offset: usize, bytes: usize) -> Result<()> {
        let target = self.lend(offset, bytes);
        // SAFETY: passed on, and the part is busy until the next wait.
        if bytes == 0 { Ok(()) } else { unsafe { self.device.backend.memory().start_read(source, target) } }
    }

    /// Waits for all the device's work.
    pub fn wait(&mut self) -> Result<()> {
        self.device.synchronize().map(|()| self.busy.clear())
    }

    fn lend(&mut self, offset: usize, bytes: usize) -> *mut [u8] {
        self.busy.push(offset..offset + bytes);
        self.part(offset, bytes)
    }

    fn part(&self, offset: usize, bytes: usize) -> *mut [u8] {
        assert!(offset + bytes <= self.bytes, "the plan has room for every operand");
        ptr::slice_from_raw_parts_mut(ptr::with_exposed_provenance_mut(self.address + offset), bytes)
    }
}

impl Drop for Staging {
    fn drop(&mut self) {
        // A queue that has failed copies nothing more.
        let _ = self.wait();
        // SAFETY: `new` allocated it on this device, and no copy is in flight.
        unsafe { self.device.backend.memory().free_staging(self.address, self.bytes) }
    }
}
