//! Device memory for the blocked algorithms to work in.

use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};

use warpmat_kernels::abi::Format;

use crate::backend::Scratch;
use crate::base::description::Sizes;
use crate::base::task::Task;
use crate::data::buffer::{Buffer, check_pointer};
use crate::{Device, Element, Error, Operation, Result, Shape};

/// A batch goes through in pieces whose workspace is at most this, or one matrix's if that is more.
const PIECE_BYTES: usize = 512 << 20;

/// Device memory for operations on large matrices, supplied by the caller.
///
/// A GPU needs memory to work in where [`Device::workspace_size`] is not 0. By default each call takes it
/// from the device's pool and gives it back, without waiting. To allocate it once, or in your own memory:
///
/// ```
/// # use warpmat::{Device, Operation, Shape};
/// let device = Device::auto()?;
/// let shape = Shape::new(2, 200, 200);
/// let bytes = device.workspace_size::<f32>(Operation::Inverse, shape)?;
/// let device = device.with_workspace(device.workspace(bytes)?)?;
///
/// let (mut a, mut status) = (device.zeros::<f32>(shape)?, device.status(2)?);
/// device.inverse_in_place(&mut a, &mut status)?; // allocates no device memory
/// assert_eq!(status.to_vec()?, [1, 1]);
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
    /// From the pool, in pieces of at most so many bytes.
    Capped(usize),
    /// Locked while a call queues its kernels, so that two threads' kernels do not interleave.
    Given { bytes: usize, workspace: Arc<Mutex<Workspace>> },
}

impl Device {
    /// The bytes of workspace that `operation` needs for matrices of `shape`.
    ///
    /// It is 0 on the CPU, and on a GPU for matrices that fit on chip: up to n = 128, but for
    /// `f64` only up to about n = 90 on cards with 99 KB of shared memory. Complex ones can need it from
    /// n = 33 in a gradient, and from about 60 otherwise. It is at most 512 MiB, unless
    /// one matrix needs more; that is a little over twice the matrix's size in `f32` or `f64`,
    /// and three times for the gradient of a 16-bit matrix. A decomposition can need one unless its
    /// matrices are square, with n up to 32.
    pub fn workspace_size<T: Element>(&self, operation: Operation, shape: Shape) -> Result<usize> {
        operation.tasks()[0].description().check_first("workspace_size", "shape", shape)?;
        let bytes = |(task, sizes)| self.workspace_within(PIECE_BYTES, task, T::FORMAT, sizes);
        Ok(operation.calls(shape).map(bytes).max().unwrap_or(0))
    }

    /// Allocates a workspace.
    pub fn workspace(&self, bytes: usize) -> Result<Workspace> {
        Buffer::allocate(self, bytes).map(Workspace)
    }

    /// The same queue, with every call through the new handle working in `workspace`.
    ///
    /// A call that needs more than it holds gives [`Error::WorkspaceTooSmall`], but for a
    /// [product](Self::matmul_into), which can do without.
    pub fn with_workspace(&self, workspace: Workspace) -> Result<Self> {
        self.check_owns("with_workspace", "workspace", workspace.0.device())?;
        let workspace =
            Supply::Given { bytes: workspace.0.bytes(), workspace: Arc::new(Mutex::new(workspace)) };
        Ok(Self { workspace, ..self.clone() })
    }

    /// Lends `run` the workspace for a call named `name`.
    pub(crate) fn with_scratch(
        &self,
        name: &'static str,
        task: Task,
        format: Format,
        sizes: Sizes,
        run: impl FnOnce(Scratch) -> Result<()>,
    ) -> Result<()> {
        let bytes = self.scratch_bytes(name, task, format, sizes)?;
        let lend = |buffer: &Buffer| run(Scratch { address: buffer.address(), bytes });
        match &self.workspace {
            Supply::Given { workspace, .. } if bytes > 0 => {
                lend(&workspace.lock().unwrap_or_else(PoisonError::into_inner).0)
            }
            Supply::Pool | Supply::Capped(_) | Supply::Given { .. } => lend(&Buffer::allocate(self, bytes)?),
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
        let (piece, found) = match self.workspace {
            Supply::Pool => (PIECE_BYTES, usize::MAX),
            Supply::Capped(cap) => (cap.min(PIECE_BYTES), cap),
            Supply::Given { bytes, .. } => (PIECE_BYTES, bytes),
        };
        // Whether an optional one is used must not depend on the count, or a matrix's bits would.
        let is_optional = task.can_do_without_workspace();
        let needed =
            self.workspace_within(if is_optional { piece.min(found) } else { piece }, task, format, sizes);
        if needed <= found {
            Ok(needed)
        } else if is_optional {
            Ok(0)
        } else {
            Err(Error::WorkspaceTooSmall { operation: name, needed, found })
        }
    }

    fn workspace_within(&self, piece: usize, task: Task, format: Format, sizes: Sizes) -> usize {
        match self.backend.workspace_per_matrix(task, format, sizes) {
            0 => 0,
            each => each * (piece / each).clamp(1, sizes.count),
        }
    }
}
