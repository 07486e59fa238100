//! The one way from a launch to CUDA or the emulator.

use std::any::Any;
use std::ffi::c_void;
use std::sync::{Arc, Mutex, PoisonError};

use warpmat_kernels::catalog::Kernel;

use super::card::Card;
use super::fused::Generated;
use super::fused::spliced::Spliced;
use crate::backend::{Backend, Launch, Memory, Operations, Trace};
use crate::{DeviceKind, Error, Result};

/// One ordered queue of something that runs kernels.
pub(crate) trait Queue: Memory + Send + Sync + Sized + 'static {
    fn kind(&self) -> DeviceKind;
    fn name(&self) -> &str;
    fn card(&self) -> Card;
    fn fork(&self) -> Result<Self>;
    fn synchronize(&self) -> Result<()>;
    fn wait_for(&self, other: &Self) -> Result<()>;
    fn raw_stream(&self) -> Option<*mut c_void>;

    /// # Safety
    ///
    /// `args` must describe live memory of this queue, and `grid` must be the one planned for them.
    unsafe fn launch<A>(&self, kernel: &Kernel<A>, grid: Grid, args: &A) -> Result<()>;

    /// # Safety
    ///
    /// The same, with a value for each of the kernel's parameters.
    unsafe fn launch_generated(&self, kernel: &Arc<Generated>, grid: Grid, arguments: &[u64]) -> Result<()>;
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Grid {
    pub blocks: usize,
    pub threads: u32,
    pub shared_bytes: usize,
    /// See [`variant`](warpmat_kernels::arch::variant).
    #[cfg_attr(not(feature = "_cuda"), expect(dead_code, reason = "the emulator runs every variant as one"))]
    pub variant: u32,
}

impl Grid {
    /// `blocks` of the kernel's own size, with only its scratch in shared memory.
    pub fn of_blocks<A>(kernel: &Kernel<A>, blocks: usize) -> Self {
        Self { blocks, threads: kernel.threads, shared_bytes: kernel.geometry.scratch as usize, variant: 0 }
    }

    pub fn of_threads<A>(kernel: &Kernel<A>, threads: usize) -> Self {
        Self::of_blocks(kernel, threads.div_ceil(kernel.threads as usize))
    }
}

pub(crate) struct Gpu<Q> {
    queue: Arc<Q>,
    pub card: Card,
    /// In a dry run, launches go here, and nothing reaches the queue.
    trace: Option<Mutex<Trace>>,
    /// In a dry run for a fused kernel, each launch also goes here, if it can be a step of one.
    spliced: Option<Mutex<Vec<Option<Spliced>>>>,
}

impl<Q: Queue> Gpu<Q> {
    pub fn new(queue: Q) -> Self {
        Self { card: queue.card(), queue: Arc::new(queue), trace: None, spliced: None }
    }

    /// Whether this is a dry run, to whose trace it has then applied `note`.
    pub fn traces(&self, note: impl FnOnce(&mut Trace)) -> bool {
        let Some(trace) = &self.trace else { return false };
        note(&mut trace.lock().unwrap_or_else(PoisonError::into_inner));
        true
    }

    pub unsafe fn zero(&self, address: usize, bytes: usize) -> Result<()> {
        self.note_spliced(|| None);
        // SAFETY: the caller vouches for the range.
        if self.trace.is_some() { Ok(()) } else { unsafe { self.queue.zero(address, bytes) } }
    }

    pub unsafe fn launch<A: Any>(&self, kernel: &Kernel<A>, grid: Grid, args: &A) -> Result<()> {
        self.note_spliced(|| Spliced::new(kernel, grid, args));
        // SAFETY: the caller planned the grid for these arguments.
        self.submit(kernel.name, grid, || unsafe { self.queue.launch(kernel, grid, args) })
    }

    pub unsafe fn launch_generated(
        &self,
        kernel: &Arc<Generated>,
        grid: Grid,
        arguments: &[u64],
    ) -> Result<()> {
        // SAFETY: the caller planned the grid for these arguments.
        self.submit(Generated::NAME, grid, || unsafe { self.queue.launch_generated(kernel, grid, arguments) })
    }

    fn submit(&self, kernel: &'static str, grid: Grid, launch: impl FnOnce() -> Result<()>) -> Result<()> {
        let Grid { blocks, threads, shared_bytes, .. } = grid;
        let note = |trace: &mut Trace| trace.launches.push(Launch { kernel, blocks, threads, shared_bytes });
        match i32::try_from(blocks) {
            Ok(0) => Ok(()),
            Ok(_) if self.traces(note) => Ok(()),
            Ok(_) => launch(),
            Err(_) => {
                Err(Error::Unsupported { operation: kernel, what: format!("a grid of {blocks} blocks") })
            }
        }
    }

    fn dry(&self) -> Self {
        Self { queue: self.queue.clone(), card: self.card, trace: Some(Mutex::default()), spliced: None }
    }

    fn note_spliced(&self, step: impl FnOnce() -> Option<Spliced>) {
        if let Some(steps) = &self.spliced {
            steps.lock().unwrap_or_else(PoisonError::into_inner).push(step());
        }
    }

    /// The launch that `work` would make on a `card`, if it does nothing else and that can be spliced.
    pub fn record(&self, card: Card, work: impl FnOnce(&Self) -> Result<()>) -> Option<Spliced> {
        let dry = Self { card, spliced: Some(Mutex::default()), ..self.dry() };
        work(&dry).ok()?;
        let [only] = dry.spliced?.into_inner().ok()?.try_into().ok()?;
        only
    }
}

impl<Q: Queue> Backend for Gpu<Q> {
    fn kind(&self) -> DeviceKind {
        self.queue.kind()
    }

    fn name(&self) -> &str {
        self.queue.name()
    }

    fn fork(&self) -> Result<Arc<dyn Backend>> {
        Ok(Arc::new(Self { card: self.card, ..Self::new(self.queue.fork()?) }))
    }

    fn synchronize(&self) -> Result<()> {
        self.queue.synchronize()
    }

    fn wait_for(&self, other: &dyn Backend) -> Result<()> {
        match (other as &dyn Any).downcast_ref::<Self>() {
            Some(other) => self.queue.wait_for(&other.queue),
            None => other.synchronize(),
        }
    }

    fn raw_stream(&self) -> Option<*mut c_void> {
        self.queue.raw_stream()
    }

    fn memory(&self) -> &dyn Memory {
        &*self.queue
    }

    fn dry_run(&self, work: &mut dyn FnMut(&dyn Operations) -> Result<()>) -> Result<Trace> {
        let dry = self.dry();
        work(&dry)?;
        Ok(dry.trace.and_then(|trace| trace.into_inner().ok()).unwrap_or_default())
    }
}
