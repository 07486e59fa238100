//! One thread's queue and buffers.

use std::array;
use std::ops::Range;

use super::plan::{Plan, is_broadcast};
use super::staging::Staging;
use super::{Job, OPERATION, Piece, Queue};
use crate::base::checks::check_len;
use crate::base::region::Region;
use crate::data::buffer::Buffer;
use crate::data::workspace::Supply;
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
            !(plan.buffer_bytes..=largest).contains(&buffer.bytes()) || staging.bytes() < plan.staging_bytes()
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
                Staging::new(&self.device, plan.staging_bytes())?,
            )),
        };
        let device = &Device {
            workspace: Supply::Capped(plan.share - buffer.bytes() - plan.status_bytes()),
            ..self.device.clone()
        };
        let address = |operand: usize| buffer.address() + plan.offsets[operand];

        let deliver = |staging: &mut Staging, piece: Option<Piece<'_>>| {
            let Some((matrices, status)) = piece else { return Ok(()) };
            if let Some(status) = status {
                status.copy_from_slice(staging.elements(plan.buffer_bytes, matrices.len())?);
            }
            job.outputs.iter().zip(&plan.offsets[I..]).try_for_each(|(host, &offset)| {
                let mut target = BatchMut::new(host.matrices(matrices.clone())?);
                let elements = staging.elements(offset, target.shape().len())?;
                target.copy_from_slice(elements)
            })
        };

        // The thread packs a piece while the last one comes down, and delivers that while this one goes up.
        let (mut last, mut status) = (None, device.status(0)?);
        while let Some((matrices, host_status)) = queue.take(plan.piece) {
            let count = matrices.len();
            let sources = job.inputs.map(|host| match is_broadcast(&host) {
                true => host.matrices(..usize::from(last.is_none())),
                false => host.matrices(matrices.clone()),
            });
            let mut lens = [0; I];
            for (i, source) in sources.into_iter().enumerate() {
                let source = source?;
                lens[i] = source.shape().len();
                source.copy_to_slice(staging.elements(plan.offsets[i], lens[i])?)?;
            }
            staging.wait()?;

            let mut inputs: [_; I] = array::from_fn(|i| slot(device, address(i), &job.inputs[i], count));
            for (i, input) in inputs.iter_mut().enumerate() {
                // SAFETY: the plan gives each input that much room in the buffer.
                unsafe { staging.start_upload(plan.offsets[i], address(i), lens[i] * size_of::<T>())? };
                if is_broadcast(&job.inputs[i]) {
                    *input = input.matrices(..1)?.broadcast(count)?;
                }
            }
            let outputs: [_; O] = array::from_fn(|o| slot(device, address(I + o), &job.outputs[o], count));
            if status.count() != count {
                // The limit has room for one status only.
                drop(status);
                status = device.status(count)?;
            }
            let worked = (job.work)(device, inputs, outputs.map(BatchMut::new), &mut status);
            deliver(staging, last.take())?;
            worked?;
            staging.wait()?;

            // SAFETY: each output is contiguous, and the status is as long as was checked.
            unsafe {
                for (output, &offset) in outputs.iter().zip(&plan.offsets[I..]) {
                    staging.start_download(
                        output.region.address,
                        offset,
                        output.shape().len() * size_of::<U>(),
                    )?;
                }
                if host_status.is_some() {
                    check_status(device, &status, count)?;
                    staging.start_download(
                        status.region().address,
                        plan.buffer_bytes,
                        count * size_of::<i32>(),
                    )?;
                }
            }
            last = Some((matrices, host_status));
        }
        deliver(staging, last)?;
        staging.wait()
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
            check_status(device, &status, host_status.len())?;
            BatchRef::<f32>::new(device, status.region())
                .copy_to_slice(bytemuck::cast_slice_mut(host_status))?;
        }
    }
    Ok(())
}

/// `work` could have swapped the status for another.
fn check_status(device: &Device, status: &Status, count: usize) -> Result<()> {
    device.check_owns(OPERATION, "status", status.buffer.device())?;
    check_len(OPERATION, "status", count, status.count())
}
