//! One task on arrays: broadcasts the inputs, allocates the results, and queues the work.

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::PyTuple;
use warpmat::untyped::{
    self, Broadcast, Description, ElementType, Input, Output, Parameter, StatusUse, Task,
};
use warpmat::{DeviceKind, Status};

use crate::array::Array;
use crate::error::exception;
use crate::host_status;
use crate::library::{Lender, Object};
use crate::pieces::{Piece, pieces, size_for_copies, size_for_signals};
use crate::task::{Options, task};

/// Gives the results, and then the status if the task has one.
///
/// `out` takes the first result. New matrices are row-major, but for the first `by_columns` results.
/// One that `may_check` a short status on the host waits and does so, and gives `None` in its place.
#[pyfunction]
#[pyo3(signature = (library, name, options, inputs, out=None, by_columns=0, with_status=true, may_check=false))]
#[expect(clippy::too_many_arguments, reason = "Python names them")]
pub fn run<'py>(
    library: &Object<'py>,
    name: &str,
    options: Options,
    inputs: Vec<Object<'py>>,
    out: Option<Object<'py>>,
    by_columns: usize,
    with_status: bool,
    may_check: bool,
) -> PyResult<Bound<'py, PyTuple>> {
    let py = library.py();
    let call = Call::new(library, task(name, options)?, &inputs)?;
    let mut results = Vec::new();
    for (index, output) in call.description.outputs.iter().enumerate() {
        results.push(match &out {
            Some(out) if index == 0 => call.given_output(output, out)?,
            _ => call.new_output(output, index < by_columns && output.rank() == 2)?,
        });
    }
    let has_status = call.description.status == StatusUse::Written && with_status;
    let whole = call.broadcast.clone();
    let pieces = pieces(&whole, call.piece_size());
    let checks = has_status && may_check && pieces.is_none() && call.can_check_on_host()?;
    if has_status && !checks {
        results.push(call.new_output(&Parameter::STATUS, false)?);
    }
    let (mut results, arrays): (Vec<_>, Vec<_>) = results.into_iter().unzip();

    match pieces {
        // SAFETY: each result is new, or is the caller's `out` and not read-only.
        None => unsafe { call.queue(&arrays, checks)? },
        Some(pieces) => {
            for piece in pieces {
                py.check_signals()?;
                // SAFETY: likewise.
                unsafe { call.queue_piece(&piece, &results, &arrays)? };
            }
        }
    }
    if let Some(out) = out.filter(|out| !out.is(&results[0])) {
        out.set_item(py.Ellipsis(), &results[0])?;
        results[0] = out;
    }
    results.extend(checks.then(|| py.None().into_bound(py)));
    PyTuple::new(py, results)
}

/// A task, and inputs that fit it.
struct Call<'a, 'py> {
    task: Task,
    description: Description,
    lender: Lender<'a, 'py>,
    objects: &'a [Object<'py>],
    /// The inputs after the lender's first.
    others: Vec<Array>,
    broadcast: Broadcast,
}

