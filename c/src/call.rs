//! Runs a task on descriptors.

use warpmat::untyped::{self, Input, Output, StatusUse, Task};

use crate::batch::warpmat_batch;
use crate::device::{borrow, statuses, warpmat_device};
use crate::error::{Fault, report, warpmat_error};

/// `operands` are the inputs and then the outputs. Any beyond the task's own are ignored.
///
/// # Safety
///
/// Each pointer must be null, or as the header says.
pub(crate) unsafe fn call(
    device: *const warpmat_device,
    task: Result<Task, Fault>,
    operands: &[*const warpmat_batch],
    status: *mut i32,
) -> warpmat_error {
    // SAFETY: the caller vouches for the pointers, and for the outputs being writable.
    report(|| unsafe {
        let (device, task) = (borrow(device)?, task?);
        let description = task.description();
        let mut views: Vec<Input<'_>> = Vec::new();
        for (parameter, batch) in description.inputs.iter().chain(description.outputs).zip(operands) {
            let types = description.types_of(parameter, views.first().map(Input::element));
            let batch = batch.as_ref().ok_or_else(|| Fault::null(parameter.name))?;
            views.push(batch.view(device, parameter.name, &types)?);
        }
        let (first_output, count) = (description.inputs.len(), views[0].shape().count);
        let mut outputs =
            views.drain(first_output..).map(|view| Output::of(view)).collect::<Result<Vec<_>, _>>()?;
        let has_status = description.status == StatusUse::Written;
        let mut status = has_status.then(|| statuses(device, status, count)).transpose()?;
        Ok(match description.overwrites.filter(|&input| *operands[input] == *operands[first_output]) {
            Some(input) => {
                views.remove(input);
                untyped::run_in_place(device, task, &views, &mut outputs, status.as_mut())
            }
            None => untyped::run(device, task, &views, &mut outputs, status.as_mut()),
        }?)
    })
}
