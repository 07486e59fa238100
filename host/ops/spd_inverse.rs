use crate::base::task::Task;
use crate::data::view::{Input, Output};
use crate::{Batch, BatchMut, BatchRef, Device, Outcome, RealOrComplex, Result, Status};

/// # Inverse of positive definite matrices
impl Device {
    /// Y = A⁻¹ = L⁻ᵀ L⁻¹ for each symmetric positive definite A = L Lᵀ.
    ///
    /// Only the lower triangle is read, and the result is exactly symmetric. The status is that of
    /// [`cholesky`](Self::cholesky).
    ///
    /// ```
    /// # use warpmat::{Device, Shape};
    /// let device = Device::auto()?;
    /// let a = device.upload(&[4.0f32, 2.0, 2.0, 2.0], Shape::new(1, 2, 2))?;
    /// assert_eq!(device.spd_inverse(&a)?.check()?.to_vec()?, [0.5, -0.5, -0.5, 1.0]);
    /// # Ok::<(), warpmat::Error>(())
    /// ```
    pub fn spd_inverse<'a, T: RealOrComplex>(
        &self,
        a: impl Into<BatchRef<'a, T>>,
    ) -> Result<Outcome<Batch<T>>> {
        self.outcome(Task::SpdInverse, &[Input::full(a)])
    }

    /// [`spd_inverse`](Self::spd_inverse), written to `y`.
    pub fn spd_inverse_into<'a, T: RealOrComplex>(
        &self,
        a: impl Into<BatchRef<'a, T>>,
        y: impl Into<BatchMut<'a, T>>,
        status: &mut Status,
    ) -> Result<()> {
        self.run(Task::SpdInverse, &[Input::full(a)], &[Output::full(y)], Some(status))
    }

    /// [`spd_inverse`](Self::spd_inverse), written over the whole of `a`.
    pub fn spd_inverse_in_place<'a, T: RealOrComplex>(
        &self,
        a: impl Into<BatchMut<'a, T>>,
        status: &mut Status,
    ) -> Result<()> {
        self.run_in_place(Task::SpdInverse, &[], &[Output::full(a)], Some(status))
    }
}
