//! Every operation behind one entry point, for callers that learn the type at run time.
//!
//! It serves warpmat's own command line, benchmark and bindings, and is no part of the stable API.

pub use super::arrays::{Axes, Broadcast};
pub use warpmat_kernels::abi::NOT_FINITE;
use warpmat_kernels::abi::mixed::Place;

pub use super::axes::{batch_layout, broadcast_axes, broadcast_index};
pub use crate::backend::{BatchAxes, MOST_BATCH_AXES, Operand};
use crate::backend::{Job, Need};
#[cfg(feature = "decompositions")]
pub use crate::base::decomposition::Decomposition;
pub use crate::base::description::{Description, Dimension, Holds, Parameter, Sizes, StatusUse};
pub use crate::base::element::ElementType;
pub use crate::base::error::explain;
pub use crate::base::graph::{Affine, Builder, Function, Port, Scan, Value};
use crate::base::region::Region;
pub use crate::base::task::{Determinant, Storage, Task};
use crate::data::buffer::Buffer;
pub use crate::data::mixed::MixedTable;
pub use crate::data::view::{Input, Output};
pub use crate::ops::explain::explain_everywhere;
pub use crate::ops::fused::{AnyProgram, Prepared};
use crate::{Device, Error, MixedSizes, Plan, Result, Shape, Status};

/// The `_into` form of any task. The operands are in the order of its [`Description`].
///
/// A solve from a triangle or from factors can go without its status. Then nothing fails, as in BLAS:
/// NaN in a right-hand side stays in its own column, and pivots that are out of range give a wrong result.
pub fn run(
    device: &Device,
    task: Task,
    inputs: &[Input<'_>],
    outputs: &mut [Output<'_>],
    status: Option<&mut Status>,
) -> Result<()> {
    device.run(task, inputs, outputs, status.as_deref())
}

/// The `_in_place` form. The first output starts as the input that it overwrites,
/// which is left out of `inputs`.
pub fn run_in_place(
    device: &Device,
    task: Task,
    inputs: &[Input<'_>],
    outputs: &mut [Output<'_>],
    status: Option<&mut Status>,
) -> Result<()> {
    device.run_in_place(task, inputs, outputs, status.as_deref())
}

/// [`Device::inverse_mixed_into`], with the table in the caller's memory.
///
/// # Safety
///
/// `places` and `counts` must be those of one [`MixedTable`], and `places` an address on the device that
/// outlives the call's work.
pub unsafe fn inverse_mixed(
    device: &Device,
    places: usize,
    counts: &[usize],
    a: Input<'_>,
    Output(y): Output<'_>,
    status: &mut Status,
) -> Result<()> {
    check_alike("inverse_mixed", a, "y", y)?;
    // SAFETY: the caller vouches for the table.
    device.run_inverse_mixed(&unsafe { borrowed_sizes(device, places, counts) }, a, Some(y), status)
}

/// [`Device::matvec_mixed_into`], with the table in the caller's memory.
///
/// # Safety
///
/// As for [`inverse_mixed`].
pub unsafe fn matvec_mixed(
    device: &Device,
    places: usize,
    counts: &[usize],
    [a, x]: [Input<'_>; 2],
    Output(y): Output<'_>,
) -> Result<()> {
    check_alike("matvec_mixed", a, "x", x)?;
    check_alike("matvec_mixed", a, "y", y)?;
    // SAFETY: the caller vouches for the table.
    device.run_matvec_mixed(&unsafe { borrowed_sizes(device, places, counts) }, [a, x, y])
}

/// # Safety
///
/// As for [`inverse_mixed`].
unsafe fn borrowed_sizes(device: &Device, places: usize, counts: &[usize]) -> MixedSizes {
    let bytes = counts.iter().sum::<usize>() * size_of::<Place>();
    // SAFETY: the caller vouches for the table.
    MixedSizes::new(unsafe { Buffer::borrowed(device, places, bytes) }, counts)
}

fn check_alike(operation: &'static str, a: Input<'_>, name: &str, other: Input<'_>) -> Result<()> {
    if ElementType::ALL.contains(&a.element) && other.element == a.element {
        return Ok(());
    }
    let what = format!("`a` of type {} with `{name}` of type {}", a.element, other.element);
    Err(Error::Unsupported { operation, what })
}

/// The bytes of [`Workspace`](crate::Workspace) that one call takes.
pub fn workspace_size(device: &Device, task: Task, element: ElementType, sizes: Sizes) -> Result<usize> {
    let description = task.description();
    if !description.types.contains(&element) || description.inputs[0].shape(sizes).is_empty() {
        return Ok(0);
    }
    device.scratch_bytes(description.name, task, element.format(), sizes)
}

/// The same for a call on these operands, which can be faster in more if they are interleaved.
pub fn workspace_size_of(
    device: &Device,
    task: Task,
    sizes: Sizes,
    inputs: &[Input<'_>],
    outputs: &[Output<'_>],
) -> Result<usize> {
    let (Some(first), outputs) = (inputs.first(), outputs.iter().map(|Output(view)| view)) else {
        return Ok(0);
    };
    let copies =
        inputs.iter().chain(outputs).map(|view| device.backend.bytes_of_copy(task, sizes, view.region)).sum();
    let usual = |count| workspace_size(device, task, first.element, Sizes { count, ..sizes });
    match copies {
        0 => usual(sizes.count),
        _ => device.supplied_bytes("workspace_size", task, Need::Optional(copies + usual(1)?), sizes.count),
    }
}

/// The plan of a call on row-major operands of these sizes, or none if its matrices are empty. It runs nothing.
pub fn plan(device: &Device, task: Task, element: ElementType, sizes: Sizes) -> Result<Option<Plan>> {
    let Description { name, types, inputs, outputs, .. } = task.description();
    if !types.contains(&element) {
        return Err(Error::Unsupported { operation: name, what: format!("the type {element}") });
    }
    if let Some(first) = inputs.first() {
        task.description().check_first(name, first.name, first.full_shape(sizes))?;
    }
    for parameter in inputs.iter().chain(outputs) {
        parameter.shape(sizes).checked_len(name, element.bytes())?;
    }
    Job::imagine(task, element.format(), sizes, |job| {
        job.has_work().then(|| device.plan_of(name, job)).transpose()
    })
}

/// [`Error::Unsupported`], which no other crate can make.
pub fn unsupported(operation: &'static str, what: String) -> Error {
    Error::Unsupported { operation, what }
}

/// The threads that share a batch on the CPU.
pub fn cpu_threads() -> usize {
    crate::base::threads::pool_size().unwrap_or(1)
}

/// A [`Batch`](crate::Batch) of any type.
pub struct AnyBatch {
    buffer: Buffer,
    element: ElementType,
    shape: Shape,
}

impl AnyBatch {
    /// A batch of zeros.
    pub fn zeros(device: &Device, element: ElementType, shape: Shape) -> Result<Self> {
        let buffer =
            Buffer::allocate(device, shape.checked_len("zeros", element.bytes())? * element.bytes())?;
        buffer.zero()?;
        Ok(Self { buffer, element, shape })
    }

    /// Where its first element is.
    pub fn address(&self) -> usize {
        self.buffer.address()
    }

    /// The whole batch, to read.
    pub fn view(&self) -> Input<'_> {
        let region = Region::row_major(self.buffer.address(), self.element.format(), self.shape);
        Input { device: self.buffer.device(), region, element: self.element }
    }

    /// The whole batch, to write.
    pub fn view_mut(&mut self) -> Output<'_> {
        Output(self.view())
    }
}
