//! The GPU kernels of warpmat.
//!
//! Built for `nvptx64` this is the device code. Built for the host it describes the kernels, and
//! with the feature `emulator` runs the same source on a [`arch::Machine`].
//!
//! Nothing here is marked `#[inline]`: the PTX build inlines every call and unrolls every loop of
//! constant length, which is what keeps the arrays in registers.

#![cfg_attr(target_arch = "nvptx64", no_std)]
#![cfg_attr(
    target_arch = "nvptx64",
    feature(abi_ptx, asm_experimental_arch, link_llvm_intrinsics, stdarch_nvptx)
)]
#![cfg_attr(all(target_arch = "nvptx64", not(llvm_intrinsic_abi)), feature(abi_unadjusted))]
#![cfg_attr(target_arch = "nvptx64", allow(internal_features))]
#![cfg_attr(
    not(any(target_arch = "nvptx64", feature = "emulator")),
    allow(dead_code, unused_imports, reason = "no kernel's body is built")
)]
#![cfg_attr(
    all(target_arch = "nvptx64", complex),
    allow(dead_code, unused_imports, reason = "the real kernels are built apart")
)]

pub mod abi;
pub mod arch;
pub mod catalog;

mod algorithms;
mod entry;
mod layout;
mod number;
mod programs;

#[cfg(all(decomposition, complex, not(target_arch = "nvptx64")))]
pub use algorithms::decompositions::general::on_host::{HostOperands, eig_on_host};

/// The source of a kernel.
trait Program {
    /// The one parameter, from [`abi`].
    type Args;
    const GEOMETRY: abi::Geometry;

    /// The work of one thread.
    ///
    /// # Safety
    ///
    /// `args` must describe live memory that nothing else uses during the launch, and the grid and
    /// shared memory must be those that the host plans for `args` and `GEOMETRY`.
    unsafe fn run(args: &Self::Args);
}
