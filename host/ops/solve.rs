use super::validate::{Call, Operand};
use crate::base::checks::{check_order, check_shape};
use crate::{Batch, BatchMut, BatchRef, Device, FullPrecision, Operation, Outcome, Result, Shape, Status};

const OPERATION: &str = "solve";

/// # Solve
impl Device {
    /// Solves A X = B for each pair, by LU with partial pivoting. B has any number of columns.
    ///
    /// On an ill-conditioned A this leaves a far smaller residual than multiplying by the inverse.
    ///
    /// ```
    /// # use warpmat::{Device, Shape};
    /// let device = Device::auto()?;
    /// let a = device.upload(&[0.0f32, 2.0, 4.0, 1.0], Shape::new(1, 2, 2))?;
    /// let b = device.upload(&[6.0, 7.0], Shape::new(1, 2, 1))?;
    /// assert_eq!(device.solve(&a, &b)?.check()?.to_vec()?, [1.0, 3.0]);
    /// # Ok::<(), warpmat::Error>(())
    /// ```
    pub fn solve<'a, T: FullPrecision>(
        &self,
        a: impl Into<BatchRef<'a, T>>,
        b: impl Into<BatchRef<'a, T>>,
    ) -> Result<Outcome<Batch<T>>> {
        let (a, b) = (a.into(), b.into());
        check_order(OPERATION, "a", a.shape())?;
        let shape = Shape { columns: b.shape().columns, ..a.shape() };
        check_shape(OPERATION, "b", shape, b.shape())?;
        let x = Batch::allocate(self, OPERATION, shape)?;
        Outcome::fill(self, OPERATION, shape.count, x, |x, status| self.solve_into(a, b, x, status))
    }

    /// [`solve`](Self::solve), written to `x`.
    pub fn solve_into<'a, T: FullPrecision>(
        &self,
        a: impl Into<BatchRef<'a, T>>,
        b: impl Into<BatchRef<'a, T>>,
        x: impl Into<BatchMut<'a, T>>,
        status: &mut Status,
    ) -> Result<()> {
        self.run_solve(Operand::input("a", a), Operand::input("b", b), Some(Operand::output("x", x)), status)
    }

    /// [`solve`](Self::solve), written over `b`.
    pub fn solve_in_place<'a, T: FullPrecision>(
        &self,
        a: impl Into<BatchRef<'a, T>>,
        b: impl Into<BatchMut<'a, T>>,
        status: &mut Status,
    ) -> Result<()> {
        self.run_solve(Operand::input("a", a), Operand::output("b", b), None, status)
    }

    fn run_solve(
        &self,
        a: Operand<'_>,
        b: Operand<'_>,
        x: Option<Operand<'_>>,
        status: &mut Status,
    ) -> Result<()> {
        let mut call = Call::new(self, OPERATION);
        let a = call.reads_square(a)?;
        let shape = Shape { columns: b.region.shape.columns, ..a.shape };
        let b = if x.is_some() { call.reads_shaped(b, shape)? } else { call.writes(b, shape)? };
        let x = call.writes_over(x, b)?;
        let status_address = call.writes_status(status, shape.count)?;
        if a.shape.is_empty() {
            return status.buffer.zero();
        }
        // SAFETY: validated above.
        call.with_scratch(Operation::Solve, a, |scratch| unsafe {
            self.backend.solve(a, b, x, status_address, scratch)
        })
    }
}
