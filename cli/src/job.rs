//! One operation over whole files, in chunks that bound the memory.

use std::fmt;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};
use npyz::AutoSerialize;
use warpmat::{BatchMut, BatchRef, Device, Pipeline, Shape, Status};

use crate::arguments::{Common, StatusFile};
use crate::input::{Input, Tuple};
use crate::interrupt::Interrupt;
use crate::output::{Output, replace_all};
use crate::real::{Real, zeros};
use crate::report::say;

/// The inputs and outputs in memory at once, unless one matrix of each is more.
pub const CHUNK_BYTES: usize = 128 << 20;
/// Work that ends sooner shows no progress bar.
const PATIENCE: Duration = Duration::from_millis(500);

/// An input, as matrices.
pub struct Source {
    pub input: Input,
    /// The dimensions before those of a matrix. With none, the one matrix is broadcast.
    pub leading: Vec<usize>,
    pub rows: usize,
    pub columns: usize,
}

/// An output: where it goes, if anywhere, and its shape.
pub struct Sink<'a, T> {
    pub path: Option<&'a Path>,
    /// The shape in the file.
    pub shape: Vec<usize>,
    pub rows: usize,
    pub columns: usize,
    /// Sees each chunk's elements, with the index and the statuses of its matrices.
    pub watcher: Option<Watcher<'a, T>>,
}

pub type Watcher<'a, T> = &'a mut dyn FnMut(usize, &[T], &[i32]);

/// What every command has.
pub struct Job<'a> {
    pub name: &'static str,
    pub common: &'a Common,
    /// `None` for an operation with no status.
    pub status: Option<&'a StatusFile>,
    pub leading: Vec<usize>,
}

/// Some matrices of a batch: how many, and the first.
#[derive(Default)]
pub struct Tally {
    pub count: usize,
    pub first: Option<usize>,
}

impl Tally {
    pub fn add(&mut self, index: usize) {
        self.count += 1;
        self.first.get_or_insert(index);
    }
}

/// The matrices that failed, in words.
pub struct Failures(String);

impl fmt::Display for Failures {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl Job<'_> {
    pub fn count(&self) -> usize {
        self.leading.iter().product()
    }

    /// Names a matrix by its place in the batch, and by its index in the array if that differs.
    pub fn name_matrix(&self, place: usize) -> String {
        let (mut index, mut rest) = (self.leading.clone(), place);
        for extent in index.iter_mut().rev() {
            (*extent, rest) = (rest % *extent, rest / *extent);
        }
        if index.len() > 1 {
            format!("matrix {place}, at index {}", Tuple(&index))
        } else {
            format!("matrix {place}")
        }
    }

