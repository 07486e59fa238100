use crate::base::task::Task;
use crate::data::view::{Input, Output};
use crate::{Batch, BatchMut, BatchRef, Device, Lu, Outcome, Pivots, RealOrComplex, Result, Status};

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
    pub fn solve<'a, T: RealOrComplex>(
        &self,
        a: impl Into<BatchRef<'a, T>>,
        b: impl Into<BatchRef<'a, T>>,
    ) -> Result<Outcome<Batch<T>>> {
        self.outcome(Task::Solve, &[Input::full(a), Input::full(b)])
    }

    /// [`solve`](Self::solve), written to `x`.
    pub fn solve_into<'a, T: RealOrComplex>(
        &self,
        a: impl Into<BatchRef<'a, T>>,
        b: impl Into<BatchRef<'a, T>>,
        x: impl Into<BatchMut<'a, T>>,
        status: &mut Status,
    ) -> Result<()> {
        self.run(Task::Solve, &[Input::full(a), Input::full(b)], &[Output::full(x)], Some(status))
    }

    /// [`solve`](Self::solve), written over `b`.
    pub fn solve_in_place<'a, T: RealOrComplex>(
        &self,
        a: impl Into<BatchRef<'a, T>>,
        b: impl Into<BatchMut<'a, T>>,
        status: &mut Status,
    ) -> Result<()> {
        self.run_in_place(Task::Solve, &[Input::full(a)], &[Output::full(b)], Some(status))
    }

    /// X, and A's rcond as [`inverse_with_rcond`](Self::inverse_with_rcond) gives it, at that cost too.
    ///
    /// ```
    /// # use warpmat::{Device, Shape};
    /// let device = Device::auto()?;
    /// let a = device.upload(&[8.0f32, 0.0, 0.0, 2.0], Shape::new(1, 2, 2))?;
    /// let b = device.upload(&[8.0, 8.0], Shape::new(1, 2, 1))?;
    /// let (x, rcond) = device.solve_with_rcond(&a, &b)?.check()?;
    /// assert_eq!((x.to_vec()?, rcond.to_vec()?), (vec![1.0, 4.0], vec![0.25]));
    /// # Ok::<(), warpmat::Error>(())
    /// ```
    #[expect(clippy::type_complexity, reason = "an alias would hide what it gives")]
    pub fn solve_with_rcond<'a, T: RealOrComplex>(
        &self,
        a: impl Into<BatchRef<'a, T>>,
        b: impl Into<BatchRef<'a, T>>,
    ) -> Result<Outcome<(Batch<T>, Batch<T::Real>)>> {
        self.outcome(Task::SolveWithRcond, &[Input::full(a), Input::full(b)])
    }

    /// [`solve_with_rcond`](Self::solve_with_rcond), written to `x` and `rcond`.
    pub fn solve_with_rcond_into<'a, T: RealOrComplex>(
        &self,
        a: impl Into<BatchRef<'a, T>>,
        b: impl Into<BatchRef<'a, T>>,
        x: impl Into<BatchMut<'a, T>>,
        rcond: impl Into<BatchMut<'a, T::Real>>,
        status: &mut Status,
    ) -> Result<()> {
        let outputs = [Output::full(x), Output::full(rcond)];
        self.run(Task::SolveWithRcond, &[Input::full(a), Input::full(b)], &outputs, Some(status))
    }

    /// X, and A's factors as [`lu`](Self::lu) gives them, for more solves.
    pub fn solve_with_factors<'a, T: RealOrComplex>(
        &self,
        a: impl Into<BatchRef<'a, T>>,
        b: impl Into<BatchRef<'a, T>>,
    ) -> Result<Outcome<(Batch<T>, Lu<T>)>> {
        let outcome = self.outcome(Task::SolveWithFactors, &[Input::full(a), Input::full(b)])?;
        Ok(outcome.map(|(x, lu)| (x, Lu::of(lu))))
    }

    /// [`solve_with_factors`](Self::solve_with_factors), written to `x`, `factors` and `pivots`.
    pub fn solve_with_factors_into<'a, T: RealOrComplex>(
        &self,
        a: impl Into<BatchRef<'a, T>>,
        b: impl Into<BatchRef<'a, T>>,
        x: impl Into<BatchMut<'a, T>>,
        factors: impl Into<BatchMut<'a, T>>,
        pivots: &mut Pivots,
        status: &mut Status,
    ) -> Result<()> {
        let outputs = [Output::full(x), Output::full(factors), pivots.output()];
        self.run(Task::SolveWithFactors, &[Input::full(a), Input::full(b)], &outputs, Some(status))
    }
}
