//! TSQR: a tall matrix, by a tree of row blocks that are factored at once.
//!
//! The tree gives A = P S, where P has orthonormal columns and S is short. S is decomposed like any other
//! matrix, and P then lengthens the one result that has A's rows. Least squares first shortens B by Pᴴ.

use smallvec::SmallVec;

use super::tree::{Arrays, Long, Tsqr};
use crate::backend::Job;
use crate::backend::gpu::elementwise::copy::Copying;
use crate::backend::gpu::operand::{merging, report};
use crate::backend::gpu::queue::{Gpu, Queue};
use crate::base::decomposition::Decomposition;
use crate::base::region::Region;
use crate::{MatmulOptions, Result, Shape, Strides};

fn adjoint_if(wanted: bool, region: Region) -> Region {
    if wanted { region.adjoint() } else { region }
}

impl Region {
    /// The rows of an array without gaps, as `count` matrices.
    fn regrouped(self, count: usize) -> Self {
        let shape = Shape::new(count, self.shape.count * self.shape.rows / count, self.shape.columns);
        Self { shape, strides: Strides::row_major(shape), ..self }
    }

    fn rows(self, rows: std::ops::Range<usize>) -> Self {
        self.block(rows, 0..self.shape.columns)
    }
}

impl<Q: Queue> Gpu<Q> {
    /// The `workspace` must have the bytes that `tsqr` asks for, for each matrix. `finish` decomposes S.
    pub unsafe fn decompose_by_tsqr(
        &self,
        job: &Job<'_>,
        decomposition: Decomposition,
        tsqr: &Tsqr,
        workspace: usize,
        finish: impl FnOnce(&Job<'_>, usize) -> Result<()>,
    ) -> Result<()> {
        let is_wide = job.operands[0].shape.rows < job.operands[0].shape.columns;
        let (a, kept) = (adjoint_if(is_wide, job.operands[0]), tsqr.kept);
        let Shape { count, rows, columns } = a.shape;
        let arrays = tsqr.tree().lay_out(workspace, count);
        let mut operands = SmallVec::<[_; 4]>::from_slice(job.operands);
        operands[0] = adjoint_if(is_wide, arrays.short.block(0..kept + columns, 0..columns));
        // SAFETY: the arrays lie in the workspace. The short job has S, and parts of the valid job's outputs.
        unsafe {
            self.run_copy(Some(a.rows(0..kept)), operands[0].block(0..kept, 0..columns), Copying::WHOLE)?;
            let sources = [a.rows(kept..rows)].into_iter().chain(tsqr.is_widened.then(|| operands[1]));
            self.cut_into_blocks(sources, arrays.blocks[0], count)?;
            self.factor_blocks(&arrays)?;
            match tsqr.long {
                Long::Nothing => {}
                Long::RightHandSides if tsqr.is_widened => {
                    operands[1] = arrays.short.block(0..columns, columns..columns + 1);
                }
                // Each right-hand side is read before its solution is written.
                Long::RightHandSides => {
                    self.shorten(&arrays, operands[1], operands[2])?;
                    operands[1] = operands[2];
                }
                Long::Result { index, is_adjoint } => {
                    let first_rows = adjoint_if(is_adjoint, operands[index]).rows(0..kept + columns);
                    operands[index] = adjoint_if(is_adjoint, first_rows);
                }
            }
            finish(&Job { operands: &operands, ..*job }, arrays.end)?;
            if let Long::Result { index, is_adjoint } = tsqr.long {
                let result = adjoint_if(is_adjoint, job.operands[index]);
                self.lengthen(&arrays, result.rows(kept..rows))?;
                // The other results are orthonormal, and cannot overflow.
                if let Decomposition::Pinv(_) = decomposition {
                    self.scan(result, result.format, merging(job.status))?;
                }
            }
            self.decompose_in_memory(
                job,
                decomposition,
                tsqr.again.after(job.status),
                report(job.status),
                workspace,
            )
        }
    }

    /// Makes the tree's Q, and the last rows of S. A block that fails passes NaN on to those.
    unsafe fn factor_blocks(&self, arrays: &Arrays) -> Result<()> {
        let Shape { rows, columns, .. } = arrays.short.shape;
        // SAFETY: each block has a status, and a place for its triangle. A launch reads each block before it writes Q.
        unsafe {
            for (level, &blocks) in arrays.blocks.iter().enumerate() {
                let above = arrays.blocks.get(level + 1).map(|above| above.regrouped(blocks.shape.count));
                let r = above.unwrap_or(arrays.short.rows(rows - columns..rows));
                let q = (!arrays.carried.is_empty()).then_some(blocks);
                self.qr(arrays.factoring, (blocks, q, r), arrays.status, arrays.end)?;
            }
        }
        Ok(())
    }

    /// Puts the `sources`, `count` matrices each, side by side.
    ///
    /// Rows of zeros pad the last blocks. No reflection touches those, so P has zeros there too.
    unsafe fn cut_into_blocks(
        &self,
        sources: impl IntoIterator<Item = Region>,
        blocks: Region,
        count: usize,
    ) -> Result<()> {
        let (whole, mut rows, mut first) = (blocks.regrouped(count), 0, 0);
        // SAFETY: the blocks have at least the sources' rows, and all their columns.
        unsafe {
            for source in sources {
                let end = first + source.shape.columns;
                self.run_copy(Some(source), whole.block(0..source.shape.rows, first..end), Copying::WHOLE)?;
                (rows, first) = (source.shape.rows, end);
            }
            self.run_copy(None, whole.rows(rows..whole.shape.rows), Copying::WHOLE)
        }
    }

    /// Writes Pᴴ B to `short`, as many columns at a time as the arrays hold.
    unsafe fn shorten(&self, arrays: &Arrays, b: Region, short: Region) -> Result<()> {
        let Shape { rows: n, columns: k, .. } = short.shape;
        for first in (0..k).step_by(n) {
            let columns = first..k.min(first + n);
            let carried = |array: &Region| {
                Region::row_major(array.address, b.format, Shape { columns: columns.len(), ..array.shape })
            };
            // SAFETY: these are columns of the operands, and no more than the arrays have.
            unsafe {
                let source = b.block(0..b.shape.rows, columns.clone());
                self.cut_into_blocks([source], carried(&arrays.carried[0]), b.shape.count)?;
                for (level, q) in arrays.blocks.iter().enumerate() {
                    let above =
                        arrays.carried.get(level + 1).map(|above| carried(above).regrouped(q.shape.count));
                    let target = above.unwrap_or(short.block(0..n, columns.clone()));
                    self.multiply(
                        q.adjoint(),
                        carried(&arrays.carried[level]),
                        target,
                        MatmulOptions::new(),
                    )?;
                }
            }
        }
        Ok(())
    }

    /// Replaces `result` by P times its leading square.
    unsafe fn lengthen(&self, arrays: &Arrays, result: Region) -> Result<()> {
        let Shape { count, rows, columns } = result.shape;
        // SAFETY: the result has the shape of the matrix that was cut, and each level a square for each block below.
        unsafe {
            for (level, &q) in arrays.blocks.iter().enumerate().rev() {
                let above = arrays.carried.get(level + 1).map(|above| above.regrouped(q.shape.count));
                self.multiply(
                    q,
                    above.unwrap_or(result.rows(0..columns)),
                    arrays.carried[level],
                    MatmulOptions::new(),
                )?;
            }
            self.run_copy(Some(arrays.carried[0].regrouped(count).rows(0..rows)), result, Copying::WHOLE)
        }
    }
}
