//! Every operation behind one entry point, for callers that learn the type at run time.
//!
//! It serves warpmat's own command line, benchmark and bindings, and is no part of the stable API.

pub use super::axes::{batch_layout, broadcast_axes, broadcast_index};
#[cfg(feature = "decompositions")]
pub use crate::base::decomposition::Decomposition;
pub use crate::base::description::{Description, Dimension, Holds, Parameter, Sizes, StatusUse};
pub use crate::base::element::ElementType;
use crate::base::region::Region;
pub use crate::base::task::{Determinant, Storage, Task};
use crate::data::buffer::Buffer;
pub use crate::data::view::{Input, Output};
use crate::{Device, Result, Shape, Status};

/// The `_into` form of any task. The operands are in the order of its [`Description`].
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
