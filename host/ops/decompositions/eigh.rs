use crate::base::decomposition::Decomposition;
use crate::data::view::{Input, Output};
use crate::{Batch, BatchMut, BatchRef, Device, Outcome, RealOrComplex, Result, Status, Triangle};

/// A = V diag(w) Vᵀ for each matrix, from [`Device::eigh`].
#[derive(Debug)]
#[non_exhaustive]
pub struct Eigh<T: RealOrComplex> {
    /// w, ascending, with shape (count, 1, n).
    pub values: Batch<T::Real>,
    /// V, whose column j belongs to value j.
    pub vectors: Batch<T>,
}

/// # Symmetric eigenproblems
impl Device {
    /// The eigenvalues and orthonormal eigenvectors of each symmetric matrix, of which only `triangle` is read.
    ///
    /// A vector's sign is arbitrary, and may differ between devices.
    ///
    /// ```
    /// # use warpmat::{Device, Shape, Triangle};
    /// let device = Device::auto()?;
    /// let a = device.upload(&[2.0f64, f64::NAN, 1.0, 2.0], Shape::new(1, 2, 2))?;
    /// let eigh = device.eigh(&a, Triangle::Lower)?.check()?;
    /// let (w, v) = (eigh.values.to_vec()?, eigh.vectors.to_vec()?);
    /// assert!((w[0] - 1.0).abs() < 1e-14 && (w[1] - 3.0).abs() < 1e-14);
    /// assert!((v[0] + v[2]).abs() < 1e-14); // the first vector is along (1, -1)
    /// # Ok::<(), warpmat::Error>(())
    /// ```
    pub fn eigh<'a, T: RealOrComplex>(
        &self,
        a: impl Into<BatchRef<'a, T>>,
        triangle: Triangle,
    ) -> Result<Outcome<Eigh<T>>> {
        let outcome =
            self.outcome(Decomposition::Eigh { triangle, vectors: true }.into(), &[Input::full(a)])?;
        Ok(outcome.map(|(values, vectors)| Eigh { values, vectors }))
    }

    /// [`eigh`](Self::eigh), written to `values` and `vectors`.
    pub fn eigh_into<'a, T: RealOrComplex>(
        &self,
        a: impl Into<BatchRef<'a, T>>,
        values: impl Into<BatchMut<'a, T::Real>>,
        vectors: impl Into<BatchMut<'a, T>>,
        triangle: Triangle,
        status: &mut Status,
    ) -> Result<()> {
        let task = Decomposition::Eigh { triangle, vectors: true }.into();
        self.run(task, &[Input::full(a)], &[Output::full(values), Output::full(vectors)], Some(status))
    }

    /// The values of [`eigh`](Self::eigh), up to rounding, without the work of finding the vectors.
    pub fn eigvalsh<'a, T: RealOrComplex>(
        &self,
        a: impl Into<BatchRef<'a, T>>,
        triangle: Triangle,
    ) -> Result<Outcome<Batch<T::Real>>> {
        self.outcome(Decomposition::Eigh { triangle, vectors: false }.into(), &[Input::full(a)])
    }

    /// [`eigvalsh`](Self::eigvalsh), written to `values`.
    pub fn eigvalsh_into<'a, T: RealOrComplex>(
        &self,
        a: impl Into<BatchRef<'a, T>>,
        values: impl Into<BatchMut<'a, T::Real>>,
        triangle: Triangle,
        status: &mut Status,
    ) -> Result<()> {
        let task = Decomposition::Eigh { triangle, vectors: false }.into();
        self.run(task, &[Input::full(a)], &[Output::full(values)], Some(status))
    }

    /// Y = V diag(wᵖ) Vᵀ for each positive semidefinite matrix, of which only `triangle` is read.
    ///
    /// An `exponent` p of 0.5 gives the square root, and -0.5 its inverse. Y is whole and symmetric.
    ///
    /// Rounding can make an eigenvalue negative, so one above -min(15 n ε, √ε) times the largest counts as zero.
    /// A lower one fails the matrix with status -4. If p is negative, so does any that is not positive.
    /// [`power_with_floor`](Self::power_with_floor) takes such matrices.
    ///
    /// ```
    /// # use warpmat::{Device, Shape, Triangle};
    /// let device = Device::auto()?;
    /// let a = device.upload(&[5.0f64, 4.0, 4.0, 5.0], Shape::new(1, 2, 2))?;
    /// let root = device.power(&a, Triangle::Lower, 0.5)?.check()?.to_vec()?;
    /// assert!(root.iter().zip([2.0, 1.0, 1.0, 2.0]).all(|(found, exact)| (found - exact).abs() < 1e-14));
    /// # Ok::<(), warpmat::Error>(())
    /// ```
    pub fn power<'a, T: RealOrComplex>(
        &self,
        a: impl Into<BatchRef<'a, T>>,
        triangle: Triangle,
        exponent: f64,
    ) -> Result<Outcome<Batch<T>>> {
        self.power_with_floor(a, triangle, exponent, 0.0)
    }

    /// [`power`](Self::power), written to `y`.
    pub fn power_into<'a, T: RealOrComplex>(
        &self,
        a: impl Into<BatchRef<'a, T>>,
        y: impl Into<BatchMut<'a, T>>,
        triangle: Triangle,
        exponent: f64,
        status: &mut Status,
    ) -> Result<()> {
        self.power_with_floor_into(a, y, triangle, exponent, 0.0, status)
    }

    /// [`power`](Self::power), with max(w, `floor`) for each eigenvalue w. Above a `floor` of 0, none is too low.
    ///
    /// ```
    /// # use warpmat::{Device, Shape, Triangle};
    /// let device = Device::auto()?;
    /// let a = device.upload(&[4.0f64, 0.0, 0.0, -1e-9], Shape::new(1, 2, 2))?;
    /// let y = device.power_with_floor(&a, Triangle::Lower, -0.5, 0.01)?.check()?.to_vec()?;
    /// assert!(y.iter().zip([0.5, 0.0, 0.0, 10.0]).all(|(found, exact)| (found - exact).abs() < 1e-14));
    /// # Ok::<(), warpmat::Error>(())
    /// ```
    pub fn power_with_floor<'a, T: RealOrComplex>(
        &self,
        a: impl Into<BatchRef<'a, T>>,
        triangle: Triangle,
        exponent: f64,
        floor: f64,
    ) -> Result<Outcome<Batch<T>>> {
        self.outcome(Decomposition::Power { triangle, exponent, floor }.into(), &[Input::full(a)])
    }

    /// [`power_with_floor`](Self::power_with_floor), written to `y`.
    pub fn power_with_floor_into<'a, T: RealOrComplex>(
        &self,
        a: impl Into<BatchRef<'a, T>>,
        y: impl Into<BatchMut<'a, T>>,
        triangle: Triangle,
        exponent: f64,
        floor: f64,
        status: &mut Status,
    ) -> Result<()> {
        let task = Decomposition::Power { triangle, exponent, floor }.into();
        self.run(task, &[Input::full(a)], &[Output::full(y)], Some(status))
    }
}
