//! Which kernels have their bodies in this crate.
//!
//! The build script deals them out to crates named `share_3_of_8` and so on, which compile in parallel.

use crate::Program;
use crate::arch::cap_registers;

pub const fn is_in_this_share(id: usize) -> bool {
    match env!("CARGO_CRATE_NAME").as_bytes() {
        [b's', .., share, b'_', b'o', b'f', b'_', shares] => {
            id % (*shares - b'0') as usize == (*share - b'0') as usize
        }
        _ => true,
    }
}

/// A type, because rustc would walk the whole of a kernel that a constant condition leaves out.
pub struct InShare<const BUILT: bool>;

impl InShare<true> {
    pub unsafe fn run<P: Program, const REGISTERS: u32>(args: &P::Args, leave_notes: impl Fn()) {
        cap_registers::<REGISTERS>();
        leave_notes();
        // SAFETY: passed on.
        unsafe { P::run(args) }
    }
}

#[allow(dead_code, reason = "the crate on its own has every kernel")]
impl InShare<false> {
    pub unsafe fn run<P: Program, const REGISTERS: u32>(_: &P::Args, _: impl Fn()) {}
}
