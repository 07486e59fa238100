use super::validate::{Call, Operand};
use crate::base::checks::check_order;
use crate::{Batch, BatchMut, BatchRef, Device, Element, Operation, Outcome, Result, Shape, Status};

const OPERATION: &str = "inverse";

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
        let a = a.into();
        self.square_outcome(OPERATION, a.shape(), |y, status| self.inverse_into(a, y, status))
    }

    /// [`inverse`](Self::inverse), written to `y`.
    pub fn inverse_into<'a, T: Element>(
        &self,
        a: impl Into<BatchRef<'a, T>>,
        y: impl Into<BatchMut<'a, T>>,
        status: &mut Status,
    ) -> Result<()> {
        self.run_inverse(Operand::input("a", a), Some(Operand::output("y", y)), None, status)
    }

    /// [`inverse`](Self::inverse), written over `a`.
    pub fn inverse_in_place<'a, T: Element>(
        &self,
        a: impl Into<BatchMut<'a, T>>,
        status: &mut Status,
    ) -> Result<()> {
        self.run_inverse(Operand::output("a", a), None, None, status)
    }

    /// The inverse Y, and rcond = 1 / (‖A‖₁ ‖Y‖₁) with shape (count, 1, 1).
    ///
    /// A matrix whose rcond is below the type's epsilon is singular but for rounding, even if its
    /// status is 0. rcond is 0 for a failed matrix, and 1 for a 0x0 one.
    ///
    /// ```
    /// # use warpmat::{Device, Shape};
    /// let device = Device::auto()?;
    /// let a = device.upload(&[8.0f32, 0.0, 0.0, 2.0], Shape::new(1, 2, 2))?;
    /// let (_y, rcond) = device.inverse_with_rcond(&a)?.check()?;
    /// assert_eq!(rcond.to_vec()?, [0.25]);
    /// # Ok::<(), warpmat::Error>(())
    /// ```
    pub fn inverse_with_rcond<'a, T: Element>(
        &self,
        a: impl Into<BatchRef<'a, T>>,
    ) -> Result<Outcome<(Batch<T>, Batch<T>)>> {
        let a = a.into();
        let shape = a.shape();
        check_order(OPERATION, "a", shape)?;
        let y = Batch::allocate(self, OPERATION, shape)?;
        let rcond = Batch::allocate(self, OPERATION, Shape::new(shape.count, 1, 1))?;
        Outcome::fill(self, OPERATION, shape.count, (y, rcond), |(y, rcond), status| {
            self.inverse_with_rcond_into(a, y, rcond, status)
        })
    }

    /// [`inverse_with_rcond`](Self::inverse_with_rcond), written to `y` and `rcond`.
    pub fn inverse_with_rcond_into<'a, T: Element>(
        &self,
        a: impl Into<BatchRef<'a, T>>,
        y: impl Into<BatchMut<'a, T>>,
        rcond: impl Into<BatchMut<'a, T>>,
        status: &mut Status,
    ) -> Result<()> {
        let (y, rcond) = (Operand::output("y", y), Operand::output("rcond", rcond));
        self.run_inverse(Operand::input("a", a), Some(y), Some(rcond), status)
    }

    /// Allocates a result shaped like the square operand `a`, and a status, for `run` to fill.
    pub(super) fn square_outcome<T: Element>(
        &self,
        operation: &'static str,
        shape: Shape,
        run: impl FnOnce(&mut Batch<T>, &mut Status) -> Result<()>,
    ) -> Result<Outcome<Batch<T>>> {
        check_order(operation, "a", shape)?;
        Outcome::fill(self, operation, shape.count, Batch::allocate(self, operation, shape)?, run)
    }

    fn run_inverse(
        &self,
        a: Operand<'_>,
        y: Option<Operand<'_>>,
        rcond: Option<Operand<'_>>,
        status: &mut Status,
    ) -> Result<()> {
        let mut call = Call::new(self, OPERATION);
        let a = call.reads_square(a)?;
        let count = a.shape.count;
        let y = call.writes_over(y, a)?;
        let rcond = rcond.map(|rcond| call.writes(rcond, Shape::new(count, 1, 1))).transpose()?;
        let status_address = call.writes_status(status, count)?;
        if a.shape.is_empty() {
            if let Some(rcond) = rcond.filter(|_| count > 0) {
                // SAFETY: validated above.
                unsafe { self.backend.fill(rcond, 1.0)? };
            }
            return status.buffer.zero();
        }
        // SAFETY: validated above.
        call.with_scratch(Operation::Inverse, a, |scratch| unsafe {
            self.backend.inverse(a, y, rcond, status_address, scratch)
        })
    }
}
