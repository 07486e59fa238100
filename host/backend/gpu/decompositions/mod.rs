//! QR, eigh and the SVD, with what follows from them. They share their work areas and TSQR, and so a plan.

mod exponential;
mod full_rank;
#[cfg(feature = "complex")]
pub mod general;
mod in_memory;
mod large;
mod launch;
pub mod plan;
pub mod qr;
mod stages;
mod tree;
mod tsqr;
mod work_area;
