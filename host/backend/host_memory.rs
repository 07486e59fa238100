//! Device memory that is really the host's, for the CPU and the emulator.

use std::alloc::{self, Layout};
use std::ptr;

use bytemuck::Pod;

use crate::backend::Memory;
use crate::{Error, Result};

const ALIGNMENT: usize = 256;

pub(crate) struct HostMemory;

/// A zeroed vector, or an error where `vec!` would abort.
pub(crate) fn host_vec<T: Pod>(len: usize) -> Result<Vec<T>> {
    bytemuck::try_zeroed_vec(len)
        .map_err(|()| Error::OutOfMemory { bytes: len.saturating_mul(size_of::<T>()) })
}

fn pointer(address: usize) -> *mut u8 {
    ptr::with_exposed_provenance_mut(address)
}

impl Memory for HostMemory {
    fn allocate(&self, bytes: usize) -> Result<usize> {
        let out_of_memory = Error::OutOfMemory { bytes };
        let Ok(layout) = Layout::from_size_align(bytes, ALIGNMENT) else {
            return Err(out_of_memory);
        };
        assert_ne!(bytes, 0);
        // SAFETY: the size is not 0. Zeroing keeps every later read a read of initialised memory.
        let memory = unsafe { alloc::alloc_zeroed(layout) };
        if memory.is_null() { Err(out_of_memory) } else { Ok(memory.expose_provenance()) }
    }

    unsafe fn free(&self, address: usize, bytes: usize) {
        // SAFETY: `allocate` returned this address for this layout.
        unsafe { alloc::dealloc(pointer(address), Layout::from_size_align_unchecked(bytes, ALIGNMENT)) }
    }

    unsafe fn zero(&self, address: usize, bytes: usize) -> Result<()> {
        // SAFETY: the caller vouches for the range.
        unsafe { pointer(address).write_bytes(0, bytes) };
        Ok(())
    }

    unsafe fn write(&self, address: usize, source: &[u8]) -> Result<()> {
        // SAFETY: the caller vouches for the range.
        unsafe { pointer(address).copy_from(source.as_ptr(), source.len()) };
        Ok(())
    }

    unsafe fn read(&self, address: usize, target: &mut [u8]) -> Result<()> {
        // SAFETY: the caller vouches for the range.
        unsafe { pointer(address).copy_to(target.as_mut_ptr(), target.len()) };
        Ok(())
    }

    fn allocate_staging(&self, bytes: usize) -> Result<usize> {
        self.allocate(bytes)
    }

    unsafe fn free_staging(&self, address: usize, bytes: usize) {
        // SAFETY: staging memory comes from `allocate`.
        unsafe { self.free(address, bytes) }
    }
}
