use crate::base::task::Task;
use crate::data::view::{Input, Output};
use crate::{Batch, BatchMut, BatchRef, Device, FullPrecision, Outcome, Result, Status};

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
        self.outcome(Task::Solve, &[Input::full(a), Input::full(b)])
    }

    /// [`solve`](Self::solve), written to `x`.
    pub fn solve_into<'a, T: FullPrecision>(
        &self,
        a: impl Into<BatchRef<'a, T>>,
        b: impl Into<BatchRef<'a, T>>,
        x: impl Into<BatchMut<'a, T>>,
        status: &mut Status,
    ) -> Result<()> {
        self.run(Task::Solve, &[Input::full(a), Input::full(b)], &[Output::full(x)], Some(status))
    }

    /// [`solve`](Self::solve), written over `b`.
    pub fn solve_in_place<'a, T: FullPrecision>(
        &self,
        a: impl Into<BatchRef<'a, T>>,
        b: impl Into<BatchMut<'a, T>>,
        status: &mut Status,
    ) -> Result<()> {
        self.run_in_place(Task::Solve, &[Input::full(a)], &[Output::full(b)], Some(status))
    }
}
