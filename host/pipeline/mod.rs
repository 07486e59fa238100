//! Host data of any size, streamed through devices in pieces.

mod plan;
mod staging;
mod worker;

use std::num::NonZero;
use std::ops::Range;
use std::sync::{Mutex, PoisonError};
use std::{fmt, panic, thread};

use self::plan::Plan;
use self::worker::Worker;
use crate::base::checks::{check_len, check_shape};
use crate::{BatchMut, BatchRef, Device, DeviceKind, Element, Error, Result, Shape, Status};

const OPERATION: &str = "pipeline";

/// More threads than this add nothing to one GPU's link.
const MOST_THREADS: usize = 16;

/// Streams host data of any size through one device or several, under a limit on device memory.
///
/// Several threads feed each GPU, each with its own queue and pinned buffer, so that uploads,
/// kernels and downloads overlap. The buffers are kept from one [`run`](Self::run) to the next. A
/// CPU works on the data where it is.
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
    crews: Vec<(Device, Vec<Worker>)>,
    memory_limit: usize,
    threads: usize,
}

impl Pipeline {
    /// A pipeline that allocates at most `memory_limit` bytes on each device, workspace included.
    ///
    /// A device that is faster takes more pieces. Devices of different kinds or models can round
    /// differently, so only equal ones give repeatable bits.
    pub fn new(devices: &[Device], memory_limit: usize) -> Result<Self> {
        if devices.is_empty() {
            return Err(Error::Unsupported { operation: OPERATION, what: "an empty list of devices".into() });
        }
        let cores = thread::available_parallelism().map_or(1, NonZero::get);
        let threads = (cores / devices.len()).clamp(2, MOST_THREADS);
        Ok(Self {
            crews: devices.iter().map(|device| (device.clone(), Vec::new())).collect(),
            memory_limit,
            threads,
        })
    }

    /// Sets the most threads that feed each GPU. By default the GPUs share the cores, up to 16 each.
    #[must_use]
    pub fn threads(self, threads: NonZero<usize>) -> Self {
        Self { threads: threads.get(), ..self }
    }

    /// Calls `work` on pieces that cover the batch, in any order, and waits for them all.
    ///
    /// `inputs` and `outputs` are views on a CPU, with any strides and the same count. An input
    /// that is [broadcast](BatchRef::broadcast) is uploaded once a thread. `status` gets one value
    /// a matrix, as in [`Status`]; pass `None` for an operation that has none.
    ///
    /// `work` gets a device and one piece of each operand on it. It must write all of its outputs
    /// without reading them, and the status too if one is asked for. Whatever it allocates is outside
    /// the limit, so use the `_into` forms.
    ///
    /// A limit that cannot hold one matrix of each operand gives [`Error::WorkspaceTooSmall`]. The
    /// first error from `work` ends the run, and pieces that were done by then stay written.
    pub fn run<T: Element, U: Element, const I: usize, const O: usize>(
        &mut self,
        inputs: [BatchRef<'_, T>; I],
        outputs: [BatchMut<'_, U>; O],
        mut status: Option<&mut [i32]>,
        work: impl for<'p> Fn(&'p Device, [BatchRef<'p, T>; I], [BatchMut<'p, U>; O], &mut Status) -> Result<()>
        + Sync,
    ) -> Result<()> {
        let job = Job { inputs, outputs: outputs.map(|output| output.0), work };
        let count = job.validate()?;
        if let Some(status) = &mut status {
            check_len(OPERATION, "status", count, status.len())?;
        }
        if count == 0 {
            return Ok(());
        }

        let mut plans = Vec::new();
        for (device, workers) in &mut self.crews {
            let plan = Plan::new(device, &job.inputs, &job.outputs, count, self.memory_limit, self.threads)?;
            workers.truncate(plan.workers);
            workers.iter_mut().try_for_each(|worker| worker.release_unless_fit_for(&plan))?;
            while workers.len() < plan.workers {
                workers.push(Worker::new(device.fork()?));
            }
            plans.push(plan);
        }

        let (job, queue) = (&job, &Queue(Mutex::new((0..count, status))));
        thread::scope(|scope| {
            let mut threads = Vec::new();
            for ((_, workers), plan) in self.crews.iter_mut().zip(&plans) {
                for worker in workers {
                    threads.push(
                        scope.spawn(move || worker.run(job, plan, queue).inspect_err(|_| queue.close())),
                    );
                }
            }
            threads
                .into_iter()
                .try_for_each(|thread| thread.join().unwrap_or_else(|fault| panic::resume_unwind(fault)))
        })
    }
}

impl fmt::Debug for Pipeline {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let devices: Vec<_> = self.crews.iter().map(|(device, _)| device.kind()).collect();
        write!(f, "Pipeline({devices:?}, {} bytes each)", self.memory_limit)
    }
}

/// The arguments of one run. Each piece of the outputs is written by the one worker that took it.
struct Job<'a, T: Element, U: Element, const I: usize, const O: usize, W> {
    inputs: [BatchRef<'a, T>; I],
    outputs: [BatchRef<'a, U>; O],
    work: W,
}

impl<T: Element, U: Element, const I: usize, const O: usize, W> Job<'_, T, U, I, O, W> {
    /// The count, if all the operands have it and are on a CPU.
    fn validate(&self) -> Result<usize> {
        let inputs = self.inputs.iter().map(|view| ("inputs", view.device.kind(), view.shape()));
        let outputs = self.outputs.iter().map(|view| ("outputs", view.device.kind(), view.shape()));
        let mut count = None;
        for (operand, kind, shape) in inputs.chain(outputs) {
            if kind != DeviceKind::Cpu {
                let (expected, found) = (DeviceKind::Cpu.to_string(), kind.to_string());
                return Err(Error::WrongDevice { operation: OPERATION, operand, expected, found });
            }
            check_shape(
                OPERATION,
                operand,
                Shape { count: *count.get_or_insert(shape.count), ..shape },
                shape,
            )?;
        }
        Ok(count.unwrap_or(0))
    }
}

/// Some matrices, and their part of the caller's status.
type Piece<'a> = (Range<usize>, Option<&'a mut [i32]>);

/// What no worker has taken yet.
struct Queue<'a>(Mutex<Piece<'a>>);

impl<'a> Queue<'a> {
    fn take(&self, most: usize) -> Option<Piece<'a>> {
        let (rest, status) = &mut *self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let taken = rest.start..rest.start + most.min(rest.len());
        rest.start = taken.end;
        let status = status.as_mut().and_then(|status| status.split_off_mut(..taken.len()));
        (!taken.is_empty()).then_some((taken, status))
    }

    fn close(&self) {
        self.take(usize::MAX);
    }
}
