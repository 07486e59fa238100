use crate::base::task::Task;
use crate::data::view::{Input, Output};
use crate::{Batch, BatchMut, BatchRef, Device, Element, Outcome, Result, Status};

/// # Inverse
impl Device {
    /// Y = A⁻¹ for each matrix, by elimination with partial pivoting.
    ///
    /// ```
    /// # use warpmat::{Device, Shape};
    /// let device = Device::auto()?;
    /// let a = device.upload(&[2.0f64, 1.0, 0.0, 4.0], Shape::new(1, 2, 2))?;
    /// assert_eq!(device.inverse(&a)?.check()?.to_vec()?, [0.5, -0.125, 0.0, 0.25]);
    /// # Ok::<(), warpmat::Error>(())
    /// ```
    pub fn inverse<'a, T: Element>(&self, a: impl Into<BatchRef<'a, T>>) -> Result<Outcome<Batch<T>>> {
        self.outcome(Task::Inverse, &[Input::full(a)])
    }

    /// [`inverse`](Self::inverse), written to `y`.
    pub fn inverse_into<'a, T: Element>(
        &self,
        a: impl Into<BatchRef<'a, T>>,
        y: impl Into<BatchMut<'a, T>>,
        status: &mut Status,
    ) -> Result<()> {
        self.run(Task::Inverse, &[Input::full(a)], &[Output::full(y)], Some(status))
    }

    /// [`inverse`](Self::inverse), written over `a`.
    pub fn inverse_in_place<'a, T: Element>(
        &self,
        a: impl Into<BatchMut<'a, T>>,
        status: &mut Status,
    ) -> Result<()> {
        self.run_in_place(Task::Inverse, &[], &[Output::full(a)], Some(status))
    }

    /// The inverse Y, and rcond = 1 / (‖A‖₁ ‖Y‖₁) with shape (count, 1, 1).
    ///
    /// A matrix whose rcond is below the epsilon of the arithmetic, which is `f32`'s for the 16-bit
    /// types, is singular but for rounding, even if its status is 0. rcond is 0 for a failed matrix,
    /// and 1 for a 0x0 one.
    ///
    /// ```
    /// # use warpmat::{Device, Shape};
    /// let device = Device::auto()?;
    /// let a = device.upload(&[8.0f32, 0.0, 0.0, 2.0], Shape::new(1, 2, 2))?;
    /// let (_y, rcond) = device.inverse_with_rcond(&a)?.check()?;
    /// assert_eq!(rcond.to_vec()?, [0.25]);
    /// # Ok::<(), warpmat::Error>(())
    /// ```
    #[expect(clippy::type_complexity, reason = "an alias would hide what it gives")]
    pub fn inverse_with_rcond<'a, T: Element>(
        &self,
        a: impl Into<BatchRef<'a, T>>,
    ) -> Result<Outcome<(Batch<T>, Batch<T::Real>)>> {
        self.outcome(Task::InverseWithRcond, &[Input::full(a)])
    }

    /// [`inverse_with_rcond`](Self::inverse_with_rcond), written to `y` and `rcond`.
    pub fn inverse_with_rcond_into<'a, T: Element>(
        &self,
        a: impl Into<BatchRef<'a, T>>,
        y: impl Into<BatchMut<'a, T>>,
        rcond: impl Into<BatchMut<'a, T::Real>>,
        status: &mut Status,
    ) -> Result<()> {
        let outputs = [Output::full(y), Output::full(rcond)];
        self.run(Task::InverseWithRcond, &[Input::full(a)], &outputs, Some(status))
    }
}
