use crate::base::decomposition::Decomposition;
use crate::data::view::{Input, Output};
use crate::{Batch, BatchMut, BatchRef, Cutoff, Device, Outcome, Rank, Ranks, RealOrComplex, Result, Status};

/// The solutions from [`Device::lstsq`].
#[derive(Debug)]
#[non_exhaustive]
pub struct Lstsq<T: RealOrComplex> {
    /// X, with a column for each of B's.
    pub x: Batch<T>,
    /// The rank of each A.
    pub ranks: Ranks,
}

/// The pseudoinverses from [`Device::pinv`].
#[derive(Debug)]
#[non_exhaustive]
pub struct Pinv<T: RealOrComplex> {
    /// A⁺, with the shape of Aᵀ.
    pub y: Batch<T>,
    /// The rank of each A.
    pub ranks: Ranks,
}

/// # Least squares
impl Device {
    /// For each m x n matrix A and each column b of B, the shortest x that minimises ‖A x − b‖₂.
    ///
    /// [`Rank::Full`] factors A, or Aᵀ if A is wide, as Q R. It fails a matrix with status j if R's diagonal
    /// element j, counted from 1, is at most [`Cutoff::Rounding`] times the largest element in its column. That
    /// finds most matrices of deficient rank, but not all, whatever the columns' scales.
    ///
    /// ```
    /// # use warpmat::{Device, Rank, Shape};
    /// let device = Device::auto()?;
    /// // The line through (0, 1), (1, 2) and (2, 6) that fits best is 0.5 + 2.5 t.
    /// let a = device.upload(&[1.0f64, 0.0, 1.0, 1.0, 1.0, 2.0], Shape::new(1, 3, 2))?;
    /// let b = device.upload(&[1.0, 2.0, 6.0], Shape::new(1, 3, 1))?;
    /// let fit = device.lstsq(&a, &b, Rank::default())?.check()?;
    /// let x = fit.x.to_vec()?;
    /// assert!((x[0] - 0.5).abs() < 1e-13 && (x[1] - 2.5).abs() < 1e-13);
    /// assert_eq!(fit.ranks.to_vec()?, [2]);
    /// # Ok::<(), warpmat::Error>(())
    /// ```
    pub fn lstsq<'a, T: RealOrComplex>(
        &self,
        a: impl Into<BatchRef<'a, T>>,
        b: impl Into<BatchRef<'a, T>>,
        rank: Rank,
    ) -> Result<Outcome<Lstsq<T>>> {
        let outcome = self.outcome(Decomposition::Lstsq(rank).into(), &[Input::full(a), Input::full(b)])?;
        Ok(outcome.map(|(x, ranks)| Lstsq { x, ranks: Ranks(ranks) }))
    }

    /// [`lstsq`](Self::lstsq), written to `x` and `ranks`.
    pub fn lstsq_into<'a, T: RealOrComplex>(
        &self,
        a: impl Into<BatchRef<'a, T>>,
        b: impl Into<BatchRef<'a, T>>,
        x: impl Into<BatchMut<'a, T>>,
        ranks: &mut Ranks,
        rank: Rank,
        status: &mut Status,
    ) -> Result<()> {
        let (inputs, outputs) = ([Input::full(a), Input::full(b)], [Output::full(x), ranks.output()]);
        self.run(Decomposition::Lstsq(rank).into(), &inputs, &outputs, Some(status))
    }

    /// The pseudoinverse A⁺ = V Σ⁺ Uᵀ of each matrix. Σ⁺ inverts the singular values above the cutoff.
    ///
    /// ```
    /// # use warpmat::{Cutoff, Device, Shape};
    /// let device = Device::auto()?;
    /// let a = device.upload(&[1.0f64; 4], Shape::new(1, 2, 2))?;
    /// let pinv = device.pinv(&a, Cutoff::Relative(1e-10))?.check()?;
    /// assert!(pinv.y.to_vec()?.iter().all(|y| (y - 0.25).abs() < 1e-14));
    /// assert_eq!(pinv.ranks.to_vec()?, [1]);
    /// # Ok::<(), warpmat::Error>(())
    /// ```
    pub fn pinv<'a, T: RealOrComplex>(
        &self,
        a: impl Into<BatchRef<'a, T>>,
        cutoff: Cutoff,
    ) -> Result<Outcome<Pinv<T>>> {
        let outcome = self.outcome(Decomposition::Pinv(cutoff).into(), &[Input::full(a)])?;
        Ok(outcome.map(|(y, ranks)| Pinv { y, ranks: Ranks(ranks) }))
    }

    /// [`pinv`](Self::pinv), written to `y` and `ranks`.
    pub fn pinv_into<'a, T: RealOrComplex>(
        &self,
        a: impl Into<BatchRef<'a, T>>,
        y: impl Into<BatchMut<'a, T>>,
        ranks: &mut Ranks,
        cutoff: Cutoff,
        status: &mut Status,
    ) -> Result<()> {
        self.run(
            Decomposition::Pinv(cutoff).into(),
            &[Input::full(a)],
            &[Output::full(y), ranks.output()],
            Some(status),
        )
    }
}
