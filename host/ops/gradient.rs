use crate::base::task::Task;
use crate::data::view::{Input, Output};
use crate::{Batch, BatchMut, BatchRef, Device, Element, Result, Status};

/// # The inverse's gradient
impl Device {
    /// dA = −Yᵀ G Yᵀ, from Y = A⁻¹ and the gradient G with respect to Y.
    ///
    /// For complex elements it is −Yᴴ G Yᴴ, as in PyTorch.
    ///
    /// Given the inverse's `status`, a failed matrix gets a zero gradient instead of NaN. For the
    /// backward pass of a triangular inverse, keep only the triangle of dA that was read.
    ///
    /// ```
    /// # use warpmat::{Device, Shape};
    /// let device = Device::auto()?;
    /// let shape = Shape::new(2, 1, 1);
    /// let (y, status) = device.inverse(&device.upload(&[2.0f32, 0.0], shape)?)?.into_parts();
    /// let g = device.upload(&[1.0, 1.0], shape)?;
    /// assert_eq!(device.inverse_gradient(&y, &g, Some(&status))?.to_vec()?, [-0.25, 0.0]);
    /// # Ok::<(), warpmat::Error>(())
    /// ```
    pub fn inverse_gradient<'a, T: Element>(
        &self,
        y: impl Into<BatchRef<'a, T>>,
        g: impl Into<BatchRef<'a, T>>,
        status: Option<&Status>,
    ) -> Result<Batch<T>> {
        self.results(task(status), &[Input::full(y), Input::full(g)], status)
    }

    /// [`inverse_gradient`](Self::inverse_gradient), written to `da`.
    pub fn inverse_gradient_into<'a, T: Element>(
        &self,
        y: impl Into<BatchRef<'a, T>>,
        g: impl Into<BatchRef<'a, T>>,
        da: impl Into<BatchMut<'a, T>>,
        status: Option<&Status>,
    ) -> Result<()> {
        self.run(task(status), &[Input::full(y), Input::full(g)], &[Output::full(da)], status)
    }
}

fn task(status: Option<&Status>) -> Task {
    if status.is_some() { Task::MaskedInverseGradient } else { Task::InverseGradient }
}
