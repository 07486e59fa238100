//! Recursive substitution and inversion, whose work is nearly all products.

use std::ops::Range;

use warpmat_kernels::abi::{Report, SubstituteArgs, diagonal_block};
use warpmat_kernels::catalog::SUBSTITUTE;

use super::plan::TriangleKernel;
use crate::backend::TriangularTask;
use crate::backend::gpu::elementwise::copy::Copying;
use crate::backend::gpu::matmul::launch::SUBTRACT;
use crate::backend::gpu::operand::{after, bisect, merging};
use crate::backend::gpu::queue::{Gpu, Grid, Queue};
use crate::backend::gpu::workspace::BatchChunk;
use crate::base::region::Region;
use crate::{Diagonal, Result, Strides, Triangle};

/// The blocks 11, 21, 12 and 22 of square matrices.
pub fn quarters(square: Region) -> [Region; 4] {
    let (first, second) = bisect(square.shape.rows, diagonal_block(square.format));
    [(&first, &first), (&second, &first), (&first, &second), (&second, &second)]
        .map(|(rows, columns)| square.block(rows.clone(), columns.clone()))
}

/// The rows of `b` that go with the two diagonal blocks of [`quarters`].
pub fn stacked(b: Region) -> [Region; 2] {
    let (first, second) = bisect(b.shape.rows, diagonal_block(b.format));
    [first, second].map(|rows| b.block(rows, 0..b.shape.columns))
}

impl<Q: Queue> Gpu<Q> {
    /// Replaces B by the solution of T X = B.
    pub unsafe fn substitute(
        &self,
        t: Region,
        triangle: Triangle,
        diagonal: Diagonal,
        b: Region,
    ) -> Result<()> {
        let (count, n, columns) = (b.shape.count, b.shape.rows, b.shape.columns);
        if columns == 0 {
            return Ok(());
        }
        let kernel = self.card.only(SUBSTITUTE, t.format);
        let order = kernel.geometry.team as usize;
        if n > order {
            let (top, bottom) = bisect(n, order);
            let (first, second) = if triangle == Triangle::Lower { (top, bottom) } else { (bottom, top) };
            let block = |rows: &Range<usize>, columns: &Range<usize>| t.block(rows.clone(), columns.clone());
            let [solved, pending] = [&first, &second].map(|rows| b.block(rows.clone(), 0..columns));
            // SAFETY: these are blocks of live operands, and none that is written meets another.
            unsafe {
                self.substitute(block(&first, &first), triangle, diagonal, solved)?;
                self.multiply(block(&second, &first), solved, pending, SUBTRACT)?;
                return self.substitute(block(&second, &second), triangle, diagonal, pending);
            }
        }
        let (l, b) = match triangle {
            Triangle::Lower => (t, b),
            Triangle::Upper => (t.reversed(), b.upside_down()),
        };
        let unit = diagonal == Diagonal::Unit;
        let args =
            SubstituteArgs { n: n as u32, columns: columns as u64, unit, l: l.strided(), b: b.strided() };
        let grid = Grid::of_blocks(kernel, count * columns.div_ceil(kernel.threads as usize));
        // SAFETY: the operands are live, and the grid has a thread for each column.
        unsafe { self.launch(kernel, grid, &args) }
    }

    pub unsafe fn triangular_inverse_blocked(&self, diagonal: Diagonal, chunk: &BatchChunk) -> Result<()> {
        let (l, x, job) = (chunk.square(0), chunk.square(1), chunk.job);
        let ([a, _], status) = (job.lower_triangles(), merging(job.status));
        // SAFETY: the job is valid, and the plan gives a chunk two squares.
        unsafe {
            self.clear_status(job.status, job.sizes.count)?;
            self.run_copy(Some(a), l, Copying::triangle(a.format, false))?;
            self.invert_lower(l, x, diagonal, Some(status))?;
            self.scan(x, a.format, status)?;
            self.deliver_triangle(TriangularTask::Inverse(diagonal), x, job)
        }
    }

    /// Writes X = L⁻¹ over a whole square of the workspace.
    ///
    /// With no `status` to report a zero pivot to, it needs only substitution, and spares the first
    /// call the triangular kernel, which is the slowest to compile.
    pub unsafe fn invert_lower(
        &self,
        l: Region,
        x: Region,
        diagonal: Diagonal,
        status: Option<Report>,
    ) -> Result<()> {
        // SAFETY: `l` is live, and `x` is one of a chunk's squares, which follow each other without gaps.
        unsafe {
            self.zero(x.address, x.shape.count * x.strides.matrix as usize * x.format.bytes())?;
            if status.is_none() {
                let strides = Strides { column: x.strides.row + x.strides.column, ..x.strides };
                let ones = Region { strides, ..x.block(0..1, 0..x.shape.columns) };
                self.run_copy(None, ones, Copying { constant: 1.0, ..Copying::WHOLE })?;
            }
            self.invert_rows(l, x, diagonal, status, 0..l.shape.rows)
        }
    }

    /// Solves L X = I for `rows`, which have had every earlier row's update. It substitutes with the
    /// diagonal blocks, because multiplying by their inverses loses accuracy.
    unsafe fn invert_rows(
        &self,
        l: Region,
        x: Region,
        diagonal: Diagonal,
        status: Option<Report>,
        rows: Range<usize>,
    ) -> Result<()> {
        // SAFETY: these are blocks of live operands, and none that is written meets another.
        unsafe {
            let [block, inverse] = [l, x].map(|square| square.block(rows.clone(), rows.clone()));
            if status.is_none() && rows.len() <= diagonal_block(l.format) {
                return self.substitute(block, Triangle::Lower, diagonal, x.block(rows.clone(), 0..rows.end));
            }
            let task = TriangularTask::Inverse(diagonal);
            if let Some(status) = status
                && let Some(kernel) = TriangleKernel::new(self.card, task, block)
            {
                self.triangle_on_chip(task, kernel, block, inverse, after(status, rows.start))?;
                let left = x.block(rows.clone(), 0..rows.start);
                return self.substitute(block, Triangle::Lower, diagonal, left);
            }
            let middle = rows.start + bisect(rows.len(), diagonal_block(l.format)).0.end;
            let (first, second) = (rows.start..middle, middle..rows.end);
            self.invert_rows(l, x, diagonal, status, first.clone())?;
            let [solved, pending] = [&first, &second].map(|rows| x.block(rows.clone(), 0..middle));
            self.multiply(l.block(second.clone(), first), solved, pending, SUBTRACT)?;
            self.invert_rows(l, x, diagonal, status, second)
        }
    }
}
