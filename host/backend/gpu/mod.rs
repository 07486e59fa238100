//! Picks the kernels and their grids, for CUDA and the emulator alike.
//!
//! A kernel is chosen by the matrices' shape and never by their count, so that a matrix's bits do
//! not depend on its batch. Every `unsafe fn` here needs operands like those of a valid [`Job`].

mod blocked;
mod card;
mod cholesky;
mod copy;
#[cfg(feature = "decompositions")]
mod decomposition;
mod determinant;
mod gradient;
mod inverse;
mod lu;
mod matmul;
mod mixed;
mod operand;
mod solve;
mod spd_inverse;
mod spd_solve;
mod staging;
mod steps;
mod substitution;
#[cfg(all(test, feature = "emulator"))]
mod tests;
mod triangle;
mod triangular_inverse;
mod triangular_solve;

use std::any::Any;
use std::ffi::c_void;
use std::sync::Arc;

use warpmat_kernels::abi::{Above, Format, Geometry};
use warpmat_kernels::catalog::Kernel;

use self::blocked::{Layout, Piece, Room};
pub(crate) use self::card::Card;
use self::copy::Copying;
use crate::backend::{Backend, Job, Memory, Operations, Scratch, SizeClass, Step, System};
use crate::base::description::Sizes;
use crate::base::region::Region;
use crate::base::task::{Determinant, Task};
use crate::{DeviceKind, Error, Fill, Result};

/// One ordered queue of something that runs kernels.
pub(crate) trait Queue: Memory + Send + Sync + Sized + 'static {
    fn kind(&self) -> DeviceKind;
    fn name(&self) -> &str;
    fn card(&self) -> Card;
    fn fork(&self) -> Result<Self>;
    fn synchronize(&self) -> Result<()>;
    fn wait_for(&self, other: &Self) -> Result<()>;
    fn raw_stream(&self) -> Option<*mut c_void>;

    /// # Safety
    ///
    /// `args` must describe live memory of this queue, and `grid` must be the one planned for them.
    unsafe fn launch<A>(&self, kernel: &Kernel<A>, grid: Grid, args: &A) -> Result<()>;
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Grid {
    pub blocks: usize,
    pub threads: u32,
    pub shared_bytes: usize,
    /// See [`variant`](warpmat_kernels::arch::variant).
    #[cfg_attr(not(feature = "_cuda"), expect(dead_code, reason = "the emulator runs every variant as one"))]
    pub variant: u32,
}

impl Grid {
    /// `blocks` of the kernel's own size, with only its scratch in shared memory.
    fn of_blocks<A>(kernel: &Kernel<A>, blocks: usize) -> Self {
        Self { blocks, threads: kernel.threads, shared_bytes: kernel.geometry.scratch as usize, variant: 0 }
    }

    fn of_threads<A>(kernel: &Kernel<A>, threads: usize) -> Self {
        Self::of_blocks(kernel, threads.div_ceil(kernel.threads as usize))
    }
}

pub(crate) struct Gpu<Q> {
    queue: Q,
    card: Card,
}

impl<Q: Queue> Gpu<Q> {
    pub fn new(queue: Q) -> Self {
        Self { card: queue.card(), queue }
    }

