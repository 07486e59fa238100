//! The gradient: in one launch, of whole matrices or of strips, and otherwise as two products.

use warpmat_kernels::abi::{Format, SpanGradientArgs, StripGradientArgs};
use warpmat_kernels::catalog::{HALF_GRADIENT, Kernel, SPAN_GRADIENT, STRIP_GRADIENT};

use super::blocked::{Piece, Room};
use super::copy::Copying;
use super::staging::{SpanLaunch, Staging, most_bytes};
use super::{Gpu, Grid, Method, Queue};
use crate::backend::Job;
use crate::base::region::Region;
use crate::{MatmulOptions, Result};

impl<Q: Queue> Gpu<Q> {
    pub(super) fn gradient_method(&self, format: Format, n: usize) -> Method {
        let fits = self.strip_gradient(format, n).is_some() || self.span_gradient(format, n).is_some();
        Method::direct_if(fits, Room::squares(if format == format.widened() { 1 } else { 3 }))
    }

    pub(super) unsafe fn gradient(&self, job: &Job<'_>, piece: Option<&Piece>) -> Result<()> {
        let ([y, g, d], status) = (job.operands(), job.optional_status());
        let y = y.conjugated_if(true);
        let (plain, negated) = (MatmulOptions::new(), MatmulOptions::new().alpha(-1.0));
        // SAFETY: the job is valid, and the method gives a piece these squares.
        unsafe {
            let Some(piece) = piece else { return self.gradient_on_chip(y, g, status, d) };
            let (middle, zeroing) = (piece.square(0), Copying { status, ..Copying::WHOLE });
            self.multiply(y.transposed(), g, middle, plain)?;
            if y.format != middle.format {
                let (wide_y, wide_d) = (piece.square(1), piece.square(2));
                self.run_copy(Some(y), wide_y, Copying::WHOLE)?;
                self.multiply(middle, wide_y.transposed(), wide_d, negated)?;
                return self.run_copy(Some(wide_d), d, zeroing);
            }
            self.multiply(middle, y.transposed(), d, negated)?;
            if status.is_some() { self.run_copy(None, d, zeroing) } else { Ok(()) }
        }
    }

    fn span_gradient(&self, format: Format, n: usize) -> Option<&'static Kernel<SpanGradientArgs>> {
        let holds = |kernel: &&Kernel<_>| n <= kernel.geometry.rows.min(kernel.geometry.columns) as usize;
        let mut kernel = self.candidates(SPAN_GRADIENT, format.widened()).find(holds)?;
        let mut middle = 0;
        if format != format.widened() {
            let same_class = |half: &&Kernel<_>| half.geometry.rows == kernel.geometry.rows && holds(half);
            kernel = self.candidates(HALF_GRADIENT, format.widened()).find(same_class).unwrap_or(kernel);
            middle = most_bytes(format.widened(), n, n);
        }
        (2 * most_bytes(format, n, n) + middle <= self.card.shared_bytes).then_some(kernel)
    }

    fn strip_gradient(&self, format: Format, n: usize) -> Option<&'static Kernel<StripGradientArgs>> {
        self.candidates(STRIP_GRADIENT, format).find(|kernel| n <= kernel.geometry.columns as usize)
    }

    unsafe fn gradient_on_chip(&self, y: Region, g: Region, status: Option<usize>, d: Region) -> Result<()> {
        // Dᵀ = -Y Gᵀ Y has the same form, and the kernels write down columns.
        let [y, g, d] =
            [y, g, d].map(|region| if d.is_column_major() { region } else { region.transposed() });
        let (count, n, status) = (y.shape.count, y.shape.rows, status.unwrap_or(0) as u64);

        let Some(kernel) = self.span_gradient(y.format, n) else {
            let kernel = self.strip_gradient(y.format, n).expect("what does not fit on chip has a workspace");
            let grid = Grid::of_blocks(kernel, count * n.div_ceil(kernel.geometry.rows as usize));
            let args =
                StripGradientArgs { n: n as u32, y: y.strided(), g: g.strided(), d: d.strided(), status };
            // SAFETY: the operands are live, and the grid has a block for each strip.
            return unsafe { self.launch(kernel, grid, &args) };
        };

        let middle_replaces_g = y.format == y.format.widened();
        let middle = Region::row_major(0, y.format.widened(), y.shape).transposed();
        let [y, g, middle, d] = [y, g, middle, d].map(|region| Staging::new(kernel, region));
        let (spans, grid, [y, g, middle, d]) = if middle_replaces_g {
            let SpanLaunch { spans, grid, operands: [y, g, d] } =
                SpanLaunch::new(self.card, kernel, count, [y, g, d], true);
            (spans, grid, [y, g, g, d])
        } else {
            let SpanLaunch { spans, grid, operands } =
                SpanLaunch::new(self.card, kernel, count, [y, g, middle, d], true);
            (spans, grid, operands)
        };
        let args = SpanGradientArgs {
            spans,
            n: n as u32,
            y,
            g,
            d,
            middle: middle.images,
            middle_replaces_g,
            status,
        };
        // SAFETY: the operands are live, and the grid was planned for them.
        unsafe { self.launch(kernel, grid, &args) }
    }
}
