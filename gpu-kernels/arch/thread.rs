//! The thread's place in a one-dimensional grid, and block barriers.

#[cfg(target_arch = "nvptx64")]
use core::arch::{asm, nvptx};
#[cfg(not(target_arch = "nvptx64"))]
use {super::machine::machine, core::panic::Location};

use super::bodies;

/// The thread's index in its block.
pub fn thread_idx_x() -> u32 {
    // SAFETY: reads a special register.
    bodies!(ptx => unsafe { nvptx::_thread_idx_x() }, emulated => machine().position().thread)
}

/// The block's index in the grid.
pub fn block_idx_x() -> u32 {
    // SAFETY: reads a special register.
    bodies!(ptx => unsafe { nvptx::_block_idx_x() }, emulated => machine().position().block)
}

/// The number of threads in a block.
pub fn block_dim_x() -> u32 {
    // SAFETY: reads a special register.
    bodies!(ptx => unsafe { nvptx::_block_dim_x() }, emulated => machine().position().threads)
}

/// The thread's index in the grid.
pub fn index() -> u64 {
    u64::from(block_idx_x()) * u64::from(block_dim_x()) + u64::from(thread_idx_x())
}

/// Waits for the whole block, and orders its memory accesses.
#[track_caller]
pub fn sync_threads() {
    bodies! {
        // SAFETY: a barrier touches no memory.
        ptx => unsafe { nvptx::_syncthreads() },
        emulated => _ = machine().sync_threads(Location::caller(), false),
    }
}

/// [`sync_threads`], which also tells whether any thread's `flag` is set.
#[track_caller]
pub fn sync_threads_or(flag: bool) -> bool {
    bodies! {
        // SAFETY: a barrier touches no memory.
        ptx => unsafe {
            let any: u32;
            asm!(
                "{{ .reg .pred p; setp.ne.u32 p, {1}, 0; bar.red.or.pred p, 0, p; selp.u32 {0}, 1, 0, p; }}",
                out(reg32) any, in(reg32) u32::from(flag), options(nostack),
            );
            any != 0
        },
        emulated => machine().sync_threads(Location::caller(), flag),
    }
}
