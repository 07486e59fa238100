//! Where a matrix lies, and which lane holds what.

#[cfg(delayed)]
pub mod delayed;
#[cfg(delayed)]
pub mod line;
#[cfg(any(decomposition, large_spectrum, panel_qr))]
pub mod pack;
#[cfg(any(decomposition, large_spectrum))]
pub mod record;
pub mod stage;
pub mod strided;
pub mod sums;
pub mod team;
pub mod tile;
pub mod view;
#[cfg(any(decomposition, large_spectrum))]
pub mod work_area;
