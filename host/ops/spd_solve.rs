use crate::base::task::Task;
use crate::data::view::{Input, Output};
use crate::{Batch, BatchMut, BatchRef, Device, Outcome, RealOrComplex, Result, Status};

/// # Solve with positive definite matrices
impl Device {
    /// Solves A X = B for each symmetric positive definite A, by Cholesky, without storing the factor.
    ///
    /// Only the lower triangle is read, and the status is that of [`cholesky`](Self::cholesky), or -1
    /// where X is not finite. B has any number of columns; with none, every status is 0.
    ///
    /// ```
    /// # use warpmat::{Device, Shape};
    /// let device = Device::auto()?;
    /// let a = device.upload(&[4.0f32, 2.0, 2.0, 5.0], Shape::new(1, 2, 2))?;
    /// let b = device.upload(&[8.0, 12.0], Shape::new(1, 2, 1))?;
    /// assert_eq!(device.spd_solve(&a, &b)?.check()?.to_vec()?, [1.0, 2.0]);
    /// # Ok::<(), warpmat::Error>(())
    /// ```
    pub fn spd_solve<'a, T: RealOrComplex>(
        &self,
        a: impl Into<BatchRef<'a, T>>,
        b: impl Into<BatchRef<'a, T>>,
    ) -> Result<Outcome<Batch<T>>> {
        self.outcome(Task::SpdSolve, &[Input::full(a), Input::full(b)])
    }

    /// [`spd_solve`](Self::spd_solve), written to `x`.
    pub fn spd_solve_into<'a, T: RealOrComplex>(
        &self,
        a: impl Into<BatchRef<'a, T>>,
        b: impl Into<BatchRef<'a, T>>,
        x: impl Into<BatchMut<'a, T>>,
        status: &mut Status,
    ) -> Result<()> {
        self.run(Task::SpdSolve, &[Input::full(a), Input::full(b)], &[Output::full(x)], Some(status))
    }

    /// [`spd_solve`](Self::spd_solve), written over `b`.
    pub fn spd_solve_in_place<'a, T: RealOrComplex>(
        &self,
        a: impl Into<BatchRef<'a, T>>,
        b: impl Into<BatchMut<'a, T>>,
        status: &mut Status,
    ) -> Result<()> {
        self.run_in_place(Task::SpdSolve, &[Input::full(a)], &[Output::full(b)], Some(status))
    }
}
