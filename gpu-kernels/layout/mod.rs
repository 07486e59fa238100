//! Where a matrix lies, and which lane holds what.

#[cfg(decomposition)]
pub mod desk;
pub mod image;

pub mod stage;
pub mod strided;
pub mod sums;
pub mod team;
pub mod tile;
