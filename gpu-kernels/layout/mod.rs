//! Where a matrix lies, and which lane holds what.

#[cfg(decomposition)]
pub mod desk;
pub mod image;
#[cfg(any(decomposition, panel_qr))]
pub mod pack;
pub mod stage;
pub mod strided;
pub mod sums;
pub mod team;
pub mod tile;
