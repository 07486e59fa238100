use crate::base::task::Task;
use crate::data::view::{Input, Output};
use crate::{Batch, BatchMut, BatchRef, Device, Outcome, RealOrComplex, Result, Status};

/// A V = V diag(w) for each matrix, from [`Device::eig`].
#[derive(Debug)]
#[non_exhaustive]
pub struct Eig<T: RealOrComplex> {
    /// w, in no order, with shape (count, 1, n).
    pub values: Batch<T::Complex>,
    /// V, whose column j belongs to value j. It has the length 1, and its largest element is real and positive.
    pub vectors: Batch<T::Complex>,
}

/// # General eigenproblems
impl Device {
    /// The eigenvalues and right eigenvectors of each square matrix, up to n = 64.
    ///
    /// Those of a real matrix are real, or exact conjugates side by side, with the positive imaginary part first.
    ///
    /// ```
    /// # use warpmat::{Complex, Device, Shape};
    /// let device = Device::auto()?;
    /// let quarter_turn = device.upload(&[0.0f32, -1.0, 1.0, 0.0], Shape::new(1, 2, 2))?;
    /// let values = device.eig(&quarter_turn)?.check()?.values.to_vec()?;
    /// assert_eq!(values, [Complex::I, -Complex::I]);
    /// # Ok::<(), warpmat::Error>(())
    /// ```
    pub fn eig<'a, T: RealOrComplex>(&self, a: impl Into<BatchRef<'a, T>>) -> Result<Outcome<Eig<T>>> {
        let outcome = self.outcome(Task::Eig { vectors: true }, &[Input::full(a)])?;
        Ok(outcome.map(|(values, vectors)| Eig { values, vectors }))
    }

    /// [`eig`](Self::eig), written to `values` and `vectors`.
    pub fn eig_into<'a, T: RealOrComplex>(
        &self,
        a: impl Into<BatchRef<'a, T>>,
        values: impl Into<BatchMut<'a, T::Complex>>,
        vectors: impl Into<BatchMut<'a, T::Complex>>,
        status: &mut Status,
    ) -> Result<()> {
        let outputs = [Output::full(values), Output::full(vectors)];
        self.run(Task::Eig { vectors: true }, &[Input::full(a)], &outputs, Some(status))
    }

    /// The values of [`eig`](Self::eig), up to rounding and order, without the work of finding the vectors.
    pub fn eigvals<'a, T: RealOrComplex>(
        &self,
        a: impl Into<BatchRef<'a, T>>,
    ) -> Result<Outcome<Batch<T::Complex>>> {
        self.outcome(Task::Eig { vectors: false }, &[Input::full(a)])
    }

    /// [`eigvals`](Self::eigvals), written to `values`.
    pub fn eigvals_into<'a, T: RealOrComplex>(
        &self,
        a: impl Into<BatchRef<'a, T>>,
        values: impl Into<BatchMut<'a, T::Complex>>,
        status: &mut Status,
    ) -> Result<()> {
        self.run(Task::Eig { vectors: false }, &[Input::full(a)], &[Output::full(values)], Some(status))
    }
}
