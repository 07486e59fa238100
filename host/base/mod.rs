//! Plain values that every layer uses.

pub mod checks;
pub mod description;
pub mod device_kind;
pub mod element;
pub mod error;
pub mod options;
pub mod region;
pub mod shape;
pub mod task;
pub mod threads;
