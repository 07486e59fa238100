//! Calls to other libraries, which each operation puts together into its peers.

#[cfg(feature = "cpu-peers")]
pub mod cpu;
pub mod cuda;
pub mod cusolver;
#[cfg(feature = "cpu-peers")]
pub mod faer;
pub mod libraries;
