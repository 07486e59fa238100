use crate::base::task::Task;
use crate::data::view::{Input, Output};
use crate::{Batch, BatchMut, BatchRef, Device, Outcome, RealOrComplex, Result, Status};

/// # Tridiagonal systems
impl Device {
    /// Solves A X = B for each tridiagonal A, with partial pivoting, so its diagonal may hold zeros.
    ///
    /// `lower`, `diagonal` and `upper` are rows of n - 1, n and n - 1 elements, for n up to 2²⁴.
    ///
    /// ```
    /// # use warpmat::{Device, Shape};
    /// let device = Device::auto()?;
    /// let diagonal = device.upload(&[0.0f32, 2.0, 2.0], Shape::new(1, 1, 3))?;
    /// let beside = device.upload(&[1.0, 1.0], Shape::new(1, 1, 2))?;
    /// let b = device.upload(&[2.0, 8.0, 8.0], Shape::new(1, 3, 1))?;
    /// let x = device.tridiagonal_solve(&beside, &diagonal, &beside, &b)?.check()?;
    /// assert_eq!(x.to_vec()?, [1.0, 2.0, 3.0]);
    /// # Ok::<(), warpmat::Error>(())
    /// ```
    pub fn tridiagonal_solve<'a, T: RealOrComplex>(
        &self,
        lower: impl Into<BatchRef<'a, T>>,
        diagonal: impl Into<BatchRef<'a, T>>,
        upper: impl Into<BatchRef<'a, T>>,
        b: impl Into<BatchRef<'a, T>>,
    ) -> Result<Outcome<Batch<T>>> {
        self.outcome(
            Task::TridiagonalSolve,
            &[diagonal.into(), lower.into(), upper.into(), b.into()].map(Input::full),
        )
    }

    /// [`tridiagonal_solve`](Self::tridiagonal_solve), written to `x`.
    pub fn tridiagonal_solve_into<'a, T: RealOrComplex>(
        &self,
        lower: impl Into<BatchRef<'a, T>>,
        diagonal: impl Into<BatchRef<'a, T>>,
        upper: impl Into<BatchRef<'a, T>>,
        b: impl Into<BatchRef<'a, T>>,
        x: impl Into<BatchMut<'a, T>>,
        status: &mut Status,
    ) -> Result<()> {
        let inputs = [diagonal.into(), lower.into(), upper.into(), b.into()].map(Input::full);
        self.run(Task::TridiagonalSolve, &inputs, &[Output::full(x)], Some(status))
    }
}
