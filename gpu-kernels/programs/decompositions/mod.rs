//! QR, eigh and the SVD.

#[cfg(decomposition)]
pub mod exponential;
#[cfg(all(decomposition, complex))]
pub mod general;
#[cfg(decomposition)]
pub mod in_memory;
#[cfg(decomposition)]
pub mod in_registers;
#[cfg(jacobi)]
pub mod jacobi;
#[cfg(large_spectrum)]
pub mod large;
#[cfg(decomposition)]
pub mod large_exponential;
#[cfg(panel_qr)]
pub mod panel_qr;
#[cfg(decomposition)]
pub mod pencil;
#[cfg(decomposition)]
pub mod rank;
#[cfg(qr)]
pub mod tile_qr;