    /// The kernels of a list that take `format` and that this card can run.
    fn candidates<A>(
        &self,
        list: &'static [Kernel<A>],
        format: Format,
    ) -> impl Iterator<Item = &'static Kernel<A>> + use<A, Q> {
        let card = self.card;
        list.iter().filter(move |kernel| {
            let Geometry { capability, scratch, .. } = kernel.geometry;
            kernel.geometry.format == format
                && capability <= card.capability
                && scratch as usize <= card.shared_bytes
        })
    }

    /// The kernel of a list that has one for each format, whatever the size.
    fn only<A>(&self, list: &'static [Kernel<A>], format: Format) -> &'static Kernel<A> {
        self.candidates(list, format).next().expect("the catalog covers every format on every card")
    }

    /// The first kernel of a list that holds a matrix of order `n`, if its image fits on this card.
    fn smallest<A>(
        &self,
        list: &'static [Kernel<A>],
        format: Format,
        n: usize,
    ) -> Option<&'static Kernel<A>> {
        let kernel =
            self.candidates(list, format.widened()).find(|kernel| n <= kernel.geometry.rows as usize)?;
        let bytes = kernel.geometry.scratch as usize + staging::most_bytes(format, n, n);
        (bytes <= self.card.shared_bytes).then_some(kernel)
    }

    fn kernel_for<A>(&self, list: &'static [Kernel<A>], a: Region) -> &'static Kernel<A> {
        self.smallest(list, a.format, a.shape.rows).expect("what does not fit on chip is blocked")
    }

    unsafe fn launch<A>(&self, kernel: &Kernel<A>, grid: Grid, args: &A) -> Result<()> {
        match i32::try_from(grid.blocks) {
            Ok(0) => Ok(()),
            // SAFETY: the caller planned the grid for these arguments.
            Ok(_) => unsafe { self.queue.launch(kernel, grid, args) },
            Err(_) => Err(Error::Unsupported {
                operation: kernel.name,
                what: format!("a grid of {} blocks", grid.blocks),
            }),
        }
    }
}

impl<Q: Queue> Backend for Gpu<Q> {
    fn kind(&self) -> DeviceKind {
        self.queue.kind()
    }

    fn name(&self) -> &str {
        self.queue.name()
    }

    fn fork(&self) -> Result<Arc<dyn Backend>> {
        Ok(Arc::new(Self { queue: self.queue.fork()?, card: self.card }))
    }

    fn synchronize(&self) -> Result<()> {
        self.queue.synchronize()
    }

    fn wait_for(&self, other: &dyn Backend) -> Result<()> {
        match (other as &dyn Any).downcast_ref::<Self>() {
            Some(other) => self.queue.wait_for(&other.queue),
            None => other.synchronize(),
        }
    }

    fn raw_stream(&self) -> Option<*mut c_void> {
        self.queue.raw_stream()
    }

    fn memory(&self) -> &dyn Memory {
        &self.queue
    }
}

/// How a task is computed. Both the route and the workspace follow from it.
#[derive(Clone, Copy, PartialEq)]
enum Method {
    /// Straight from the inputs to the outputs.
    Direct,
    /// Through a workspace that has so much for each matrix.
    Blocked(Room),
}

impl Method {
    fn direct_if(fits_on_chip: bool, room: Room) -> Self {
        if fits_on_chip { Self::Direct } else { Self::Blocked(room) }
    }
}

impl<Q: Queue> Gpu<Q> {
    fn method(&self, task: Task, format: Format, sizes @ Sizes { m, n, .. }: Sizes) -> Method {
        match task {
            Task::Inverse | Task::InverseWithRcond => self.inverse_method(format, n),
            Task::TriangularInverse(..) => self.triangular_inverse_method(format, n),
            Task::Cholesky(_) => self.cholesky_method(format, n),
            Task::SpdInverse => self.spd_inverse_method(format, n),
            Task::Solve | Task::SolveWithFactors | Task::Slogdet | Task::Det => self.lu_method(format, n),
            Task::Lu => self.lu_method(format, m.max(n)),
            Task::SolveWithRcond => self.solve_with_rcond_method(format, n),
            Task::SpdSolve => self.spd_solve_method(format, n),
            Task::CholeskySolve(storage) | Task::TriangularSolve { storage, .. } => {
                self.triangular_solve_method(storage, format, n)
            }
            Task::LuSolve { .. } | Task::LuDeterminant(_) | Task::CholeskyDeterminant(..) => Method::Direct,
            Task::InverseGradient | Task::MaskedInverseGradient => self.gradient_method(format, n),
            Task::Matmul(options) => matmul::method(options, format, sizes),
            Task::Copy | Task::Pack | Task::Unpack(_) => Method::Direct,
            Task::Identity | Task::Convert | Task::Axpby { .. } | Task::ElementwiseProduct => Method::Direct,
            #[cfg(feature = "decompositions")]
            Task::Decomposition(decomposition) => self.decomposition_method(decomposition, format, m, n),
        }
    }

