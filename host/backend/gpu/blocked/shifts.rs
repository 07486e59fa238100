//! The shifts that bring a system into range, by the rules of [`scaling`](warpmat_kernels::abi::scaling).

use warpmat_kernels::abi::scaling::Band;
use warpmat_kernels::abi::{MeasureArgs, Report, SHIFTED_GROUPS, ShiftArgs, Strided};
use warpmat_kernels::arch::warp::WARP;
use warpmat_kernels::catalog::{MEASURE_COLUMNS, MEASURE_ROWS, SHIFT};

use super::{COLUMN_SHIFTS, Piece, ROW_SHIFTS, SPARE};
use crate::Result;
use crate::backend::gpu::{Gpu, Grid, Queue};
use crate::base::region::Region;

/// The vectors that hold a piece's shifts.
#[derive(Clone, Copy)]
pub(super) struct Shifts {
    pub rows: Strided,
    pub columns: Strided,
    /// Room for the exponents of A's columns, and later for the shifts of the right-hand sides.
    pub spare: Strided,
    spare_len: usize,
}

impl Shifts {
    pub fn of(piece: &Piece) -> Self {
        let [rows, columns, spare] = [ROW_SHIFTS, COLUMN_SHIFTS, SPARE].map(|lines| piece.vectors(lines));
        let spare_len = spare.shape.rows * spare.shape.columns;
        Self { rows: rows.strided(), columns: columns.strided(), spare: spare.strided(), spare_len }
    }

    /// How many columns of `b` share a shift. The workspace does not grow with their number.
    fn group(&self, b: Region) -> u64 {
        b.shape.columns.div_ceil(self.spare_len) as u64
    }
}

fn measuring(source: Region, band: Band, status: Report) -> MeasureArgs {
    MeasureArgs {
        count: source.shape.count as u64,
        rows: source.shape.rows as u32,
        columns: source.shape.columns as u64,
        group: 1,
        source: source.strided(),
        band,
        exponents: Strided::ABSENT,
        row_shifts: Strided::ABSENT,
        column_shifts: Strided::ABSENT,
        lu: Strided::ABSENT,
        status,
    }
}

fn shifting(target: Region, row_shifts: Strided, column_shifts: Strided) -> ShiftArgs {
    ShiftArgs {
        count: target.shape.count as u64,
        rows: target.shape.rows as u32,
        columns: target.shape.columns as u64,
        group: 1,
        target: target.strided(),
        row_shifts,
        column_shifts,
        undo_columns: false,
        is_relative: false,
    }
}

/// Each of these needs live operands of the piece that `shifts` is of.
impl<Q: Queue> Gpu<Q> {
    /// Finds the shifts of `a`. It fails a matrix that is not finite.
    pub(super) unsafe fn find_shifts(&self, a: Region, shifts: Shifts, status: Report) -> Result<()> {
        let args = MeasureArgs {
            exponents: shifts.spare,
            column_shifts: shifts.columns,
            ..measuring(a, Band::of_matrix(a.format), status)
        };
        let kernel = self.only(MEASURE_ROWS, a.format);
        let grid = Grid::of_threads(kernel, a.shape.count * a.shape.rows);
        // SAFETY: `a` is square, so each vector has an entry for each line, and the grid a thread for each row.
        unsafe {
            self.measure_columns(args)?;
            self.launch(kernel, grid, &MeasureArgs { row_shifts: shifts.rows, ..args })
        }
    }

    pub(super) unsafe fn shift_matrix(&self, a: Region, shifts: Shifts) -> Result<()> {
        // SAFETY: `a` is square.
        unsafe { self.shift(shifting(a, shifts.rows, shifts.columns)) }
    }

    /// Makes A's inverse of the shifted matrix's. If `is_lifted`, A keeps the shift that its columns have in common.
    pub(super) unsafe fn unshift_inverse(&self, x: Region, shifts: Shifts, is_lifted: bool) -> Result<()> {
        // SAFETY: `x` has A's shape.
        unsafe {
            self.shift(ShiftArgs { is_relative: is_lifted, ..shifting(x, shifts.columns, shifts.rows) })
        }
    }

    /// Gives `b`, which is not empty, the shifts of A's rows, and each column one that suits the factors `lu`.
    pub(super) unsafe fn shift_right_hand_sides(
        &self,
        b: Region,
        lu: Region,
        shifts: Shifts,
        status: Report,
    ) -> Result<()> {
        let (group, band) = (shifts.group(b), Band::of_right_hand_side(b.format));
        let args = MeasureArgs {
            group,
            row_shifts: shifts.rows,
            column_shifts: shifts.spare,
            lu: lu.strided(),
            ..measuring(b, band, status)
        };
        // SAFETY: `b` has A's rows, and the spare vectors an entry for each group of its columns.
        unsafe {
            self.measure_columns(args)?;
            self.shift(ShiftArgs { group, ..shifting(b, shifts.rows, shifts.spare) })
        }
    }

    /// Makes X of the shifted system's solution.
    pub(super) unsafe fn unshift_solution(&self, x: Region, shifts: Shifts) -> Result<()> {
        let args = shifting(x, shifts.columns, shifts.spare);
        // SAFETY: `x` has the shape of the right-hand sides that filled the spare vectors.
        unsafe { self.shift(ShiftArgs { group: shifts.group(x), undo_columns: true, ..args }) }
    }

    unsafe fn measure_columns(&self, args: MeasureArgs) -> Result<()> {
        let kernel = self.only(MEASURE_COLUMNS, args.source.format);
        let warps = (args.count * args.columns.div_ceil(args.group)) as usize;
        // SAFETY: the caller vouches for the operands, and each group of columns has a warp.
        unsafe { self.launch(kernel, Grid::of_threads(kernel, warps * WARP as usize), &args) }
    }

    unsafe fn shift(&self, args: ShiftArgs) -> Result<()> {
        let kernel = self.only(SHIFT, args.target.format);
        let warps = (args.count * args.columns.div_ceil(SHIFTED_GROUPS * args.group)) as usize;
        // SAFETY: the caller vouches for the operands, and the warps cover the groups of columns.
        unsafe { self.launch(kernel, Grid::of_threads(kernel, warps * WARP as usize), &args) }
    }
}
