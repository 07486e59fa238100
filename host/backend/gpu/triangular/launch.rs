//! What the operations on one triangle share: their kernel on chip, and their way through a workspace.

use warpmat_kernels::abi::{Above, Report, Stages, TriangularArgs, UnstagedArgs};

use super::plan::TriangleKernel;
use crate::backend::gpu::elementwise::copy::Copying;
use crate::backend::gpu::queue::{Gpu, Grid, Queue};
use crate::backend::gpu::staging::{StagedLaunch, Staging};
use crate::backend::{Job, TriangularTask};
use crate::base::region::Region;
use crate::{Diagonal, Result};

impl TriangularTask {
    fn is_unit(self) -> bool {
        self == Self::Inverse(Diagonal::Unit)
    }

    /// What becomes of the elements of `y` above the diagonal, and whether its diagonal is kept.
    pub fn unread_parts(self, a: Region, y: Region) -> (Above, bool) {
        let above = match self {
            Self::SpdInverse => Above::Mirror,
            Self::Inverse(_) | Self::Cholesky if y.packed || a == y => Above::Keep,
            Self::Inverse(_) | Self::Cholesky => Above::Zero,
        };
        (above, self.is_unit() && a == y)
    }
}

impl<Q: Queue> Gpu<Q> {
    /// Copies the `result` of a job's `task` out of the workspace.
    pub unsafe fn deliver_triangle(&self, task: TriangularTask, result: Region, job: &Job<'_>) -> Result<()> {
        let [a, y] = job.lower_triangles();
        let (above, keep_diagonal) = task.unread_parts(a, y);
        // SAFETY: the job is valid, and the result is live.
        unsafe {
            self.run_copy(Some(result), y, Copying { above, keep_diagonal, ..Copying::result(job.status) })
        }
    }

    pub unsafe fn triangle_on_chip(
        &self,
        task: TriangularTask,
        kernel: TriangleKernel,
        a: Region,
        y: Region,
        status: Report,
    ) -> Result<()> {
        let (n, (above, keep_diagonal)) = (a.shape.rows as u32, task.unread_parts(a, y));
        let kernel = match kernel {
            TriangleKernel::Staged(kernel) => kernel,
            TriangleKernel::Unstaged(kernel) => {
                let zero_above = above == Above::Zero;
                let args = UnstagedArgs { n, a: a.strided(), l: y.strided(), status, zero_above };
                // SAFETY: the operands are live, and the grid has a block for each matrix.
                return unsafe { self.launch(kernel, Grid::of_blocks(kernel, a.shape.count), &args) };
            }
        };
        // In place the two coincide in shared memory, so what the kernel leaves alone goes back as it came.
        let stagings = [a, y].map(|region| Staging::new(kernel, region));
        let StagedLaunch { partition, grid, operands } =
            StagedLaunch::new(self.card, kernel, a.shape.count, stagings, true);
        let stages = match task {
            TriangularTask::Cholesky => Stages::Factor,
            TriangularTask::Inverse(_) => Stages::Invert,
            TriangularTask::SpdInverse => Stages::Both,
        };
        let args = TriangularArgs {
            partition,
            n,
            a: operands[0],
            y: operands[1],
            status,
            above,
            stages,
            unit: task.is_unit(),
            keep_diagonal,
            packed: a.packed,
        };
        // SAFETY: the operands are live, and the grid was planned for them.
        unsafe { self.launch(kernel, Grid { variant: stages as u32, ..grid }, &args) }
    }
}
