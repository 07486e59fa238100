use std::fmt;
use std::marker::PhantomData;
use std::ops::{Bound, Range, RangeBounds};
use std::ptr;

use super::Input;
use crate::backend::host_memory::host_vec;
use crate::base::checks::check_len;
use crate::base::element::ElementType;
use crate::base::region::Region;
use crate::{Batch, BatchMut, Device, DeviceKind, Element, Error, Result, Shape, Strides};

/// Borrowed matrices to read: a pointer, a shape and three strides.
///
/// Transposing, conjugating, slicing and broadcasting move no data.
///
/// ```
/// # use warpmat::{Device, Shape};
/// let device = Device::cpu();
/// let a = device.upload(&[1.0f32, 2.0, 3.0, 4.0, 5.0, 6.0], Shape::new(1, 2, 3))?;
/// assert_eq!(a.view().block(.., 1..)?.transposed().to_vec()?, [2.0, 5.0, 3.0, 6.0]);
/// # Ok::<(), warpmat::Error>(())
/// ```
///
/// A view cannot outlive its batch:
///
/// ```compile_fail,E0505
/// # use warpmat::{Device, Shape};
/// let a = Device::cpu().zeros::<f32>(Shape::new(1, 2, 2)).unwrap();
/// let view = a.view();
/// drop(a);
/// view.to_vec();
/// ```
#[derive(Clone, Copy)]
pub struct BatchRef<'a, T: Element> {
    pub(crate) device: &'a Device,
    pub(crate) region: Region,
    elements: PhantomData<&'a [T]>,
}

impl<'a, T: Element> BatchRef<'a, T> {
    pub(crate) fn new(device: &'a Device, region: Region) -> Self {
        Self { device, region, elements: PhantomData }
    }

    /// Borrows row-major host data without a copy. `device` must be a CPU.
    pub fn from_slice(device: &'a Device, data: &'a [T], shape: Shape) -> Result<Self> {
        Self::over_host_memory(device, data, shape)
    }

    /// A view of memory that warpmat did not allocate. `pointer` is element (0, 0, 0).
    ///
    /// # Safety
    ///
    /// Every element must be initialised memory that `device` can read: device memory of its GPU,
    /// or host memory for the CPU. It must stay allocated, and be written by nothing else, until
    /// the work queued with this view has finished, which on a GPU can be after `'a` ends. Work
    /// on the device's own stream is ordered already; work on other streams is yours to order.
    pub unsafe fn from_raw_parts(
        device: &'a Device,
        pointer: *const T,
        shape: Shape,
        strides: Strides,
    ) -> Result<Self> {
        // SAFETY: the conditions are the same.
        let view =
            unsafe { Input::from_raw_parts(device, pointer.cast(), ElementType::of::<T>(), shape, strides)? };
        Ok(Self::new(device, view.region))
    }

    /// The number of matrices and their size.
    pub fn shape(&self) -> Shape {
        self.region.shape
    }

    /// The distances between elements.
    pub fn strides(&self) -> Strides {
        self.region.strides
    }

    /// The address of element (0, 0, 0) in the device's memory.
    pub fn as_ptr(&self) -> *const T {
        self.device.before_exposing(&self.region);
        ptr::with_exposed_provenance(self.region.address)
    }

    /// Each matrix, transposed.
    pub fn transposed(self) -> Self {
        Self::new(self.device, self.region.transposed())
    }

    /// Each element, conjugated. Real ones stay as they are.
    pub fn conjugated(self) -> Self {
        Self::new(self.device, self.region.conjugated_if(true))
    }

    /// Each matrix, transposed and conjugated.
    pub fn adjoint(self) -> Self {
        Self::new(self.device, self.region.adjoint())
    }

    /// Whether the memory at [`as_ptr`](Self::as_ptr) holds the conjugates of its elements.
    pub fn is_conjugated(&self) -> bool {
        self.region.conjugated
    }

    /// Some of the matrices.
    pub fn matrices(self, range: impl RangeBounds<usize>) -> Result<Self> {
        let range = resolve("matrices", "matrices", range, self.shape().count)?;
        Ok(Self::new(self.device, self.region.matrices(range)))
    }

    /// The same block of each matrix.
    pub fn block(self, rows: impl RangeBounds<usize>, columns: impl RangeBounds<usize>) -> Result<Self> {
        let rows = resolve("block", "rows", rows, self.shape().rows)?;
        let columns = resolve("block", "columns", columns, self.shape().columns)?;
        Ok(Self::new(self.device, self.region.block(rows, columns)))
    }

