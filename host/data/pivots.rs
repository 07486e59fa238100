//! The row exchanges of an LU factorisation.

use std::{fmt, ptr};

use crate::base::checks::check_len;
use crate::base::element::ElementType;
use crate::base::region::Region;
use crate::data::buffer::{Buffer, check_pointer};
use crate::data::view::{Input, Output};
use crate::{Device, Result, Shape};

/// A row of `i32` for each matrix, on the device, as LAPACK's `getrf`, cuBLAS and PyTorch have them.
///
/// Step k exchanged row k with the row that entry k names. Both count from 1.
pub struct Pivots {
    buffer: Buffer,
    shape: Shape,
}

impl Device {
    /// Room for the pivots of `count` factorisations of `steps` steps, the smaller of rows and columns.
    pub fn pivots(&self, count: usize, steps: usize) -> Result<Pivots> {
        Pivots::zeros(self, "pivots", Shape::new(count, 1, steps))
    }

    /// Copies `count` rows of `steps` pivots to the device. They are checked where they are used.
    pub fn upload_pivots(&self, data: &[i32], count: usize, steps: usize) -> Result<Pivots> {
        let (operation, shape) = ("upload_pivots", Shape::new(count, 1, steps));
        check_len(operation, "data", shape.checked_len(operation, size_of::<i32>())?, data.len())?;
        Ok(Pivots { buffer: Buffer::upload(self, data)?, shape })
    }
}

impl Pivots {
    /// Pivots of unspecified content, for `operation` to fill.
    pub(crate) fn allocate(device: &Device, operation: &'static str, shape: Shape) -> Result<Self> {
        let len = shape.checked_len(operation, size_of::<i32>())?;
        Ok(Self { buffer: Buffer::allocate(device, len * size_of::<i32>())?, shape })
    }

    pub(crate) fn zeros(device: &Device, operation: &'static str, shape: Shape) -> Result<Self> {
        let pivots = Self::allocate(device, operation, shape)?;
        pivots.buffer.zero()?;
        Ok(pivots)
    }

    /// Pivots in memory that warpmat did not allocate, and will not free.
    ///
    /// # Safety
    ///
    /// The `count * steps` values at `pointer` must meet the conditions of
    /// [`BatchRef::from_raw_parts`](crate::BatchRef::from_raw_parts) for as long as the pivots are used,
    /// and those of [`BatchMut::from_raw_parts`](crate::BatchMut::from_raw_parts) if they are written.
    pub unsafe fn from_raw_parts(
        device: &Device,
        pointer: *mut i32,
        count: usize,
        steps: usize,
    ) -> Result<Self> {
        let (operation, address, shape) =
            ("from_raw_parts", pointer.expose_provenance(), Shape::new(count, 1, steps));
        let len = shape.checked_len(operation, size_of::<i32>())?;
        if len > 0 {
            check_pointer(operation, address, align_of::<i32>())?;
        }
        // SAFETY: the caller vouches for the range.
        Ok(Self { buffer: unsafe { Buffer::borrowed(device, address, len * size_of::<i32>()) }, shape })
    }

    /// (count, 1, steps).
    pub fn shape(&self) -> Shape {
        self.shape
    }

    /// The address of the first in the device's memory.
    pub fn as_ptr(&self) -> *const i32 {
        ptr::with_exposed_provenance(self.buffer.address())
    }

    /// Waits, and copies the values to the host.
    pub fn to_vec(&self) -> Result<Vec<i32>> {
        self.buffer.to_vec()
    }

    pub(crate) fn input(&self) -> Input<'_> {
        let element = ElementType::I32;
        let region = Region::row_major(self.buffer.address(), element.format(), self.shape);
        Input { device: self.buffer.device(), region, element }
    }

    pub(crate) fn output(&mut self) -> Output<'_> {
        Output(self.input())
    }
}

impl fmt::Debug for Pivots {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Pivots{} on {}", self.shape, self.buffer.device().kind())
    }
}
