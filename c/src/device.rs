//! Devices, and waiting for them.

use std::ffi::c_void;

use warpmat::{Device, Status};

use crate::batch::extent;
use crate::error::{Fault, WARPMAT_UNAVAILABLE, report, warpmat_error};

/// A queue of work on a GPU or the CPU. Several threads can use one at once.
pub struct warpmat_device(Device);

/// Makes a device for the CPU, whose calls finish before they return.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn warpmat_cpu_device(device: *mut *mut warpmat_device) -> warpmat_error {
    // SAFETY: the pointer is the caller's.
    unsafe { create(device, || Ok(Device::cpu())) }
}

/// Makes a device that queues on `stream`, a cudaStream_t of GPU `ordinal`, which must outlive it.
///
/// Null is the default stream. With cudaStreamPerThread, the device must stay on this thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn warpmat_cuda_device(
    ordinal: i32,
    stream: *mut c_void,
    device: *mut *mut warpmat_device,
) -> warpmat_error {
    let no_such = |_| Fault(WARPMAT_UNAVAILABLE, format!("there is no GPU {ordinal}"));
    // SAFETY: the pointer and the stream are the caller's.
    unsafe { create(device, || Ok(Device::from_raw_stream(ordinal.try_into().map_err(no_such)?, stream)?)) }
}

/// Frees a device, unless it is null. Work that it has queued goes on.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn warpmat_free_device(device: *mut warpmat_device) {
    report(|| {
        if !device.is_null() {
            // SAFETY: `create` made it.
            drop(unsafe { Box::from_raw(device) });
        }
        Ok(())
    });
}

/// Waits for the work queued so far.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn warpmat_synchronize(device: *const warpmat_device) -> warpmat_error {
    // SAFETY: the pointer is the caller's.
    report(|| Ok(unsafe { borrow(device) }?.synchronize()?))
}

/// Waits, and gives WARPMAT_MATRIX_FAILED unless `count` statuses are all 0. The message names the first that is not.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn warpmat_check(
    device: *const warpmat_device,
    status: *const i32,
    count: i64,
) -> warpmat_error {
    // SAFETY: the pointers are the caller's, and a check only reads.
    report(|| unsafe { Ok(statuses(borrow(device)?, status.cast_mut(), extent("count", count)?)?.check()?) })
}

unsafe fn create(
    place: *mut *mut warpmat_device,
    open: impl FnOnce() -> Result<Device, Fault>,
) -> warpmat_error {
    report(|| {
        if place.is_null() {
            return Err(Fault::null("device"));
        }
        let device = Box::new(warpmat_device(open()?));
        // SAFETY: the caller has room for a pointer there.
        unsafe { place.write(Box::into_raw(device)) };
        Ok(())
    })
}

pub(crate) unsafe fn borrow<'a>(device: *const warpmat_device) -> Result<&'a Device, Fault> {
    // SAFETY: it is null or live.
    unsafe { device.as_ref() }.map(|device| &device.0).ok_or_else(|| Fault::null("device"))
}

pub(crate) unsafe fn statuses(device: &Device, first: *mut i32, count: usize) -> Result<Status, Fault> {
    if first.is_null() && count > 0 {
        return Err(Fault::null("status"));
    }
    // SAFETY: the caller has so many there.
    Ok(unsafe { Status::from_raw_parts(device, first, count) }?)
}