    /// A single matrix, repeated `count` times.
    pub fn broadcast(self, count: usize) -> Result<Self> {
        Ok(Self::new(self.device, Input::from(self).broadcast(count)?.region))
    }

    /// Reads the elements of a contiguous row-major view under another layout, with element
    /// (0, 0, 0) at `offset`. This gives column-major data, padded rows and reshaping.
    ///
    /// ```
    /// # use warpmat::{Device, Shape, Strides};
    /// let shape = Shape::new(1, 2, 2);
    /// let data = Device::cpu().upload(&[1.0f32, 2.0, 3.0, 4.0], shape)?;
    /// let a = data.view().strided(0, shape, Strides::column_major(shape))?;
    /// assert_eq!(a.to_vec()?, [1.0, 3.0, 2.0, 4.0]);
    /// # Ok::<(), warpmat::Error>(())
    /// ```
    pub fn strided(self, offset: usize, shape: Shape, strides: Strides) -> Result<Self> {
        let operation = "strided";
        self.region.check_contiguous(operation)?;
        shape.checked_len(operation, size_of::<T>())?;
        let address = self.region.address.wrapping_add(offset.wrapping_mul(size_of::<T>()));
        let region = Region { address, shape, strides, ..self.region };
        let (reach, available) = (region.reach(), self.shape().len());
        let (start, end) = (offset as i128 + reach.start, offset as i128 + reach.end);
        if start < 0 || end > available as i128 {
            return Err(Error::OutOfBounds { operation, what: "elements", start, end, available });
        }
        Ok(Self::new(self.device, region))
    }

    /// Waits, and copies the elements to the host in row-major order.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        let mut data = host_vec(self.shape().len())?;
        self.copy_to_slice(&mut data)?;
        Ok(data)
    }

    /// Waits, and copies the elements to `data` in row-major order.
    pub fn copy_to_slice(&self, data: &mut [T]) -> Result<()> {
        check_len("copy_to_slice", "data", self.shape().len(), data.len())?;
        if data.is_empty() {
            Ok(())
        } else if self.region.is_like_a_batch() {
            self.device.before_reading(&self.region)?;
            // SAFETY: the view is `data.len()` elements with no gaps.
            unsafe { self.device.backend.memory().read(self.region.address, bytemuck::cast_slice_mut(data)) }
        } else {
            self.device.copy(*self)?.view().copy_to_slice(data)
        }
    }

    /// Takes a raw slice, so that a mutable view keeps the right to write through it.
    pub(super) fn over_host_memory(device: &'a Device, data: *const [T], shape: Shape) -> Result<Self> {
        let operation = "from_slice";
        device.check_is_cpu(operation, "data")?;
        check_len(operation, "data", shape.checked_len(operation, size_of::<T>())?, data.len())?;
        Ok(Self::new(device, Region::row_major(data.cast::<T>().expose_provenance(), T::FORMAT, shape)))
    }
}

impl Device {
    /// Refuses to lend host memory to a GPU.
    pub(crate) fn check_is_cpu(&self, operation: &'static str, operand: &'static str) -> Result<()> {
        if self.kind() == DeviceKind::Cpu {
            return Ok(());
        }
        let (expected, found) = (self.kind().to_string(), DeviceKind::Cpu.to_string());
        Err(Error::WrongDevice { operation, operand, expected, found })
    }
}

pub(crate) fn resolve(
    operation: &'static str,
    what: &'static str,
    range: impl RangeBounds<usize>,
    available: usize,
) -> Result<Range<usize>> {
    let start = match range.start_bound() {
        Bound::Included(&start) => start as i128,
        Bound::Excluded(&start) => start as i128 + 1,
        Bound::Unbounded => 0,
    };
    let end = match range.end_bound() {
        Bound::Included(&end) => end as i128 + 1,
        Bound::Excluded(&end) => end as i128,
        Bound::Unbounded => available as i128,
    };
    if start > end || end > available as i128 {
        return Err(Error::OutOfBounds { operation, what, start, end, available });
    }
    Ok(start as usize..end as usize)
}

impl<'a, T: Element> From<&'a Batch<T>> for BatchRef<'a, T> {
    fn from(batch: &'a Batch<T>) -> Self {
        batch.view()
    }
}

impl<'a, T: Element> From<&'a BatchMut<'_, T>> for BatchRef<'a, T> {
    fn from(view: &'a BatchMut<'_, T>) -> Self {
        view.view()
    }
}

impl<T: Element> fmt::Debug for BatchRef<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (format, kind) = (T::FORMAT.name(), self.device.kind());
        write!(f, "BatchRef<{format}>{} with strides {} on {kind}", self.shape(), self.strides())
    }
}
