use crate::base::decomposition::Decomposition;
use crate::data::view::{Input, Output};
use crate::{Basis, Batch, BatchMut, BatchRef, Device, Outcome, RealOrComplex, Result, Status};

/// A = Q R for each matrix, from [`Device::qr`].
#[derive(Debug)]
#[non_exhaustive]
pub struct Qr<T: RealOrComplex> {
    /// Its columns are orthonormal.
    pub q: Batch<T>,
    /// It has zeros below the diagonal.
    pub r: Batch<T>,
}

/// # QR
impl Device {
    /// Factors each m x n matrix as A = Q R by Householder reflections, with LAPACK's signs.
    ///
    /// With s = min(m, n), Q is m x s and R is s x n. With a complete basis, they are m x m and m x n.
    /// Q is orthonormal whatever the rank of A.
    ///
    /// ```
    /// # use warpmat::{Basis, Device, Shape};
    /// let device = Device::auto()?;
    /// let a = device.upload(&[3.0f64, 4.0], Shape::new(1, 2, 1))?;
    /// let qr = device.qr(&a, Basis::Reduced)?.check()?;
    /// let (q, r) = (qr.q.to_vec()?, qr.r.to_vec()?);
    /// assert!((q[0] + 0.6).abs() < 1e-14 && (q[1] + 0.8).abs() < 1e-14 && (r[0] + 5.0).abs() < 1e-14);
    /// # Ok::<(), warpmat::Error>(())
    /// ```
    pub fn qr<'a, T: RealOrComplex>(
        &self,
        a: impl Into<BatchRef<'a, T>>,
        basis: Basis,
    ) -> Result<Outcome<Qr<T>>> {
        Ok(self.outcome(Decomposition::Qr(Some(basis)).into(), &[Input::full(a)])?.map(|(q, r)| Qr { q, r }))
    }

    /// [`qr`](Self::qr), written to `q` and `r`.
    pub fn qr_into<'a, T: RealOrComplex>(
        &self,
        a: impl Into<BatchRef<'a, T>>,
        q: impl Into<BatchMut<'a, T>>,
        r: impl Into<BatchMut<'a, T>>,
        basis: Basis,
        status: &mut Status,
    ) -> Result<()> {
        let outputs = [Output::full(q), Output::full(r)];
        self.run(Decomposition::Qr(Some(basis)).into(), &[Input::full(a)], &outputs, Some(status))
    }

    /// The R of a reduced [`qr`](Self::qr), without the work of forming Q.
    pub fn qr_r<'a, T: RealOrComplex>(&self, a: impl Into<BatchRef<'a, T>>) -> Result<Outcome<Batch<T>>> {
        self.outcome(Decomposition::Qr(None).into(), &[Input::full(a)])
    }

    /// [`qr_r`](Self::qr_r), written to `r`.
    pub fn qr_r_into<'a, T: RealOrComplex>(
        &self,
        a: impl Into<BatchRef<'a, T>>,
        r: impl Into<BatchMut<'a, T>>,
        status: &mut Status,
    ) -> Result<()> {
        self.run(Decomposition::Qr(None).into(), &[Input::full(a)], &[Output::full(r)], Some(status))
    }
}
