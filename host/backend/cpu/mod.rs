//! The CPU back end.
//!
//! Every operation copies a group of matrices into a [`Tile`](tile::Tile), computes there, and
//! copies the result out, so that the arithmetic sees neither strides nor 16-bit formats. Small
//! matrices go several at a time, one to a vector lane, and large ones one at a time in blocks.
//! The size alone decides which, so a matrix's bits do not depend on its batch.

mod blocked;
mod cholesky;
mod copy;
mod gradient;
mod inverse;
mod lanes;
mod lu;
mod matmul;
mod matrices;
mod memory;
mod plan;
mod slogdet;
mod solve;
#[cfg(test)]
mod tests;
mod tile;
mod triangular;
mod verdicts;

use std::sync::Arc;
use std::{ptr, slice};

use warpmat_kernels::abi::Format;

use self::matrices::Matrices;
use self::verdicts::Statuses;
use crate::backend::SizeClass;
use crate::backend::host_memory::HostMemory;
use crate::backend::{Backend, Memory, Operations, Scratch, TriangularTask};
use crate::base::region::Region;
use crate::{DeviceKind, Fill, MatmulOptions, Operation, Result, Shape};

pub(crate) struct Cpu;

impl Backend for Cpu {
    fn kind(&self) -> DeviceKind {
        DeviceKind::Cpu
    }

    fn name(&self) -> &str {
        "CPU"
    }

    fn fork(&self) -> Result<Arc<dyn Backend>> {
        Ok(Arc::new(Self))
    }

    fn synchronize(&self) -> Result<()> {
        Ok(())
    }

    fn memory(&self) -> &dyn Memory {
        &HostMemory
    }
}

/// Calls a generic function for the type that `format` is computed in.
macro_rules! widened {
    ($format:expr, $module:ident::$function:ident($($argument:expr),*)) => {
        match $format {
            Format::F64 => $module::$function::<f64>($($argument),*),
            _ => $module::$function::<f32>($($argument),*),
        }
    };
}

impl Operations for Cpu {
    fn workspace_per_matrix(&self, _: Operation, _: Format, _: usize) -> usize {
        0
    }

    unsafe fn fill(&self, target: Region, value: f32) -> Result<()> {
        // SAFETY: the trait's conditions.
        let target = unsafe { Matrices::new(target) };
        (0..target.shape().count).for_each(|matrix| target.fill(matrix, value));
        Ok(())
    }

    unsafe fn copy(&self, source: Region, target: Region, fill: Fill) -> Result<()> {
        // SAFETY: the trait's conditions.
        unsafe { copy::copy(source, target, fill) }
    }

    unsafe fn inverse(
        &self,
        a: Region,
        y: Region,
        rcond: Option<Region>,
        status: usize,
        _: Scratch,
    ) -> Result<()> {
        // SAFETY: the trait's conditions.
        let (a, y, rcond, status) = unsafe {
            (Matrices::new(a), Matrices::new(y), rcond.map(|r| Matrices::new(r)), Statuses::new(status))
        };
        widened!(a.format(), inverse::inverse(a, y, rcond, status))
    }

    unsafe fn inverse_mixed(&self, class: SizeClass, a: Region, y: Region, status: usize) -> Result<()> {
        let shape = Shape::new(class.count, class.n, class.n);
        // SAFETY: the trait's conditions, under which the class's places are live and lie in the data.
        let (a, y, status) = unsafe {
            let places = slice::from_raw_parts(ptr::with_exposed_provenance(class.places), class.count);
            let [a, y] =
                [a, y].map(|flat| Matrices::new(Region::row_major(flat.address, flat.format, shape)));
            (a.placed(places), y.placed(places), Statuses::new(status).placed(places))
        };
        widened!(a.format(), inverse::inverse(a, y, None, status))
    }

    unsafe fn triangular(
        &self,
        task: TriangularTask,
        a: Region,
        y: Region,
        status: usize,
        _: Scratch,
    ) -> Result<()> {
        let (read, written) = triangular::parts(task, a, y);
        // SAFETY: the trait's conditions.
        let (a, y, status) = unsafe { (Matrices::new(a), Matrices::new(y), Statuses::new(status)) };
        widened!(a.format(), triangular::run(task, a.only(read), y.only(written), status))
    }

    unsafe fn solve(&self, a: Region, b: Region, x: Region, status: usize, _: Scratch) -> Result<()> {
        // SAFETY: the trait's conditions.
        let ([a, b, x], status) = unsafe { ([a, b, x].map(|r| Matrices::new(r)), Statuses::new(status)) };
        widened!(a.format(), solve::solve(a, b, x, status))
    }

    unsafe fn slogdet(&self, a: Region, result: Region, _: Scratch) -> Result<()> {
        // SAFETY: the trait's conditions.
        let (a, result) = unsafe { (Matrices::new(a), Matrices::new(result)) };
        widened!(a.format(), slogdet::slogdet(a, result))
    }

    unsafe fn matmul(&self, a: Region, b: Region, c: Region, options: MatmulOptions) -> Result<()> {
        // SAFETY: the trait's conditions.
        let [a, b, c] = [a, b, c].map(|region| unsafe { Matrices::new(region) });
        widened!(a.format(), matmul::matmul(a, b, c, options))
    }

    unsafe fn inverse_gradient(
        &self,
        y: Region,
        g: Region,
        status: Option<usize>,
        d: Region,
        _: Scratch,
    ) -> Result<()> {
        // SAFETY: the trait's conditions.
        let ([y_transposed, g, d], status) = unsafe {
            ([y.transposed(), g, d].map(|r| Matrices::new(r)), status.map(|status| Statuses::new(status)))
        };
        widened!(y.format, gradient::inverse_gradient(y_transposed, g, status, d))
    }
}
