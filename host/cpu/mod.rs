#![allow(unused)]
use crate::{backend::*, host_memory::HostMemory, mixed::SizeClass, region::Region, *};
use std::sync::Arc;
use warpmat_kernels::abi::Format;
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
impl Operations for Cpu {
    fn workspace_per_matrix(&self, operation: Operation, format: Format, n: usize) -> usize {
        0
    }
    unsafe fn fill(&self, target: Region, value: f32) -> Result<()> {
        unimplemented!()
    }
    unsafe fn copy(&self, source: Region, target: Region, fill: Fill) -> Result<()> {
        unimplemented!()
    }
    unsafe fn inverse(
        &self,
        a: Region,
        y: Region,
        rcond: Option<Region>,
        status: usize,
        scratch: Scratch,
    ) -> Result<()> {
        unimplemented!()
    }
    unsafe fn inverse_mixed(&self, class: SizeClass, a: Region, y: Region, status: usize) -> Result<()> {
        unimplemented!()
    }
    unsafe fn triangular(
        &self,
        task: TriangularTask,
        a: Region,
        y: Region,
        status: usize,
        scratch: Scratch,
    ) -> Result<()> {
        unimplemented!()
    }
    unsafe fn solve(&self, a: Region, b: Region, x: Region, status: usize, scratch: Scratch) -> Result<()> {
        unimplemented!()
    }
    unsafe fn slogdet(&self, a: Region, result: Region, scratch: Scratch) -> Result<()> {
        unimplemented!()
    }
    unsafe fn matmul(&self, a: Region, b: Region, c: Region, options: MatmulOptions) -> Result<()> {
        unimplemented!()
    }
    unsafe fn inverse_gradient(
        &self,
        y: Region,
        g: Region,
        status: Option<usize>,
        d: Region,
        scratch: Scratch,
    ) -> Result<()> {
        unimplemented!()
    }
}
