//! QR by panels: a launch for each, in a column-major copy, and one for Q.

use warpmat_kernels::abi::decomposition::PanelQrArgs;
use warpmat_kernels::abi::{Above, Format, Report};
use warpmat_kernels::catalog::{Kernel, PANEL_QR};

use crate::backend::gpu::copy::Copying;
use crate::backend::gpu::operand::{CHUNK, report};
use crate::backend::gpu::{Gpu, Grid, Queue};
use crate::base::region::Region;
use crate::{Result, Shape, Strides};

/// Columns start on a sector.
const ALIGNMENT: usize = 2 * CHUNK;

/// The bytes of a column and its note.
fn pitch(format: Format, rows: usize) -> usize {
    (rows * format.bytes() + CHUNK).next_multiple_of(ALIGNMENT)
}

/// The workspace for one matrix, whose Q has `basis` columns.
pub(super) fn bytes_per_matrix(format: Format, [rows, columns]: [usize; 2], basis: usize) -> usize {
    pitch(format, rows) * (rows.min(columns) + columns.max(basis))
}

impl<Q: Queue> Gpu<Q> {
    /// The most rows that a panel can have on this card.
    pub(super) fn panel_rows(&self, format: Format) -> usize {
        self.candidates(PANEL_QR, format).last().map_or(0, |kernel| kernel.geometry.rows as usize)
    }

    fn panel_kernel(&self, format: Format, rows: usize) -> &'static Kernel<PanelQrArgs> {
        let mut kernels = self.candidates(PANEL_QR, format);
        kernels.find(|kernel| rows <= kernel.geometry.rows as usize).expect("what is longer goes by slabs")
    }

    /// The `workspace` must have [`bytes_per_matrix`] for each matrix. `q` may be `a`.
    pub(super) unsafe fn qr_by_panels(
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
            matrix: matrix.strided(),
            vectors: vectors.strided(),
            status: Report { merge: true, ..report(status) },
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
                let kernel = self.panel_kernel(format, rows - lacking);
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
            let (kernel, basis) = (self.panel_kernel(format, rows), array(after_vectors, q.shape.columns));
            launch(kernel, q.shape.columns, PanelQrArgs { forms_q: true, ..args(basis, steps, 0) })?;
            self.run_copy(Some(basis), q, Copying::result(status))
        }
    }
}
