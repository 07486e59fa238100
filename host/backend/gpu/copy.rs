//! Copies and scans.

use warpmat_kernels::abi::{Above, COPIED_SQUARE, CopyArgs, Format, MATRICES_A_THREAD, Report, ScanArgs};
use warpmat_kernels::catalog::{COPY, Kernel, SCAN};

use super::operand::optional;
use super::{Gpu, Grid, Queue};
use crate::backend::Job;
use crate::base::region::Region;
use crate::{Result, Shape};

/// Which elements a copy leaves out or replaces. See [`CopyArgs`].
#[derive(Clone, Copy)]
pub(super) struct Copying {
    pub above: Above,
    pub keep_diagonal: bool,
    pub status: Option<usize>,
    pub constant: f32,
}

impl Copying {
    pub const WHOLE: Self = Self { above: Above::Copy, keep_diagonal: false, status: None, constant: 0.0 };

    /// A lower triangle. A mirror drops the imaginary parts of a `hermitian` diagonal, which may be NaN.
    pub fn triangle(format: Format, hermitian: bool) -> Self {
        Self {
            above: if hermitian && format.is_complex() { Above::Mirror } else { Above::Keep },
            ..Self::WHOLE
        }
    }

    /// A result, in which failed matrices become NaN.
    pub fn result(status: usize) -> Self {
        Self { status: Some(status), constant: f32::NAN, ..Self::WHOLE }
    }
}

fn covering<A>(kernel: &Kernel<A>, region: Region) -> Grid {
    let shape = region.shape;
    Grid::of_threads(kernel, shape.count.div_ceil(MATRICES_A_THREAD) * shape.rows * shape.columns)
}

impl<Q: Queue> Gpu<Q> {
    pub(super) unsafe fn copy(&self, job: &Job<'_>, above: Above) -> Result<()> {
        let [source, target] = job.operands();
        // SAFETY: they are the operands of a valid job.
        unsafe { self.run_copy(Some(source), target, Copying { above, ..Copying::WHOLE }) }
    }

    pub(super) unsafe fn run_copy(
        &self,
        source: Option<Region>,
        target: Region,
        copying: Copying,
    ) -> Result<()> {
        let kernel = self.only(COPY, target.format.widened());
        let Copying { above, keep_diagonal, status, constant } = copying;
        let Shape { count, rows, columns } = target.shape;
        let crosses = source.is_some_and(|source| source.is_column_major() != target.is_column_major());
        let in_squares = crosses && rows.min(columns) >= 2 * COPIED_SQUARE;
        let squares = count.div_ceil(MATRICES_A_THREAD)
            * rows.div_ceil(COPIED_SQUARE)
            * columns.div_ceil(COPIED_SQUARE);
        let grid = if in_squares { Grid::of_blocks(kernel, squares) } else { covering(kernel, target) };
        let args = CopyArgs {
            extent: target.extent(),
            source: optional(source),
            target: target.strided(),
            above,
            keep_diagonal,
            in_squares,
            status: status.unwrap_or(0) as u64,
            constant,
        };
        // SAFETY: the operands are live, and the grid has a thread for each element.
        unsafe { self.launch(kernel, grid, &args) }
    }

    /// Fails the matrices with an element that is not finite once `stored`.
    pub(super) unsafe fn scan(&self, source: Region, stored: Format, status: Report) -> Result<()> {
        let kernel = self.only(SCAN, source.format);
        let args = ScanArgs { extent: source.extent(), source: source.strided(), stored, status };
        // SAFETY: the operands are live, and the grid has a thread for each element.
        unsafe { self.launch(kernel, covering(kernel, source), &args) }
    }
}
