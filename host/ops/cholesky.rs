use super::validate::Operand;
use crate::backend::TriangularTask::Cholesky;
use crate::{
    Batch, BatchMut, BatchRef, Device, FullPrecision, Outcome, Packed, PackedMut, PackedRef, Result, Status,
    Triangle,
};

pub(super) const OPERATION: &str = "cholesky";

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
    pub fn cholesky<'a, T: FullPrecision>(
        &self,
        a: impl Into<BatchRef<'a, T>>,
        triangle: Triangle,
    ) -> Result<Outcome<Batch<T>>> {
        let a = a.into();
        self.square_outcome(OPERATION, a.shape(), |factor, status| {
            self.cholesky_into(a, factor, triangle, status)
        })
    }

    /// [`cholesky`](Self::cholesky), written to `factor`.
    pub fn cholesky_into<'a, T: FullPrecision>(
        &self,
        a: impl Into<BatchRef<'a, T>>,
        factor: impl Into<BatchMut<'a, T>>,
        triangle: Triangle,
        status: &mut Status,
    ) -> Result<()> {
        self.run_triangular(
            Cholesky,
            triangle,
            Operand::input("a", a),
            Some(Operand::output("factor", factor)),
            status,
        )
    }

    /// [`cholesky`](Self::cholesky), written over `a`.
    ///
    /// The other triangle keeps its values, unless the matrix fails.
    pub fn cholesky_in_place<'a, T: FullPrecision>(
        &self,
        a: impl Into<BatchMut<'a, T>>,
        triangle: Triangle,
        status: &mut Status,
    ) -> Result<()> {
        self.run_triangular(Cholesky, triangle, Operand::output("a", a), None, status)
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
    pub fn cholesky_packed<'a, T: FullPrecision>(
        &self,
        a: impl Into<PackedRef<'a, T>>,
    ) -> Result<Outcome<Packed<T>>> {
        let a = a.into();
        self.packed_outcome(OPERATION, a.shape(), |factor, status| {
            self.cholesky_packed_into(a, factor, status)
        })
    }

    /// [`cholesky_packed`](Self::cholesky_packed), written to `factor`.
    pub fn cholesky_packed_into<'a, T: FullPrecision>(
        &self,
        a: impl Into<PackedRef<'a, T>>,
        factor: impl Into<PackedMut<'a, T>>,
        status: &mut Status,
    ) -> Result<()> {
        let (a, factor) = (Operand::packed_input("a", a), Operand::packed_output("factor", factor));
        self.run_triangular(Cholesky, Triangle::Lower, a, Some(factor), status)
    }

    /// [`cholesky_packed`](Self::cholesky_packed), written over `a`.
    pub fn cholesky_packed_in_place<'a, T: FullPrecision>(
        &self,
        a: impl Into<PackedMut<'a, T>>,
        status: &mut Status,
    ) -> Result<()> {
        self.run_triangular(Cholesky, Triangle::Lower, Operand::packed_output("a", a), None, status)
    }
}
