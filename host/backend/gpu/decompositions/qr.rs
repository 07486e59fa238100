//! Householder QR (`geqrf`, `orgqr`) in registers: in one tile, or a launch for each panel and one for Q.

use warpmat_kernels::abi::decomposition::{PanelQrArgs, Records, TileQrArgs};
use warpmat_kernels::abi::{Above, Format};
use warpmat_kernels::catalog::{Kernel, PANEL_QR};

use crate::backend::gpu::elementwise::copy::Copying;
use crate::backend::gpu::operand::{CHUNK, merging, report};
use crate::backend::gpu::queue::{Gpu, Grid, Queue};
use crate::backend::gpu::staging::{StagedLaunch, Staging};
use crate::base::region::Region;
use crate::{Result, Shape, Strides};

/// Columns start on a sector.
const ALIGNMENT: usize = 2 * CHUNK;

pub type QrTile = &'static Kernel<TileQrArgs>;

/// How the QR of a matrix, or of a block of one, is made in registers.
#[derive(Clone, Copy)]
pub enum Factoring {
    Tile(QrTile),
    Panels { most_rows: usize },
}

impl Factoring {
    pub fn most_rows(self) -> usize {
        match self {
            Self::Tile(kernel) => kernel.geometry.rows as usize,
            Self::Panels { most_rows } => most_rows,
        }
    }

    /// The workspace for one matrix, whose Q has `basis` columns.
    pub fn bytes_per_matrix(self, format: Format, [rows, columns]: [usize; 2], basis: usize) -> usize {
        match self {
            Self::Tile(_) => 0,
            Self::Panels { .. } => pitch(format, rows) * (rows.min(columns) + columns.max(basis)),
        }
    }
}

/// The bytes of a column and its scalar factor.
pub fn pitch(format: Format, rows: usize) -> usize {
    (rows * format.bytes() + CHUNK).next_multiple_of(ALIGNMENT)
}

impl<Q: Queue> Gpu<Q> {
    /// Of A, Q and R, where Q may be A.
    pub unsafe fn qr(
        &self,
        factoring: Factoring,
        operands: (Region, Option<Region>, Region),
        status: usize,
        workspace: usize,
    ) -> Result<()> {
        // SAFETY: the caller vouches for the operands, and for the workspace that `factoring` asks for.
        unsafe {
            match factoring {
                Factoring::Tile(kernel) => self.qr_in_registers(kernel, operands, status),
                Factoring::Panels { .. } => self.qr_by_panels(operands, status, workspace),
            }
        }
    }

    unsafe fn qr_in_registers(
        &self,
        kernel: &Kernel<TileQrArgs>,
        (a, q, r): (Region, Option<Region>, Region),
        status: usize,
    ) -> Result<()> {
        // Without a Q, R stands in for it.
        let (has_q, q) = (q.is_some(), q.unwrap_or(r));
        let [rows, columns, basis] = [a.shape.rows, a.shape.columns, r.shape.rows].map(|len| len as u32);
        let stagings = [a, q, r].map(|region| Staging::new(kernel, region));
        let StagedLaunch { partition, grid, operands: [a, q, r] } =
            StagedLaunch::in_turns(self.card, kernel, a.shape.count, stagings);
        let args = TileQrArgs { partition, rows, columns, basis, a, r, q, has_q, status: report(status) };
        // SAFETY: the operands are live, and the grid was planned for them.
        unsafe { self.launch(kernel, grid, &args) }
    }

    /// The `workspace` must have [`Factoring::bytes_per_matrix`] for each matrix. `q` may be `a`.
    unsafe fn qr_by_panels(
        &self,
        (a, q, r): (Region, Option<Region>, Region),
        status: usize,
        workspace: usize,
    ) -> Result<()> {
        let (Shape { count, rows, columns }, format) = (a.shape, a.format);
        let (steps, line) = (rows.min(columns), (pitch(format, rows) / format.bytes()) as isize);
        let array = |address: usize, columns: usize| Region {
            strides: Strides::new(columns as isize * line, 1, line),
            ..Region::row_major(address, format, Shape::new(count, rows, columns))
        };
        let (vectors, after_vectors) =
            (array(workspace, steps), workspace + count * steps * pitch(format, rows));
        let matrix = array(after_vectors, columns);
        let args = |matrix: Region, first: usize, lacking: usize| PanelQrArgs {
            count: count as u32,
            rows: rows as u32,
            first: first as u32,
            end: matrix.shape.columns as u32,
            steps: steps as u32,
            lacking: lacking as u32,
            forms_q: false,
            records: Records::ABSENT,
            idle: 0,
            matrix: matrix.strided(),
            vectors: vectors.strided(),
            status: merging(status),
        };
        // SAFETY: the arrays lie in the workspace, each launch has a block for each panel, and A is read first.
        unsafe {
            let launch = |kernel: &Kernel<_>, columns: usize, args| {
                let panels = columns.div_ceil(kernel.geometry.columns as usize);
                self.launch(kernel, Grid::of_blocks(kernel, count * panels), &args)
            };
            self.clear_status(status, count)?;
            self.run_copy(Some(a), matrix, Copying::WHOLE)?;
            let (mut lacking, mut first) = (0, 0);
            while first < columns && lacking < steps {
                let kernel = self.card.holding(PANEL_QR, format, rows - lacking);
                launch(kernel, columns - first, args(matrix, first, lacking))?;
                (lacking, first) = (first, first + kernel.geometry.columns as usize);
            }
            let upper = matrix.block(0..r.shape.rows, 0..columns).transposed();
            self.run_copy(
                Some(upper),
                r.transposed(),
                Copying { above: Above::Zero, ..Copying::result(status) },
            )?;
            let Some(q) = q else { return Ok(()) };
            let (kernel, basis) =
                (self.card.holding(PANEL_QR, format, rows), array(after_vectors, q.shape.columns));
            launch(kernel, q.shape.columns, PanelQrArgs { forms_q: true, ..args(basis, steps, 0) })?;
            self.run_copy(Some(basis), q, Copying::result(status))
        }
    }
}
