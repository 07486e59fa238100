use std::marker::PhantomData;

use super::factor::sealed::{Parts, Sealed};
use crate::base::task::Task;
use crate::data::view::{Input, Output};
use crate::{Batch, BatchMut, BatchRef, Device, Factor, Outcome, Pivots, RealOrComplex, Result, Status};

/// P A = L U for each matrix, in LAPACK's format. [`Factor`] has what it can do.
#[derive(Debug)]
pub struct Lu<T: RealOrComplex> {
    factors: Batch<T>,
    pivots: Pivots,
}

/// Borrowed LU factors: an [`Lu`]'s, or those that LAPACK, cuBLAS or PyTorch made.
///
/// ```
/// use warpmat::{Device, Factor, LuRef, Shape};
///
/// let device = Device::auto()?;
/// let factors = device.upload(&[4.0f64, 1.0, 0.0, 2.0], Shape::new(1, 2, 2))?;
/// let pivots = device.upload_pivots(&[2, 2], 1, 2)?;
/// let b = device.upload(&[8.0, 4.0, 4.0, 1.0], Shape::new(2, 2, 1))?;
/// let x = LuRef::new(&factors, &pivots).transposed().broadcast(2)?.solve(&b)?.check()?;
/// assert_eq!(x.to_vec()?, [1.0, 2.0, 0.0, 1.0]);
/// # Ok::<(), warpmat::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct LuRef<'a, T: RealOrComplex> {
    factors: Input<'a>,
    pivots: Input<'a>,
    transposed: bool,
    element: PhantomData<T>,
}

/// # LU
impl Device {
    /// Factors each m x n matrix as P A = L U, with partial pivoting, as LAPACK's `getrf` does.
    ///
    /// U is on and above the diagonal of the factors, and L, whose diagonal is all ones, below it.
    /// A zero pivot sets the status, and unlike other failures leaves the factors finite and right.
    ///
    /// ```
    /// # use warpmat::{Device, Shape};
    /// let device = Device::auto()?;
    /// let a = device.upload(&[1.0f32, 2.0, 4.0, 4.0], Shape::new(1, 2, 2))?;
    /// let lu = device.lu(&a)?.check()?;
    /// assert_eq!(lu.factors().to_vec()?, [4.0, 4.0, 0.25, 1.0]);
    /// assert_eq!(lu.pivots().to_vec()?, [2, 2]);
    /// # Ok::<(), warpmat::Error>(())
    /// ```
    pub fn lu<'a, T: RealOrComplex>(&self, a: impl Into<BatchRef<'a, T>>) -> Result<Outcome<Lu<T>>> {
        Ok(self.outcome(Task::Lu, &[Input::full(a)])?.map(Lu::of))
    }

    /// [`lu`](Self::lu), written to `factors` and `pivots`.
    pub fn lu_into<'a, T: RealOrComplex>(
        &self,
        a: impl Into<BatchRef<'a, T>>,
        factors: impl Into<BatchMut<'a, T>>,
        pivots: &mut Pivots,
        status: &mut Status,
    ) -> Result<()> {
        self.run(Task::Lu, &[Input::full(a)], &[Output::full(factors), pivots.output()], Some(status))
    }

    /// [`lu`](Self::lu), with the factors written over `a`.
    pub fn lu_in_place<'a, T: RealOrComplex>(
        &self,
        a: impl Into<BatchMut<'a, T>>,
        pivots: &mut Pivots,
        status: &mut Status,
    ) -> Result<()> {
        self.run_in_place(Task::Lu, &[], &[Output::full(a), pivots.output()], Some(status))
    }
}

impl<T: RealOrComplex> Lu<T> {
    pub(super) fn of((factors, pivots): (Batch<T>, Pivots)) -> Self {
        Self { factors, pivots }
    }

    /// L and U, in one matrix.
    pub fn factors(&self) -> &Batch<T> {
        &self.factors
    }

    /// The row exchanges.
    pub fn pivots(&self) -> &Pivots {
        &self.pivots
    }

    /// The factors and the pivots, as to refactor into them.
    pub fn into_parts(self) -> (Batch<T>, Pivots) {
        (self.factors, self.pivots)
    }

    /// A view, to transpose or broadcast.
    pub fn view(&self) -> LuRef<'_, T> {
        LuRef::new(&self.factors, &self.pivots)
    }
}

impl<'a, T: RealOrComplex> LuRef<'a, T> {
    /// Factors with any strides, and their pivots. Their shapes are checked where they are used.
    pub fn new(factors: impl Into<BatchRef<'a, T>>, pivots: &'a Pivots) -> Self {
        Self {
            factors: Input::full(factors),
            pivots: pivots.input(),
            transposed: false,
            element: PhantomData,
        }
    }

    /// The factorisation of Aᵀ.
    pub fn transposed(self) -> Self {
        Self { transposed: !self.transposed, ..self }
    }

    /// The factorisation of Aᴴ.
    pub fn adjoint(self) -> Self {
        Self { factors: self.factors.conjugated_if(true), ..self.transposed() }
    }

    /// A single factorisation, serving `count` systems.
    pub fn broadcast(self, count: usize) -> Result<Self> {
        Ok(Self { factors: self.factors.broadcast(count)?, pivots: self.pivots.broadcast(count)?, ..self })
    }

    fn into_parts(self) -> Parts<'a> {
        let solve = Task::LuSolve { transposed: self.transposed };
        Parts::new(&[self.factors, self.pivots], solve, Task::LuDeterminant)
    }
}

impl<T: RealOrComplex> Sealed for Lu<T> {
    fn parts(&self) -> Parts<'_> {
        self.view().into_parts()
    }
}

impl<T: RealOrComplex> Sealed for LuRef<'_, T> {
    fn parts(&self) -> Parts<'_> {
        self.into_parts()
    }
}

impl<T: RealOrComplex> Factor<T> for Lu<T> {}
impl<T: RealOrComplex> Factor<T> for LuRef<'_, T> {}
