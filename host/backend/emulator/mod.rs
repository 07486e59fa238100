//! Runs the kernels' own source on the CPU, each thread a coroutine, and stops at the first fault.
//!
//! It finds accesses that are out of bounds or misaligned, reads of unwritten shared memory, races
//! in shared memory, and barriers that not every thread reaches. With its queue deferred, it also
//! shows what is freed, changed or read before the queue has been waited for.

mod block;
mod deferred;
mod generated;
mod global;
mod memory;
mod shared;
#[cfg(test)]
mod tests;

use std::ffi::c_void;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::{mem, ptr, thread};

use fastrand::Rng;
use warpmat_kernels::catalog::Kernel;

use self::block::Block;
use self::deferred::{Deferred, Work};
use crate::backend::gpu::fused::Generated;
use crate::backend::gpu::{Card, Grid, Queue};
use crate::{DeviceKind, Error, Result};

const H100: Card = Card::with(90, 227 << 10);

/// What is wrong with a kernel or a copy.
struct Fault {
    name: &'static str,
    detail: String,
}

impl Fault {
    fn in_call(self, call: &'static str) -> Error {
        Error::Driver { call, name: self.name.to_owned(), log: self.detail }
    }
}

/// A queue whose calls finish before they return, unless it is deferred.
#[derive(Default)]
pub(crate) struct Emulator {
    /// The seed of the next launch's order of threads.
    launches: AtomicU64,
    deferred: Option<Arc<Deferred>>,
}

impl Emulator {
    /// A queue that runs nothing until it is waited for, or dropped.
    pub fn deferred() -> Self {
        Self { launches: AtomicU64::default(), deferred: Some(Arc::default()) }
    }

    /// A launch in which each thread runs `body`.
    fn grid<'a>(
        &self,
        name: &'static str,
        grid: Grid,
        body: impl Fn(&Block) + 'a,
    ) -> Result<Box<dyn FnOnce() -> Result<()> + 'a>> {
        if grid.shared_bytes > self.card().shared_bytes {
            return Err(Fault { name: "too much shared memory", detail: format!("{grid:?}") }.in_call(name));
        }
        let mut rng = Rng::with_seed(self.launches.fetch_add(1, Ordering::Relaxed));
        Ok(Box::new(move || {
            let mut blocks: Vec<_> = (0..grid.blocks as u32).collect();
            rng.shuffle(&mut blocks);
            let ran = blocks.into_iter().try_for_each(|index| block::run(grid, index, &mut rng, &body));
            ran.map_err(|fault| fault.in_call(name))
        }))
    }

    fn submit(&self, work: Work) -> Result<()> {
        let Some(deferred) = &self.deferred else { return work() };
        deferred.push(work);
        Ok(())
    }
}

impl Drop for Emulator {
    /// No call is left that could return the fault, and a test must not pass with one.
    fn drop(&mut self) {
        if let Err(fault) = self.synchronize() {
            assert!(thread::panicking(), "in work that was never waited for, {fault}");
        }
    }
}

impl Queue for Emulator {
    fn kind(&self) -> DeviceKind {
        DeviceKind::Emulator
    }

    fn name(&self) -> &str {
        "GPU emulator"
    }

    fn card(&self) -> Card {
        Card::asked_for().map_or(H100, |small| H100.acting_as(small))
    }

    fn fork(&self) -> Result<Self> {
        Ok(if self.deferred.is_some() { Self::deferred() } else { Self::default() })
    }

    fn synchronize(&self) -> Result<()> {
        self.deferred.as_deref().map_or(Ok(()), Deferred::wait)
    }

    fn wait_for(&self, other: &Self) -> Result<()> {
        let Some(other) = other.deferred.clone() else { return Ok(()) };
        let queued = other.queued();
        self.submit(Box::new(move || {
            other.run_until(queued);
            Ok(())
        }))
    }

    fn raw_stream(&self) -> Option<*mut c_void> {
        None
    }

    unsafe fn launch<A>(&self, kernel: &Kernel<A>, grid: Grid, args: &A) -> Result<()> {
        let program = kernel.emulated.expect("the feature `emulator` gives each kernel a body");
        // SAFETY: a kernel's parameter is plain numbers, which the driver copies in the same way.
        let args = unsafe { ptr::read(args) };
        // SAFETY: the caller vouches for the arguments, and each access is checked besides.
        let work = self.grid(kernel.name, grid, move |_| unsafe { program(&args) })?;
        // SAFETY: being plain numbers, the parameter borrows nothing and can go to any thread.
        self.submit(unsafe { mem::transmute::<Box<dyn FnOnce() -> Result<()> + '_>, Work>(work) })
    }

    unsafe fn launch_generated(&self, kernel: &Arc<Generated>, grid: Grid, arguments: &[u64]) -> Result<()> {
        #[cfg(feature = "_cuda")]
        generated::save_if_asked(kernel)?;
        let (kernel, arguments) = (kernel.clone(), arguments.to_vec());
        let work =
            self.grid(Generated::NAME, grid, move |block| generated::run(block, &kernel, &arguments))?;
        // SAFETY: the work owns the kernel and the numbers, which can go to any thread.
        self.submit(unsafe { mem::transmute::<Box<dyn FnOnce() -> Result<()>>, Work>(work) })
    }
}
