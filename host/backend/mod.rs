//! What the CPU, the emulator and CUDA each provide.

pub mod cpu;
#[cfg(feature = "_cuda")]
pub mod cuda;
#[cfg(feature = "emulator")]
pub mod emulator;
#[cfg(any(feature = "_cuda", feature = "emulator"))]
pub mod gpu;
mod host_memory;

use std::sync::Arc;

use warpmat_kernels::abi::Format;

use crate::base::region::Region;
use crate::{DeviceKind, Diagonal, Fill, MatmulOptions, Operation, Result};

/// One ordered queue of work, and the memory that it works on.
pub(crate) trait Backend: Operations + Send + Sync {
    fn kind(&self) -> DeviceKind;
    fn name(&self) -> &str;
    /// Another queue on the same hardware.
    fn fork(&self) -> Result<Arc<dyn Backend>>;
    fn synchronize(&self) -> Result<()>;
    fn memory(&self) -> &dyn Memory;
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
        // SAFETY: passed on.
        unsafe { self.write(address, &*source) }
    }
    /// [`read`](Self::read) that need not wait. `target` must stay unused until the queue has been waited for.
    unsafe fn start_read(&self, address: usize, target: *mut [u8]) -> Result<()> {
        // SAFETY: passed on.
        unsafe { self.read(address, &mut *target) }
    }
    /// Zeroed, aligned host memory that `read` and `write` copy fastest: pinned, on a GPU.
    fn allocate_staging(&self, bytes: usize) -> Result<usize>;
    unsafe fn free_staging(&self, address: usize, bytes: usize);
}

/// The operations, on arguments that `ops` has validated.
///
/// # Safety
///
/// Every region and address must be live memory of this queue, and the shapes must agree. No
/// matrix is empty, and there is at least one. An output is disjoint from everything else, but
/// for being equal to an input where the method allows that. `status` is the address of one `i32`
/// a matrix, and `scratch` holds at least `workspace_per_matrix` bytes.
pub(crate) trait Operations {
    /// The scratch bytes that each matrix in flight needs.
    fn workspace_per_matrix(&self, operation: Operation, format: Format, n: usize) -> usize;

    /// Sets every element of a full region to `value`, which all formats hold exactly.
    unsafe fn fill(&self, target: Region, value: f32) -> Result<()>;

    /// Copies between regions of one format. A packed `target` takes the lower triangle, and
    /// `fill` completes a packed `source` in a full `target`.
    unsafe fn copy(&self, source: Region, target: Region, fill: Fill) -> Result<()>;

    /// `y` may equal `a`. `rcond` has shape (count, 1, 1).
    unsafe fn inverse(
        &self,
        a: Region,
        y: Region,
        rcond: Option<Region>,
        status: usize,
        scratch: Scratch,
    ) -> Result<()>;

    /// Inverts the matrices of one size among many. `a` and `y`, which may be equal, are the flat
    /// data of the whole batch, and `status` is the whole batch's.
    unsafe fn inverse_mixed(&self, class: SizeClass, a: Region, y: Region, status: usize) -> Result<()>;

    /// Works on lower triangles, both packed or both full. Where `y` equals `a`, the elements
    /// that were not read are kept, except by `SpdInverse`; otherwise the upper triangle is zeroed.
    unsafe fn triangular(
        &self,
        task: TriangularTask,
        a: Region,
        y: Region,
        status: usize,
        scratch: Scratch,
    ) -> Result<()>;

    /// `x` may equal `b`. They may have no columns, and then only the status is written.
    unsafe fn solve(&self, a: Region, b: Region, x: Region, status: usize, scratch: Scratch) -> Result<()>;

    /// `result` has shape (count, 1, 2).
    unsafe fn slogdet(&self, a: Region, result: Region, scratch: Scratch) -> Result<()>;

    /// `a` and `b` may be empty, with k = 0. `c` is `f32` or of their format.
    unsafe fn matmul(&self, a: Region, b: Region, c: Region, options: MatmulOptions) -> Result<()>;

    /// `status`, if any, is read.
    unsafe fn inverse_gradient(
        &self,
        y: Region,
        g: Region,
        status: Option<usize>,
        d: Region,
        scratch: Scratch,
    ) -> Result<()>;
}

/// What to compute from a lower triangle.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum TriangularTask {
    Inverse(Diagonal),
    Cholesky,
    /// The whole symmetric inverse.
    SpdInverse,
}

impl TriangularTask {
    pub fn operation(self) -> Operation {
        match self {
            Self::Inverse(_) => Operation::TriangularInverse,
            Self::Cholesky => Operation::Cholesky,
            Self::SpdInverse => Operation::SpdInverse,
        }
    }
}

/// The matrices of one size.
#[derive(Clone, Copy, Debug)]
pub(crate) struct SizeClass {
    pub n: usize,
    pub count: usize,
    /// The device address of `count` [`Place`](warpmat_kernels::abi::Place)s.
    pub places: usize,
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
