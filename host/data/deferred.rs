//! Uploads that are put off until they prove to be needed.
//!
//! A pipeline's outputs start as the caller's data on every device. Nearly always the first call
//! overwrites them, and uploading them beforehand would double the traffic.

use std::slice;
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::backend::cpu;
use crate::base::region::Region;
use crate::data::buffer::Buffer;
use crate::{Device, Fill, Result};

/// Contiguous device memory that is yet to get the content of some host memory.
pub(crate) struct Upload {
    pub from: Region,
    pub to: Region,
}

#[derive(Default)]
pub(crate) struct DeferredUploads(Mutex<Vec<Upload>>);

impl DeferredUploads {
    /// Runs `body` with `uploads` pending, and then does those that still are.
    ///
    /// # Safety
    ///
    /// For the whole call, each `from` must be host memory that nothing writes, and each `to` memory
    /// of `device` of the same shape and format, which only calls through `device` use.
    pub unsafe fn during(
        &self,
        device: &Device,
        uploads: impl Iterator<Item = Upload>,
        body: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        /// `body` can keep a clone of the device, and can panic.
        struct Forget<'a>(&'a DeferredUploads);
        impl Drop for Forget<'_> {
            fn drop(&mut self) {
                self.0.pending().clear();
            }
        }
        let _forget = Forget(self);
        self.pending().extend(uploads.filter(|upload| !upload.to.shape.is_empty()));
        body()?;
        self.upload_where(device, |_| true)
    }

    fn upload_where(&self, device: &Device, is_needed: impl Fn(&Region) -> bool) -> Result<()> {
        // The lock makes other calls, and the end of `during`, wait for the upload.
        let mut pending = self.pending();
        while let Some(index) = pending.iter().position(|upload| is_needed(&upload.to)) {
            let Upload { from, to } = pending[index];
            let dense = Buffer::allocate(&Device::cpu(), to.shape.len() * to.format.bytes())?;
            // SAFETY: the upload is pending, so the conditions of `during` hold, and `dense` is as large as `to`.
            unsafe {
                // One matrix a call is never shared with other threads. Waiting for those, this one could be
                // given a task that wants the lock.
                for matrix in (0..to.shape.count).map(|matrix| matrix..matrix + 1) {
                    let target = Region { address: dense.address(), ..to }.matrices(matrix.clone());
                    cpu::copy(from.matrices(matrix), target, Fill::Zero)?;
                }
                let bytes =
                    slice::from_raw_parts(std::ptr::with_exposed_provenance(dense.address()), dense.bytes());
                device.backend.memory().write(to.address, bytes)?;
            }
            pending.swap_remove(index);
        }
        Ok(())
    }

    fn pending(&self) -> MutexGuard<'_, Vec<Upload>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Device {
    /// Comes before every use of `region`'s content.
    pub(crate) fn before_reading(&self, region: &Region) -> Result<()> {
        self.deferred
            .as_ref()
            .map_or(Ok(()), |deferred| deferred.upload_where(self, |to| to.overlaps(region)))
    }

    /// Comes before writing all of `region`, whose elements are distinct, without reading it.
    pub(crate) fn before_overwriting(&self, region: &Region) -> Result<()> {
        self.cancel_uploads(|to| {
            to.overlaps(region) && (to.format, to.shape.len()) == (region.format, region.shape.len())
        });
        self.before_reading(region)
    }

    /// Comes before giving out a pointer to `region`. A later upload would undo what is written through it.
    pub(crate) fn before_exposing(&self, region: &Region) {
        self.cancel_uploads(|to| to.overlaps(region));
    }

    fn cancel_uploads(&self, is_needless: impl Fn(&Region) -> bool) {
        if let Some(deferred) = &self.deferred {
            deferred.pending().retain(|upload| !is_needless(&upload.to));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{BatchMut, BatchRef, Shape};

    /// The results are the same either way, so only this sees an upload that should not be.
    #[test]
    fn memory_that_is_overwritten_or_exposed_gets_no_upload() -> Result<()> {
        let (mut device, shape) = (Device::cpu(), Shape::new(1, 2, 2));
        let deferred = device.deferred.insert(Default::default()).clone();
        let (from, to) = (device.upload(&[1.0f32; 4], shape)?, device.zeros::<f32>(shape)?);
        let (from, region) = (from.view().region, to.view().region);
        let uses: [&dyn Fn() -> Result<()>; 2] =
            [&|| device.before_overwriting(&region.transposed()), &|| {
                BatchMut::<f32>::new(BatchRef::new(&device, region)).as_mut_ptr();
                Ok(())
            }];
        for body in uses {
            // SAFETY: both are live batches of one shape.
            unsafe { deferred.during(&device, [Upload { from, to: region }].into_iter(), body)? };
            assert_eq!(to.to_vec()?, [0.0; 4]);
        }
        Ok(())
    }
}
