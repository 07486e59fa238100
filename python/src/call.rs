//! One task on arrays: broadcasts the inputs, allocates the results, and queues the work.

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::PyTuple;
use warpmat::untyped::{self, Broadcast, ElementType, Input, Output, Parameter, StatusUse};

use crate::array::Array;
use crate::error::exception;
use crate::library::{Lender, Object};
use crate::task::task;

/// Gives the results, and then the status if the task has one.
///
/// `out` takes the first result. New matrices are row-major, but for the first `by_columns` results.
#[pyfunction]
#[pyo3(signature = (library, name, options, inputs, out=None, by_columns=0, with_status=true))]
pub fn run<'py>(
    library: &Object<'py>,
    name: &str,
    options: Vec<f64>,
    inputs: Vec<Object<'py>>,
    out: Option<Object<'py>>,
    by_columns: usize,
    with_status: bool,
) -> PyResult<Bound<'py, PyTuple>> {
    let (py, task) = (library.py(), task(name, &options)?);
    let description = task.description();
    if inputs.len() != description.inputs.len() {
        return Err(PyTypeError::new_err(format!("{name} takes {} arrays", description.inputs.len())));
    }
    let first = (description.inputs[0].name, &inputs[0]);
    let mut lender = Lender::new(description.name, library, first, description.types)?;
    let element = lender.first.element;
    let named = || description.inputs.iter().zip(&inputs);
    let others =
        named().skip(1).map(|(input, object)| lender.import(input.name, object, input.element(element)));
    let others = others.collect::<PyResult<Vec<_>>>()?;
    let extents = [&lender.first].into_iter().chain(&others).map(|array| &array.extents[..]);
    let call = Broadcast::new(&description, extents).map_err(exception)?;
    let bytes = untyped::workspace_size(&lender.device, task, element, call.sizes).map_err(exception)?;
    let _workspace = lender.lend_workspace(bytes)?;

    let mut operands = Operands { lender: &lender, call: &call, kept: Vec::new() };
    let sources = named().zip([&lender.first].into_iter().chain(&others));
    let sources = sources.map(|((input, object), array)| operands.input(input, object, array));
    let sources = sources.collect::<PyResult<Vec<_>>>()?;
    let (mut results, mut targets) = (Vec::new(), Vec::new());
    for (index, output) in description.outputs.iter().enumerate() {
        let (object, target) = match &out {
            Some(out) if index == 0 => operands.given_output(output, out, &sources)?,
            _ => operands.new_output(output, index < by_columns && output.rank() == 2)?,
        };
        results.push(object);
        // SAFETY: the array is new, or is the caller's `out` and not read-only.
        targets.push(unsafe { Output::of(target) }.map_err(exception)?);
    }
    let mut status = None;
    if description.status == StatusUse::Written && with_status {
        let (object, array) = lender.allocate(&call.leading, ElementType::I32, false)?;
        // SAFETY: the array is new, and is kept for as long.
        status = Some(unsafe { array.as_status(&lender.device)? });
        results.push(object);
        operands.kept.push(array);
    }

    let device = &lender.device;
    py.detach(|| untyped::run(device, task, &sources, &mut targets, status.as_mut())).map_err(exception)?;
    if let Some(out) = out.filter(|out| !out.is(&results[0])) {
        out.set_item(py.Ellipsis(), &results[0])?;
        results[0] = out;
    }
    PyTuple::new(py, results)
}

/// Makes the views of one call, and keeps the arrays under them.
struct Operands<'a, 'py> {
    lender: &'a Lender<'a, 'py>,
    call: &'a Broadcast,
    kept: Vec<Array>,
}

impl<'a, 'py> Operands<'a, 'py> {
    /// The array itself if its matrices are evenly spaced, and otherwise a copy.
    fn input(&mut self, parameter: &Parameter, object: &Object<'py>, array: &Array) -> PyResult<Input<'a>> {
        if let Some(view) = self.view(parameter, array)? {
            return Ok(view);
        }
        let (_, copy) = self.lender.dense(object, &self.call.extents(parameter), array.element)?;
        self.keep(parameter, copy)
    }

    fn new_output(&mut self, parameter: &Parameter, by_columns: bool) -> PyResult<(Object<'py>, Input<'a>)> {
        let element = parameter.element(self.lender.first.element);
        let (object, array) = self.lender.allocate(&self.call.extents(parameter), element, by_columns)?;
        Ok((object, self.keep(parameter, array)?))
    }

    /// `out` itself if it can be written beside `inputs`, and otherwise a copy.
    fn given_output(
        &mut self,
        parameter: &Parameter,
        out: &Object<'py>,
        inputs: &[Input<'_>],
    ) -> PyResult<(Object<'py>, Input<'a>)> {
        let array = self.lender.import("out", out, parameter.element(self.lender.first.element))?;
        let (expected, found) = (self.call.extents(parameter), &array.extents);
        if array.is_read_only() {
            return Err(self.lender.refuse("`out` is read-only"));
        }
        if *found != expected {
            return Err(self.lender.refuse(format!("`out` must have shape {expected:?}, not {found:?}")));
        }
        let is_apart = |view: Input<'_>| !inputs.iter().any(|input| input.overlaps(&view));
        let (object, array) = match self.view(parameter, &array)?.is_some_and(is_apart) {
            true => (out.clone(), array),
            false => self.lender.dense(out, &expected, array.element)?,
        };
        Ok((object, self.keep(parameter, array)?))
    }

    fn keep(&mut self, parameter: &Parameter, evenly_spaced: Array) -> PyResult<Input<'a>> {
        let view = self.view(parameter, &evenly_spaced)?;
        self.kept.push(evenly_spaced);
        view.ok_or_else(|| self.lender.refuse("the library made an array with gaps"))
    }

    fn view(&self, parameter: &Parameter, array: &Array) -> PyResult<Option<Input<'a>>> {
        let view = self.call.layout(parameter, &array.extents, &array.strides).map(|(shape, strides)| {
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
    let lender = Lender::new("check", library, ("info", info), &[ElementType::I32])?;
    // SAFETY: `run` makes a status without gaps, and the lender keeps it.
    let status = unsafe { lender.first.as_status(&lender.device)? };
    library.py().detach(|| status.check()).map_err(exception)
}
