use crate::base::task::Task;
use crate::data::view::{Input, Output};
use crate::{Batch, BatchMut, BatchRef, Device, RealOrComplex, Result};

/// # Determinant
impl Device {
    /// (sign, ln |det A|) for each matrix, with shape (count, 1, 2), by LU with partial pivoting.
    ///
    /// The determinant itself is never formed, so it may lie far outside the type's range. There
    /// is no status: a singular matrix gives (0, -∞) as in NumPy, one that holds NaN or infinity
    /// gives (NaN, NaN), and a 0x0 one gives (1, 0). The sign of a complex determinant has modulus 1,
    /// and its logarithm no imaginary part.
    ///
    /// ```
    /// # use warpmat::{Device, Shape};
    /// let device = Device::auto()?;
    /// let a = device.upload(&[0.0f64, 1e200, 1e200, 0.0], Shape::new(1, 2, 2))?;
    /// let result = device.slogdet(&a)?.to_vec()?;
    /// assert_eq!(result[0], -1.0);
    /// assert!((result[1] - 400.0 * 10f64.ln()).abs() < 1e-12);
    /// # Ok::<(), warpmat::Error>(())
    /// ```
    pub fn slogdet<'a, T: RealOrComplex>(&self, a: impl Into<BatchRef<'a, T>>) -> Result<Batch<T>> {
        self.results(Task::Slogdet, &[Input::full(a)], None)
    }

    /// [`slogdet`](Self::slogdet), written to `result`.
    pub fn slogdet_into<'a, T: RealOrComplex>(
        &self,
        a: impl Into<BatchRef<'a, T>>,
        result: impl Into<BatchMut<'a, T>>,
    ) -> Result<()> {
        self.run(Task::Slogdet, &[Input::full(a)], &[Output::full(result)], None)
    }

    /// det A for each matrix, with shape (count, 1, 1), by LU with partial pivoting.
    ///
    /// Nothing overflows or underflows on the way to a result that fits; for one that may not, take
    /// [`slogdet`](Self::slogdet). A singular matrix gives 0, one that holds NaN or infinity gives
    /// NaN, and a 0x0 one gives 1.
    ///
    /// ```
    /// # use warpmat::{Device, Shape};
    /// let device = Device::auto()?;
    /// let a = device.upload(&[0.0f32, 2.0, 4.0, 1.0], Shape::new(1, 2, 2))?;
    /// assert_eq!(device.det(&a)?.to_vec()?, [-8.0]);
    /// # Ok::<(), warpmat::Error>(())
    /// ```
    pub fn det<'a, T: RealOrComplex>(&self, a: impl Into<BatchRef<'a, T>>) -> Result<Batch<T>> {
        self.results(Task::Det, &[Input::full(a)], None)
    }

    /// [`det`](Self::det), written to `result`.
    pub fn det_into<'a, T: RealOrComplex>(
        &self,
        a: impl Into<BatchRef<'a, T>>,
        result: impl Into<BatchMut<'a, T>>,
    ) -> Result<()> {
        self.run(Task::Det, &[Input::full(a)], &[Output::full(result)], None)
    }
}
