//! Compiles warpmat's kernels from Rust to PTX and cubins, and unpacks them at run time.
//!
//! `docs/toolchain.md` in the repository explains the route.

#[cfg(feature = "build")]
pub mod build;
mod compiled;
mod compression;
mod turing;

pub use compiled::{CompiledKernel, Cubin, VARIANTS};
pub use turing::{TURING, for_card};
