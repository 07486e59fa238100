//! Equilibration by powers of two (`geequb`), by the rules of [`scaling`](warpmat_kernels::abi::scaling).

use warpmat_kernels::abi::scaling::SafeRange;
use warpmat_kernels::abi::{MeasureArgs, RESCALED_GROUPS, Report, RescaleArgs, Strided};
use warpmat_kernels::arch::warp::WARP;
use warpmat_kernels::catalog::{MEASURE_COLUMNS, MEASURE_ROWS, RESCALE};

use crate::Result;
use crate::backend::gpu::queue::{Gpu, Grid, Queue};
use crate::backend::gpu::workspace::{BatchChunk, COLUMN_SCALES, ROW_SCALES, SPARE};
use crate::base::region::Region;

/// The vectors that hold a chunk's scale exponents.
#[derive(Clone, Copy)]
pub struct Scales {
    pub rows: Strided,
    pub columns: Strided,
    /// Space for the exponents of A's columns, and later for the scales of the right-hand sides.
    pub spare: Strided,
    spare_len: usize,
}

impl Scales {
    pub fn of(chunk: &BatchChunk) -> Self {
        let [rows, columns, spare] = [ROW_SCALES, COLUMN_SCALES, SPARE].map(|lines| chunk.vectors(lines));
        let spare_len = spare.shape.rows * spare.shape.columns;
        Self { rows: rows.strided(), columns: columns.strided(), spare: spare.strided(), spare_len }
    }

    /// How many columns of `b` share a scale. The workspace does not grow with their number.
    fn group(&self, b: Region) -> u64 {
        b.shape.columns.div_ceil(self.spare_len) as u64
    }
}

fn measuring(source: Region, range: SafeRange, status: Report) -> MeasureArgs {
    MeasureArgs {
        count: source.shape.count as u64,
        rows: source.shape.rows as u32,
        columns: source.shape.columns as u64,
        group: 1,
        source: source.strided(),
        range,
        exponents: Strided::ABSENT,
        row_scales: Strided::ABSENT,
        column_scales: Strided::ABSENT,
        lu: Strided::ABSENT,
        status,
    }
}

fn scaling(target: Region, row_scales: Strided, column_scales: Strided) -> RescaleArgs {
    RescaleArgs {
        count: target.shape.count as u64,
        rows: target.shape.rows as u32,
        columns: target.shape.columns as u64,
        group: 1,
        target: target.strided(),
        row_scales,
        column_scales,
        undo_columns: false,
        is_relative: false,
    }
}

/// Each of these needs live operands of the chunk that `scales` is of.
impl<Q: Queue> Gpu<Q> {
    /// Finds the scales of `a`. It fails a matrix that is not finite.
    pub unsafe fn find_scales(&self, a: Region, scales: Scales, status: Report) -> Result<()> {
        let args = MeasureArgs {
            exponents: scales.spare,
            column_scales: scales.columns,
            ..measuring(a, SafeRange::of_matrix(a.format), status)
        };
        let kernel = self.card.only(MEASURE_ROWS, a.format);
        let grid = Grid::of_threads(kernel, a.shape.count * a.shape.rows);
        // SAFETY: `a` is square, so each vector has an entry for each line, and the grid a thread for each row.
        unsafe {
            self.measure_columns(args)?;
            self.launch(kernel, grid, &MeasureArgs { row_scales: scales.rows, ..args })
        }
    }

    pub unsafe fn equilibrate(&self, a: Region, scales: Scales) -> Result<()> {
        // SAFETY: `a` is square.
        unsafe { self.scale(scaling(a, scales.rows, scales.columns)) }
    }

    /// Makes A's inverse of the equilibrated matrix's. If `is_lifted`, A keeps the scale that its columns have in common.
    pub unsafe fn unscale_inverse(&self, x: Region, scales: Scales, is_lifted: bool) -> Result<()> {
        // SAFETY: `x` has A's shape.
        unsafe {
            self.scale(RescaleArgs { is_relative: is_lifted, ..scaling(x, scales.columns, scales.rows) })
        }
    }

    /// Gives `b`, which is not empty, the scales of A's rows, and each column one that suits the factors `lu`.
    pub unsafe fn scale_right_hand_sides(
        &self,
        b: Region,
        lu: Region,
        scales: Scales,
        status: Report,
    ) -> Result<()> {
        let (group, range) = (scales.group(b), SafeRange::of_right_hand_side(b.format));
        let args = MeasureArgs {
            group,
            row_scales: scales.rows,
            column_scales: scales.spare,
            lu: lu.strided(),
            ..measuring(b, range, status)
        };
        // SAFETY: `b` has A's rows, and the spare vectors an entry for each group of its columns.
        unsafe {
            self.measure_columns(args)?;
            self.scale(RescaleArgs { group, ..scaling(b, scales.rows, scales.spare) })
        }
    }

    /// Makes X of the equilibrated system's solution.
    pub unsafe fn unscale_solution(&self, x: Region, scales: Scales) -> Result<()> {
        let args = scaling(x, scales.columns, scales.spare);
        // SAFETY: `x` has the shape of the right-hand sides that filled the spare vectors.
        unsafe { self.scale(RescaleArgs { group: scales.group(x), undo_columns: true, ..args }) }
    }

    unsafe fn measure_columns(&self, args: MeasureArgs) -> Result<()> {
        let kernel = self.card.only(MEASURE_COLUMNS, args.source.format);
        let warps = (args.count * args.columns.div_ceil(args.group)) as usize;
        // SAFETY: the caller vouches for the operands, and each group of columns has a warp.
        unsafe { self.launch(kernel, Grid::of_threads(kernel, warps * WARP as usize), &args) }
    }

    unsafe fn scale(&self, args: RescaleArgs) -> Result<()> {
        let kernel = self.card.only(RESCALE, args.target.format);
        let warps = (args.count * args.columns.div_ceil(RESCALED_GROUPS * args.group)) as usize;
        // SAFETY: the caller vouches for the operands, and the warps cover the groups of columns.
        unsafe { self.launch(kernel, Grid::of_threads(kernel, warps * WARP as usize), &args) }
    }
}
