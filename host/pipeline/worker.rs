//! One thread's queue and buffers.

use std::ops::Range;
use std::{array, ptr, slice};

use bytemuck::Pod;

use super::plan::{Plan, is_broadcast};
use super::{Job, OPERATION, Queue};
use crate::buffer::Buffer;
use crate::ops::check_len;
use crate::region::Region;
use crate::workspace::Supply;
use crate::{BatchMut, BatchRef, Device, DeviceKind, Element, Result, Shape, Status};

pub(super) struct Worker {
    device: Device,
    memory: Option<(Buffer, Staging)>,
}

impl Worker {
    pub fn new(device: Device) -> Self {
        Self { device, memory: None }
    }

    /// Frees buffers that are too small for `plan`, or that would crowd out its workspace.
    pub fn release_unless_fit_for(&mut self, plan: &Plan) -> Result<()> {
        let largest =
            plan.share.saturating_sub(plan.workspace_bytes + plan.status_bytes()).max(plan.buffer_bytes);
        let unfit = |(buffer, staging): &mut (Buffer, Staging)| {
            !(plan.buffer_bytes..=largest).contains(&buffer.bytes()) || staging.bytes < plan.staging_bytes
        };
        match self.memory.take_if(unfit).is_some() {
            // Until the queue gets to it, the memory is not free for the other workers.
            true => self.device.synchronize(),
            false => Ok(()),
        }
    }

    /// Works on pieces until there are none left.
    pub fn run<T: Element, U: Element, const I: usize, const O: usize, W>(
        &mut self,
        job: &Job<'_, T, U, I, O, W>,
        plan: &Plan,
        queue: &Queue<'_>,
    ) -> Result<()>
    where
        W: for<'p> Fn(&'p Device, [BatchRef<'p, T>; I], [BatchMut<'p, U>; O], &mut Status) -> Result<()>,
    {
        if self.device.kind() == DeviceKind::Cpu {
            return work_in_place(&self.device, job, plan, queue);
        }
        let (buffer, staging) = match &mut self.memory {
            Some(memory) => memory,
            none => none.insert((
                Buffer::allocate(&self.device, plan.buffer_bytes)?,
                Staging::new(&self.device, plan.staging_bytes)?,
            )),
        };
        let device = &Device {
            workspace: Supply::Capped(plan.share - buffer.bytes() - plan.status_bytes()),
            ..self.device.clone()
        };
        let address = |operand: usize| buffer.address() + plan.offsets[operand];

        let mut first = true;
        while let Some((matrices, host_status)) = queue.take(plan.piece) {
            let count = matrices.len();
            let mut inputs: [_; I] = array::from_fn(|i| slot(device, address(i), &job.inputs[i], count));
            for (input, host) in inputs.iter_mut().zip(&job.inputs) {
                if is_broadcast(host) {
                    *input = input.matrices(..1)?;
                    if first {
                        staging.transfer(host.matrices(..1)?, *input)?;
                    }
                    *input = input.broadcast(count)?;
                } else {
                    staging.transfer(host.matrices(matrices.clone())?, *input)?;
                }
            }
            first = false;

            let outputs: [_; O] = array::from_fn(|o| slot(device, address(I + o), &job.outputs[o], count));
            let mut status = device.status(count)?;
            (job.work)(device, inputs, outputs.map(BatchMut::new), &mut status)?;

            for (output, host) in outputs.into_iter().zip(&job.outputs) {
                staging.transfer(output, host.matrices(matrices.clone())?)?;
            }
            if let Some(host_status) = host_status {
                let staged = staging.elements(count);
                read_status(&status, staged)?;
                host_status.copy_from_slice(staged);
            }
        }
        device.synchronize()
    }
}

/// Room at `address` for `count` matrices like those of `host`.
fn slot<'a, T: Element>(
    device: &'a Device,
    address: usize,
    host: &BatchRef<'_, T>,
    count: usize,
) -> BatchRef<'a, T> {
    BatchRef::new(device, Region::row_major(address, T::FORMAT, Shape { count, ..host.shape() }))
}

/// A CPU needs no copies: it takes the caller's views as its own.
fn work_in_place<T: Element, U: Element, const I: usize, const O: usize, W>(
    device: &Device,
    job: &Job<'_, T, U, I, O, W>,
    plan: &Plan,
    queue: &Queue<'_>,
) -> Result<()>
where
    W: for<'p> Fn(&'p Device, [BatchRef<'p, T>; I], [BatchMut<'p, U>; O], &mut Status) -> Result<()>,
{
    fn adopt<'a, T: Element>(
        device: &'a Device,
        host: BatchRef<'_, T>,
        matrices: &Range<usize>,
    ) -> BatchRef<'a, T> {
        BatchRef::new(device, host.region.matrices(matrices.clone()))
    }

    while let Some((matrices, host_status)) = queue.take(plan.piece) {
        let mut status = device.status(matrices.len())?;
        let inputs = job.inputs.map(|host| adopt(device, host, &matrices));
        let outputs = job.outputs.map(|host| BatchMut::new(adopt(device, host, &matrices)));
        (job.work)(device, inputs, outputs, &mut status)?;
        if let Some(host_status) = host_status {
            read_status(&status, host_status)?;
        }
    }
    Ok(())
}

/// Checks the length, because `work` could have swapped the status for another.
fn read_status(status: &Status, target: &mut [i32]) -> Result<()> {
    check_len(OPERATION, "status", target.len(), status.count())?;
    BatchRef::<f32>::new(status.buffer.device(), status.region())
        .copy_to_slice(bytemuck::cast_slice_mut(target))
}

/// Host memory that the device copies from and to at the full rate of its link.
struct Staging {
    device: Device,
    address: usize,
    bytes: usize,
}

impl Staging {
    fn new(device: &Device, bytes: usize) -> Result<Self> {
        Ok(Self { device: device.clone(), address: device.backend.memory().allocate_staging(bytes)?, bytes })
    }

    fn elements<T: Pod>(&mut self, len: usize) -> &mut [T] {
        // SAFETY: the memory is ours and initialised, and no copy is in flight between calls.
        let bytes = unsafe {
            slice::from_raw_parts_mut(ptr::with_exposed_provenance_mut::<u8>(self.address), self.bytes)
        };
        bytemuck::cast_slice_mut(&mut bytes[..len * size_of::<T>()])
    }

    /// Copies `source` to `target`, which the caller holds exclusively.
    fn transfer<T: Element>(&mut self, source: BatchRef<'_, T>, target: BatchRef<'_, T>) -> Result<()> {
        let elements = self.elements(source.shape().len());
        source.copy_to_slice(elements)?;
        BatchMut::new(target).copy_from_slice(elements)
    }
}

impl Drop for Staging {
    fn drop(&mut self) {
        // SAFETY: `new` allocated it on this device, and no copy is in flight.
        unsafe { self.device.backend.memory().free_staging(self.address, self.bytes) }
    }
}
