//! The custom call through which XLA runs a task. Its one attribute is the task's name and its options.

mod api;
mod part;

use std::ffi::c_void;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::{self, NonNull};

use pyo3::prelude::*;
use pyo3::types::PyCapsule;
use warpmat::untyped::{self, AnyBatch, Broadcast, ElementType, Input, Output, Parameter, Task};
use warpmat::{Device, DeviceKind, Shape, Status, Strides, Workspace};

use self::api::{Buffer, Failure, Frame};
use self::part::Part;
use crate::program::{Strided, Traced};
use crate::task::{Options, find_task};

/// Each of XLA's platforms, with its handler.
#[pyfunction]
pub fn xla_handlers(py: Python<'_>) -> PyResult<Vec<(&'static str, Bound<'_, PyCapsule>)>> {
    let handlers = [("cpu", handle::<false> as *mut c_void), ("CUDA", handle::<true> as *mut c_void)];
    let capsule = |(platform, handler)| {
        let handler = NonNull::new(handler).expect("a function has an address");
        // SAFETY: a function lives as long as the module. XLA reads the capsule under its own name.
        Ok((platform, unsafe { PyCapsule::new_with_pointer(py, handler, c"xla_ffi_handler")? }))
    };
    handlers.into_iter().map(capsule).collect()
}

unsafe extern "C" fn handle<const IS_GPU: bool>(frame: *const Frame<'_>) -> Failure {
    // SAFETY: only XLA calls this.
    let Some(frame) = (unsafe { (!Frame::answers_query(frame)).then(|| &*frame) }) else {
        return ptr::null_mut();
    };
    match catch_unwind(AssertUnwindSafe(|| Call::new(frame, IS_GPU)?.run())) {
        Ok(Ok(())) => ptr::null_mut(),
        Ok(Err(Fault::Xla(failure))) => failure,
        Ok(Err(Fault::Ours(error))) => frame.failure(error),
        Ok(Err(Fault::Malformed)) => frame.failure("this custom call was not made by warpmat's package"),
        Err(_) => frame.failure("warpmat panicked"),
    }
}

enum Fault {
    Xla(Failure),
    Ours(warpmat::Error),
    Malformed,
}

impl From<warpmat::Error> for Fault {
    fn from(error: warpmat::Error) -> Self {
        Self::Ours(error)
    }
}

struct Call<'a> {
    frame: &'a Frame<'a>,
    device: Device,
}

impl<'a> Call<'a> {
    fn new(frame: &'a Frame<'a>, is_gpu: bool) -> Result<Self, Fault> {
        let device = match is_gpu.then(|| frame.ordinal_and_stream()).transpose().map_err(Fault::Xla)? {
            // SAFETY: XLA uses the primary context, and keeps the stream during the call.
            Some((ordinal, stream)) => unsafe { Device::from_raw_stream(ordinal, stream)? },
            None => Device::cpu(),
        };
        Ok(Self { frame, device })
    }

    fn run(&self) -> Result<(), Fault> {
        let attribute = self.frame.attribute().ok_or(Fault::Malformed)?;
        if let Some((rank, text)) = attribute.strip_prefix("fused ").and_then(|rest| rest.split_once(' ')) {
            return self.fused(&*Traced::of(text)?, rank.parse().map_err(|_| Fault::Malformed)?);
        }
        let mut words = attribute.split(' ');
        let name = words.next().unwrap_or_default();
        let options: Vec<f64> =
            words.map(str::parse).collect::<Result<_, _>>().map_err(|_| Fault::Malformed)?;
        if name.ends_with("_mixed") {
            return self.mixed(name, &options.iter().map(|&count| count as usize).collect::<Vec<_>>());
        }
        let task = Options::from_numbers(&options)
            .and_then(|options| find_task(name, options))
            .ok_or(Fault::Malformed)?;
        let (description, frame) = (task.description(), self.frame);
        let whole = Broadcast::new(&description, frame.inputs().iter().map(|input| input.extents()))?;
        let parameters = description.inputs.iter().chain(description.outputs).chain([&Parameter::STATUS]);
        let operands: Vec<_> = parameters.zip(frame.inputs().iter().chain(frame.outputs())).collect();
        // An input that is broadcast along only some axes takes a call for each index of the first few.
        for fixed in 0..=whole.leading.len() {
            let (outer, inner) = whole.leading.split_at(fixed);
            let part = |&(parameter, &buffer): &(&Parameter, &&'a Buffer), index| {
                Part::of(buffer, parameter, outer, inner.len(), index)
            };
            let call = Broadcast::new(&description, operands.iter().map(|operand| part(operand, 0).extents))?;
            if operands.iter().all(|operand| part(operand, 0).layout(&call, operand.0).is_some()) {
                let count = if whole.sizes.count == 0 { 0 } else { outer.iter().product() };
                return (0..count).try_for_each(|index| {
                    let parts: Vec<_> = operands.iter().map(|operand| part(operand, index)).collect();
                    self.run_parts(task, &call, &parts)
                });
            }
        }
        Err(Fault::Malformed)
    }

