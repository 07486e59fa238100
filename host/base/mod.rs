//! Plain values that every layer uses.

pub mod arena;
pub mod checks;
#[cfg(feature = "decompositions")]
pub mod decomposition;
pub mod description;
pub mod device_kind;
pub mod element;
pub mod error;
pub mod graph;
pub mod options;
mod overlap;
pub mod region;
mod reshape;
pub mod shape;
pub mod task;
pub mod threads;
