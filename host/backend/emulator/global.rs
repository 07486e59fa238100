//! Device and staging memory: the host's, with a record of what is allocated.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::ptr;
use std::sync::{PoisonError, RwLock};

use super::Fault;
use crate::Result;
use crate::backend::Memory;
use crate::backend::host_memory::HostMemory;

/// New memory holds NaN in every format, so that relying on its content shows.
pub(super) static DEVICE: Heap = Heap::new("global", 0xff);
pub(super) static STAGING: Heap = Heap::new("staging", 0);

/// Memory of one kind. All queues share it, as a GPU's do.
pub(super) struct Heap {
    name: &'static str,
    initial_byte: u8,
    /// Each allocation's start and end.
    allocations: RwLock<BTreeMap<usize, usize>>,
}

impl Heap {
    const fn new(name: &'static str, initial_byte: u8) -> Self {
        Self { name, initial_byte, allocations: RwLock::new(BTreeMap::new()) }
    }

    pub fn allocate(&self, bytes: usize) -> Result<usize> {
        let address = HostMemory.allocate(bytes)?;
        // SAFETY: the allocation is that long.
        unsafe { ptr::with_exposed_provenance_mut::<u8>(address).write_bytes(self.initial_byte, bytes) };
        self.allocations.write().unwrap_or_else(PoisonError::into_inner).insert(address, address + bytes);
        Ok(address)
    }

    /// # Safety
    ///
    /// It must be a live result of [`allocate`](Self::allocate), which nothing is accessing.
    pub unsafe fn free(&self, address: usize, bytes: usize) {
        self.allocations.write().unwrap_or_else(PoisonError::into_inner).remove(&address);
        // SAFETY: `allocate` took it from there.
        unsafe { HostMemory.free(address, bytes) }
    }

    /// The start and end of the allocation that holds the range.
    pub fn find(&self, address: usize, len: usize) -> Result<(usize, usize), Fault> {
        let allocations = self.allocations.read().unwrap_or_else(PoisonError::into_inner);
        let before = allocations.range(..=address).next_back().map(|(&start, &end)| (start, end));
        before.filter(|&allocation| holds(allocation, address, len)).ok_or_else(|| Fault {
            name: "out of bounds",
            detail: format!("{len} bytes at {} address {address:#x}", self.name),
        })
    }
}

fn holds((start, end): (usize, usize), address: usize, len: usize) -> bool {
    start <= address && address.saturating_add(len) <= end
}

/// One block's view of device memory. A launch's operands stay allocated, so the last one found is remembered.
#[derive(Default)]
pub(super) struct Global {
    recent: Cell<(usize, usize)>,
}

impl Global {
    pub fn pointer(&self, address: u64, len: usize) -> Result<*mut u8, Fault> {
        let address = address as usize;
        if !holds(self.recent.get(), address, len) {
            self.recent.set(DEVICE.find(address, len)?);
        }
        Ok(ptr::with_exposed_provenance_mut(address))
    }
}
