//! Real parts, diagonals, reshapes and splits. Like every view, they move no data.

use super::shared::resolve;
use crate::base::region::Region;
use crate::{BatchMut, BatchRef, Element, RealOrComplex, Result, Shape, Strides};

impl<'a, T: RealOrComplex> BatchRef<'a, T> {
    /// Each element's real part.
    pub fn real_parts(self) -> BatchRef<'a, T::Real> {
        BatchRef::new(self.device, self.region.real_parts())
    }
}

impl<T: Element> BatchRef<'_, T> {
    /// Each matrix's diagonal, as a column.
    ///
    /// ```
    /// # use warpmat::{Device, Shape};
    /// let a = Device::auto()?.upload(&[1.0f32, 2.0, 3.0, 4.0, 5.0, 6.0], Shape::new(1, 2, 3))?;
    /// assert_eq!(a.view().diagonal().shape(), Shape::new(1, 2, 1));
    /// assert_eq!(a.view().block(.., 1..)?.diagonal().to_vec()?, [2.0, 6.0]);
    /// # Ok::<(), warpmat::Error>(())
    /// ```
    pub fn diagonal(self) -> Self {
        let Region { shape, strides, .. } = self.region;
        let shape = Shape::new(shape.count, shape.rows.min(shape.columns), 1);
        // Wrapping, because the strides of an empty or single-element dimension are arbitrary.
        let strides = Strides { row: strides.row.wrapping_add(strides.column), ..strides };
        Self::new(self.device, Region { shape, strides, ..self.region })
    }

    /// The same elements, in the same row-major order, under another shape.
    ///
    /// Where no strides can express that, it gives [`Error::Unsupported`](crate::Error::Unsupported).
    /// A contiguous view, such as that of a [`copy`](crate::Device::copy), can take any shape of its size.
    ///
    /// ```
    /// # use warpmat::{Device, Shape};
    /// let a = Device::auto()?.upload(&[1.0f32, 2.0, 3.0, 4.0, 5.0, 6.0], Shape::new(1, 2, 3))?;
    /// let columns = a.view().transposed().reshape(Shape::new(3, 2, 1))?;
    /// assert_eq!(columns.matrices(1..2)?.to_vec()?, [2.0, 5.0]);
    /// assert!(a.view().transposed().reshape(Shape::new(1, 1, 6)).is_err());
    /// # Ok::<(), warpmat::Error>(())
    /// ```
    pub fn reshape(self, shape: Shape) -> Result<Self> {
        Ok(Self::new(self.device, self.region.reshaped(shape)?))
    }

    /// The matrices before `at`, and the rest.
    pub fn split_matrices(self, at: usize) -> Result<(Self, Self)> {
        let first = resolve("split_matrices", "matrices", ..at, self.shape().count)?;
        Ok((self.matrices(first)?, self.matrices(at..)?))
    }

    /// Each matrix's rows before `at`, and the rest.
    pub fn split_rows(self, at: usize) -> Result<(Self, Self)> {
        let first = resolve("split_rows", "rows", ..at, self.shape().rows)?;
        Ok((self.block(first, ..)?, self.block(at.., ..)?))
    }

    /// Each matrix's columns before `at`, and the rest.
    pub fn split_columns(self, at: usize) -> Result<(Self, Self)> {
        let first = resolve("split_columns", "columns", ..at, self.shape().columns)?;
        Ok((self.block(.., first)?, self.block(.., at..)?))
    }
}

// Each of these takes an element of `self` at most once, so the results are distinct and disjoint.
impl<T: Element> BatchMut<'_, T> {
    /// Each matrix's diagonal, as a column.
    ///
    /// ```
    /// # use warpmat::{Device, Shape};
    /// let device = Device::auto()?;
    /// let mut a = device.upload(&[1.0f32, 2.0, 3.0, 4.0], Shape::new(1, 2, 2))?;
    /// device.axpby(10.0, &device.identity(1, 1)?, 1.0, a.view_mut().diagonal())?; // A + 10 I
    /// assert_eq!(a.to_vec()?, [11.0, 2.0, 3.0, 14.0]);
    /// # Ok::<(), warpmat::Error>(())
    /// ```
    pub fn diagonal(self) -> Self {
        Self(self.0.diagonal())
    }

    /// As [`BatchRef::reshape`].
    pub fn reshape(self, shape: Shape) -> Result<Self> {
        self.0.reshape(shape).map(Self)
    }

    /// The matrices before `at`, and the rest.
    pub fn split_matrices(self, at: usize) -> Result<(Self, Self)> {
        self.0.split_matrices(at).map(|(first, rest)| (Self(first), Self(rest)))
    }

    /// Each matrix's rows before `at`, and the rest.
    pub fn split_rows(self, at: usize) -> Result<(Self, Self)> {
        self.0.split_rows(at).map(|(first, rest)| (Self(first), Self(rest)))
    }

    /// Each matrix's columns before `at`, and the rest. The halves of any split can be operands of one call:
    ///
    /// ```
    /// # use warpmat::{Device, Shape};
    /// let device = Device::auto()?;
    /// let mut augmented = device.upload(&[2.0f32, 0.0, 6.0, 0.0, 4.0, 8.0], Shape::new(1, 2, 3))?;
    /// let (a, b) = augmented.view_mut().split_columns(2)?;
    /// device.solve_in_place(&a, b, &mut device.status(1)?)?;
    /// assert_eq!(augmented.to_vec()?, [2.0, 0.0, 3.0, 0.0, 4.0, 2.0]);
    /// # Ok::<(), warpmat::Error>(())
    /// ```
    pub fn split_columns(self, at: usize) -> Result<(Self, Self)> {
        self.0.split_columns(at).map(|(first, rest)| (Self(first), Self(rest)))
    }
}
