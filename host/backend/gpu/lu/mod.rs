//! LU with partial pivoting (`getrf`), and from it the solve (`gesv`) and the determinant.

pub mod blocked;
pub mod equilibration;
pub mod factors;
mod growth;
pub mod launch;
pub mod plan;
#[cfg(all(test, any(feature = "emulator", feature = "_cuda")))]
mod tests;
