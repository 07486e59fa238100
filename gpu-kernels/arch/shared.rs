//! The block's shared memory, and copies into it that bypass the registers.

#[cfg(target_arch = "nvptx64")]
use core::arch::{asm, global_asm};

use super::bodies;
use super::memory::Word;
#[cfg(not(target_arch = "nvptx64"))]
use super::{machine::machine, memory::Chunk};

#[cfg(target_arch = "nvptx64")]
global_asm!(".extern .shared .align 128 .b8 dynamic_shared[];");

/// The address at which the block's shared memory starts.
pub fn dynamic_shared_mem() -> u32 {
    bodies!(ptx => super::pure!("mov.u32 {}, dynamic_shared;", reg32), emulated => 0)
}

/// Starts to copy one `W` from device memory. Bytes beyond the first `valid` become zero.
///
/// # Safety
///
/// The `valid` bytes at `source` must lie in an operand of the launch.
pub unsafe fn copy_async<W: Word>(target: u32, source: u64, valid: u32) {
    let half = W::ALIGNMENT;
    // SAFETY: the caller vouches for the word, which is all valid or not at all if it has halves.
    unsafe {
        if half == W::BYTES || source.is_multiple_of(W::BYTES.into()) {
            return copy_aligned::<W>(target, source, valid);
        }
        for part in 0..2 {
            let (target, source) = (target + part * half, source + u64::from(part * half));
            match half {
                4 => copy_aligned::<u32>(target, source, valid / 2),
                _ => copy_aligned::<u64>(target, source, valid / 2),
            }
        }
    }
}

unsafe fn copy_aligned<W: Word>(target: u32, source: u64, valid: u32) {
    if W::BYTES == 2 {
        // The hardware has no such copy this narrow.
        // SAFETY: the caller vouches for the address.
        return if valid > 0 { unsafe { u16::load_global(source) } } else { 0 }.store_shared(target);
    }
    bodies! {
        // SAFETY: the caller vouches for the address.
        ptx => unsafe {
            if W::BYTES == 16 {
                asm!("cp.async.cg.shared.global [{}], [{}], 16, {};", in(reg32) target, in(reg64) source, in(reg32) valid, options(nostack))
            } else {
                asm!("cp.async.ca.shared.global [{}], [{}], {}, {};", in(reg32) target, in(reg64) source, const W::BYTES, in(reg32) valid, options(nostack))
            }
        },
        emulated => machine().copy_async(target, source, W::BYTES as usize, valid as usize),
    }
}

/// Starts to copy a chunk through L1. Without that, a sector is fetched again for each short line it lands in.
///
/// # Safety
///
/// The chunk at `source` must lie in an operand of the launch.
pub unsafe fn copy_chunk_cached(target: u32, source: u64) {
    bodies! {
        // SAFETY: the caller vouches for the address.
        ptx => unsafe {
            asm!("cp.async.ca.shared.global [{}], [{}], 16;", in(reg32) target, in(reg64) source, options(nostack))
        },
        emulated => machine().copy_async(target, source, size_of::<Chunk>(), size_of::<Chunk>()),
    }
}

/// Closes a group of the copies that this thread has started.
pub fn commit_copies() {
    // SAFETY: only orders the thread's own copies.
    bodies!(ptx => unsafe { asm!("cp.async.commit_group;", options(nostack)) }, emulated => machine().commit_copies())
}

/// Waits for all but this thread's newest `PENDING` groups. Other threads need a barrier as well.
pub fn wait_for_copies<const PENDING: usize>() {
    bodies! {
        // SAFETY: only orders the thread's own copies.
        ptx => unsafe { asm!("cp.async.wait_group {};", const PENDING, options(nostack)) },
        emulated => machine().wait_for_copies(PENDING),
    }
}
