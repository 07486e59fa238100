//! Matrices that own their memory.

use std::fmt;
use std::marker::PhantomData;

use crate::base::checks::check_len;
use crate::base::region::Region;
use crate::data::buffer::Buffer;
use crate::{BatchMut, BatchRef, Device, Element, Result, Shape};

/// Matrices of one size on a [`Device`], back to back and row-major.
///
/// The memory is allocated and freed in the order of the device's queue, so a batch can be dropped
/// while work on it is in flight. Other layouts are views: see [`BatchRef::strided`].
pub struct Batch<T: Element> {
    buffer: Buffer,
    shape: Shape,
    element: PhantomData<T>,
}

impl Device {
    /// Copies row-major `data` to the device, after the work queued so far.
    pub fn upload<T: Element>(&self, data: &[T], shape: Shape) -> Result<Batch<T>> {
        check_len("upload", "data", shape.checked_len("upload", size_of::<T>())?, data.len())?;
        Ok(Batch { buffer: Buffer::upload(self, data)?, shape, element: PhantomData })
    }

    /// A batch of zeros.
    pub fn zeros<T: Element>(&self, shape: Shape) -> Result<Batch<T>> {
        let batch = Batch::allocate(self, "zeros", shape)?;
        batch.buffer.zero()?;
        Ok(batch)
    }
}

impl<T: Element> Batch<T> {
    /// A batch of unspecified content, for `operation` to fill.
    pub(crate) fn allocate(device: &Device, operation: &'static str, shape: Shape) -> Result<Self> {
        let len = shape.checked_len(operation, size_of::<T>())?;
        Ok(Self { buffer: Buffer::allocate(device, len * size_of::<T>())?, shape, element: PhantomData })
    }

    /// The number of matrices and their size.
    pub fn shape(&self) -> Shape {
        self.shape
    }

    /// The queue that the batch belongs to.
    pub fn device(&self) -> &Device {
        self.buffer.device()
    }

    /// Hands the batch to another queue of the same hardware, with no copy and no wait on the host.
    ///
    /// That queue's later work comes after all that the present one has so far. Neither may be
    /// capturing a graph. Other hardware gives [`Error::WrongDevice`](crate::Error::WrongDevice),
    /// and the batch stays where it is.
    ///
    /// ```
    /// # use warpmat::Device;
    /// let first = Device::auto()?;
    /// let second = first.fork()?;
    /// let mut a = first.identity::<f32>(1, 2)?;
    /// a.move_to(&second)?;
    /// assert_eq!(second.matmul(&a, &a)?.to_vec()?, [1.0, 0.0, 0.0, 1.0]);
    /// # Ok::<(), warpmat::Error>(())
    /// ```
    pub fn move_to(&mut self, device: &Device) -> Result<()> {
        self.buffer.move_to(device)
    }

    /// The whole batch, to read.
    pub fn view(&self) -> BatchRef<'_, T> {
        BatchRef::new(self.device(), Region::row_major(self.buffer.address(), T::FORMAT, self.shape))
    }

    /// The whole batch, to write.
    pub fn view_mut(&mut self) -> BatchMut<'_, T> {
        BatchMut::new(self.view())
    }

    /// Waits, and copies the elements to the host.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        self.buffer.to_vec()
    }
}

impl<T: Element> fmt::Debug for Batch<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Batch<{}>{} on {}", T::FORMAT.name(), self.shape, self.device().kind())
    }
}
