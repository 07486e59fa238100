//! Device memory for the blocked algorithms to work in.

use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};

use warpmat_kernels::abi::Format;

use crate::backend::{Job, Need, Scratch};
use crate::base::description::Sizes;
use crate::base::task::Task;
use crate::data::buffer::{Buffer, check_pointer};
use crate::{Device, Error, Result};

/// A batch goes through in chunks whose workspace is at most this, or one matrix's if that is more.
const CHUNK_BYTES: usize = 512 << 20;

/// Device memory for operations on large matrices, supplied by the caller.
///
/// The CPU needs none, and nor does a GPU for matrices that fit on chip: up to n = 128, but for `f64` only up to
/// about n = 90 on cards with 99 KB of shared memory. Complex ones can need it from n = 33 in a gradient, and from about
/// 60 otherwise. A T4 needs it sooner: from about n = 100 in `f32`. A decomposition can need one unless its matrices are
/// square, with n up to 32.
///
/// Interleaved matrices from about n = 57 in `f32`, or as many bytes, are faster in dense copies there, but can do without.
///
/// A call takes at most 512 MiB, unless one matrix needs more: a little over twice its size in `f32` or `f64`, and three
/// times for the gradient of a 16-bit matrix. By default it takes that from the device's pool and gives it back, without
/// waiting. To allocate it once, or in your own memory, ask the call's [`Plan`](crate::Plan):
///
/// ```
/// # use warpmat::{Device, Shape};
/// let device = Device::auto()?;
/// let (mut a, mut status) = (device.zeros::<f32>(Shape::new(2, 200, 200))?, device.status(2)?);
/// let plans = device.explain(|| device.inverse_in_place(&mut a, &mut status))?;
/// let device = device.with_workspace(device.workspace(plans[0].workspace_size())?)?;
///
/// device.inverse_in_place(&mut a, &mut status)?; // allocates no device memory
/// # Ok::<(), warpmat::Error>(())
/// ```
pub struct Workspace(Buffer);

impl Workspace {
    /// A workspace in memory that warpmat did not allocate, and will not free.
    ///
    /// `pointer` must be aligned to 256 bytes, as CUDA's allocations are.
    ///
    /// # Safety
    ///
    /// The `bytes` at `pointer` must meet the conditions of
    /// [`BatchMut::from_raw_parts`](crate::BatchMut::from_raw_parts) for as long as the workspace is used.
    pub unsafe fn from_raw_parts(device: &Device, pointer: *mut u8, bytes: usize) -> Result<Self> {
        let address = pointer.expose_provenance();
        if bytes > 0 {
            check_pointer("from_raw_parts", address, 256)?;
        }
        // SAFETY: the caller vouches for the range.
        Ok(Self(unsafe { Buffer::borrowed(device, address, bytes) }))
    }
}

impl fmt::Debug for Workspace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Workspace({} bytes) on {}", self.0.bytes(), self.0.device().kind())
    }
}

/// Where a device handle gets its workspace.
#[derive(Clone, Default)]
pub(crate) enum Supply {
    /// From the pool, for each call.
    #[default]
    Pool,
    /// From the pool, in chunks of at most so many bytes.
    Capped(usize),
    /// Locked while a call queues its kernels, so that two threads' kernels do not interleave.
    Given { bytes: usize, workspace: Arc<Mutex<Workspace>> },
}

impl Device {
    /// Allocates a workspace.
    pub fn workspace(&self, bytes: usize) -> Result<Workspace> {
        Buffer::allocate(self, bytes).map(Workspace)
    }

    /// The same queue, with every call through the new handle working in `workspace`.
    ///
    /// A call that needs more than it holds gives [`Error::WorkspaceTooSmall`], but for a
    /// [product](Self::matmul_into), which can do without. So can the dense copies of interleaved matrices.
    pub fn with_workspace(&self, workspace: Workspace) -> Result<Self> {
        self.check_owns("with_workspace", "workspace", workspace.0.device())?;
        let workspace =
            Supply::Given { bytes: workspace.0.bytes(), workspace: Arc::new(Mutex::new(workspace)) };
        Ok(Self { workspace, ..self.clone() })
    }

