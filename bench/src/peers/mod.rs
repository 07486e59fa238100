//! Calls to other libraries, which each operation puts together into its peers.

#[cfg(feature = "cpu-peers")]
pub mod cpu;
pub mod cuda;
pub mod libraries;
