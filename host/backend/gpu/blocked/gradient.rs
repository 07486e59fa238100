//! The gradient as two products.

use super::Piece;
use crate::backend::Scratch;
use crate::backend::gpu::elementwise::Copying;
use crate::backend::gpu::{Gpu, Queue};
use crate::base::region::Region;
use crate::{MatmulOptions, Operation, Result};

impl<Q: Queue> Gpu<Q> {
    pub(in crate::backend::gpu) unsafe fn gradient_blocked(
        &self,
        y: Region,
        g: Region,
        status: Option<usize>,
        d: Region,
        scratch: Scratch,
    ) -> Result<()> {
        let (plain, negated) = (MatmulOptions::new(), MatmulOptions::new().alpha(-1.0));
        for piece in Piece::all(Operation::InverseGradient, y, scratch) {
            let ([y, g, d], middle) = ([y, g, d].map(|operand| piece.of(operand)), piece.square(0));
            let zeroing = Copying { status: status.map(|status| piece.status(status)), ..Copying::WHOLE };
            // SAFETY: passed on, and the piece lies within the scratch.
            unsafe {
                self.multiply(y.transposed(), g, middle, plain)?;
                if y.format != middle.format {
                    let (wide_y, wide_d) = (piece.square(1), piece.square(2));
                    self.run_copy(Some(y), wide_y, Copying::WHOLE)?;
                    self.multiply(middle, wide_y.transposed(), wide_d, negated)?;
                    self.run_copy(Some(wide_d), d, zeroing)?;
                } else {
                    self.multiply(middle, y.transposed(), d, negated)?;
                    if status.is_some() {
                        self.run_copy(None, d, zeroing)?;
                    }
                }
            }
        }
        Ok(())
    }
}
