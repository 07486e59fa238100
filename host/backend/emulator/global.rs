//! Device memory: the host's, with a record of what is allocated.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::ptr;
use std::sync::{PoisonError, RwLock};

use super::Fault;
use crate::Result;
use crate::backend::Memory;
use crate::backend::host_memory::HostMemory;

/// Each allocation's start and end. All queues share them, as a GPU's do.
static ALLOCATIONS: RwLock<BTreeMap<usize, usize>> = RwLock::new(BTreeMap::new());

/// New memory holds NaN in every format, so that relying on its content shows.
const POISON: u8 = 0xff;

pub(super) fn allocate(bytes: usize) -> Result<usize> {
    let address = HostMemory.allocate(bytes)?;
    // SAFETY: the allocation is that long.
    unsafe { ptr::with_exposed_provenance_mut::<u8>(address).write_bytes(POISON, bytes) };
    ALLOCATIONS.write().unwrap_or_else(PoisonError::into_inner).insert(address, address + bytes);
    Ok(address)
}

/// # Safety
///
/// It must be a live result of [`allocate`].
pub(super) unsafe fn free(address: usize, bytes: usize) {
    ALLOCATIONS.write().unwrap_or_else(PoisonError::into_inner).remove(&address);
    // SAFETY: passed on.
    unsafe { HostMemory.free(address, bytes) }
}

/// One block's view of it. A launch's operands stay allocated, so the last one found is remembered.
#[derive(Default)]
pub(super) struct Global {
    recent: Cell<(usize, usize)>,
}

impl Global {
    pub fn pointer(&self, address: u64, len: usize) -> Result<*mut u8, Fault> {
        let address = address as usize;
        let holds = |(start, end): (usize, usize)| start <= address && address.saturating_add(len) <= end;
        if !holds(self.recent.get()) {
            let allocations = ALLOCATIONS.read().unwrap_or_else(PoisonError::into_inner);
            let found = allocations.range(..=address).next_back().map(|(&start, &end)| (start, end));
            let detail = || format!("{len} bytes at global address {address:#x}");
            self.recent.set(
                found
                    .filter(|&found| holds(found))
                    .ok_or_else(|| Fault { name: "out of bounds", detail: detail() })?,
            );
        }
        Ok(ptr::with_exposed_provenance_mut(address))
    }
}
