//! LU, and the steps round it for large matrices.

#[cfg(delayed)]
pub mod delayed;
#[cfg(blocked)]
pub mod determinant;
#[cfg(substitution)]
pub mod diagonal;
#[cfg(blocked)]
pub mod equilibration;
#[cfg(blocked)]
pub mod exchange;
#[cfg(blocked)]
pub mod growth;
#[cfg(lu)]
pub mod on_chip;
#[cfg(blocked)]
pub mod panel;
