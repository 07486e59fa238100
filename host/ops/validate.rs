//! The checks that the operations share.

use crate::backend::Scratch;
use crate::base::checks::{check_len, check_order, check_shape};
use crate::base::region::Region;
use crate::{
    BatchMut, BatchRef, Device, Element, Error, Operation, PackedMut, PackedRef, Result, Shape, Status,
};

/// A view of any kind and element type, under its parameter's name.
#[derive(Clone, Copy)]
pub(super) struct Operand<'a> {
    pub name: &'static str,
    pub device: &'a Device,
    pub region: Region,
}

impl<'a> Operand<'a> {
    pub fn input<T: Element>(name: &'static str, view: impl Into<BatchRef<'a, T>>) -> Self {
        let BatchRef { device, region, .. } = view.into();
        Self { name, device, region }
    }

    pub fn output<T: Element>(name: &'static str, view: impl Into<BatchMut<'a, T>>) -> Self {
        Self::input(name, view.into().0)
    }

    pub fn packed_input<T: Element>(name: &'static str, view: impl Into<PackedRef<'a, T>>) -> Self {
        let view = view.into();
        Self { name, device: view.elements().device, region: view.region() }
    }

    pub fn packed_output<T: Element>(name: &'static str, view: impl Into<PackedMut<'a, T>>) -> Self {
        Self::packed_input(name, view.into().0)
    }
}

/// The most operands that an operation has, with its status.
const MAX_OPERANDS: usize = 4;

/// Validates one call's operands in turn: each against the device, its shape and those before it.
pub(super) struct Call<'a> {
    device: &'a Device,
    operation: &'static str,
    seen: [Option<(&'static str, Region)>; MAX_OPERANDS],
}

impl<'a> Call<'a> {
    pub fn new(device: &'a Device, operation: &'static str) -> Self {
        Self { device, operation, seen: [None; MAX_OPERANDS] }
    }

    /// An input of any shape. Inputs come before outputs.
    pub fn reads(&mut self, input: Operand<'_>) -> Result<Region> {
        self.device.check_owns(self.operation, input.name, input.device)?;
        let free = self.seen.iter_mut().find(|seen| seen.is_none()).expect("MAX_OPERANDS is too small");
        *free = Some((input.name, input.region));
        Ok(input.region)
    }

    pub fn reads_square(&mut self, input: Operand<'_>) -> Result<Region> {
        check_order(self.operation, input.name, input.region.shape)?;
        self.reads(input)
    }

    pub fn reads_shaped(&mut self, input: Operand<'_>, shape: Shape) -> Result<Region> {
        check_shape(self.operation, input.name, shape, input.region.shape)?;
        self.reads(input)
    }

    pub fn reads_status(&mut self, status: &Status, count: usize) -> Result<usize> {
        let status = self.status_operand(status, count)?;
        Ok(self.reads(status)?.address)
    }

    pub fn writes(&mut self, output: Operand<'_>, shape: Shape) -> Result<Region> {
        let clash = self.seen.into_iter().flatten().find(|(_, other)| other.overlaps(&output.region));
        let region = self.reads_shaped(output, shape)?;
        match clash {
            None => Ok(region),
            Some((other, _)) => Err(Error::Overlap {
                operation: self.operation,
                operand: output.name,
                other: format!("`{other}`"),
            }),
        }
    }

    /// An output shaped like `input`, or `input` itself where there is none: the in-place form.
    pub fn writes_over(&mut self, output: Option<Operand<'_>>, input: Region) -> Result<Region> {
        output.map_or(Ok(input), |output| self.writes(output, input.shape))
    }

    pub fn writes_status(&mut self, status: &Status, count: usize) -> Result<usize> {
        let status = self.status_operand(status, count)?;
        Ok(self.writes(status, status.region.shape)?.address)
    }

    /// Lends `run` the workspace that `operation` needs for `a`.
    pub fn with_scratch(
        &self,
        operation: Operation,
        a: Region,
        run: impl FnOnce(Scratch) -> Result<()>,
    ) -> Result<()> {
        self.device.with_scratch(self.operation, operation, a.format, a.shape, run)
    }

    fn status_operand<'s>(&self, status: &'s Status, count: usize) -> Result<Operand<'s>> {
        check_len(self.operation, "status", count, status.count())?;
        Ok(Operand { name: "status", device: status.buffer.device(), region: status.region() })
    }
}
