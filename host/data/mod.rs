//! Devices, and what lives in their memory.

pub mod batch;
pub mod buffer;
pub mod deferred;
pub mod device;
pub mod mixed;
pub mod packed;
pub mod pinned;
pub mod pivots;
#[cfg(feature = "decompositions")]
pub mod ranks;
pub mod status;
pub mod view;
pub mod workspace;