    /// Queues a valid `job`: all of it, or the part that is the `piece` of a blocked method.
    unsafe fn queue_job(&self, job: &Job<'_>, piece: Option<&Piece>) -> Result<()> {
        // SAFETY: the job is valid, and has a piece if its method needs one.
        unsafe {
            let solve = |system| self.solve_system(system, job.status, piece);
            match job.task {
                Task::Inverse | Task::InverseWithRcond => self.inverse(job, piece),
                Task::TriangularInverse(_, diagonal) => self.triangular_inverse(job, diagonal, piece),
                Task::Cholesky(_) => self.cholesky(job, piece),
                Task::SpdInverse => self.spd_inverse(job, piece),
                Task::Solve => self.solve(job, piece),
                Task::SolveWithRcond => self.solve_with_rcond(job, piece),
                Task::SolveWithFactors => self.solve_with_factors(job, piece),
                Task::SpdSolve => self.spd_solve(job, piece),
                Task::Slogdet => self.determinant(job, Determinant::Logarithm, piece),
                Task::Det => self.determinant(job, Determinant::Value, piece),
                Task::Lu => self.lu(job, piece),
                Task::LuSolve { transposed } => solve(System::lu(job.operands(), transposed)),
                Task::CholeskySolve(_) => solve(System::cholesky(job)),
                Task::TriangularSolve { storage, diagonal, transposed, side } => {
                    solve(System::triangular(job, storage, diagonal, transposed, side))
                }
                Task::LuDeterminant(form) | Task::CholeskyDeterminant(_, form) => {
                    self.factor_determinant(job, form)
                }
                Task::InverseGradient | Task::MaskedInverseGradient => self.gradient(job, piece),
                Task::Matmul(options) => self.matmul(job, options, piece),
                Task::Copy | Task::Pack => self.copy(job, Above::Copy),
                Task::Unpack(Fill::Zero) => self.copy(job, Above::Zero),
                Task::Unpack(Fill::Mirror) => self.copy(job, Above::Mirror),
                Task::Identity => self.step(Step::identity(job)),
                Task::Convert => self.step(Step::convert(job)),
                Task::Axpby { alpha, beta } => self.step(Step::axpby(job, alpha, beta)),
                Task::ElementwiseProduct => self.step(Step::elementwise_product(job)),
                #[cfg(feature = "decompositions")]
                Task::Decomposition(decomposition) => {
                    self.decompose(job, decomposition, piece.map(|piece| piece.square(0).address))
                }
            }
        }
    }
}

impl<Q: Queue> Operations for Gpu<Q> {
    fn workspace_per_matrix(&self, task: Task, format: Format, sizes: Sizes) -> usize {
        match self.method(task, format, sizes) {
            Method::Direct => 0,
            Method::Blocked(room) => Layout::new(room, task, format, sizes).bytes_per_matrix(),
        }
    }

    unsafe fn fill(&self, target: Region, value: f32) -> Result<()> {
        // SAFETY: the target is live, and ours to write.
        unsafe { self.run_copy(None, target, Copying { constant: value, ..Copying::WHOLE }) }
    }

    unsafe fn inverse_mixed(
        &self,
        classes: &[SizeClass],
        operands: [Region; 2],
        status: usize,
    ) -> Result<()> {
        // SAFETY: the caller vouches for the batch.
        unsafe { self.invert_lots(classes, operands, status) }
    }

    unsafe fn matvec_mixed(&self, classes: &[SizeClass], operands: [Region; 3]) -> Result<()> {
        // SAFETY: the caller vouches for the batch.
        unsafe { self.multiply_lots(classes, operands) }
    }

    unsafe fn run(&self, job: &Job<'_>, scratch: Scratch) -> Result<()> {
        // SAFETY: some matrices of a valid job make a valid job, and each piece lies within the scratch.
        unsafe {
            match self.method(job.task, job.format(), job.sizes) {
                Method::Direct => self.queue_job(job, None),
                Method::Blocked(_) if job.task.can_do_without_workspace() && scratch.bytes == 0 => {
                    self.queue_job(job, None)
                }
                Method::Blocked(room) => {
                    Layout::new(room, job.task, job.format(), job.sizes).pieces(scratch).try_for_each(
                        |piece| job.with_matrices(piece.matrices(), |job| self.queue_job(job, Some(&piece))),
                    )
                }
            }
        }
    }
}
