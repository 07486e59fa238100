//! A short status that kernels write straight to the host, so that checking it takes a wait and no copy.

use std::sync::{Mutex, PoisonError};

use warpmat::{Device, Pinned, Result, Status};

/// Each entry crosses the link alone, so a longer status arrives sooner as one copy.
pub const LONGEST: usize = 1024;

/// Pinning takes far longer than a call, and freeing waits for the GPU, so the memory is kept.
static SPARE: Mutex<Vec<Pinned<f32>>> = Mutex::new(Vec::new());

/// Runs `work` with a status of `count` entries, waits for `device`, and fails if a matrix has.
///
/// # Safety
///
/// `work` must only queue a call on `device`, which is a GPU.
pub unsafe fn checking(
    device: &Device,
    count: usize,
    work: impl FnOnce(&mut Status) -> Result<()>,
) -> Result<()> {
    assert!(count <= LONGEST);
    let spare = || SPARE.lock().unwrap_or_else(PoisonError::into_inner);
    let kept = spare().pop();
    let mut memory = kept.map_or_else(|| device.pinned(LONGEST), Ok)?;
    let pointer = memory.as_mut_ptr().cast();
    // SAFETY: every GPU reaches pinned memory at the host's address, and this call has it to itself until the wait.
    let queued =
        unsafe { Status::from_raw_parts(device, pointer, count) }.and_then(|mut status| work(&mut status));
    let outcome = queued.and(device.synchronize()).and_then(|()| {
        // SAFETY: the GPU has finished with it.
        unsafe { Status::from_raw_parts(&Device::cpu(), pointer, count) }?.check()
    });
    spare().push(memory);
    outcome
}