impl<'a, 'py> Call<'a, 'py> {
    fn new(library: &'a Object<'py>, task: Task, objects: &'a [Object<'py>]) -> PyResult<Self> {
        let description @ Description { name, inputs, types, .. } = task.description();
        if objects.len() != inputs.len() {
            return Err(PyTypeError::new_err(format!("{name} takes {} arrays", inputs.len())));
        }
        let lender = Lender::new(name, library, (inputs[0].name, &objects[0]), types)?;
        let import = |(input, object): (&Parameter, _)| {
            lender.import(input.name, object, input.element(lender.first.element))
        };
        let others = inputs.iter().zip(objects).skip(1).map(import).collect::<PyResult<Vec<_>>>()?;
        let extents = [&lender.first].into_iter().chain(&others).map(|array| &array.extents[..]);
        let broadcast = Broadcast::new(&description, extents).map_err(exception)?;
        Ok(Self { task, description, lender, objects, others, broadcast })
    }

    fn inputs(&self) -> impl Iterator<Item = (&Parameter, &Array)> + Clone {
        self.description.inputs.iter().zip([&self.lender.first].into_iter().chain(&self.others))
    }

    fn new_output(&self, parameter: &Parameter, by_columns: bool) -> PyResult<(Object<'py>, Array)> {
        let element = parameter.element(self.lender.first.element);
        self.lender.allocate(&self.broadcast.extents(parameter), element, by_columns)
    }

    /// `out` itself if it can be written beside the inputs, and otherwise a copy.
    fn given_output(&self, parameter: &Parameter, out: &Object<'py>) -> PyResult<(Object<'py>, Array)> {
        let array = self.lender.import("out", out, parameter.element(self.lender.first.element))?;
        let (expected, found) = (self.broadcast.extents(parameter), &array.extents);
        if array.is_read_only() {
            return Err(self.lender.refuse("`out` is read-only"));
        }
        if *found != expected {
            return Err(self.lender.refuse(format!("`out` must have shape {expected:?}, not {found:?}")));
        }
        let Some(target) = self.view(parameter, &array)? else {
            return self.lender.dense(out, &expected, array.element);
        };
        for (parameter, input) in self.inputs() {
            let view = self.view(parameter, input)?;
            if view.map_or_else(|| input.may_overlap(&array), |view| view.overlaps(&target)) {
                return self.lender.dense(out, &expected, array.element);
            }
        }
        // SAFETY: nothing is written. This refuses matrices that overlap, which no single piece may show.
        unsafe { Output::of(target) }.map_err(exception)?;
        Ok((out.clone(), array))
    }

    fn workspace_size(&self) -> PyResult<usize> {
        let Lender { device, first, .. } = &self.lender;
        untyped::workspace_size(device, self.task, first.element, self.broadcast.sizes).map_err(exception)
    }

    /// The launches of a route through the workspace read the status too, which would be slow from there.
    fn can_check_on_host(&self) -> PyResult<bool> {
        let is_short = (1..=host_status::LONGEST).contains(&self.broadcast.sizes.count);
        Ok(self.lender.first.kind != DeviceKind::Cpu && is_short && self.workspace_size()? == 0)
    }

    fn piece_size(&self) -> usize {
        let kind = self.lender.first.kind;
        let size = size_for_copies(&self.broadcast, kind, self.inputs());
        match kind == DeviceKind::Cpu {
            true => size.min(size_for_signals(self.task, self.description.inputs, self.broadcast.sizes)),
            false => size,
        }
    }

    /// # Safety
    ///
    /// As for [`queue`](Self::queue). `arrays` are those of `results`.
    unsafe fn queue_piece(&self, piece: &Piece, results: &[Object<'py>], arrays: &[Array]) -> PyResult<()> {
        let leading = &self.broadcast.leading;
        let inputs = self.inputs().zip(self.objects).map(|((input, array), object)| {
            piece.of(object, &array.extents[..array.extents.len() - input.rank()], leading.len())
        });
        let inputs = inputs.collect::<PyResult<Vec<_>>>()?;
        let call = Call::new(self.lender.library, self.task, &inputs)?;
        let results = results.iter().zip(arrays).map(|(object, array)| {
            call.lender.import("result", &piece.of(object, leading, leading.len())?, array.element)
        });
        let results = results.collect::<PyResult<Vec<_>>>()?;
        // SAFETY: these are parts of the results, and a piece of a status has no gaps either.
        unsafe { call.queue(&results, false) }
    }

    /// # Safety
    ///
    /// `results` must be ours to write: the outputs, and then any status, which has no gaps.
    /// It `checks` in place of that only if it [can](Self::can_check_on_host).
    unsafe fn queue(&self, results: &[Array], checks: bool) -> PyResult<()> {
        let (task, sizes) = (self.task, self.broadcast.sizes);
        let (mut sources, mut copies) = (Vec::new(), Vec::new());
        for ((input, array), object) in self.inputs().zip(self.objects) {
            sources.push(match self.view(input, array)? {
                Some(view) => view,
                None => {
                    copies.push(self.lender.dense(object, &self.broadcast.extents(input), array.element)?.1);
                    self.even_view(input, &copies[copies.len() - 1])?
                }
            });
        }
        let targets = self.description.outputs.iter().zip(results).map(|(output, array)| {
            // SAFETY: the caller vouches for the array.
            unsafe { Output::of(self.even_view(output, array)?) }.map_err(exception)
        });
        let (mut targets, device) = (targets.collect::<PyResult<Vec<_>>>()?, &self.lender.device);
        let bytes = untyped::workspace_size_of(device, task, sizes, &sources, &targets).map_err(exception)?;
        let lent = self.lender.with_workspace(bytes)?;
        let device = lent.as_ref().map_or(device, |(_, device)| device);
        // SAFETY: likewise.
        let mut status =
            results.get(targets.len()).map(|array| unsafe { array.as_status(device) }).transpose()?;
        let mut run =
            |status: Option<&mut Status>| untyped::run(device, task, &sources, &mut targets, status);
        let outcome = self.lender.library.py().detach(|| match checks {
            // SAFETY: the device is a GPU, and that only queues the call.
            true => unsafe { host_status::checking(device, sizes.count, |status| run(Some(status))) },
            false => run(status.as_mut()),
        });
        outcome.map_err(exception)
    }

    fn even_view(&self, parameter: &Parameter, array: &Array) -> PyResult<Input<'_>> {
        self.view(parameter, array)?
            .ok_or_else(|| PyTypeError::new_err("the library made an array with gaps"))
    }

    /// None if the array's matrices are not evenly spaced.
    fn view(&self, parameter: &Parameter, array: &Array) -> PyResult<Option<Input<'_>>> {
        let view =
            self.broadcast.layout(parameter, &array.extents, &array.strides).map(|(shape, strides)| {
                // SAFETY: these are elements of `array`, which is on the device and is kept until the call is
                // queued. Its library frees it in the order of the stream.
                unsafe {
                    Input::from_raw_parts(&self.lender.device, array.pointer, array.element, shape, strides)
                }
                .map(|view| view.conjugated_if(array.conjugated))
            });
        view.transpose().map_err(exception)
    }
}

/// Waits, and raises if a matrix has failed. `info` must be a status that [`run`] gave.
#[pyfunction]
pub fn check(library: &Object<'_>, info: &Object<'_>) -> PyResult<()> {
    read_status(library, info, Status::check)
}

/// Waits, and tells whether a matrix has failed. `info` must be a status that [`run`] gave.
#[pyfunction]
pub fn has_failures(library: &Object<'_>, info: &Object<'_>) -> PyResult<bool> {
    Ok(read_status(library, info, Status::to_vec)?.iter().any(|&status| status != 0))
}

pub fn read_status<T: Send>(
    library: &Object<'_>,
    info: &Object<'_>,
    read: fn(&Status) -> warpmat::Result<T>,
) -> PyResult<T> {
    let lender = Lender::new("check", library, ("info", info), &[ElementType::I32])?;
    // SAFETY: `run` makes a status without gaps, and the lender keeps it.
    let status = unsafe { lender.first.as_status(&lender.device)? };
    library.py().detach(|| read(&status)).map_err(exception)
}
