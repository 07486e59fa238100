//! Arrays that other programs describe.

#[cfg(feature = "ndarray")]
pub mod ndarray;
