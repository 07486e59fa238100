//! Views whose element type is known only at run time.

use std::ops::RangeBounds;

use super::shared::resolve;
use crate::base::checks::{check_len, check_shape};
use crate::base::element::ElementType;
use crate::base::region::Region;
use crate::data::buffer::check_pointer;
use crate::{BatchMut, BatchRef, Device, Element, Error, PackedMut, PackedRef, Result, Shape, Strides};

/// A [`BatchRef`] of any type. Packed matrices are rows of n(n+1)/2 elements.
#[derive(Clone, Copy, Debug)]
pub struct Input<'a> {
    pub(crate) device: &'a Device,
    pub(crate) region: Region,
    pub(crate) element: ElementType,
}

/// A [`BatchMut`] of any type.
#[derive(Debug)]
pub struct Output<'a>(pub(crate) Input<'a>);

impl<'a> Input<'a> {
    pub(crate) fn full<T: Element>(view: impl Into<BatchRef<'a, T>>) -> Self {
        view.into().into()
    }

    pub(crate) fn packed<T: Element>(view: impl Into<PackedRef<'a, T>>) -> Self {
        view.into().elements().into()
    }

    /// As [`BatchRef::from_slice`]. `data` must be aligned for `element`.
    pub fn from_bytes(
        device: &'a Device,
        data: &'a [u8],
        element: ElementType,
        shape: Shape,
    ) -> Result<Self> {
        // SAFETY: `data` is borrowed for `'a`.
        unsafe { Self::over_host_bytes(device, data, element, shape) }
    }

    /// As [`BatchRef::from_raw_parts`].
    ///
    /// # Safety
    ///
    /// The same, for elements of type `element`.
    pub unsafe fn from_raw_parts(
        device: &'a Device,
        pointer: *const u8,
        element: ElementType,
        shape: Shape,
        strides: Strides,
    ) -> Result<Self> {
        let (operation, address) = ("from_raw_parts", pointer.expose_provenance());
        if shape.checked_len(operation, element.bytes())? > 0 {
            check_pointer(operation, address, element.alignment())?;
        }
        let region = Region { strides, ..Region::row_major(address, element.format(), shape) };
        let reach = region.reach();
        if reach.end - reach.start > (isize::MAX as usize / element.bytes()) as i128 {
            return Err(Error::SizeOverflow { operation, shape });
        }
        Ok(Self { device, region, element })
    }

    /// The number of matrices and their size.
    pub fn shape(&self) -> Shape {
        self.region.shape
    }

    /// The type of the elements.
    pub fn element(&self) -> ElementType {
        self.element
    }

    /// Whether it may share an element with another view of its device.
    pub fn overlaps(&self, other: &Input<'_>) -> bool {
        self.region.overlaps(&other.region)
    }

    /// Each matrix, transposed.
    pub fn transposed(self) -> Self {
        Self { region: self.region.transposed(), ..self }
    }

    /// Each element, conjugated if that is `wanted`.
    pub fn conjugated_if(self, wanted: bool) -> Self {
        Self { region: self.region.conjugated_if(wanted), ..self }
    }

    /// The bits of `f32` elements, as `i32`. Other types stay as they are.
    pub fn into_indices(self) -> Self {
        if self.element == ElementType::F32 { Self { element: ElementType::I32, ..self } } else { self }
    }

    /// Some of the matrices.
    pub fn matrices(self, range: impl RangeBounds<usize>) -> Result<Self> {
        let range = resolve("matrices", "matrices", range, self.shape().count)?;
        Ok(Self { region: self.region.matrices(range), ..self })
    }

    /// A single matrix, repeated `count` times.
    pub fn broadcast(mut self, count: usize) -> Result<Self> {
        check_shape("broadcast", "self", Shape { count: 1, ..self.shape() }, self.shape())?;
        self.region.shape.count = count;
        self.region.strides.matrix = 0;
        self.shape().checked_len("broadcast", self.element.bytes())?;
        Ok(self)
    }

    /// Waits, and copies the elements of a contiguous row-major view to the host.
    pub fn copy_to_bytes(&self, data: &mut [u8]) -> Result<()> {
        self.check_bytes("copy_to_bytes", data)?;
        self.device.before_reading(&self.region)?;
        match data {
            [] => Ok(()),
            // SAFETY: the view is `data.len()` bytes with no gaps.
            _ => unsafe { self.device.backend.memory().read(self.region.address, data) },
        }
    }

