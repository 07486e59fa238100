//! Runs the kernels' own source on the CPU, each thread a coroutine, and stops at the first fault.
//!
//! It finds accesses that are out of bounds or misaligned, reads of unwritten shared memory, races
//! in shared memory, and barriers that not every thread reaches.

mod block;
mod global;
mod shared;
#[cfg(test)]
mod tests;

use std::sync::atomic::{AtomicU64, Ordering};

use fastrand::Rng;
use warpmat_kernels::catalog::Kernel;

use crate::backend::Memory;
use crate::backend::gpu::{Card, Grid, Queue};
use crate::backend::host_memory::HostMemory;
use crate::{DeviceKind, Error, Result};

/// An H100's limits, but few processors, so that small batches reach the long spans too.
const CARD: Card = Card { capability: 90, shared_bytes: 227 << 10, processors: 1 };

/// What is wrong with a kernel.
struct Fault {
    name: &'static str,
    detail: String,
}

/// A queue whose calls finish before they return.
#[derive(Default)]
pub(crate) struct Emulator {
    /// The seed of the next launch's order of threads.
    launches: AtomicU64,
}

impl Queue for Emulator {
    fn kind(&self) -> DeviceKind {
        DeviceKind::Emulator
    }

    fn name(&self) -> &str {
        "GPU emulator"
    }

    fn card(&self) -> Card {
        if Card::small_is_asked_for() { CARD.small() } else { CARD }
    }

    fn fork(&self) -> Result<Self> {
        Ok(Self::default())
    }

    fn synchronize(&self) -> Result<()> {
        Ok(())
    }

    unsafe fn launch<A>(&self, kernel: &Kernel<A>, grid: Grid, args: &A) -> Result<()> {
        let program = kernel.emulated.expect("the feature `emulator` gives each kernel a body");
        let mut rng = Rng::with_seed(self.launches.fetch_add(1, Ordering::Relaxed));
        let mut blocks: Vec<_> = (0..grid.blocks as u32).collect();
        rng.shuffle(&mut blocks);
        let fault =
            |Fault { name, detail }| Error::Driver { call: kernel.name, name: name.to_owned(), log: detail };
        if grid.shared_bytes > self.card().shared_bytes {
            return Err(fault(Fault { name: "too much shared memory", detail: format!("{grid:?}") }));
        }
        // SAFETY: the caller vouches for the arguments.
        let thread = || unsafe { program(args) };
        blocks.into_iter().try_for_each(|index| block::run(grid, index, &mut rng, &thread)).map_err(fault)
    }
}

impl Memory for Emulator {
    fn allocate(&self, bytes: usize) -> Result<usize> {
        global::allocate(bytes)
    }

    unsafe fn free(&self, address: usize, bytes: usize) {
        // SAFETY: passed on.
        unsafe { global::free(address, bytes) }
    }

    unsafe fn zero(&self, address: usize, bytes: usize) -> Result<()> {
        // SAFETY: passed on.
        unsafe { HostMemory.zero(address, bytes) }
    }

    unsafe fn write(&self, address: usize, source: &[u8]) -> Result<()> {
        // SAFETY: passed on.
        unsafe { HostMemory.write(address, source) }
    }

    unsafe fn read(&self, address: usize, target: &mut [u8]) -> Result<()> {
        // SAFETY: passed on.
        unsafe { HostMemory.read(address, target) }
    }

    fn allocate_staging(&self, bytes: usize) -> Result<usize> {
        HostMemory.allocate_staging(bytes)
    }

    unsafe fn free_staging(&self, address: usize, bytes: usize) {
        // SAFETY: passed on.
        unsafe { HostMemory.free_staging(address, bytes) }
    }
}