    /// `parts` are the inputs, the outputs and any status.
    fn run_parts(&self, task: Task, call: &Broadcast, parts: &[Part<'_>]) -> Result<(), Fault> {
        let (description, frame) = (task.description(), self.frame);
        let view = |(parameter, part): (&Parameter, &Part<'_>)| {
            let (shape, strides) = part.layout(call, parameter).ok_or(Fault::Malformed)?;
            self.view(part, shape, strides)
        };
        let (inputs, results) = parts.split_at(description.inputs.len());
        let inputs = description.inputs.iter().zip(inputs).map(view).collect::<Result<Vec<_>, _>>()?;
        let outputs = description.outputs.iter().zip(results).map(view);
        // SAFETY: these are the call's results.
        let mut outputs =
            outputs.map(|view| Ok(unsafe { Output::of(view?)? })).collect::<Result<Vec<_>, Fault>>()?;
        let mut status = results.get(outputs.len()).map(|part| self.status(part)).transpose()?;

        let mut run = |device: &Device| untyped::run(device, task, &inputs, &mut outputs, status.as_mut());
        Ok(match untyped::workspace_size(&self.device, task, inputs[0].element(), call.sizes)? {
            0 => run(&self.device),
            bytes => frame
                .with_memory(bytes, |address| {
                    // SAFETY: the memory is this call's alone, in the order of the stream.
                    let workspace = unsafe { Workspace::from_raw_parts(&self.device, address, bytes)? };
                    run(&self.device.with_workspace(workspace)?)
                })
                .map_err(Fault::Xla)?,
        }?)
    }

    /// The first input had so many axes, before `vmap` put more in front.
    fn fused(&self, traced: &Traced, rank: usize) -> Result<(), Fault> {
        let parts: Vec<_> = self
            .frame
            .inputs()
            .iter()
            .chain(self.frame.outputs())
            .map(|buffer| Part::whole(buffer))
            .collect();
        let front =
            parts.first().and_then(|first| first.extents.len().checked_sub(rank)).ok_or(Fault::Malformed)?;
        let call = traced.call(parts[..self.frame.inputs().len()].iter().map(|part| part.extents), front)?;
        if call.steps == 0 || call.batch.contains(&0) {
            return Ok(());
        }
        let strides: Vec<_> = parts.iter().map(Part::strides).collect();
        let arrays = parts.iter().zip(&strides).map(|(part, strides)| Strided {
            pointer: part.data,
            element: part.element,
            extents: part.extents,
            strides,
        });
        let (batch, operands) = traced.operands(&call, arrays)?;
        let prepared = traced.program.prepare(&self.device, &batch, call.steps, &operands)?;
        // SAFETY: the buffers fit their ports, the results are disjoint, and the memory is this call's alone.
        let run = |workspace: *mut u8| unsafe { prepared.run(workspace.expose_provenance()) };
        Ok(match prepared.workspace_size() {
            0 => run(ptr::null_mut()),
            bytes if self.device.kind() == DeviceKind::Cpu => {
                let memory =
                    AnyBatch::zeros(&self.device, ElementType::I32, Shape::new(1, 1, bytes.div_ceil(4)))?;
                run(ptr::with_exposed_provenance_mut(memory.address()))
            }
            bytes => self.frame.with_memory(bytes, run).map_err(Fault::Xla)?,
        }?)
    }

    fn mixed(&self, name: &str, counts: &[usize]) -> Result<(), Fault> {
        let flat = |buffer: &Buffer| {
            let shape = Shape::new(1, 1, buffer.extents().iter().product());
            self.view(&Part::whole(buffer), shape, Strides::row_major(shape))
        };
        let (device, places) = (&self.device, |table: &Buffer| table.data().expose_provenance());
        // SAFETY: `y` is a result, and `MixedSizes` in the package passes the table as it got it.
        Ok(unsafe {
            match (name, self.frame.inputs(), self.frame.outputs()) {
                ("inverse_mixed", &[a, table], &[y, status]) => {
                    let (y, status) = (Output::of(flat(y)?)?, &mut self.status(&Part::whole(status))?);
                    untyped::inverse_mixed(device, places(table), counts, flat(a)?, y, status)
                }
                ("matvec_mixed", &[a, x, table], &[y]) => untyped::matvec_mixed(
                    device,
                    places(table),
                    counts,
                    [flat(a)?, flat(x)?],
                    Output::of(flat(y)?)?,
                ),
                _ => return Err(Fault::Malformed),
            }
        }?)
    }

    /// The shape and the strides must be the part's own.
    fn view(&self, part: &Part<'_>, shape: Shape, strides: Strides) -> Result<Input<'_>, Fault> {
        let element = part.element.ok_or(Fault::Malformed)?;
        // SAFETY: XLA keeps a buffer, on this device, until the call's work on the stream is done.
        Ok(unsafe { Input::from_raw_parts(&self.device, part.data, element, shape, strides)? })
    }

    fn status(&self, part: &Part<'_>) -> warpmat::Result<Status> {
        // SAFETY: as for a view. The package makes the last result one of `i32`.
        unsafe { Status::from_raw_parts(&self.device, part.data.cast(), part.extents.iter().product()) }
    }
}
