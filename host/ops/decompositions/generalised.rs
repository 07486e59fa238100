use super::Eigh;
use crate::base::task::Task;
use crate::data::view::{Input, Output};
use crate::{Batch, BatchMut, BatchRef, Device, Outcome, RealOrComplex, Result, Status, Triangle};

/// # Generalised symmetric eigenproblems
impl Device {
    /// A V = B V diag(w) with Vᵀ B V = I, for a symmetric A and a positive definite B. Only `triangle` of each is read.
    ///
    /// A B that is not definite fails as in [`cholesky`](Self::cholesky). Any other failure has the status -1.
    ///
    /// ```
    /// # use warpmat::{Device, Shape, Triangle};
    /// let device = Device::auto()?;
    /// let stiffness = device.upload(&[8.0f64, 0.0, 0.0, 1.0], Shape::new(1, 2, 2))?;
    /// let mass = device.upload(&[4.0, 0.0, 0.0, 1.0], Shape::new(1, 2, 2))?;
    /// let modes = device.generalised_eigh(&stiffness, &mass, Triangle::Lower)?.check()?;
    /// assert_eq!(modes.values.to_vec()?, [1.0, 2.0]);
    /// # Ok::<(), warpmat::Error>(())
    /// ```
    pub fn generalised_eigh<'a, T: RealOrComplex>(
        &self,
        a: impl Into<BatchRef<'a, T>>,
        b: impl Into<BatchRef<'a, T>>,
        triangle: Triangle,
    ) -> Result<Outcome<Eigh<T>>> {
        let outcome = self
            .outcome(Task::GeneralisedEigh { triangle, vectors: true }, &[Input::full(a), Input::full(b)])?;
        Ok(outcome.map(|(values, vectors)| Eigh { values, vectors }))
    }

    /// [`generalised_eigh`](Self::generalised_eigh), written to `values` and `vectors`.
    pub fn generalised_eigh_into<'a, T: RealOrComplex>(
        &self,
        a: impl Into<BatchRef<'a, T>>,
        b: impl Into<BatchRef<'a, T>>,
        values: impl Into<BatchMut<'a, T::Real>>,
        vectors: impl Into<BatchMut<'a, T>>,
        triangle: Triangle,
        status: &mut Status,
    ) -> Result<()> {
        let (task, outputs) = (
            Task::GeneralisedEigh { triangle, vectors: true },
            [Output::full(values), Output::full(vectors)],
        );
        self.run(task, &[Input::full(a), Input::full(b)], &outputs, Some(status))
    }

    /// The values of [`generalised_eigh`](Self::generalised_eigh), without the work of finding the vectors.
    pub fn generalised_eigvalsh<'a, T: RealOrComplex>(
        &self,
        a: impl Into<BatchRef<'a, T>>,
        b: impl Into<BatchRef<'a, T>>,
        triangle: Triangle,
    ) -> Result<Outcome<Batch<T::Real>>> {
        self.outcome(Task::GeneralisedEigh { triangle, vectors: false }, &[Input::full(a), Input::full(b)])
    }

    /// [`generalised_eigvalsh`](Self::generalised_eigvalsh), written to `values`.
    pub fn generalised_eigvalsh_into<'a, T: RealOrComplex>(
        &self,
        a: impl Into<BatchRef<'a, T>>,
        b: impl Into<BatchRef<'a, T>>,
        values: impl Into<BatchMut<'a, T::Real>>,
        triangle: Triangle,
        status: &mut Status,
    ) -> Result<()> {
        let task = Task::GeneralisedEigh { triangle, vectors: false };
        self.run(task, &[Input::full(a), Input::full(b)], &[Output::full(values)], Some(status))
    }
}
