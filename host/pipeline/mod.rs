//! Host data of any size, streamed through devices in chunks.

mod job;
mod partition;
mod pinned;
mod pivots;
mod transfer;
mod worker;

use std::num::NonZero;
use std::{array, fmt, panic, thread};

use self::job::{Backlog, Job};
use self::partition::Partition;
use self::worker::Worker;
use crate::base::threads::cannot_start;
use crate::data::view::{Input, Output};
use crate::{BatchMut, BatchRef, Device, Element, Error, Result, Status};

const OPERATION: &str = "pipeline";

/// More threads than this add nothing to one GPU's link.
const MOST_THREADS: usize = 16;

/// Streams host data of any size through one device or several, under a limit on device memory.
///
/// Several threads feed each GPU, each with its own queue and pinned buffer, so that uploads,
/// kernels and downloads overlap. The buffers are kept from one [`run`](Self::run) to the next. A
/// CPU works on the data where it is. Data in [`Pinned`](crate::Pinned) memory skips the buffers,
/// and streams fastest.
///
/// A pipeline can be run from any thread, those of a rayon pool too: it works only on threads of its
/// own, and the caller sleeps. For a CPU it starts as many as the first caller's rayon pool has.
///
/// ```
/// use warpmat::{BatchMut, BatchRef, Device, Pipeline, Shape};
///
/// let shape = Shape::new(1000, 2, 2);
/// let a = [0.0f32, 2.0, 4.0, 1.0].repeat(shape.count);
/// let (mut y, mut status) = (vec![0.0; a.len()], vec![0; shape.count]);
///
/// let host = Device::cpu();
/// Pipeline::new(&[Device::auto()?], 256 << 20)?.run(
///     [BatchRef::from_slice(&host, &a, shape)?],
///     [BatchMut::from_slice(&host, &mut y, shape)?],
///     Some(&mut status),
///     |device, [a], [y], status| device.inverse_into(a, y, status),
/// )?;
/// assert_eq!(y, [-0.125, 0.25, 0.5, 0.0].repeat(shape.count));
/// assert!(status.iter().all(|&status| status == 0));
/// # Ok::<(), warpmat::Error>(())
/// ```
pub struct Pipeline {
    /// Each device, with the workers that it has needed so far.
    devices: Vec<(Device, Vec<Worker>)>,
    memory_limit: usize,
    threads: usize,
}

impl Pipeline {
    /// A pipeline that allocates at most `memory_limit` bytes on each device, workspace included.
    ///
    /// A device that is faster takes more chunks. Devices of different kinds or models can round
    /// differently, so only equal ones give repeatable bits.
    pub fn new(devices: &[Device], memory_limit: usize) -> Result<Self> {
        if devices.is_empty() {
            return Err(Error::Unsupported { operation: OPERATION, what: "an empty list of devices".into() });
        }
        let cores = thread::available_parallelism().map_or(1, NonZero::get);
        let threads = (cores / devices.len()).clamp(2, MOST_THREADS);
        Ok(Self {
            devices: devices.iter().map(|device| (device.clone(), Vec::new())).collect(),
            memory_limit,
            threads,
        })
    }

    /// Sets the most threads that feed each GPU. By default the GPUs share the cores, up to 16 each.
    #[must_use]
    pub fn threads(self, threads: NonZero<usize>) -> Self {
        Self { threads: threads.get(), ..self }
    }

