use crate::base::decomposition::Decomposition;
use crate::data::view::{Input, Output};
use crate::{Basis, Batch, BatchMut, BatchRef, Device, Isometry, Outcome, RealOrComplex, Result, Status};

/// A = U diag(σ) Vᴴ for each matrix, from [`Device::svd`].
#[derive(Debug)]
#[non_exhaustive]
pub struct Svd<T: RealOrComplex> {
    /// σ, descending, with shape (count, 1, min(m, n)).
    pub values: Batch<T::Real>,
    /// Its columns are the left vectors.
    pub u: Batch<T>,
    /// Its rows are the right vectors.
    pub vh: Batch<T>,
}

/// A = U P for each matrix, from [`Device::polar`].
#[derive(Debug)]
#[non_exhaustive]
pub struct Polar<T: RealOrComplex> {
    /// The isometry that is nearest to A, with A's shape.
    pub u: Batch<T>,
    /// The stretch, which is n x n and symmetric.
    pub p: Batch<T>,
}

/// # Singular values
impl Device {
    /// The singular value decomposition of each m x n matrix.
    ///
    /// With s = min(m, n), U is m x s and Vᴴ is s x n. With complete bases, they are m x m and n x n. Both are
    /// orthonormal whatever the rank of A. The sign of a pair of vectors is arbitrary.
    ///
    /// ```
    /// # use warpmat::{Basis, Device, Shape};
    /// let device = Device::auto()?;
    /// let a = device.upload(&[0.0f64, 0.0, 2.0, 0.0, -3.0, 0.0], Shape::new(1, 2, 3))?;
    /// let svd = device.svd(&a, Basis::Complete)?.check()?;
    /// let (values, vh) = (svd.values.to_vec()?, svd.vh.to_vec()?);
    /// assert!((values[0] - 3.0).abs() < 1e-14 && (values[1] - 2.0).abs() < 1e-14);
    /// assert!((vh[6].abs() - 1.0).abs() < 1e-14); // the last row spans the null space
    /// # Ok::<(), warpmat::Error>(())
    /// ```
    pub fn svd<'a, T: RealOrComplex>(
        &self,
        a: impl Into<BatchRef<'a, T>>,
        basis: Basis,
    ) -> Result<Outcome<Svd<T>>> {
        let outcome = self.outcome(Decomposition::Svd(Some(basis)).into(), &[Input::full(a)])?;
        Ok(outcome.map(|(values, (u, vh))| Svd { values, u, vh }))
    }

    /// [`svd`](Self::svd), written to `values`, `u` and `vh`.
    pub fn svd_into<'a, T: RealOrComplex>(
        &self,
        a: impl Into<BatchRef<'a, T>>,
        values: impl Into<BatchMut<'a, T::Real>>,
        u: impl Into<BatchMut<'a, T>>,
        vh: impl Into<BatchMut<'a, T>>,
        basis: Basis,
        status: &mut Status,
    ) -> Result<()> {
        let outputs = [Output::full(values), Output::full(u), Output::full(vh)];
        self.run(Decomposition::Svd(Some(basis)).into(), &[Input::full(a)], &outputs, Some(status))
    }

    /// The values of [`svd`](Self::svd), up to rounding, without the work of finding the vectors.
    pub fn svdvals<'a, T: RealOrComplex>(
        &self,
        a: impl Into<BatchRef<'a, T>>,
    ) -> Result<Outcome<Batch<T::Real>>> {
        self.outcome(Decomposition::Svd(None).into(), &[Input::full(a)])
    }

    /// [`svdvals`](Self::svdvals), written to `values`.
    pub fn svdvals_into<'a, T: RealOrComplex>(
        &self,
        a: impl Into<BatchRef<'a, T>>,
        values: impl Into<BatchMut<'a, T::Real>>,
        status: &mut Status,
    ) -> Result<()> {
        self.run(Decomposition::Svd(None).into(), &[Input::full(a)], &[Output::full(values)], Some(status))
    }

    /// The polar decomposition A = U P. From the SVD A = W Σ Vᵀ, U is W Vᵀ and P is V Σ Vᵀ.
    ///
    /// [`Isometry::Rotation`] needs real, square matrices. Where W Vᵀ is a reflection, it negates the smallest
    /// singular value and its column of W. U is then the nearest rotation, and P is not semidefinite.
    ///
    /// ```
    /// # use warpmat::{Device, Isometry, Shape};
    /// let device = Device::auto()?;
    /// let a = device.upload(&[0.0f64, 1.0, 3.0, 0.0], Shape::new(1, 2, 2))?;
    /// let u = device.polar(&a, Isometry::Rotation)?.check()?.u.to_vec()?;
    /// assert!(u.iter().zip([0.0, -1.0, 1.0, 0.0]).all(|(found, exact)| (found - exact).abs() < 1e-14));
    /// # Ok::<(), warpmat::Error>(())
    /// ```
    pub fn polar<'a, T: RealOrComplex>(
        &self,
        a: impl Into<BatchRef<'a, T>>,
        isometry: Isometry,
    ) -> Result<Outcome<Polar<T>>> {
        Ok(self
            .outcome(Decomposition::Polar(isometry).into(), &[Input::full(a)])?
            .map(|(u, p)| Polar { u, p }))
    }

    /// [`polar`](Self::polar), written to `u` and `p`.
    pub fn polar_into<'a, T: RealOrComplex>(
        &self,
        a: impl Into<BatchRef<'a, T>>,
        u: impl Into<BatchMut<'a, T>>,
        p: impl Into<BatchMut<'a, T>>,
        isometry: Isometry,
        status: &mut Status,
    ) -> Result<()> {
        let outputs = [Output::full(u), Output::full(p)];
        self.run(Decomposition::Polar(isometry).into(), &[Input::full(a)], &outputs, Some(status))
    }
}