    /// Runs `job`, of a call named `name`, in the workspace that its plan asks for.
    ///
    /// # Safety
    ///
    /// `job` must be valid.
    pub(crate) unsafe fn run_in_workspace(&self, name: &'static str, job: &Job<'_>) -> Result<()> {
        let (mut given, mut pooled) = (None, None);
        let lend = &mut |need| {
            let bytes = self.supplied_bytes(name, job.task, need, job.sizes.count)?;
            let address = match &self.workspace {
                _ if bytes == 0 => 0,
                Supply::Given { workspace, .. } => {
                    given.insert(workspace.lock().unwrap_or_else(PoisonError::into_inner)).0.address()
                }
                Supply::Pool | Supply::Capped(_) => match (Buffer::allocate(self, bytes), need) {
                    (Err(_), Need::Optional(_)) => return Ok(Scratch::default()),
                    (buffer, _) => pooled.insert(buffer?).address(),
                },
            };
            Ok(Scratch { address, bytes })
        };
        // SAFETY: the caller vouches for the job, and the lock or the buffer is held until it is queued.
        unsafe { self.backend.run(job, lend) }
    }

    /// Runs `work` on the address of a workspace that holds so many `bytes`.
    pub(crate) fn in_workspace(
        &self,
        name: &'static str,
        bytes: usize,
        work: impl FnOnce(usize) -> Result<()>,
    ) -> Result<()> {
        match self.workspace {
            _ if bytes == 0 => work(0),
            Supply::Given { bytes: found, .. } | Supply::Capped(found) if found < bytes => {
                Err(Error::WorkspaceTooSmall { operation: name, needed: bytes, found })
            }
            Supply::Given { ref workspace, .. } => {
                work(workspace.lock().unwrap_or_else(PoisonError::into_inner).0.address())
            }
            Supply::Pool | Supply::Capped(_) => work(Buffer::allocate(self, bytes)?.address()),
        }
    }

    /// The workspace that a call named `name` takes, if this handle can supply it.
    pub(crate) fn scratch_bytes(
        &self,
        name: &'static str,
        task: Task,
        format: Format,
        sizes: Sizes,
    ) -> Result<usize> {
        let each = self.backend.workspace_per_matrix(task, format, sizes);
        self.supplied_bytes(name, task, Need::Usual(each), sizes.count)
    }

    /// The same, for `count` matrices that each have this `need`.
    pub(crate) fn supplied_bytes(
        &self,
        name: &'static str,
        task: Task,
        need: Need,
        count: usize,
    ) -> Result<usize> {
        let (chunk, found) = match self.workspace {
            Supply::Pool => (CHUNK_BYTES, usize::MAX),
            Supply::Capped(cap) => (cap.min(CHUNK_BYTES), cap),
            Supply::Given { bytes, .. } => (CHUNK_BYTES, bytes),
        };
        let each = match need {
            Need::Usual(each) => each,
            Need::Optional(each) => {
                return Ok(Some(within(CHUNK_BYTES, each, count)).filter(|&all| all <= found).unwrap_or(0));
            }
        };
        // Whether a product has one must not depend on the count, or a matrix's bits would.
        let is_optional = task.can_do_without_workspace();
        let needed = within(if is_optional { chunk.min(found) } else { chunk }, each, count);
        if needed <= found {
            Ok(needed)
        } else if is_optional {
            Ok(0)
        } else {
            Err(Error::WorkspaceTooSmall { operation: name, needed, found })
        }
    }
}

/// The bytes for as many of `count` matrices as fit in `limit`, and for at least one.
fn within(limit: usize, each: usize, count: usize) -> usize {
    limit.checked_div(each).map_or(0, |most| each * most.clamp(1, count))
}
