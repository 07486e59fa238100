//! A tall matrix, by a tree of slabs that many blocks factor at once.
//!
//! The tree gives A = P S, where P has orthonormal columns and S is short. S is decomposed like any other
//! matrix, and P then lengthens the one result that has A's rows. Least squares first shortens B by Pᴴ.

use smallvec::SmallVec;
use warpmat_kernels::abi::{Format, Report};

use super::plan::Plan;
use super::route::Factoring;
use super::tree::{Arrays, Tree};
use crate::backend::Job;
use crate::backend::gpu::copy::Copying;
use crate::backend::gpu::operand::report;
use crate::backend::gpu::{Gpu, Queue};
use crate::base::decomposition::Decomposition;
use crate::base::region::Region;
use crate::{Basis, MatmulOptions, Result, Shape};

/// The operand besides A that has its longer side.
#[derive(Clone, Copy, PartialEq)]
enum Long {
    Nothing,
    RightHandSides,
    /// The operand at this index, or its adjoint.
    Result {
        index: usize,
        is_adjoint: bool,
    },
}

impl Long {
    /// It gives nothing if a tree cannot serve the decomposition.
    fn of(decomposition: Decomposition, is_wide: bool) -> Option<Self> {
        let result = |index, is_adjoint| Some(Self::Result { index, is_adjoint });
        match (decomposition, is_wide) {
            (Decomposition::Qr(None), false) | (Decomposition::Svd(None), _) => Some(Self::Nothing),
            (Decomposition::Qr(Some(Basis::Reduced)) | Decomposition::Polar(_), false) => result(1, false),
            (Decomposition::Svd(Some(Basis::Reduced)), _) => result(2 + usize::from(is_wide), is_wide),
            (Decomposition::Pinv(_), _) => result(1, !is_wide),
            (Decomposition::Lstsq(_), false) => Some(Self::RightHandSides),
            (
                Decomposition::Qr(_)
                | Decomposition::Svd(_)
                | Decomposition::Lstsq(_)
                | Decomposition::Polar(_),
                _,
            ) => None,
            (Decomposition::Eigh { .. } | Decomposition::Power { .. }, _) => None,
        }
    }
}

pub(super) struct Tall {
    tree: Tree,
    /// For least squares with one right-hand side, which goes through it as A's last column, and needs no Q.
    widened: Option<Tree>,
    long: Long,
    /// The first rows, which go to S as they are. They decide the signs of a QR.
    kept: usize,
    /// A column's norm can overflow where no result does. Such a matrix is done again at one desk, which scales it.
    again: Plan,
}

impl Tall {
    /// `for_slabs` says how to factor a shape.
    pub fn new(
        for_slabs: impl Fn([usize; 2]) -> Factoring,
        decomposition: Decomposition,
        format: Format,
        [m, n]: [usize; 2],
    ) -> Option<Self> {
        let (long, rows, columns) = (Long::of(decomposition, m < n)?, m.max(n), m.min(n));
        let kept = if let Decomposition::Qr(_) = decomposition { columns } else { 0 };
        let tree = Tree::new(&for_slabs, format, [rows - kept, columns], kept, long != Long::Nothing)?;
        let widened = (long == Long::RightHandSides)
            .then(|| Tree::new(&for_slabs, format, [rows, columns + 1], 0, false))
            .flatten()
            // A larger tile would cost more than Q does.
            .filter(|widened| widened.has_the_kernels_of(&tree));
        Some(Self { tree, widened, long, kept, again: Plan::off_chip(decomposition, format, m, n) })
    }

    /// Where S's own workspace is `of_short` bytes.
    pub fn bytes_per_matrix(&self, of_short: usize) -> usize {
        let trees = [&self.tree].into_iter().chain(&self.widened);
        trees.map(|tree| tree.bytes_per_matrix(of_short)).fold(self.again.sheet_bytes(), usize::max)
    }

    pub fn short_shape(&self) -> [usize; 2] {
        [self.tree.short_rows, self.tree.columns]
    }
}

fn adjoint_if(wanted: bool, region: Region) -> Region {
    if wanted { region.adjoint() } else { region }
}

