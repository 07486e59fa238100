use super::validate::{Call, Operand};
use crate::base::checks::check_order;
use crate::{Batch, BatchMut, BatchRef, Device, Element, Operation, Result, Status};

const OPERATION: &str = "inverse_gradient";

/// # The inverse's gradient
impl Device {
    /// dA = −Yᵀ G Yᵀ, from Y = A⁻¹ and the gradient G with respect to Y.
    ///
    /// Given the inverse's `status`, a failed matrix gets a zero gradient instead of NaN.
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
        let y = y.into();
        check_order(OPERATION, "y", y.shape())?;
        let mut da = Batch::allocate(self, OPERATION, y.shape())?;
        self.inverse_gradient_into(y, g.into(), &mut da, status)?;
        Ok(da)
    }

    /// [`inverse_gradient`](Self::inverse_gradient), written to `da`.
    pub fn inverse_gradient_into<'a, T: Element>(
        &self,
        y: impl Into<BatchRef<'a, T>>,
        g: impl Into<BatchRef<'a, T>>,
        da: impl Into<BatchMut<'a, T>>,
        status: Option<&Status>,
    ) -> Result<()> {
        let mut call = Call::new(self, OPERATION);
        let y = call.reads_square(Operand::input("y", y))?;
        let g = call.reads_shaped(Operand::input("g", g), y.shape)?;
        let status = status.map(|status| call.reads_status(status, y.shape.count)).transpose()?;
        let da = call.writes(Operand::output("da", da), y.shape)?;
        if y.shape.is_empty() {
            return Ok(());
        }
        // SAFETY: validated above.
        call.with_scratch(Operation::InverseGradient, y, |scratch| unsafe {
            self.backend.inverse_gradient(y, g, status, da, scratch)
        })
    }
}
