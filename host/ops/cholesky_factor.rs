//! Cholesky factors as values.

use std::marker::PhantomData;

use super::factor::sealed::{Parts, Sealed};
use crate::base::task::{Storage, Task};
use crate::data::view::Input;
use crate::{Batch, BatchRef, Factor, Packed, PackedRef, RealOrComplex, Result, Triangle};

/// The factor of each A = L Lᵀ = Uᵀ U, full or packed. [`Factor`] has what it can do.
///
/// ```
/// use warpmat::{Cholesky, Device, Factor, Shape, Triangle::Lower};
///
/// let device = Device::auto()?;
/// let a = device.upload(&[4.0f32, 2.0, 2.0, 5.0], Shape::new(1, 2, 2))?;
/// let factor = Cholesky::new(device.cholesky(&a, Lower)?.check()?, Lower);
///
/// let b = device.upload(&[8.0, 12.0], Shape::new(1, 2, 1))?;
/// assert_eq!(factor.solve(&b)?.check()?.to_vec()?, [1.0, 2.0]);
/// assert_eq!(factor.det()?.to_vec()?, [16.0]);
/// # Ok::<(), warpmat::Error>(())
/// ```
#[derive(Debug)]
pub struct Cholesky<T: RealOrComplex>(Held<T>);

#[derive(Debug)]
enum Held<T: RealOrComplex> {
    Full(Batch<T>, Triangle),
    Packed(Packed<T>),
}

/// A borrowed Cholesky factor.
#[derive(Clone, Copy, Debug)]
pub struct CholeskyRef<'a, T: RealOrComplex> {
    factor: Input<'a>,
    storage: Storage,
    element: PhantomData<T>,
}

impl<T: RealOrComplex> Cholesky<T> {
    /// Keeps what [`Device::cholesky`](crate::Device::cholesky) gave for `triangle`.
    pub fn new(factor: Batch<T>, triangle: Triangle) -> Self {
        Self(Held::Full(factor, triangle))
    }

    /// Keeps what [`Device::cholesky_packed`](crate::Device::cholesky_packed) gave.
    pub fn packed(factor: Packed<T>) -> Self {
        Self(Held::Packed(factor))
    }

    /// A view, to broadcast.
    pub fn view(&self) -> CholeskyRef<'_, T> {
        match &self.0 {
            Held::Full(factor, triangle) => CholeskyRef::new(factor, *triangle),
            Held::Packed(factor) => CholeskyRef::packed(factor),
        }
    }
}

impl<'a, T: RealOrComplex> CholeskyRef<'a, T> {
    /// A factor with any strides, of which only `triangle` is read.
    pub fn new(factor: impl Into<BatchRef<'a, T>>, triangle: Triangle) -> Self {
        Self { factor: Input::full(factor), storage: Storage::Full(triangle), element: PhantomData }
    }

    /// A packed factor.
    pub fn packed(factor: impl Into<PackedRef<'a, T>>) -> Self {
        Self { factor: Input::packed(factor), storage: Storage::Packed, element: PhantomData }
    }

    /// A single factor, serving `count` systems.
    pub fn broadcast(self, count: usize) -> Result<Self> {
        Ok(Self { factor: self.factor.broadcast(count)?, ..self })
    }

    fn into_parts(self) -> Parts<'a> {
        let determinant = |form| Task::CholeskyDeterminant(self.storage, form);
        Parts::new(&[self.factor], Task::CholeskySolve(self.storage), determinant)
    }
}

impl<T: RealOrComplex> Sealed for Cholesky<T> {
    fn parts(&self) -> Parts<'_> {
        self.view().into_parts()
    }
}

impl<T: RealOrComplex> Sealed for CholeskyRef<'_, T> {
    fn parts(&self) -> Parts<'_> {
        self.into_parts()
    }
}

impl<T: RealOrComplex> Factor<T> for Cholesky<T> {}
impl<T: RealOrComplex> Factor<T> for CholeskyRef<'_, T> {}
