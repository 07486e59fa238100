//! Recursive substitution and inversion, whose work is nearly all products.

use warpmat_kernels::abi::substitution::{Half, Sweep};
use warpmat_kernels::abi::{Above, Report};

use super::diagonal::FromDiagonal;
use super::panels::{ByPanels, RightSide};
use super::plan::TriangularInversePlan;
use crate::backend::gpu::elementwise::copy::Copying;
use crate::backend::gpu::operand::{bisect, merging};
use crate::backend::gpu::queue::{Gpu, Queue};
use crate::backend::gpu::tuning::diagonal_block;
use crate::backend::gpu::workspace::BatchChunk;
use crate::backend::{Sweeps, System, TriangularTask};
use crate::base::region::Region;
use crate::{Diagonal, MatmulOptions, Result, Triangle};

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

/// A sweep that is a step of a factorisation or of an inverse, and so scales nothing.
fn unscaled(triangle: Triangle, diagonal: Diagonal) -> Sweeps {
    let half = if triangle == Triangle::Lower { Half::Lower } else { Half::Upper };
    Sweeps { is_scaled: true, ..Sweeps::one(Sweep::new(half, diagonal == Diagonal::Unit)) }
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
        // SAFETY: the caller vouches for the operands.
        unsafe { self.sweep(t, unscaled(triangle, diagonal), b, merging(0)) }
    }

    /// The result goes through the workspace, unless it is a full square of its own, in the format of the arithmetic.
    pub unsafe fn triangular_inverse_blocked(
        &self,
        TriangularInversePlan { diagonal, copies }: TriangularInversePlan,
        chunk: &BatchChunk,
    ) -> Result<()> {
        let (task, job) = (TriangularTask::Inverse(diagonal), chunk.job);
        let ([a, y], status) = (job.lower_triangles(), merging(job.status));
        let is_widened = a.format != a.format.widened();
        let delivers = is_widened || task.unread_parts(a, y).0 != Above::Zero;
        let (l, x) = (if copies { chunk.square(1) } else { a }, if delivers { chunk.square(0) } else { y });
        // SAFETY: the job is valid, the chunk has what the plan needs, and `y` is `a` only if it is delivered.
        unsafe {
            if copies {
                self.run_copy(Some(a), l, Copying::triangle(a.format, false))?;
            }
            match diagonal {
                Diagonal::Unit => self.clear_status(job.status, job.sizes.count)?,
                Diagonal::NonUnit => self.read_diagonal(l, None, FromDiagonal::Status(job.status))?,
            }
            self.invert_lower(l, x, diagonal, status)?;
            if is_widened {
                self.scan(x, a.format, status)?;
            }
            if delivers {
                self.deliver_triangle(task, x, job)
            } else {
                self.fill_failed(x, job.status, false)
            }
        }
    }

    /// Writes X = L⁻¹ over a whole square, and adds to `status` if that is not finite.
    ///
    /// It solves L X = I, because multiplying by the inverses of diagonal blocks loses accuracy.
    pub unsafe fn invert_lower(
        &self,
        l: Region,
        x: Region,
        diagonal: Diagonal,
        status: Report,
    ) -> Result<()> {
        let sweeps = unscaled(Triangle::Lower, diagonal);
        // SAFETY: these are blocks of live operands, and none that is written meets another.
        unsafe {
            if let Some(plan) = ByPanels::unless_halved(self.card, l) {
                let system = System { a: l, pivots: None, sweeps, b: x, x };
                return self.substitute_by_panels(plan, system, RightSide::Identity, status);
            }
            let ([l11, l21, _, l22], [x11, x21, x12, x22]) = (quarters(l), quarters(x));
            self.invert_lower(l11, x11, diagonal, status)?;
            self.multiply(l21, x11, x21, MatmulOptions::new().alpha(-1.0))?;
            self.sweep(l22, sweeps, x21, status)?;
            self.run_copy(None, x12, Copying::WHOLE)?;
            self.invert_lower(l22, x22, diagonal, status)
        }
    }
}