    /// Streams the sources through `work` into the sinks, whose files appear only if all goes well.
    pub fn run<T: Real, const I: usize, const O: usize>(
        &self,
        sources: [Source; I],
        mut sinks: [Sink<'_, T>; O],
        work: impl for<'p> Fn(
            &'p Device,
            [BatchRef<'p, T>; I],
            [BatchMut<'p, T>; O],
            &mut Status,
        ) -> warpmat::Result<()>
        + Sync,
    ) -> Result<Option<Failures>> {
        let (start, subject) =
            (Instant::now(), format!("{}, {}", sources[0].input, sources[0].input.precision));
        let device = self.common.device.open()?;
        let interrupt = Interrupt::watch()?;
        let mut files = self.create_files(&sinks)?;

        let shapes = sources.iter().map(|source| (source.rows, source.columns));
        let elements: usize =
            shapes.chain(sinks.iter().map(|sink| (sink.rows, sink.columns))).map(|(r, c)| r * c).sum();
        let nothing_to_write = sinks.iter().all(|sink| sink.path.is_none() || sink.shape.contains(&0));
        let nothing_can_fail = self
            .status
            .is_none_or(|status| status.path.is_none() && sources[0].rows * sources[0].columns == 0);
        // A file of empty matrices can claim any count, so do not walk through them for nothing.
        let count = if nothing_to_write && nothing_can_fail { 0 } else { self.count() };
        let chunk = (CHUNK_BYTES / elements.saturating_mul(size_of::<T>()).saturating_add(size_of::<i32>()))
            .max(1)
            .min(count);

        let mut inputs = all(sources.map(|source| Chunk::new(source, chunk)))?;
        let mut outputs = all(sinks.each_ref().map(|sink| zeros::<T>(chunk * sink.rows * sink.columns)))?;
        let mut statuses = zeros::<i32>(chunk)?;
        // The chunk bounds the device's memory too.
        let (host, mut pipeline) = (Device::cpu(), Pipeline::new(std::slice::from_ref(&device), usize::MAX)?);
        let progress = progress_bar(self.name, count)?;
        let (mut failed, mut first_status) = (Tally::default(), None);

        for first in (0..count).step_by(chunk.max(1)) {
            let len = chunk.min(count - first);
            let statuses = &mut statuses[..len];
            let inputs = all(inputs.each_mut().map(|input| input.next(&host, first, len)))?;
            let mut shapes = sinks.iter().map(|sink| Shape::new(len, sink.rows, sink.columns));
            let views = all(outputs.each_mut().map(|output| {
                let shape = shapes.next().expect("each sink has an output");
                output.truncate(len * shape.rows * shape.columns);
                Ok(BatchMut::from_slice(&host, output, shape)?)
            }))?;
            pipeline.run(inputs, views, self.status.and(Some(&mut *statuses)), &work)?;
            interrupt.check()?;

            for (index, &status) in statuses.iter().enumerate().filter(|&(_, &status)| status != 0) {
                failed.add(first + index);
                first_status.get_or_insert(status);
            }
            for ((sink, output), file) in sinks.iter_mut().zip(&outputs).zip(&mut files) {
                sink.watcher.iter_mut().for_each(|watcher| watcher(first, output, statuses));
                file.iter_mut().try_for_each(|file| file.append(bytemuck::cast_slice(output)))?;
            }
            files[O].iter_mut().try_for_each(|file| file.append(bytemuck::cast_slice(statuses)))?;
            if progress.is_hidden() && start.elapsed() > PATIENCE {
                progress.set_draw_target(ProgressDrawTarget::stderr());
            }
            progress.inc(len as u64);
        }

        // The main output, which may be the only copy of an input, is replaced last.
        let files = files.into_iter().flatten().rev().map(Output::finish).collect::<Result<Vec<_>>>()?;
        interrupt.check()?;
        replace_all(files.into_iter())?;
        drop(progress);
        say(format!(
            "{} of {subject}, on {} ({}) in {:.1?}",
            self.name,
            device.kind(),
            device.name(),
            start.elapsed()
        ));
        Ok(failed.first.zip(first_status).map(|(first, status)| self.failures(failed.count, first, status)))
    }

    /// A file for each sink that has a path, and last for the status.
    fn create_files<T: Real>(&self, sinks: &[Sink<'_, T>]) -> Result<Vec<Option<Output>>> {
        let status = self.status.and_then(|status| status.path.as_deref());
        let files = (sinks
            .iter()
            .map(|sink| sink.path.map(|path| Output::create(path, T::default_dtype(), &sink.shape))))
        .chain([status.map(|path| Output::create(path, i32::default_dtype(), &self.leading))])
        .map(Option::transpose)
        .collect::<Result<Vec<_>>>()?;
        let targets: Vec<_> = files.iter().flatten().map(|file| &file.target).collect();
        for (index, target) in targets.iter().enumerate() {
            ensure!(!targets[..index].contains(target), "{} is named for two outputs", target.display());
        }
        Ok(files)
    }

    fn failures(&self, failures: usize, first: usize, status: i32) -> Failures {
        let cause = match (status, self.name) {
            (..0, _) => "it holds NaN or infinity, or its result does not fit the type".to_owned(),
            (_, "cholesky" | "spd-inverse") => {
                format!("it is not positive definite (pivot {status} is not positive)")
            }
            _ => format!("it is singular (pivot {status} is zero)"),
        };
        let (count, first) = (self.count(), self.name_matrix(first));
        Failures(format!(
            "{failures} of {count} matrices failed and are written as NaN; the first is {first}: {cause}"
        ))
    }
}

/// The matrices of one source that are in memory.
struct Chunk<T> {
    elements: crate::input::Elements<T>,
    values: Vec<T>,
    matrix: Shape,
    broadcast: bool,
}

impl<T: Real> Chunk<T> {
    fn new(Source { input, leading, rows, columns }: Source, capacity: usize) -> Result<Self> {
        let broadcast = leading.is_empty();
        let values = zeros(if broadcast { capacity.min(1) } else { capacity } * rows * columns)?;
        Ok(Self { elements: input.elements()?, values, matrix: Shape::new(1, rows, columns), broadcast })
    }

    /// Reads on, and gives the `count` matrices from `first`.
    fn next<'a>(&'a mut self, host: &'a Device, first: usize, count: usize) -> Result<BatchRef<'a, T>> {
        if self.broadcast {
            if first == 0 {
                self.elements.read(&mut self.values)?;
            }
            return Ok(BatchRef::from_slice(host, &self.values, self.matrix)?.broadcast(count)?);
        }
        let values = &mut self.values[..count * self.matrix.rows * self.matrix.columns];
        self.elements.read(values)?;
        Ok(BatchRef::from_slice(host, values, Shape { count, ..self.matrix })?)
    }
}

/// The values, or the first error.
fn all<V, const N: usize>(results: [Result<V>; N]) -> Result<[V; N]> {
    let mut values = results.into_iter().collect::<Result<Vec<_>>>()?.into_iter();
    Ok(std::array::from_fn(|_| values.next().expect("there are N values")))
}

/// A bar that is hidden at first, and clears itself when dropped.
fn progress_bar(name: &'static str, count: usize) -> Result<ProgressBar> {
    let style =
        ProgressStyle::with_template("{msg} {wide_bar} {human_pos}/{human_len} matrices, {eta} left")?;
    let bar = ProgressBar::with_draw_target(Some(count as u64), ProgressDrawTarget::hidden());
    Ok(bar.with_style(style).with_message(name).with_finish(ProgressFinish::AndClear))
}