    /// # Safety
    ///
    /// `data` must be borrowed for `'a`.
    unsafe fn over_host_bytes(
        device: &'a Device,
        data: *const [u8],
        element: ElementType,
        shape: Shape,
    ) -> Result<Self> {
        let operation = "from_bytes";
        device.check_is_cpu(operation, "data")?;
        check_len(
            operation,
            "data",
            shape.checked_len(operation, element.bytes())? * element.bytes(),
            data.len(),
        )?;
        // SAFETY: the view is exactly `data`, and a CPU is done with it when each call returns.
        unsafe { Self::from_raw_parts(device, data.cast(), element, shape, Strides::row_major(shape)) }
    }

    fn check_bytes(&self, operation: &'static str, data: &[u8]) -> Result<()> {
        self.region.check_contiguous(operation)?;
        if self.region.conjugated {
            return Err(Error::Unsupported { operation, what: "a conjugated view".into() });
        }
        check_len(operation, "data", self.shape().len() * self.element.bytes(), data.len())
    }
}

impl<'a> Output<'a> {
    pub(crate) fn full<T: Element>(view: impl Into<BatchMut<'a, T>>) -> Self {
        view.into().into()
    }

    pub(crate) fn packed<T: Element>(view: impl Into<PackedMut<'a, T>>) -> Self {
        view.into().elements().into()
    }

    /// As [`BatchMut::from_slice`]. `data` must be aligned for `element`.
    pub fn from_bytes(
        device: &'a Device,
        data: &'a mut [u8],
        element: ElementType,
        shape: Shape,
    ) -> Result<Self> {
        // SAFETY: `data` is borrowed for `'a`, and to write.
        unsafe { Input::over_host_bytes(device, &raw mut *data, element, shape).map(Self) }
    }

    /// As [`BatchMut::from_raw_parts`].
    ///
    /// # Safety
    ///
    /// The same, for elements of type `element`.
    pub unsafe fn from_raw_parts(
        device: &'a Device,
        pointer: *mut u8,
        element: ElementType,
        shape: Shape,
        strides: Strides,
    ) -> Result<Self> {
        // SAFETY: our conditions include theirs.
        unsafe { Self::of(Input::from_raw_parts(device, pointer, element, shape, strides)?) }
    }

    /// The elements of `view`, to write, if they are distinct.
    ///
    /// # Safety
    ///
    /// They must meet the conditions of [`BatchMut::from_raw_parts`].
    pub unsafe fn of(view: Input<'a>) -> Result<Self> {
        view.region.check_distinct("from_raw_parts")?;
        Ok(Self(view))
    }

    /// The same elements, to read.
    pub fn view(&self) -> Input<'_> {
        self.0
    }

    /// Each matrix, transposed.
    pub fn transposed(self) -> Self {
        Self(self.0.transposed())
    }

    /// Some of the matrices.
    pub fn matrices(self, range: impl RangeBounds<usize>) -> Result<Self> {
        self.0.matrices(range).map(Self)
    }

    /// As [`Input::conjugated_if`].
    pub fn conjugated_if(self, wanted: bool) -> Self {
        Self(self.0.conjugated_if(wanted))
    }

    /// As [`Input::into_indices`].
    pub fn into_indices(self) -> Self {
        Self(self.0.into_indices())
    }

    /// Overwrites the elements of a contiguous row-major view, after the work queued so far.
    pub fn copy_from_bytes(&mut self, data: &[u8]) -> Result<()> {
        self.0.check_bytes("copy_from_bytes", data)?;
        self.0.device.before_overwriting(&self.0.region)?;
        match data {
            [] => Ok(()),
            // SAFETY: the view is `data.len()` bytes with no gaps, and ours to write.
            _ => unsafe { self.0.device.backend.memory().write(self.0.region.address, data) },
        }
    }
}

impl<'a, T: Element> From<BatchRef<'a, T>> for Input<'a> {
    fn from(view: BatchRef<'a, T>) -> Self {
        Self { device: view.device, region: view.region, element: ElementType::of::<T>() }
    }
}

impl<'a, T: Element> From<BatchMut<'a, T>> for Output<'a> {
    fn from(view: BatchMut<'a, T>) -> Self {
        Self(view.0.into())
    }
}
