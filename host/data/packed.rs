//! Triangles without their zeros.

use crate::base::checks::{check_len, check_shape};
use crate::base::region::packed_len;
use crate::{Batch, BatchMut, BatchRef, Device, Element, Result, Shape};

/// Triangular or symmetric matrices, each stored as its lower triangle by rows.
///
/// Element (i, j) is at i(i+1)/2 + j, as in Kaldi's `CuTpMatrix` and `CuSpMatrix`. An upper
/// triangle is stored as its transpose. See [`Device::pack`] and [`Device::unpack`].
#[derive(Debug)]
pub struct Packed<T: Element> {
    elements: Batch<T>,
    n: usize,
}

/// Borrowed packed matrices to read.
#[derive(Clone, Copy, Debug)]
pub struct PackedRef<'a, T: Element> {
    elements: BatchRef<'a, T>,
    n: usize,
}

/// Borrowed packed matrices to write.
#[derive(Debug)]
pub struct PackedMut<'a, T: Element>(pub(crate) PackedRef<'a, T>);

fn stored_shape(count: usize, n: usize) -> Shape {
    Shape::new(count, 1, packed_len(n))
}

impl Device {
    /// Copies `count` packed matrices of order `n` to the device.
    pub fn upload_packed<T: Element>(&self, data: &[T], count: usize, n: usize) -> Result<Packed<T>> {
        let shape = stored_shape(count, n);
        check_len("upload_packed", "data", shape.checked_len("upload_packed", size_of::<T>())?, data.len())?;
        Ok(Packed { elements: self.upload(data, shape)?, n })
    }

    /// `count` packed matrices of order `n`, all zero.
    pub fn zeros_packed<T: Element>(&self, count: usize, n: usize) -> Result<Packed<T>> {
        Ok(Packed { elements: self.zeros(stored_shape(count, n))?, n })
    }
}

impl<T: Element> Packed<T> {
    /// Matrices of unspecified content, for `operation` to fill.
    pub(crate) fn allocate(device: &Device, operation: &'static str, shape: Shape) -> Result<Self> {
        let n = shape.rows;
        Ok(Self { elements: Batch::allocate(device, operation, stored_shape(shape.count, n))?, n })
    }

    /// The shape of the full matrices: (count, n, n).
    pub fn shape(&self) -> Shape {
        self.view().shape()
    }

    /// As [`Batch::move_to`].
    pub fn move_to(&mut self, device: &Device) -> Result<()> {
        self.elements.move_to(device)
    }

    /// All the matrices, to read.
    pub fn view(&self) -> PackedRef<'_, T> {
        PackedRef { elements: self.elements.view(), n: self.n }
    }

    /// All the matrices, to write.
    pub fn view_mut(&mut self) -> PackedMut<'_, T> {
        PackedMut(self.view())
    }

    /// Waits, and copies the packed elements to the host.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        self.elements.to_vec()
    }

    /// A copy on the same device.
    pub fn try_clone(&self) -> Result<Self> {
        Ok(Self { elements: self.elements.device().copy(&self.elements)?, n: self.n })
    }
}

impl<'a, T: Element> PackedRef<'a, T> {
    /// Reads `elements`, of shape (count, 1, n(n+1)/2), as packed matrices of order `n`.
    pub fn new(elements: impl Into<BatchRef<'a, T>>, n: usize) -> Result<Self> {
        let elements = elements.into();
        check_shape("packed view", "elements", stored_shape(elements.shape().count, n), elements.shape())?;
        Ok(Self { elements, n })
    }

    /// The shape of the full matrices: (count, n, n).
    pub fn shape(&self) -> Shape {
        Shape::new(self.elements.shape().count, self.n, self.n)
    }

    /// The stored elements, of shape (count, 1, n(n+1)/2).
    pub fn elements(self) -> BatchRef<'a, T> {
        self.elements
    }
}

impl<'a, T: Element> PackedMut<'a, T> {
    /// Writes `elements`, of shape (count, 1, n(n+1)/2), as packed matrices of order `n`.
    pub fn new(elements: impl Into<BatchMut<'a, T>>, n: usize) -> Result<Self> {
        PackedRef::new(elements.into().0, n).map(Self)
    }

    /// The stored elements, of shape (count, 1, n(n+1)/2).
    pub fn elements(self) -> BatchMut<'a, T> {
        BatchMut::new(self.0.elements)
    }
}

impl<'a, T: Element> From<&'a Packed<T>> for PackedRef<'a, T> {
    fn from(packed: &'a Packed<T>) -> Self {
        packed.view()
    }
}

impl<'a, T: Element> From<&'a PackedMut<'_, T>> for PackedRef<'a, T> {
    fn from(view: &'a PackedMut<'_, T>) -> Self {
        view.0
    }
}

impl<'a, T: Element> From<&'a mut Packed<T>> for PackedMut<'a, T> {
    fn from(packed: &'a mut Packed<T>) -> Self {
        packed.view_mut()
    }
}

impl<'a, T: Element> From<&'a mut PackedMut<'_, T>> for PackedMut<'a, T> {
    fn from(view: &'a mut PackedMut<'_, T>) -> Self {
        Self(view.0)
    }
}
