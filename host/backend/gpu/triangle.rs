//! What the operations on one triangle share: their kernel on chip, and their way through a workspace.

use warpmat_kernels::abi::{Above, Format, Report, Stages, TriangularArgs, UnstagedArgs};
use warpmat_kernels::catalog::{Kernel, PACKED, TRIANGULAR, UNSTAGED};

use super::blocked::Piece;
use super::copy::Copying;
use super::operand::report;
use super::staging::{SpanLaunch, Staging};
use super::{Gpu, Grid, Queue};
use crate::backend::{Job, TriangularTask};
use crate::base::region::Region;
use crate::{Diagonal, Result};

impl TriangularTask {
    fn is_unit(self) -> bool {
        self == Self::Inverse(Diagonal::Unit)
    }

    /// What becomes of the elements of `y` above the diagonal, and whether its diagonal is kept.
    fn unread_parts(self, a: Region, y: Region) -> (Above, bool) {
        let above = match self {
            Self::SpdInverse => Above::Mirror,
            Self::Inverse(_) | Self::Cholesky if y.packed || a == y => Above::Keep,
            Self::Inverse(_) | Self::Cholesky => Above::Zero,
        };
        (above, self.is_unit() && a == y)
    }
}

impl<Q: Queue> Gpu<Q> {
    pub(super) fn triangle_fits_on_chip(&self, format: Format, n: usize) -> bool {
        self.smallest(TRIANGULAR, format, n).is_some()
    }

    /// Runs `task` on chip or, given a piece, by `blocked`. That gets the piece, with the triangle in
    /// its first square, column-major if it is to be factored, and says where it left the result.
    pub(super) unsafe fn run_on_triangle(
        &self,
        task: TriangularTask,
        job: &Job<'_>,
        piece: Option<&Piece>,
        blocked: impl FnOnce(&Piece, Report) -> Result<Region>,
    ) -> Result<()> {
        let [a, y] = job.lower_triangles();
        // SAFETY: the job is valid, and a piece has room for its matrices.
        unsafe {
            let Some(piece) = piece else { return self.triangle_on_chip(task, a, y, report(job.status)) };
            let (status, (above, keep_diagonal)) = (self.start(piece, job.status)?, task.unread_parts(a, y));
            let hermitian = !matches!(task, TriangularTask::Inverse(_));
            let square = if hermitian { piece.square(0).transposed() } else { piece.square(0) };
            self.run_copy(Some(a), square, Copying::triangle(a.format, hermitian))?;
            let result = blocked(piece, status)?;
            self.run_copy(Some(result), y, Copying { above, keep_diagonal, ..Copying::result(job.status) })
        }
    }

    pub(super) unsafe fn triangle_on_chip(
        &self,
        task: TriangularTask,
        a: Region,
        y: Region,
        status: Report,
    ) -> Result<()> {
        let (kernel, (above, keep_diagonal)) = (self.triangular_kernel(a), task.unread_parts(a, y));
        let n = a.shape.rows as u32;
        let same_class = |unstaged: &&Kernel<_>| unstaged.geometry.rows == kernel.geometry.rows;
        if task == TriangularTask::Cholesky
            && !a.packed
            && let Some(kernel) = self.candidates(UNSTAGED, a.format).find(same_class)
        {
            let zero_above = above == Above::Zero;
            let args = UnstagedArgs { n, a: a.strided(), l: y.strided(), status, zero_above };
            // SAFETY: the operands are live, and the grid has a block for each matrix.
            return unsafe { self.launch(kernel, Grid::of_blocks(kernel, a.shape.count), &args) };
        }
        // In place the two images coincide, so what the kernel leaves alone goes back as it came.
        let stagings = [a, y].map(|region| Staging::new(kernel, region));
        let SpanLaunch { spans, grid, operands } =
            SpanLaunch::new(self.card, kernel, a.shape.count, stagings, true);
        let stages = match task {
            TriangularTask::Cholesky => Stages::Factor,
            TriangularTask::Inverse(_) => Stages::Invert,
            TriangularTask::SpdInverse => Stages::Both,
        };
        let args = TriangularArgs {
            spans,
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

    fn triangular_kernel(&self, a: Region) -> &'static Kernel<TriangularArgs> {
        let general = self.kernel_for(TRIANGULAR, a);
        let sizes = a.shape.rows as u32..=general.geometry.rows;
        let packed = |kernel: &&Kernel<_>| a.packed && sizes.contains(&kernel.geometry.rows);
        self.candidates(PACKED, a.format).find(packed).unwrap_or(general)
    }
}
