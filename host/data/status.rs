//! Which matrices failed.

use std::{fmt, ptr};

use warpmat_kernels::abi::{Format, SUCCESS};

use crate::base::region::Region;
use crate::data::buffer::{Buffer, check_pointer};
use crate::{Device, Error, Result, Shape};

/// One `i32` a matrix, on the device.
///
/// | Value | Meaning |
/// |---|---|
/// | 0 | success |
/// | k > 0 | pivot k, counted from 1 as in LAPACK, is zero or, in Cholesky, not positive |
/// | -1 | the input holds NaN or infinity, the result does not fit the type, or a given pivot is out of range |
/// | -2 | the iteration of a decomposition did not converge |
/// | -3 | pivot growth would spoil the result |
/// | -4 | in `power` or `spd_log`, an eigenvalue is too low |
///
/// Where two failures apply, either may be reported. A matrix that is singular but for rounding
/// has no zero pivot: [`Device::inverse_with_rcond`] finds those.
pub struct Status {
    pub(crate) buffer: Buffer,
}

impl Device {
    /// A status for `count` matrices, all 0, for the `_into` and `_in_place` forms to overwrite.
    pub fn status(&self, count: usize) -> Result<Status> {
        let status = Status::allocate(self, "status", count)?;
        status.buffer.zero()?;
        Ok(status)
    }
}

impl Status {
    /// A status of unspecified content, for `operation` to fill.
    pub(crate) fn allocate(device: &Device, operation: &'static str, count: usize) -> Result<Self> {
        Ok(Self { buffer: Buffer::allocate(device, bytes_for(operation, count)?)? })
    }

    /// A status in memory that warpmat did not allocate, and will not free.
    ///
    /// # Safety
    ///
    /// The `count` values at `pointer` must meet the conditions of
    /// [`BatchMut::from_raw_parts`](crate::BatchMut::from_raw_parts) for as long as the status is used.
    pub unsafe fn from_raw_parts(device: &Device, pointer: *mut i32, count: usize) -> Result<Self> {
        let (address, bytes) = (pointer.expose_provenance(), bytes_for("from_raw_parts", count)?);
        if count > 0 {
            check_pointer("from_raw_parts", address, size_of::<i32>())?;
        }
        // SAFETY: the caller vouches for the range.
        Ok(Self { buffer: unsafe { Buffer::borrowed(device, address, bytes) } })
    }

    /// The number of matrices.
    pub fn count(&self) -> usize {
        self.buffer.bytes() / size_of::<i32>()
    }

    /// The address of the first value in the device's memory, for a kernel on [`Device::raw_stream`].
    /// It can be null if there are none.
    pub fn as_ptr(&self) -> *const i32 {
        ptr::with_exposed_provenance(self.buffer.address())
    }

    /// [`as_ptr`](Self::as_ptr), for a kernel that writes the values.
    pub fn as_mut_ptr(&mut self) -> *mut i32 {
        self.as_ptr().cast_mut()
    }

    /// As [`Batch::move_to`](crate::Batch::move_to).
    pub fn move_to(&mut self, device: &Device) -> Result<()> {
        self.buffer.move_to(device)
    }

    /// Waits, and copies the values to the host.
    pub fn to_vec(&self) -> Result<Vec<i32>> {
        self.buffer.to_vec()
    }

    /// Waits, and gives [`Error::Failed`] if any matrix failed.
    pub fn check(&self) -> Result<()> {
        let values = self.to_vec()?;
        let mut failed = values.iter().enumerate().filter(|&(_, &status)| status != SUCCESS);
        match failed.next() {
            None => Ok(()),
            Some((index, &status)) => {
                Err(Error::Failed { failures: 1 + failed.count(), count: values.len(), index, status })
            }
        }
    }

    /// The memory that it covers, for overlap checks.
    pub(crate) fn region(&self) -> Region {
        Region::row_major(self.buffer.address(), Format::F32, Shape::new(self.count(), 1, 1))
    }
}

fn bytes_for(operation: &'static str, count: usize) -> Result<usize> {
    Ok(Shape::new(count, 1, 1).checked_len(operation, size_of::<i32>())? * size_of::<i32>())
}

impl fmt::Debug for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Status({}) on {}", self.count(), self.buffer.device().kind())
    }
}

/// A result in which some matrices may have failed.
///
/// ```
/// # use warpmat::{Device, Shape};
/// let device = Device::auto()?;
/// let a = device.upload(&[2.0f32, 0.0], Shape::new(2, 1, 1))?;
/// let (y, status) = device.inverse(&a)?.into_parts();
/// assert_eq!(status.to_vec()?, [0, 1]);
/// assert!(y.to_vec()?[1].is_nan());
/// # Ok::<(), warpmat::Error>(())
/// ```
#[derive(Debug)]
#[must_use = "some matrices may have failed: call `check` or `into_parts`"]
pub struct Outcome<B, S = Status> {
    value: B,
    status: S,
}

impl<B, S> Outcome<B, S> {
    pub(crate) fn new(value: B, status: S) -> Self {
        Self { value, status }
    }

    /// The result and its status, both still on the device, without waiting.
    pub fn into_parts(self) -> (B, S) {
        (self.value, self.status)
    }
}

impl<B> Outcome<B> {
    pub(crate) fn map<C>(self, convert: impl FnOnce(B) -> C) -> Outcome<C> {
        Outcome::new(convert(self.value), self.status)
    }

    /// Waits, and gives the result, or [`Error::Failed`] if any matrix failed.
    pub fn check(self) -> Result<B> {
        self.status.check().map(|()| self.value)
    }
}
