//! Moving chunks to a GPU and back, so that the copies overlap.

use super::job::{Assignment, Backlog, Job};
use super::partition::{Partition, is_broadcast};
use super::pinned::PinnedBuffer;
use crate::base::region::Region;
use crate::data::buffer::Buffer;
use crate::data::deferred::Upload;
use crate::data::pinned::pinned_run;
use crate::data::workspace::Supply;
use crate::{Device, Result, Shape, Strides};

/// Room for one chunk on the device, and the same again on the host.
pub(super) struct Buffers {
    on_device: Buffer,
    pinned: PinnedBuffer,
}

impl Buffers {
    pub fn new(device: &Device, partition: &Partition) -> Result<Self> {
        Ok(Self {
            on_device: Buffer::allocate(device, partition.buffer_bytes)?,
            pinned: PinnedBuffer::new(device, partition.pinned_bytes())?,
        })
    }

    /// Whether they are large enough for `partition`, and do not crowd out its workspace.
    pub fn suit(&self, partition: &Partition) -> bool {
        let &Partition { share, workspace_bytes, buffer_bytes, .. } = partition;
        let largest = share.saturating_sub(workspace_bytes + partition.status_bytes()).max(buffer_bytes);
        (buffer_bytes..=largest).contains(&self.on_device.bytes())
            && self.pinned.bytes() >= partition.pinned_bytes()
    }

    /// Gathers a chunk while the last one comes down, and delivers that while this one goes up.
    pub fn stream(&mut self, job: &Job<'_>, partition: &Partition, backlog: &Backlog<'_>) -> Result<()> {
        let Self { on_device, pinned } = self;
        let mut device = on_device.device().clone();
        device.workspace = Supply::Capped(partition.share - on_device.bytes() - partition.status_bytes());
        let deferred = device.deferred.insert(Default::default()).clone();
        let (memory, _copies_end_within_the_borrows) = (device.backend.memory(), WaitOnDrop(&device));
        let (input_offsets, output_offsets) = partition.offsets.split_at(job.inputs.len());
        let slots = |operands: &[Region], offsets: &[usize], count| -> Vec<_> {
            let addresses = offsets.iter().map(|offset| on_device.address() + offset);
            operands.iter().zip(addresses).map(|(host, address)| slot(host, address, count)).collect()
        };
        let deliver = |pinned: &mut PinnedBuffer, done: Option<Assignment<'_>>| {
            let Some(Assignment { matrices, status }) = done else { return Ok(()) };
            if let Some(status) = status {
                status.copy_from_slice(pinned.elements(partition.buffer_bytes, matrices.len())?);
            }
            job.outputs.iter().zip(output_offsets).try_for_each(|(host, &offset)| {
                let target = host.matrices(matrices.clone());
                // SAFETY: the job borrows the output to write, and only this worker took these matrices.
                if pinned_run(&target).is_some() { Ok(()) } else { unsafe { pinned.scatter(offset, target) } }
            })
        };

        let (mut last, mut status) = (None, device.status(0)?);
        while let Some(assignment) = backlog.take(partition.chunk) {
            let (matrices, count) = (assignment.matrices.clone(), assignment.matrices.len());
            let source = |host: &Region| match is_broadcast(host) {
                true => host.matrices(0..usize::from(last.is_none())),
                false => host.matrices(matrices.clone()),
            };
            for (host, &offset) in job.inputs.iter().zip(input_offsets) {
                if pinned_run(&source(host)).is_none() {
                    // SAFETY: the job borrows the input.
                    unsafe { pinned.gather(source(host), offset)? };
                }
            }
            pinned.wait()?;
            for (host, &offset) in job.inputs.iter().zip(input_offsets) {
                let (source, target) = (source(host), on_device.address() + offset);
                // SAFETY: the partition gives the input that much room, the queue is done with it, and the
                // job borrows the input until the last wait.
                unsafe {
                    match pinned_run(&source) {
                        Some(run) => memory.start_write(target, run)?,
                        None => pinned.start_upload(offset, target, bytes(&source))?,
                    }
                }
            }

            if status.count() != count {
                // The limit has room for one status only.
                drop(status);
                status = device.status(count)?;
            }
            let inputs = slots(&job.inputs, input_offsets, count);
            let outputs = slots(&job.outputs, output_offsets, count);
            let uploads = job.outputs.iter().zip(&outputs);
            let uploads = uploads.map(|(host, &to)| Upload { from: host.matrices(matrices.clone()), to });
            let work = || job.run_chunk(&device, &inputs, &outputs, &mut status);
            // SAFETY: only this worker took these matrices of the outputs, and the slots are its own.
            let worked = unsafe { deferred.during(&device, uploads, work) };
            deliver(pinned, last.take())?;
            worked?;
            pinned.wait()?;

            for ((output, host), &offset) in outputs.iter().zip(&job.outputs).zip(output_offsets) {
                // SAFETY: the output is a contiguous part of the device's buffer, and these matrices of
                // the host's are this worker's until the last wait.
                unsafe {
                    match pinned_run(&host.matrices(matrices.clone())) {
                        Some(run) => memory.start_read(output.address, run)?,
                        None => pinned.start_download(output.address, offset, bytes(output))?,
                    }
                }
            }
            if assignment.status.is_some() {
                let status = status.region();
                // SAFETY: `run_chunk` checked that the status is this device's.
                unsafe { pinned.start_download(status.address, partition.buffer_bytes, bytes(&status))? };
            }
            last = Some(assignment);
        }
        deliver(pinned, last)?;
        pinned.wait()
    }
}

/// After an error or a panic too, no copy may still be using the caller's memory.
struct WaitOnDrop<'a>(&'a Device);

impl Drop for WaitOnDrop<'_> {
    fn drop(&mut self) {
        // A queue that has failed copies nothing more.
        let _ = self.0.synchronize();
    }
}

/// `count` matrices like those of `host`, at `address`.
fn slot(host: &Region, address: usize, count: usize) -> Region {
    let slot = Region::row_major(address, host.format, Shape { count, ..host.shape });
    if is_broadcast(host) { Region { strides: Strides { matrix: 0, ..slot.strides }, ..slot } } else { slot }
}

fn bytes(region: &Region) -> usize {
    region.shape.len() * region.format.bytes()
}
