//! Substitution, the triangular inverse and Cholesky, by halves.

use std::ops::Range;

use warpmat_kernels::abi::{Report, STRIP_ROWS, SubstituteArgs, diagonal_block};
use warpmat_kernels::catalog::{CHOLESKY_IN_STRIPS, SUBSTITUTE};

use super::{SUBTRACT, after, halves};
use crate::backend::TriangularTask;
use crate::backend::gpu::copy::Copying;
use crate::backend::gpu::{Gpu, Grid, Queue};
use crate::base::region::Region;
use crate::{Diagonal, Result, Strides, Triangle};

/// Splitting a symmetric update saves a quarter of its work, which pays for two launches above this order.
const WHOLE_UPDATE: usize = 256;

/// The blocks 11, 21, 12 and 22 of square matrices.
fn quarters(square: Region) -> [Region; 4] {
    let (first, second) = halves(square.shape.rows, diagonal_block(square.format));
    [(&first, &first), (&second, &first), (&first, &second), (&second, &second)]
        .map(|(rows, columns)| square.block(rows.clone(), columns.clone()))
}

/// The rows of `b` that go with the two diagonal blocks of [`quarters`].
fn stacked(b: Region) -> [Region; 2] {
    let (first, second) = halves(b.shape.rows, diagonal_block(b.format));
    [first, second].map(|rows| b.block(rows, 0..b.shape.columns))
}

impl<Q: Queue> Gpu<Q> {
    /// Replaces B by the solution of T X = B.
    pub(in crate::backend::gpu) unsafe fn substitute(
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
        if n > diagonal_block(t.format) {
            let ([t11, t21, t12, t22], [b1, b2]) = (quarters(t), stacked(b));
            let (first, coupling, second) = match triangle {
                Triangle::Lower => ((t11, b1), t21, (t22, b2)),
                Triangle::Upper => ((t22, b2), t12, (t11, b1)),
            };
            // SAFETY: these are blocks of live operands, and none that is written meets another.
            unsafe {
                self.substitute(first.0, triangle, diagonal, first.1)?;
                self.multiply(coupling, first.1, second.1, SUBTRACT)?;
                return self.substitute(second.0, triangle, diagonal, second.1);
            }
        }
        let (l, b) = match triangle {
            Triangle::Lower => (t, b),
            Triangle::Upper => (t.reversed(), b.upside_down()),
        };
        let kernel = self.only(SUBSTITUTE, l.format);
        let unit = diagonal == Diagonal::Unit;
        let args =
            SubstituteArgs { n: n as u32, columns: columns as u64, unit, l: l.strided(), b: b.strided() };
        // SAFETY: the operands are live, and the grid has a thread for each column.
        unsafe {
            self.launch(
                kernel,
                Grid::of_blocks(kernel, count * columns.div_ceil(kernel.threads as usize)),
                &args,
            )
        }
    }

    /// Writes X = L⁻¹ over a whole square of the workspace.
    ///
    /// With no `status` to report a zero pivot to, it needs only substitution, and spares the first
    /// call the triangular kernel, which is the slowest to compile.
    pub(in crate::backend::gpu) unsafe fn invert_lower(
        &self,
        l: Region,
        x: Region,
        diagonal: Diagonal,
        status: Option<Report>,
    ) -> Result<()> {
        // SAFETY: `l` is live, and `x` is one of a piece's squares, which follow each other without gaps.
        unsafe {
            self.queue.zero(x.address, x.shape.count * x.strides.matrix as usize * x.format.bytes())?;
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
            if let Some(status) = status
                && self.triangle_fits_on_chip(l.format, rows.len())
            {
                self.triangle_on_chip(
                    TriangularTask::Inverse(diagonal),
                    block,
                    inverse,
                    after(status, rows.start),
                )?;
                return self.substitute(
                    block,
                    Triangle::Lower,
                    diagonal,
                    x.block(rows.clone(), 0..rows.start),
                );
            }
            let middle = rows.start + halves(rows.len(), diagonal_block(l.format)).0.end;
            let (first, second) = (rows.start..middle, middle..rows.end);
            self.invert_rows(l, x, diagonal, status, first.clone())?;
            let [solved, pending] = [&first, &second].map(|rows| x.block(rows.clone(), 0..middle));
            self.multiply(l.block(second.clone(), first), solved, pending, SUBTRACT)?;
            self.invert_rows(l, x, diagonal, status, second)
        }
    }

    /// Factors the lower triangle of a piece's column-major square in place, and leaves junk above it.
    pub(in crate::backend::gpu) unsafe fn cholesky_blocked(&self, a: Region, status: Report) -> Result<()> {
        // SAFETY: these are blocks of live operands, and none that is written meets another.
        unsafe {
            if self.triangle_fits_on_chip(a.format, a.shape.rows) {
                return self.triangle_on_chip(TriangularTask::Cholesky, a, a, status);
            }
            if a.shape.rows <= STRIP_ROWS {
                return self.factor_in_strips(CHOLESKY_IN_STRIPS, a, None, status).map(drop);
            }
            let [a11, a21, _, a22] = quarters(a);
            self.cholesky_blocked(a11, status)?;
            self.substitute(a11.conjugated_if(true), Triangle::Lower, Diagonal::NonUnit, a21.transposed())?;
            self.subtract_square(a21, a22)?;
            self.cholesky_blocked(a22, after(status, a11.shape.rows))
        }
    }

    /// C -= A Aᴴ, at least in the lower triangle.
    unsafe fn subtract_square(&self, a: Region, c: Region) -> Result<()> {
        // SAFETY: these are blocks of live operands, and none that is written meets another.
        unsafe {
            if c.shape.rows <= WHOLE_UPDATE {
                return self.multiply(a, a.adjoint(), c, SUBTRACT);
            }
            let ([a1, a2], [c11, c21, _, c22]) = (stacked(a), quarters(c));
            self.subtract_square(a1, c11)?;
            self.multiply(a2, a1.adjoint(), c21, SUBTRACT)?;
            self.subtract_square(a2, c22)
        }
    }
}
