//! How one device's share of memory is cut into workers and chunks.

use super::OPERATION;
use super::job::Job;
use crate::base::description::Sizes;
use crate::base::region::Region;
use crate::base::task::Task;
use crate::base::threads::pool_size;
use crate::{Device, DeviceKind, Error, MAX_ORDER, Result, Shape};

/// A GPU's chunk, with all its operands. It hides the driver's calls, and all threads' chunks stay in cache.
const GPU_CHUNK_BYTES: usize = 3 << 20;
/// The same for large matrices, which have many more launches to hide.
const BLOCKED_CHUNK_BYTES: usize = 8 << 20;
/// A CPU's chunk, which its whole thread pool works on.
const CPU_CHUNK_BYTES: usize = 64 << 20;
const ALIGNMENT: usize = 256;

pub(super) struct Partition {
    pub workers: usize,
    /// The size of each worker's thread pool.
    pub threads_each: usize,
    /// The matrices in a chunk.
    pub chunk: usize,
    /// Where each input and each output starts in a worker's buffer.
    pub offsets: Vec<usize>,
    pub buffer_bytes: usize,
    /// The device memory that a worker may use for its buffer, its status and its workspace.
    pub share: usize,
    /// The workspace that the most demanding operation would like for a chunk.
    pub workspace_bytes: usize,
}

/// Whether every matrix of `view` is the same memory.
pub(super) fn is_broadcast(view: &Region) -> bool {
    view.strides.matrix == 0 && view.shape.count > 1
}

fn matrix_bytes(view: &Region) -> usize {
    Shape { count: 1, ..view.shape }.len() * view.format.bytes()
}

impl Partition {
    pub fn new(device: &Device, job: &Job<'_>, limit: usize, threads: usize) -> Result<Self> {
        let &Job { ref inputs, ref outputs, count, .. } = job;
        // The bytes of each operand: once for a chunk, and again for each matrix in it.
        let operands: Vec<_> = (inputs.iter())
            .map(|view| if is_broadcast(view) { (matrix_bytes(view), 0) } else { (0, matrix_bytes(view)) })
            .chain(outputs.iter().map(|view| (0, matrix_bytes(view))))
            .collect();
        let fixed = operands.iter().map(|(once, _)| once + ALIGNMENT).fold(0, usize::saturating_add);
        let each = operands.iter().map(|&(_, each)| each).fold(size_of::<i32>(), usize::saturating_add);
        if device.kind() == DeviceKind::Cpu {
            let threads_each = pool_size()?;
            let chunk = (CPU_CHUNK_BYTES / each).max(threads_each).min(count);
            let offsets = Vec::new();
            return Ok(Self {
                workers: 1,
                threads_each,
                chunk,
                offsets,
                buffer_bytes: 0,
                share: limit,
                workspace_bytes: 0,
            });
        }

        let needed = fixed.saturating_add(each);
        if needed > limit {
            return Err(Error::WorkspaceTooSmall { operation: OPERATION, needed, found: limit });
        }
        let most = |decomposes| inputs.iter().map(|view| most_workspace(device, view, decomposes)).max();
        let [workspace, to_decompose] = [false, true].map(|decomposes| most(decomposes).unwrap_or(0));
        // Nearly any shape can be decomposed, so room for a whole chunk of that would slow every other operation.
        let reserve = to_decompose.saturating_sub(workspace);
        let workers = (limit / needed.saturating_add(workspace + reserve)).clamp(1, threads);
        let chunk_bytes = if workspace == 0 { GPU_CHUNK_BYTES } else { BLOCKED_CHUNK_BYTES };
        let chunk = ((limit / workers - fixed).saturating_sub(reserve) / (each + workspace))
            .min(chunk_bytes / each)
            .clamp(1, count);
        let workers = workers.min(count.div_ceil(chunk));

        let (mut offsets, mut buffer_bytes) = (Vec::new(), 0);
        for bytes in operands.into_iter().map(|(once, each)| once + chunk * each) {
            offsets.push(buffer_bytes);
            buffer_bytes += bytes.next_multiple_of(ALIGNMENT);
        }
        let (share, workspace_bytes) = (limit / workers, chunk * workspace + reserve);
        Ok(Self { workers, threads_each: 1, chunk, offsets, buffer_bytes, share, workspace_bytes })
    }

    /// The pinned buffer is laid out like the device's, and ends with the status.
    pub fn pinned_bytes(&self) -> usize {
        self.buffer_bytes + self.status_bytes()
    }

    pub fn status_bytes(&self) -> usize {
        self.chunk * size_of::<i32>()
    }
}

/// The most workspace that any decomposition, or else any other operation, needs for one matrix of `view`.
///
/// What has a limit of its own, as a tridiagonal solve has, counts as a decomposition.
fn most_workspace(device: &Device, view: &Region, decomposes: bool) -> usize {
    let Shape { rows, columns, .. } = view.shape;
    // A single row may be a packed triangle.
    let n = columns.saturating_mul(2).isqrt();
    let shape = if rows == 1 && !decomposes { Shape::new(1, n, n) } else { Shape::new(1, rows, columns) };
    let sizes = Sizes { m: shape.rows, ..Sizes::square(1, shape.columns) };
    let suits = |task: &Task| {
        let description = task.description();
        (description.limit != MAX_ORDER) == decomposes
            && !shape.is_empty()
            && description.check_first("", "", shape).is_ok()
    };
    let tasks = Task::with_workspaces().filter(suits);
    tasks.map(|task| device.backend.workspace_per_matrix(task, view.format, sizes)).fold(0, usize::max)
}
