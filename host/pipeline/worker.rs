//! One queue of a device, with the threads and the buffers that feed it.

use rayon::{ThreadPool, ThreadPoolBuilder};

use super::job::{Assignment, Backlog, ClearOnDrop, Job};
use super::partition::Partition;
use super::transfer::Buffers;
use crate::base::region::Region;
use crate::base::threads::cannot_start;
use crate::{Device, DeviceKind, Result};

pub(super) struct Worker {
    device: Device,
    /// All that the worker does runs here. A pool that it shared might be waiting for the worker.
    pool: ThreadPool,
    buffers: Option<Buffers>,
}

impl Worker {
    pub fn new(device: Device, partition: &Partition) -> Result<Self> {
        let pool = ThreadPoolBuilder::new().num_threads(partition.threads_each).build();
        Ok(Self { device, pool: pool.map_err(cannot_start)?, buffers: None })
    }

    /// Frees buffers that do not suit `partition`.
    pub fn release_unless_fit_for(&mut self, partition: &Partition) -> Result<()> {
        match self.buffers.take_if(|buffers| !buffers.suit(partition)).is_some() {
            // Until the queue gets to it, the memory is not free for the other workers.
            true => self.device.synchronize(),
            false => Ok(()),
        }
    }

    /// Works on chunks until there are none left.
    pub fn run(&mut self, job: &Job<'_>, partition: &Partition, backlog: &Backlog<'_>) -> Result<()> {
        let Self { device, pool, buffers } = self;
        pool.install(|| {
            let _stop_the_others = ClearOnDrop(backlog);
            if device.kind() == DeviceKind::Cpu {
                return work_in_place(device, job, partition, backlog);
            }
            let buffers = match buffers {
                Some(buffers) => buffers,
                none => none.insert(Buffers::new(device, partition)?),
            };
            buffers.stream(job, partition, backlog)
        })
    }
}

/// A CPU needs no copies: it takes the caller's views as its own.
fn work_in_place(device: &Device, job: &Job<'_>, partition: &Partition, backlog: &Backlog<'_>) -> Result<()> {
    while let Some(Assignment { matrices, status: host_status }) = backlog.take(partition.chunk) {
        let chunk = |operands: &[Region]| -> Vec<_> {
            operands.iter().map(|operand| operand.matrices(matrices.clone())).collect()
        };
        let mut status = device.status(matrices.len())?;
        job.run_chunk(device, &chunk(&job.inputs), &chunk(&job.outputs), &mut status)?;
        if let Some(host_status) = host_status {
            host_status.copy_from_slice(&status.to_vec()?);
        }
    }
    Ok(())
}
