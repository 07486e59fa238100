//! Host memory that a GPU copies from and to at the full rate of its link.

use std::collections::BTreeMap;
use std::ops::{Deref, DerefMut};
use std::ptr::{self, NonNull};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::{fmt, slice};

use crate::base::region::Region;
use crate::{Device, DeviceKind, Element, Result};

/// Host memory that a [`Pipeline`](crate::Pipeline) streams with no copy on the host.
///
/// It is used as a slice, and serves every GPU. Only row-major views without gaps go straight over the
/// link. Pinning is slow and takes memory from the system's pager, so allocate once and reuse it.
///
/// ```
/// # use warpmat::{BatchMut, BatchRef, Device, Pipeline, Shape};
/// let (device, host, shape) = (Device::auto()?, Device::cpu(), Shape::new(1000, 1, 1));
/// let (mut a, mut y) = (device.pinned::<f32>(shape.count)?, device.pinned(shape.count)?);
/// a.fill(4.0);
/// Pipeline::new(&[device], 256 << 20)?.run(
///     [BatchRef::from_slice(&host, &a, shape)?],
///     [BatchMut::from_slice(&host, &mut y, shape)?],
///     None,
///     |device, [a], [y], status| device.inverse_into(a, y, status),
/// )?;
/// assert!(y.iter().all(|&y| y == 0.25));
/// # Ok::<(), warpmat::Error>(())
/// ```
pub struct Pinned<T> {
    device: Device,
    first: NonNull<T>,
    len: usize,
}

// SAFETY: it owns its elements as a `Vec` does, and a device can free them from any thread.
unsafe impl<T: Send> Send for Pinned<T> {}
// SAFETY: a shared reference only reads them.
unsafe impl<T: Sync> Sync for Pinned<T> {}

impl Device {
    /// `len` zeros in [`Pinned`] host memory. On the CPU it is ordinary memory.
    pub fn pinned<T: Element>(&self, len: usize) -> Result<Pinned<T>> {
        let (bytes, mut first) = (len.saturating_mul(size_of::<T>()), NonNull::dangling());
        if bytes > 0 {
            let address = self.backend.memory().allocate_staging(bytes)?;
            if self.kind() != DeviceKind::Cpu {
                allocations().insert(address, bytes);
            }
            first =
                NonNull::new(ptr::with_exposed_provenance_mut(address)).expect("an allocation is not null");
        }
        Ok(Pinned { device: self.without_workspace(), first, len })
    }
}

/// The address and the bytes of every live [`Pinned`] of a GPU, so that a view of one needs no mark.
fn allocations() -> MutexGuard<'static, BTreeMap<usize, usize>> {
    static ALLOCATIONS: Mutex<BTreeMap<usize, usize>> = Mutex::new(BTreeMap::new());
    ALLOCATIONS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The bytes of `region`, if they are one run within a [`Pinned`].
pub(crate) fn pinned_run(region: &Region) -> Option<*mut [u8]> {
    let bytes = region.shape.len() * region.format.bytes();
    let end = allocations().range(..=region.address).next_back().map(|(address, bytes)| address + bytes)?;
    (bytes > 0 && region.is_like_a_batch() && region.address + bytes <= end)
        .then(|| ptr::slice_from_raw_parts_mut(ptr::with_exposed_provenance_mut(region.address), bytes))
}

impl<T> Deref for Pinned<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        // SAFETY: the memory is ours, aligned and initialised, and zeros are elements.
        unsafe { slice::from_raw_parts(self.first.as_ptr(), self.len) }
    }
}

impl<T> DerefMut for Pinned<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: the memory is ours, aligned and initialised, and borrowed by nothing else.
        unsafe { slice::from_raw_parts_mut(self.first.as_ptr(), self.len) }
    }
}

impl<T> Drop for Pinned<T> {
    fn drop(&mut self) {
        let address = self.first.addr().get();
        if self.len > 0 {
            allocations().remove(&address);
            // SAFETY: this device allocated it, and a pipeline leaves no copy in flight when its borrows end.
            unsafe { self.device.backend.memory().free_staging(address, self.len * size_of::<T>()) }
        }
    }
}

impl<T> fmt::Debug for Pinned<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Pinned({} elements) of {}", self.len, self.device.kind())
    }
}

#[cfg(test)]
mod tests {
    use warpmat_kernels::abi::Format;

    use super::*;
    use crate::Shape;

    /// The driver copies pageable memory several times slower than a pipeline's threads do.
    #[test]
    fn only_runs_within_the_memory_of_a_gpu_go_straight() -> Result<()> {
        for device in [Some(Device::cpu()), Device::emulator().ok()].into_iter().flatten() {
            let memory = device.pinned::<f32>(12)?;
            let region =
                |count| Region::row_major(memory.as_ptr().addr(), Format::F32, Shape::new(count, 2, 2));
            assert_eq!(pinned_run(&region(3)).is_some(), device.kind() != DeviceKind::Cpu);
            assert!(pinned_run(&region(4)).is_none() && pinned_run(&region(3).transposed()).is_none());
        }
        Ok(())
    }
}
