//! What the emulated bodies ask of the emulator.

use std::cell::Cell;
use std::panic::Location;

/// Where in the kernel source a barrier or an exchange is.
pub type Site = &'static Location<'static>;

/// An address space.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Space {
    /// Device memory.
    Global,
    /// The block's own memory.
    Shared,
}

/// The running thread's place in the grid.
#[derive(Clone, Copy, Debug)]
pub struct Position {
    /// Its index in the block.
    pub thread: u32,
    /// The block's index in the grid.
    pub block: u32,
    /// The number of threads in a block.
    pub threads: u32,
}

/// A GPU in software, as the running thread sees it. An access must be aligned to its length.
pub trait Machine {
    /// Which thread is running.
    fn position(&self) -> Position;
    /// Loads `bytes`.
    fn read(&self, space: Space, address: u64, bytes: &mut [u8]);
    /// Stores `bytes`.
    fn write(&self, space: Space, address: u64, bytes: &[u8]);
    /// Starts to copy `len` bytes to shared memory, all but the first `valid` as zeros.
    fn copy_async(&self, target: u32, source: u64, len: usize, valid: usize);
    /// Closes a group of the copies started so far.
    fn commit_copies(&self);
    /// Completes all but the newest `pending` groups.
    fn wait_for_copies(&self, pending: usize);
    /// A barrier for the block, which tells whether any thread's `flag` was set.
    fn sync_threads(&self, site: Site, flag: bool) -> bool;
    /// A barrier for the warp.
    fn sync_warp(&self, site: Site);
    /// A barrier for the running thread's group of `width` lanes.
    fn sync_lanes(&self, site: Site, width: u32);
    /// Every lane's `value`. It does not order memory accesses.
    fn exchange(&self, site: Site, value: u64) -> [u64; 32];
}

thread_local! {
    static MACHINE: Cell<Option<&'static dyn Machine>> = const { Cell::new(None) };
}

/// Makes `machine` the hardware of the kernel code that `run` runs.
pub fn with_machine<R>(machine: &(dyn Machine + 'static), run: impl FnOnce() -> R) -> R {
    struct Restore(Option<&'static dyn Machine>);
    impl Drop for Restore {
        fn drop(&mut self) {
            MACHINE.set(self.0);
        }
    }
    // SAFETY: `Restore` takes the reference back before the borrow ends, and no primitive keeps it.
    let _restore = Restore(MACHINE.replace(Some(unsafe { &*std::ptr::from_ref(machine) })));
    run()
}

pub(super) fn machine() -> &'static dyn Machine {
    MACHINE.get().expect("kernel code ran outside the emulator")
}
