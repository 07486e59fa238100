//! What the workers of one run share.

use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use super::OPERATION;
use crate::base::checks::{check_len, check_shape};
use crate::base::element::ElementType;
use crate::base::region::Region;
use crate::data::view::{Input, Output};
use crate::{Device, DeviceKind, Error, Result, Shape, Status};

/// Gets a device, and one chunk of the inputs and of the outputs on it.
pub(crate) type Work<'a> =
    dyn Fn(&Device, &[Input<'_>], &mut [Output<'_>], &mut Status) -> Result<()> + Sync + 'a;

/// Operands in host memory. Each chunk of the outputs is written by the one worker that took it.
pub(super) struct Job<'a> {
    pub inputs: Vec<Region>,
    pub outputs: Vec<Region>,
    pub count: usize,
    /// Of the inputs, and then of the outputs.
    types: Vec<ElementType>,
    wants_status: bool,
    work: &'a Work<'a>,
}

impl<'a> Job<'a> {
    /// Checks that all the operands are on a CPU, and have one count.
    pub fn new(
        inputs: &[Input<'_>],
        outputs: &[Input<'_>],
        status: Option<&[i32]>,
        work: &'a Work<'a>,
    ) -> Result<Self> {
        let count = inputs.iter().chain(outputs).next().map_or(0, |view| view.shape().count);
        let check = |operand, views: &[Input<'_>]| {
            let checked = views.iter().map(|&Input { device, region, .. }| {
                if device.kind() != DeviceKind::Cpu {
                    let (expected, found) = (DeviceKind::Cpu.to_string(), device.kind().to_string());
                    return Err(Error::WrongDevice { operation: OPERATION, operand, expected, found });
                }
                check_shape(OPERATION, operand, Shape { count, ..region.shape }, region.shape)?;
                Ok(region)
            });
            checked.collect::<Result<_>>()
        };
        let types = inputs.iter().chain(outputs).map(Input::element).collect();
        let (inputs, outputs) = (check("inputs", inputs)?, check("outputs", outputs)?);
        status.map_or(Ok(()), |status| check_len(OPERATION, "status", count, status.len()))?;
        Ok(Self { inputs, outputs, count, types, wants_status: status.is_some(), work })
    }

    /// Calls the caller's closure, which could swap the status for another.
    pub fn run_chunk(
        &self,
        device: &Device,
        inputs: &[Region],
        outputs: &[Region],
        status: &mut Status,
    ) -> Result<()> {
        let count = status.count();
        let views = inputs.iter().chain(outputs).zip(&self.types);
        let mut views = views.map(|(&region, &element)| Input { device, region, element });
        let inputs: Vec<_> = views.by_ref().take(inputs.len()).collect();
        (self.work)(device, &inputs, &mut views.map(Output).collect::<Vec<_>>(), status)?;
        if self.wants_status {
            device.check_owns(OPERATION, "status", status.buffer.device())?;
            check_len(OPERATION, "status", count, status.count())?;
        }
        Ok(())
    }
}

/// The matrices of one chunk, and their part of the caller's status.
pub(super) struct Assignment<'a> {
    pub matrices: Range<usize>,
    pub status: Option<&'a mut [i32]>,
}

/// What no worker has taken yet.
pub(super) struct Backlog<'a>(Mutex<Assignment<'a>>);

impl<'a> Backlog<'a> {
    pub fn new(count: usize, status: Option<&'a mut [i32]>) -> Self {
        Self(Mutex::new(Assignment { matrices: 0..count, status }))
    }

    pub fn take(&self, most: usize) -> Option<Assignment<'a>> {
        let rest = &mut *self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let matrices = rest.matrices.start..rest.matrices.start + most.min(rest.matrices.len());
        rest.matrices.start = matrices.end;
        let status = rest.status.as_mut().and_then(|status| status.split_off_mut(..matrices.len()));
        (!matrices.is_empty()).then_some(Assignment { matrices, status })
    }

    pub fn clear(&self) {
        self.take(usize::MAX);
    }
}

/// Empties the backlog when a worker ends, so that its error or its panic stops the others.
pub(super) struct ClearOnDrop<'a, 'b>(pub &'a Backlog<'b>);

impl Drop for ClearOnDrop<'_, '_> {
    fn drop(&mut self) {
        self.0.clear();
    }
}
