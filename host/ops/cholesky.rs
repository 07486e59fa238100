use crate::base::task::{Storage, Task};
use crate::data::view::{Input, Output};
use crate::{
    Batch, BatchMut, BatchRef, Device, Outcome, Packed, PackedMut, PackedRef, RealOrComplex, Result, Status,
    Triangle,
};

/// # Cholesky
impl Device {
    /// Factors each positive definite matrix: A = L Lᵀ for the lower triangle, A = Uᵀ U for the upper.
    ///
    /// Only `triangle` is read, and the other one is zero in the result. A pivot that is zero,
    /// negative or NaN fails.
    ///
    /// ```
    /// # use warpmat::{Device, Shape, Triangle};
    /// let device = Device::auto()?;
    /// let a = device.upload(&[4.0f32, 2.0, 2.0, 10.0], Shape::new(1, 2, 2))?;
    /// assert_eq!(device.cholesky(&a, Triangle::Lower)?.check()?.to_vec()?, [2.0, 0.0, 1.0, 3.0]);
    /// # Ok::<(), warpmat::Error>(())
    /// ```
    pub fn cholesky<'a, T: RealOrComplex>(
        &self,
        a: impl Into<BatchRef<'a, T>>,
        triangle: Triangle,
    ) -> Result<Outcome<Batch<T>>> {
        self.outcome(Task::Cholesky(Storage::Full(triangle)), &[Input::full(a)])
    }

    /// [`cholesky`](Self::cholesky), written to `factor`.
    pub fn cholesky_into<'a, T: RealOrComplex>(
        &self,
        a: impl Into<BatchRef<'a, T>>,
        factor: impl Into<BatchMut<'a, T>>,
        triangle: Triangle,
        status: &mut Status,
    ) -> Result<()> {
        self.run(
            Task::Cholesky(Storage::Full(triangle)),
            &[Input::full(a)],
            &[Output::full(factor)],
            Some(status),
        )
    }

    /// [`cholesky`](Self::cholesky), written over `a`.
    ///
    /// The other triangle keeps its values, unless the matrix fails.
    pub fn cholesky_in_place<'a, T: RealOrComplex>(
        &self,
        a: impl Into<BatchMut<'a, T>>,
        triangle: Triangle,
        status: &mut Status,
    ) -> Result<()> {
        self.run_in_place(Task::Cholesky(Storage::Full(triangle)), &[], &[Output::full(a)], Some(status))
    }

    /// [`cholesky`](Self::cholesky) from packed symmetric matrices to packed triangular ones.
    ///
    /// ```
    /// # use warpmat::Device;
    /// let device = Device::auto()?;
    /// let a = device.upload_packed(&[4.0f64, 2.0, 10.0], 1, 2)?;
    /// assert_eq!(device.cholesky_packed(&a)?.check()?.to_vec()?, [2.0, 1.0, 3.0]);
    /// # Ok::<(), warpmat::Error>(())
    /// ```
    pub fn cholesky_packed<'a, T: RealOrComplex>(
        &self,
        a: impl Into<PackedRef<'a, T>>,
    ) -> Result<Outcome<Packed<T>>> {
        self.outcome(Task::Cholesky(Storage::Packed), &[Input::packed(a)])
    }

    /// [`cholesky_packed`](Self::cholesky_packed), written to `factor`.
    pub fn cholesky_packed_into<'a, T: RealOrComplex>(
        &self,
        a: impl Into<PackedRef<'a, T>>,
        factor: impl Into<PackedMut<'a, T>>,
        status: &mut Status,
    ) -> Result<()> {
        self.run(
            Task::Cholesky(Storage::Packed),
            &[Input::packed(a)],
            &[Output::packed(factor)],
            Some(status),
        )
    }

    /// [`cholesky_packed`](Self::cholesky_packed), written over `a`.
    pub fn cholesky_packed_in_place<'a, T: RealOrComplex>(
        &self,
        a: impl Into<PackedMut<'a, T>>,
        status: &mut Status,
    ) -> Result<()> {
        self.run_in_place(Task::Cholesky(Storage::Packed), &[], &[Output::packed(a)], Some(status))
    }
}