impl Region {
    fn rows(self, rows: std::ops::Range<usize>) -> Self {
        self.block(rows, 0..self.shape.columns)
    }
}

impl<Q: Queue> Gpu<Q> {
    /// The `workspace` must have the bytes that `tall` asks for, for each matrix.
    pub(super) unsafe fn decompose_tall(
        &self,
        job: &Job<'_>,
        decomposition: Decomposition,
        tall: &Tall,
        workspace: usize,
    ) -> Result<()> {
        let is_wide = job.operands[0].shape.rows < job.operands[0].shape.columns;
        let (a, kept) = (adjoint_if(is_wide, job.operands[0]), tall.kept);
        let Shape { count, rows, columns } = a.shape;
        let widened = tall.widened.as_ref().filter(|_| job.sizes.k == 1);
        let arrays = widened.unwrap_or(&tall.tree).lay_out(workspace, count);
        let mut operands = SmallVec::<[_; 4]>::from_slice(job.operands);
        operands[0] = adjoint_if(is_wide, arrays.short.block(0..kept + columns, 0..columns));
        // SAFETY: the arrays lie in the workspace. The short job has S, and parts of the valid job's outputs.
        unsafe {
            self.run_copy(Some(a.rows(0..kept)), operands[0].block(0..kept, 0..columns), Copying::WHOLE)?;
            let sources = [a.rows(kept..rows)].into_iter().chain(widened.map(|_| operands[1]));
            self.cut_into_slabs(sources, arrays.slabs[0], count)?;
            self.factor_slabs(&arrays)?;
            match tall.long {
                Long::Nothing => {}
                Long::RightHandSides if widened.is_some() => {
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
            let route = self.short_route(decomposition, a.format, kept + columns, columns);
            self.follow(route, &Job { operands: &operands, ..*job }, decomposition, Some(arrays.end))?;
            if let Long::Result { index, is_adjoint } = tall.long {
                let result = adjoint_if(is_adjoint, job.operands[index]);
                self.lengthen(&arrays, result.rows(kept..rows))?;
                // The other results are orthonormal, and cannot overflow.
                if let Decomposition::Pinv(_) = decomposition {
                    self.scan(result, result.format, Report { merge: true, ..report(job.status) })?;
                }
            }
            self.decompose_in_memory(job, decomposition, tall.again.after(job.status), Some(workspace))
        }
    }

    /// Makes the tree's Q, and the last rows of S. A slab that fails passes NaN on to those.
    unsafe fn factor_slabs(&self, arrays: &Arrays) -> Result<()> {
        let Shape { rows, columns, .. } = arrays.short.shape;
        // SAFETY: each slab has a status, and a place for its triangle. A block reads its slab before it writes Q.
        unsafe {
            for (level, &slabs) in arrays.slabs.iter().enumerate() {
                let above = arrays.slabs.get(level + 1).map(|above| above.regrouped(slabs.shape.count));
                let r = above.unwrap_or(arrays.short.rows(rows - columns..rows));
                let q = (!arrays.carried.is_empty()).then_some(slabs);
                self.qr(arrays.factoring, (slabs, q, r), arrays.status, Some(arrays.end))?;
            }
        }
        Ok(())
    }

    /// Puts the `sources`, `count` matrices each, side by side.
    ///
    /// Rows of zeros pad the last slabs. No reflection touches those, so P has zeros there too.
    unsafe fn cut_into_slabs(
        &self,
        sources: impl IntoIterator<Item = Region>,
        slabs: Region,
        count: usize,
    ) -> Result<()> {
        let (whole, mut rows, mut first) = (slabs.regrouped(count), 0, 0);
        // SAFETY: the slabs have at least the sources' rows, and all their columns.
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
                self.cut_into_slabs([source], carried(&arrays.carried[0]), b.shape.count)?;
                for (level, q) in arrays.slabs.iter().enumerate() {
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
        // SAFETY: the result has the shape of the matrix that was cut, and each level a square for each slab below.
        unsafe {
            for (level, &q) in arrays.slabs.iter().enumerate().rev() {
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
