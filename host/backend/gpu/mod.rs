//! Picks the kernels and their grids, for CUDA and the emulator alike.
//!
//! A kernel is chosen by the matrices' shape and never by their count, so that a matrix's bits do
//! not depend on its batch. Every `unsafe fn` here has the conditions of [`Operations`].

mod blocked;
mod elementwise;
mod gradient;
mod matmul;
mod operand;
mod square;
mod staging;
#[cfg(all(test, feature = "emulator"))]
mod tests;

use std::sync::Arc;

use warpmat_kernels::abi::{Above, Format, Geometry};
use warpmat_kernels::catalog::Kernel;

use self::elementwise::Copying;
use self::operand::report;
use crate::backend::SizeClass;
use crate::backend::{Backend, Memory, Operations, Scratch, TriangularTask};
use crate::base::region::Region;
use crate::{DeviceKind, Error, Fill, MatmulOptions, Operation, Result};

/// One ordered queue of something that runs kernels.
pub(crate) trait Queue: Memory + Send + Sync + Sized + 'static {
    fn kind(&self) -> DeviceKind;
    fn name(&self) -> &str;
    fn card(&self) -> Card;
    fn fork(&self) -> Result<Self>;
    fn synchronize(&self) -> Result<()>;

    /// # Safety
    ///
    /// `args` must describe live memory of this queue, and `grid` must be the one planned for them.
    unsafe fn launch<A>(&self, kernel: &Kernel<A>, grid: Grid, args: &A) -> Result<()>;
}

/// What planning needs to know of a GPU.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Card {
    /// As in `sm_80`.
    pub capability: u32,
    /// The most shared memory that a block can have.
    pub shared_bytes: usize,
    pub processors: usize,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Grid {
    pub blocks: usize,
    pub threads: u32,
    pub shared_bytes: usize,
    /// See [`variant`](warpmat_kernels::arch::variant).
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

    unsafe fn launch<A>(&self, kernel: &Kernel<A>, grid: Grid, args: &A) -> Result<()> {
        match i32::try_from(grid.blocks) {
            Ok(0) => Ok(()),
            // SAFETY: passed on.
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

    fn memory(&self) -> &dyn Memory {
        &self.queue
    }
}

/// An operation has a workspace just when its matrices do not fit on chip.
impl<Q: Queue> Operations for Gpu<Q> {
    fn workspace_per_matrix(&self, operation: Operation, format: Format, n: usize) -> usize {
        let on_chip = match operation {
            Operation::InverseGradient => self.gradient_fits_on_chip(format, n),
            _ => self.fits_on_chip(operation, format, n),
        };
        if on_chip { 0 } else { blocked::workspace_per_matrix(operation, format, n) }
    }

    unsafe fn fill(&self, target: Region, value: f32) -> Result<()> {
        // SAFETY: passed on.
        unsafe { self.run_copy(None, target, Copying { constant: value, ..Copying::WHOLE }) }
    }

    unsafe fn copy(&self, source: Region, target: Region, fill: Fill) -> Result<()> {
        let above = match fill {
            _ if !source.packed => Above::Copy,
            Fill::Zero => Above::Zero,
            Fill::Mirror => Above::Mirror,
        };
        // SAFETY: passed on.
        unsafe { self.run_copy(Some(source), target, Copying { above, ..Copying::WHOLE }) }
    }

    unsafe fn inverse(
        &self,
        a: Region,
        y: Region,
        rcond: Option<Region>,
        status: usize,
        scratch: Scratch,
    ) -> Result<()> {
        // SAFETY: passed on.
        unsafe {
            match scratch.bytes {
                0 => self.inverse_on_chip(a, y, rcond, report(status)),
                _ => self.inverse_blocked(a, y, rcond, status, scratch),
            }
        }
    }

    unsafe fn inverse_mixed(&self, class: SizeClass, a: Region, y: Region, status: usize) -> Result<()> {
        // SAFETY: passed on.
        unsafe { self.inverse_class(class, a, y, status) }
    }

    unsafe fn triangular(
        &self,
        task: TriangularTask,
        a: Region,
        y: Region,
        status: usize,
        scratch: Scratch,
    ) -> Result<()> {
        // SAFETY: passed on.
        unsafe {
            match scratch.bytes {
                0 => self.triangular_on_chip(task, a, y, report(status)),
                _ => self.triangular_blocked(task, a, y, status, scratch),
            }
        }
    }

    unsafe fn solve(&self, a: Region, b: Region, x: Region, status: usize, scratch: Scratch) -> Result<()> {
        // SAFETY: passed on.
        unsafe {
            match scratch.bytes {
                0 => self.lu_on_chip(a, Some((b, x)), None, status),
                _ => self.solve_blocked(a, b, x, status, scratch),
            }
        }
    }

    unsafe fn slogdet(&self, a: Region, result: Region, scratch: Scratch) -> Result<()> {
        // SAFETY: passed on.
        unsafe {
            match scratch.bytes {
                0 => self.lu_on_chip(a, None, Some(result), 0),
                _ => self.slogdet_blocked(a, result, scratch),
            }
        }
    }

    unsafe fn matmul(&self, a: Region, b: Region, c: Region, options: MatmulOptions) -> Result<()> {
        // SAFETY: passed on.
        unsafe { self.multiply(a, b, c, options) }
    }

    unsafe fn inverse_gradient(
        &self,
        y: Region,
        g: Region,
        status: Option<usize>,
        d: Region,
        scratch: Scratch,
    ) -> Result<()> {
        // SAFETY: passed on.
        unsafe {
            match scratch.bytes {
                0 => self.gradient_on_chip(y, g, status, d),
                _ => self.gradient_blocked(y, g, status, d, scratch),
            }
        }
    }
}
