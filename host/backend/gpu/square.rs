//! The inverses and the factorisations of matrices that fit on chip: one launch each.

use warpmat_kernels::abi::{
    Above, Format, InverseArgs, LuArgs, Report, Stages, TriangularArgs, UnstagedArgs,
};
use warpmat_kernels::catalog::{INVERSE, Kernel, LU, PACKED, TRIANGULAR, UNSTAGED};

use super::operand::{optional, report};
use super::staging::{Plan, Staging, most_bytes, with_porters};
use super::{Gpu, Grid, Queue};
use crate::backend::SizeClass;
use crate::backend::TriangularTask;
use crate::base::region::Region;
use crate::{Diagonal, Operation, Result, Shape};

impl TriangularTask {
    pub(super) fn is_unit(self) -> bool {
        self == Self::Inverse(Diagonal::Unit)
    }

    /// What becomes of the elements of `y` above the diagonal, and whether its diagonal is kept.
    pub(super) fn unread_parts(self, a: Region, y: Region) -> (Above, bool) {
        let above = match self {
            Self::SpdInverse => Above::Mirror,
            _ if y.packed || a == y => Above::Keep,
            _ => Above::Zero,
        };
        (above, self.is_unit() && a == y)
    }
}

impl<Q: Queue> Gpu<Q> {
    pub(super) fn fits_on_chip(&self, operation: Operation, format: Format, n: usize) -> bool {
        match operation {
            Operation::Inverse => self.smallest(INVERSE, format, n).is_some(),
            Operation::Solve | Operation::Slogdet => self.smallest(LU, format, n).is_some(),
            _ => self.smallest(TRIANGULAR, format, n).is_some(),
        }
    }

    fn smallest<A>(
        &self,
        list: &'static [Kernel<A>],
        format: Format,
        n: usize,
    ) -> Option<&'static Kernel<A>> {
        let kernel =
            self.candidates(list, format.widened()).find(|kernel| n <= kernel.geometry.rows as usize)?;
        (kernel.geometry.scratch as usize + most_bytes(format, n, n) <= self.card.shared_bytes)
            .then_some(kernel)
    }

    fn kernel_for<A>(&self, list: &'static [Kernel<A>], a: Region) -> &'static Kernel<A> {
        self.smallest(list, a.format, a.shape.rows).expect("what does not fit on chip has a workspace")
    }

    fn triangular_kernel(&self, a: Region) -> &'static Kernel<TriangularArgs> {
        let general = self.kernel_for(TRIANGULAR, a);
        let sizes = a.shape.rows as u32..=general.geometry.rows;
        let packed = |kernel: &&Kernel<_>| a.packed && sizes.contains(&kernel.geometry.rows);
        self.candidates(PACKED, a.format).find(packed).unwrap_or(general)
    }

    /// `status.places`, if given, also says where the matrices are.
    pub(super) unsafe fn inverse_on_chip(
        &self,
        a: Region,
        y: Region,
        rcond: Option<Region>,
        status: Report,
    ) -> Result<()> {
        let (kernel, n) = (self.kernel_for(INVERSE, a), a.shape.rows as u32);
        let stagings = [a, y].map(|region| Staging::with_places(kernel, region, status.places as usize));
        let Plan { spans, grid, operands: [a, y] } =
            Plan::new(self.card, kernel, a.shape.count, stagings, true);
        let grid = if status.places == 0 { grid } else { with_porters(self.card, kernel, spans, grid) };
        // SAFETY: passed on, with the grid planned for these operands.
        unsafe { self.launch(kernel, grid, &InverseArgs { spans, n, a, y, rcond: optional(rcond), status }) }
    }

    pub(super) unsafe fn inverse_class(
        &self,
        class: SizeClass,
        a: Region,
        y: Region,
        status: usize,
    ) -> Result<()> {
        let shape = Shape::new(class.count, class.n, class.n);
        let [a, y] = [a, y].map(|flat| Region::row_major(flat.address, flat.format, shape));
        // SAFETY: passed on.
        unsafe { self.inverse_on_chip(a, y, None, Report { places: class.places as u64, ..report(status) }) }
    }

    pub(super) unsafe fn triangular_on_chip(
        &self,
        task: TriangularTask,
        a: Region,
        y: Region,
        status: Report,
    ) -> Result<()> {
        let (kernel, (above, keep_diagonal)) = (self.triangular_kernel(a), task.unread_parts(a, y));
        let n = a.shape.rows as u32;
        let same_class = |unstaged: &&Kernel<_>| unstaged.geometry.rows == kernel.geometry.rows;
        if task == TriangularTask::Cholesky
            && !a.packed
            && let Some(kernel) = self.candidates(UNSTAGED, a.format).find(same_class)
        {
            let zero_above = above == Above::Zero;
            let args = UnstagedArgs { n, a: a.strided(), l: y.strided(), status, zero_above };
            // SAFETY: passed on, with a block a matrix.
            return unsafe { self.launch(kernel, Grid::of_blocks(kernel, a.shape.count), &args) };
        }
        // In place the two images coincide, so what the kernel leaves alone goes back as it came.
        let stagings = [a, y].map(|region| Staging::new(kernel, region));
        let Plan { spans, grid, operands } = Plan::new(self.card, kernel, a.shape.count, stagings, true);
        let stages = match task {
            TriangularTask::Cholesky => Stages::Factor,
            TriangularTask::Inverse(_) => Stages::Invert,
            TriangularTask::SpdInverse => Stages::Both,
        };
        let args = TriangularArgs {
            spans,
            n,
            a: operands[0],
            y: operands[1],
            status,
            above,
            stages,
            unit: task.is_unit(),
            keep_diagonal,
            packed: a.packed,
        };
        // SAFETY: passed on, with the grid planned for these operands.
        unsafe { self.launch(kernel, Grid { variant: stages as u32, ..grid }, &args) }
    }

    /// Solves a `system` (B, X), or writes `slogdet`.
    pub(super) unsafe fn lu_on_chip(
        &self,
        a: Region,
        system: Option<(Region, Region)>,
        slogdet: Option<Region>,
        status: usize,
    ) -> Result<()> {
        let (kernel, (b, x)) = (self.kernel_for(LU, a), system.unzip());
        let Plan { spans, grid, operands } =
            Plan::new(self.card, kernel, a.shape.count, [Staging::new(kernel, a)], false);
        let args = LuArgs {
            spans,
            n: a.shape.rows as u32,
            a: operands[0],
            b: optional(b),
            x: optional(x),
            right_hand_sides: b.map_or(0, |b| b.shape.columns as u64),
            status: report(status),
            slogdet: optional(slogdet),
        };
        // SAFETY: passed on, with the grid planned for these operands.
        unsafe { self.launch(kernel, grid, &args) }
    }
}
