//! Conversions from and to `ndarray` arrays.

use ndarray::{Array, ArrayBase, ArrayViewMut, AsArray, Dimension, RawData};

use super::axes::batch_layout;
use crate::backend::host_memory::host_vec;
use crate::base::checks::{check_len, check_shape};
use crate::{Batch, BatchMut, BatchRef, Device, DeviceKind, Element, Error, Result, Shape, Status, Strides};

/// `D` without its last two dimensions.
type Leading<D> = <<D as Dimension>::Smaller as Dimension>::Smaller;

/// An array of shape (..., rows, columns) as a batch, which remembers the leading dimensions.
///
/// A reference to it is an input of any operation.
///
/// ```
/// # use warpmat::Device;
/// let array = ndarray::Array::from_shape_fn((5, 7, 2, 2), |(_, _, i, j)| if i == j { 4.0f32 } else { 0.0 });
///
/// let device = Device::auto()?;
/// let a = device.load_array(&array)?;
/// let y = a.to_array(&device.inverse(&a)?.check()?)?;
/// assert_eq!(y, &array / 16.0);
/// assert_eq!(a.to_array(&device.slogdet(&a)?)?.shape(), [5, 7, 1, 2]);
/// # Ok::<(), warpmat::Error>(())
/// ```
#[derive(Debug)]
pub struct ArrayBatch<'a, T: Element, D: Dimension> {
    matrices: Held<'a, T>,
    dimensions: D,
}

#[derive(Debug)]
enum Held<'a, T: Element> {
    Borrowed(BatchRef<'a, T>),
    Copied(Batch<T>),
}

/// # `ndarray`
impl Device {
    /// The matrices of an array of shape (..., rows, columns), with any strides.
    ///
    /// The CPU borrows the array if one stride leads from each matrix to the next, as it always
    /// does up to rank 3. Otherwise, and on a GPU, the elements are copied.
    pub fn load_array<'a, T: Element, D: Dimension>(
        &'a self,
        array: impl AsArray<'a, T, D>,
    ) -> Result<ArrayBatch<'a, T, D>> {
        let array = array.into();
        let shape = batch_shape("load_array", array.shape())?;
        let matrices = match (batch_strides(array.raw_view()), array.as_slice()) {
            (Some(strides), _) if self.kind() == DeviceKind::Cpu => {
                // SAFETY: these are the elements of `array`, which is borrowed for as long.
                Held::Borrowed(unsafe { BatchRef::from_raw_parts(self, array.as_ptr(), shape, strides)? })
            }
            (_, Some(row_major)) => Held::Copied(self.upload(row_major, shape)?),
            (_, None) => {
                let mut row_major = host_vec(array.len())?;
                array.iter().enumerate().for_each(|(i, &element)| row_major[i] = element);
                Held::Copied(self.upload(&row_major, shape)?)
            }
        };
        Ok(ArrayBatch { matrices, dimensions: array.raw_dim() })
    }
}

impl<T: Element, D: Dimension> ArrayBatch<'_, T, D> {
    /// The matrices, in the row-major order of the leading dimensions.
    pub fn view(&self) -> BatchRef<'_, T> {
        match &self.matrices {
            Held::Borrowed(view) => *view,
            Held::Copied(batch) => batch.view(),
        }
    }

    /// Waits, and copies `result`, which has as many matrices, to an array with these leading dimensions.
    pub fn to_array<'r, U: Element>(&self, result: impl Into<BatchRef<'r, U>>) -> Result<Array<U, D>> {
        let result = result.into();
        let shape = Shape { count: self.view().shape().count, ..result.shape() };
        check_shape("to_array", "result", shape, result.shape())?;
        let (mut dimensions, rank) = (self.dimensions.clone(), self.dimensions.ndim());
        (dimensions[rank - 2], dimensions[rank - 1]) = (shape.rows, shape.columns);
        Array::from_shape_vec(dimensions, result.to_vec()?)
            .map_err(|_| Error::SizeOverflow { operation: "to_array", shape })
    }

    /// Waits, and copies `status` to an array whose shape is these leading dimensions.
    pub fn to_status_array(&self, status: &Status) -> Result<Array<i32, Leading<D>>> {
        let (operation, shape) = ("to_status_array", self.view().shape());
        check_len(operation, "status", shape.count, status.count())?;
        let mut leading = Leading::<D>::zeros(self.dimensions.ndim() - 2);
        (0..leading.ndim()).for_each(|axis| leading[axis] = self.dimensions[axis]);
        Array::from_shape_vec(leading, status.to_vec()?).map_err(|_| Error::SizeOverflow { operation, shape })
    }
}

impl<'a, T: Element, D: Dimension> From<&'a ArrayBatch<'_, T, D>> for BatchRef<'a, T> {
    fn from(array: &'a ArrayBatch<'_, T, D>) -> Self {
        array.view()
    }
}

impl<'a, T: Element> BatchMut<'a, T> {
    /// Borrows an array of shape (..., rows, columns) to write. `device` must be a CPU.
    ///
    /// One stride must lead from each matrix to the next, as it always does up to rank 3.
    ///
    /// ```
    /// # use warpmat::{BatchMut, Device};
    /// let mut array = ndarray::array![[2.0f64, 1.0], [0.0, 4.0]];
    /// let device = Device::cpu();
    /// let mut status = device.status(1)?;
    /// device.inverse_in_place(BatchMut::from_array(&device, &mut array)?, &mut status)?;
    /// assert_eq!(array, ndarray::array![[0.5, -0.125], [0.0, 0.25]]);
    /// # Ok::<(), warpmat::Error>(())
    /// ```
    pub fn from_array<D: Dimension>(
        device: &'a Device,
        array: impl Into<ArrayViewMut<'a, T, D>>,
    ) -> Result<Self> {
        let (operation, mut array) = ("from_array", array.into());
        device.check_is_cpu(operation, "array")?;
        let shape = batch_shape(operation, array.shape())?;
        let Some(strides) = batch_strides(array.raw_view()) else {
            let (shape, strides) = (array.shape(), array.strides());
            let what = format!("an array of unevenly spaced matrices (shape {shape:?}, strides {strides:?})");
            return Err(Error::Unsupported { operation, what });
        };
        // SAFETY: these are the elements of `array`, which is borrowed exclusively for as long.
        unsafe { Self::from_raw_parts(device, array.as_mut_ptr(), shape, strides) }
    }
}

fn batch_shape(operation: &'static str, dimensions: &[usize]) -> Result<Shape> {
    match *dimensions {
        [ref leading @ .., rows, columns] => Ok(Shape::new(leading.iter().product(), rows, columns)),
        _ => {
            let what = format!("an array of shape {dimensions:?}, rather than (..., rows, columns),");
            Err(Error::Unsupported { operation, what })
        }
    }
}

/// The strides of an array of rank 2 or more, if its leading axes merge into one.
fn batch_strides<S: RawData, D: Dimension>(array: ArrayBase<S, D>) -> Option<Strides> {
    batch_layout(array.shape(), array.strides()).map(|(_, strides)| strides)
}
