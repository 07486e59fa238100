//! Copies and scans.

use warpmat_kernels::abi::{
    Above, COPIED_SQUARE, CopyArgs, Extent, Format, INTERLEAVED_LANES, MATRICES_A_THREAD, Report, ScanArgs,
    Walk,
};
use warpmat_kernels::catalog::{COPY, Kernel, SCAN};

use crate::backend::gpu::operand::optional;
use crate::backend::gpu::queue::{Gpu, Grid, Queue};
use crate::backend::gpu::tuning::LEAST_ORDER_IN_SQUARES;
use crate::base::region::Region;
use crate::{Result, Shape};

/// Which elements a copy leaves out or replaces. See [`CopyArgs`].
#[derive(Clone, Copy)]
pub struct Copying {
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

/// The way through a copy that wastes least of the sectors on either side.
fn walk(source: Option<Region>, target: Region) -> (Walk, Extent) {
    let (source, Shape { count, rows, columns }) = (source.unwrap_or(target), target.shape);
    if count >= INTERLEAVED_LANES * MATRICES_A_THREAD && (source.is_interleaved() || target.is_interleaved())
    {
        return (
            Walk::Across,
            Extent {
                down_columns: if target.is_interleaved() { source } else { target }.is_column_major(),
                ..target.extent()
            },
        );
    }
    let crosses = source.is_column_major() != target.is_column_major();
    (
        if crosses && rows.min(columns) >= LEAST_ORDER_IN_SQUARES { Walk::Squares } else { Walk::Lines },
        target.extent(),
    )
}

impl<Q: Queue> Gpu<Q> {
    pub unsafe fn run_copy(&self, source: Option<Region>, target: Region, copying: Copying) -> Result<()> {
        let kernel = self.card.only(COPY, target.format.widened());
        let Copying { above, keep_diagonal, status, constant } = copying;
        let Shape { count, rows, columns } = target.shape;
        let (walk, extent) = walk(source, target);
        let groups = |lanes: usize| count.div_ceil(lanes * MATRICES_A_THREAD) * lanes;
        let grid = match walk {
            Walk::Lines => covering(kernel, target),
            Walk::Squares => Grid::of_blocks(
                kernel,
                groups(1) * rows.div_ceil(COPIED_SQUARE) * columns.div_ceil(COPIED_SQUARE),
            ),
            Walk::Across => Grid::of_threads(kernel, groups(INTERLEAVED_LANES) * rows * columns),
        };
        let args = CopyArgs {
            extent,
            source: optional(source),
            target: target.strided(),
            above,
            keep_diagonal,
            walk,
            status: status.unwrap_or(0) as u64,
            constant,
        };
        // SAFETY: the operands are live, and the grid has a thread for each element.
        unsafe { self.launch(kernel, grid, &args) }
    }

    /// Fails the matrices with an element that is not finite once `stored`.
    pub unsafe fn scan(&self, source: Region, stored: Format, status: Report) -> Result<()> {
        let kernel = self.card.only(SCAN, source.format);
        let args = ScanArgs { extent: source.extent(), source: source.strided(), stored, status };
        // SAFETY: the operands are live, and the grid has a thread for each element.
        unsafe { self.launch(kernel, covering(kernel, source), &args) }
    }
}
