use std::ops::RangeBounds;

use crate::base::checks::check_len;
use crate::{Batch, BatchRef, Device, Element, Result, Shape, Strides};

/// Borrowed matrices to write. No two of its elements share an address.
///
/// A batch cannot be an input and an output of one call; that is what the `_in_place` forms are for:
///
/// ```compile_fail,E0502
/// # use warpmat::{Device, Shape};
/// let device = Device::cpu();
/// let mut a = device.zeros::<f32>(Shape::new(1, 2, 2)).unwrap();
/// let mut status = device.status(1).unwrap();
/// device.inverse_into(&a, &mut a, &mut status);
/// ```
#[derive(Debug)]
pub struct BatchMut<'a, T: Element>(pub(crate) BatchRef<'a, T>);

impl<'a, T: Element> BatchMut<'a, T> {
    /// The caller holds `view`'s elements exclusively, and they are distinct.
    pub(crate) fn new(view: BatchRef<'a, T>) -> Self {
        Self(view)
    }

    /// Borrows row-major host data without a copy. `device` must be a CPU.
    pub fn from_slice(device: &'a Device, data: &'a mut [T], shape: Shape) -> Result<Self> {
        BatchRef::over_host_memory(device, &raw mut *data, shape).map(Self)
    }

    /// A view of memory that warpmat did not allocate. `pointer` is element (0, 0, 0).
    ///
    /// # Safety
    ///
    /// As for [`BatchRef::from_raw_parts`]. Also, the memory must be writable, and nothing else
    /// may read it until the work queued with this view has finished. On a GPU, elements that are
    /// only written need not be initialised.
    pub unsafe fn from_raw_parts(
        device: &'a Device,
        pointer: *mut T,
        shape: Shape,
        strides: Strides,
    ) -> Result<Self> {
        // SAFETY: our conditions include its conditions.
        let view = unsafe { BatchRef::from_raw_parts(device, pointer, shape, strides)? };
        view.region.check_distinct("from_raw_parts")?;
        Ok(Self(view))
    }

    /// The number of matrices and their size.
    pub fn shape(&self) -> Shape {
        self.0.shape()
    }

    /// The address of element (0, 0, 0) in the device's memory.
    pub fn as_mut_ptr(&mut self) -> *mut T {
        self.0.as_ptr().cast_mut()
    }

    /// The same elements, to read.
    pub fn view(&self) -> BatchRef<'_, T> {
        self.0
    }

    /// The same elements for a shorter time, which leaves `self` usable afterwards.
    pub fn view_mut(&mut self) -> BatchMut<'_, T> {
        BatchMut(self.0)
    }

    /// Each matrix, transposed.
    pub fn transposed(self) -> Self {
        Self(self.0.transposed())
    }

    /// Each element, conjugated: what is written through it is stored as its conjugate.
    pub fn conjugated(self) -> Self {
        Self(self.0.conjugated())
    }

    /// Each matrix, transposed and conjugated.
    pub fn adjoint(self) -> Self {
        Self(self.0.adjoint())
    }

    /// Some of the matrices.
    pub fn matrices(self, range: impl RangeBounds<usize>) -> Result<Self> {
        self.0.matrices(range).map(Self)
    }

    /// The same block of each matrix.
    pub fn block(self, rows: impl RangeBounds<usize>, columns: impl RangeBounds<usize>) -> Result<Self> {
        self.0.block(rows, columns).map(Self)
    }

    /// As [`BatchRef::strided`], but each stride must step over all the smaller ones, so that no
    /// element is written twice.
    pub fn strided(self, offset: usize, shape: Shape, strides: Strides) -> Result<Self> {
        let view = self.0.strided(offset, shape, strides)?;
        view.region.check_distinct("strided")?;
        Ok(Self(view))
    }

    /// Overwrites the elements with row-major host `data`, after the work queued so far.
    pub fn copy_from_slice(&mut self, data: &[T]) -> Result<()> {
        let BatchRef { device, region, .. } = self.0;
        check_len("copy_from_slice", "data", region.shape.len(), data.len())?;
        if data.is_empty() {
            Ok(())
        } else if region.is_like_a_batch() {
            device.before_overwriting(&region)?;
            // SAFETY: the view is `data.len()` elements with no gaps, and ours to write.
            unsafe { device.backend.memory().write(region.address, bytemuck::cast_slice(data)) }
        } else {
            device.copy_into(&device.upload(data, region.shape)?, self)
        }
    }
}

impl<'a, T: Element> From<&'a mut Batch<T>> for BatchMut<'a, T> {
    fn from(batch: &'a mut Batch<T>) -> Self {
        batch.view_mut()
    }
}

impl<'a, T: Element> From<&'a mut BatchMut<'_, T>> for BatchMut<'a, T> {
    fn from(view: &'a mut BatchMut<'_, T>) -> Self {
        view.view_mut()
    }
}