    /// Calls `work` on chunks that cover the batch, in any order, and waits for them all.
    ///
    /// `inputs` and `outputs` are views on a CPU, with any strides and the same count. An input
    /// that is [broadcast](BatchRef::broadcast) is uploaded once a thread. `status` gets one value
    /// a matrix, as in [`Status`]; pass `None` for an operation that has none.
    ///
    /// `work` gets a device and one chunk of each operand on it, and must write the status if one is
    /// asked for. Whatever it allocates is outside the limit, so use the `_into` forms.
    ///
    /// The outputs start as the caller's data. A GPU gets that only if `work` reads an output or leaves
    /// some of it unwritten, which is slower. Once `work` takes a pointer to an output, it must write
    /// all of that output without reading it.
    ///
    /// A limit that cannot hold one matrix of each operand gives [`Error::WorkspaceTooSmall`]. The
    /// first error or panic in `work` ends the run, and chunks that were done by then stay written.
    pub fn run<T: Element, U: Element, const I: usize, const O: usize>(
        &mut self,
        inputs: [BatchRef<'_, T>; I],
        outputs: [BatchMut<'_, U>; O],
        status: Option<&mut [i32]>,
        work: impl for<'p> Fn(&'p Device, [BatchRef<'p, T>; I], [BatchMut<'p, U>; O], &mut Status) -> Result<()>
        + Sync,
    ) -> Result<()> {
        let mut outputs = outputs.map(Output::from);
        self.run_untyped(&inputs.map(Input::from), &mut outputs, status, |device, inputs, outputs, status| {
            let (inputs, outputs) = typed(device, inputs, outputs);
            work(device, inputs, outputs, status)
        })
    }

    /// [`run`](Self::run) for any number of operands, of any types.
    #[doc(hidden)]
    pub fn run_untyped(
        &mut self,
        inputs: &[Input<'_>],
        outputs: &mut [Output<'_>],
        status: Option<&mut [i32]>,
        work: impl Fn(&Device, &[Input<'_>], &mut [Output<'_>], &mut Status) -> Result<()> + Sync,
    ) -> Result<()> {
        let outputs: Vec<_> = outputs.iter().map(Output::view).collect();
        self.run_job(&Job::new(inputs, &outputs, status.as_deref(), &work)?, status)
    }

    fn run_job(&mut self, job: &Job<'_>, status: Option<&mut [i32]>) -> Result<()> {
        if job.count == 0 {
            return Ok(());
        }
        let mut partitions = Vec::new();
        for (device, workers) in &mut self.devices {
            let partition = Partition::new(device, job, self.memory_limit, self.threads)?;
            workers.truncate(partition.workers);
            workers.iter_mut().try_for_each(|worker| worker.release_unless_fit_for(&partition))?;
            while workers.len() < partition.workers {
                workers.push(Worker::new(device.fork()?, &partition)?);
            }
            partitions.push(partition);
        }

        // Plain threads wait for the workers' pools. If the caller did, rayon would give it other tasks
        // meanwhile, and one of those could want a lock that the caller holds.
        let backlog = &Backlog::new(job.count, status);
        thread::scope(|scope| {
            let mut threads = Vec::new();
            for ((_, workers), partition) in self.devices.iter_mut().zip(&partitions) {
                for worker in workers {
                    let run = move || worker.run(job, partition, backlog);
                    let thread = thread::Builder::new().spawn_scoped(scope, run);
                    threads.push(thread.inspect_err(|_| backlog.clear()).map_err(cannot_start)?);
                }
            }
            let join = |thread: thread::ScopedJoinHandle<'_, _>| {
                thread.join().unwrap_or_else(|fault| panic::resume_unwind(fault))
            };
            threads.into_iter().map(join).fold(Ok(()), Result::and)
        })
    }
}

/// The first operands of a chunk, with the types that they came with.
fn typed<'p, T: Element, U: Element, const I: usize, const O: usize>(
    device: &'p Device,
    inputs: &[Input<'_>],
    outputs: &[Output<'_>],
) -> ([BatchRef<'p, T>; I], [BatchMut<'p, U>; O]) {
    (
        array::from_fn(|i| BatchRef::new(device, inputs[i].region)),
        array::from_fn(|o| BatchMut::new(BatchRef::new(device, outputs[o].0.region))),
    )
}

impl fmt::Debug for Pipeline {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let devices: Vec<_> = self.devices.iter().map(|(device, _)| device.kind()).collect();
        write!(f, "Pipeline({devices:?}, {} bytes each)", self.memory_limit)
    }
}
