//! What the CPU, the emulator and CUDA each provide.

pub mod cpu;
#[cfg(feature = "_cuda")]
pub mod cuda;
#[cfg(feature = "decompositions")]
mod definite_pencil;
#[cfg(feature = "emulator")]
pub mod emulator;
pub mod export;
#[cfg(any(feature = "_cuda", feature = "emulator"))]
pub mod gpu;
pub mod host_memory;
mod job;
mod part;
mod scalar;
mod steps;
mod system;

use std::any::Any;
use std::ffi::c_void;
use std::sync::Arc;

use warpmat_kernels::abi::Format;

pub(crate) use self::job::{IMAGINED_ADDRESS, Job, SizeClass, TriangularTask};
pub use self::part::{BatchAxes, MOST_BATCH_AXES, Operand};
pub(crate) use self::part::{LARGEST_FUSED, MOST_FUSED_BYTES, Part, PartJob};
pub(crate) use self::steps::Step;
pub(crate) use self::system::{Sweeps, System};
use crate::base::description::Sizes;
use crate::base::graph::Call;
use crate::base::region::Region;
use crate::base::task::Task;
use crate::{DeviceKind, Result};

/// One ordered queue of work, and the memory that it works on.
pub(crate) trait Backend: Operations + Any + Send + Sync {
    fn kind(&self) -> DeviceKind;
    fn name(&self) -> &str;
    /// Another queue on the same hardware.
    fn fork(&self) -> Result<Arc<dyn Backend>>;
    fn synchronize(&self) -> Result<()>;
    /// Puts this queue's later work after all that `other` has queued so far. Between two CUDA
    /// queues, or two deferred emulators, the host does not wait.
    fn wait_for(&self, other: &dyn Backend) -> Result<()> {
        other.synchronize()
    }
    /// Its `CUstream`, if it has one.
    fn raw_stream(&self) -> Option<*mut c_void> {
        None
    }
    fn memory(&self) -> &dyn Memory;
    /// What `work` would launch. The operations that it is given touch no memory, so their operands need not be live.
    fn dry_run(&self, _work: &mut dyn FnMut(&dyn Operations) -> Result<()>) -> Result<Trace> {
        Ok(Trace { route: "on the CPU".into(), launches: Vec::new() })
    }
}

/// Device memory. Every call is ordered with the queue's operations, and no size is 0.
///
/// # Safety
///
/// Addresses passed in must lie, with their lengths, in live allocations of this queue.
pub(crate) trait Memory {
    /// Memory of unspecified content, aligned to 256 bytes.
    fn allocate(&self, bytes: usize) -> Result<usize>;
    unsafe fn free(&self, address: usize, bytes: usize);
    unsafe fn zero(&self, address: usize, bytes: usize) -> Result<()>;
    /// Copies from the host, and returns once `source` is no longer needed.
    unsafe fn write(&self, address: usize, source: &[u8]) -> Result<()>;
    /// Copies to the host, and waits.
    unsafe fn read(&self, address: usize, target: &mut [u8]) -> Result<()>;
    /// [`write`](Self::write) that need not wait. `source` must stay unchanged until the queue has been waited for.
    unsafe fn start_write(&self, address: usize, source: *const [u8]) -> Result<()> {
        // SAFETY: the caller vouches for both ranges.
        unsafe { self.write(address, &*source) }
    }
    /// [`read`](Self::read) that need not wait. `target` must stay unused until the queue has been waited for.
    unsafe fn start_read(&self, address: usize, target: *mut [u8]) -> Result<()> {
        // SAFETY: the caller vouches for both ranges, and leaves the target alone.
        unsafe { self.read(address, &mut *target) }
    }
    /// Zeroed, aligned host memory that `read` and `write` copy fastest: pinned, on a GPU.
    fn allocate_staging(&self, bytes: usize) -> Result<usize>;
    unsafe fn free_staging(&self, address: usize, bytes: usize);
}

/// The operations, on arguments that `ops` has validated.
pub(crate) trait Operations {
    /// The bytes of workspace that each matrix in flight needs.
    fn workspace_per_matrix(&self, task: Task, format: Format, sizes: Sizes) -> usize;

    /// Sets every element of a full region to `value`, which all formats hold exactly.
    ///
    /// # Safety
    ///
    /// `target` must be live memory of this queue, with distinct elements, and not be empty.
    unsafe fn fill(&self, target: Region, value: f32) -> Result<()>;

    /// Y = A⁻¹ for sizes that need no workspace, with `[a, y]`.
    ///
    /// # Safety
    ///
    /// Each of the `classes` must make a valid job with these operands.
    unsafe fn inverse_mixed(&self, classes: &[SizeClass], operands: [Region; 2], status: usize)
    -> Result<()>;

    /// y = A x, with `[a, x, y]`.
    ///
    /// # Safety
    ///
    /// The places of the `classes` must lie within the operands. Those must be live, flat and of one
    /// format, and `y` disjoint from the others.
    unsafe fn matvec_mixed(&self, classes: &[SizeClass], operands: [Region; 3]) -> Result<()>;

    /// What more each matrix would take of a workspace, for a copy of this operand in a better layout.
    fn bytes_of_copy(&self, _task: Task, _sizes: Sizes, _operand: Region) -> usize {
        0
    }

    /// Plans `job`, asks `lend` for a workspace if the plan needs one, and queues the work.
    ///
    /// # Safety
    ///
    /// `job` must be valid, and what `lend` gives must be live until this returns.
    unsafe fn run(&self, job: &Job<'_>, lend: Lend<'_>) -> Result<()>;

    /// Whether a real call on small matrices can be a step of a part.
    fn fuses(&self, call: &Call) -> bool;

    /// What one item of a part may keep at a time.
    fn most_fused_bytes(&self) -> usize {
        MOST_FUSED_BYTES
    }

    /// Queues a part of a program.
    ///
    /// # Safety
    ///
    /// `job` must be valid.
    unsafe fn run_part(&self, job: &PartJob<'_>) -> Result<()>;
}

/// The bytes of workspace for one matrix.
#[derive(Clone, Copy)]
pub(crate) enum Need {
    Usual(usize),
    /// They only make the call faster, and only if the chunks are as large as by default.
    Optional(usize),
}

/// It gives a workspace for one matrix or more, or an empty one if the task can do without.
pub(crate) type Lend<'a> = &'a mut dyn FnMut(Need) -> Result<Scratch>;

/// What a dry run found.
#[derive(Clone, Debug, Default)]
pub(crate) struct Trace {
    pub route: String,
    pub launches: Vec<Launch>,
}

/// One launch of a [`Plan`](crate::Plan).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Launch {
    /// The kernel's name, as a profiler shows it.
    pub kernel: &'static str,
    /// The blocks in its grid.
    pub blocks: usize,
    /// The threads in a block.
    pub threads: u32,
    /// A block's shared memory.
    pub shared_bytes: usize,
}

/// Device memory that one call may use as it likes, aligned to 256 bytes.
#[derive(Clone, Copy, Debug, Default)]
#[cfg_attr(
    not(any(feature = "_cuda", feature = "emulator")),
    allow(dead_code, reason = "the CPU needs none")
)]
pub(crate) struct Scratch {
    pub address: usize,
    pub bytes: usize,
}
