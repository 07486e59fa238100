//! Where a matrix lies, and which lane holds what.

#[cfg(delayed)]
pub mod delayed;
#[cfg(delayed)]
pub mod line;
#[cfg(any(decomposition, panel_qr))]
pub mod pack;
pub mod stage;
pub mod strided;
pub mod sums;
pub mod team;
pub mod tile;
pub mod view;
#[cfg(decomposition)]
pub mod work_area;
