//! LU with partial pivoting, LAPACK's `getf2`, and what every elimination shares with it.

#[cfg(any(lu, delayed))]
pub mod attempt;
#[cfg(lu)]
pub mod columns;
#[cfg(delayed)]
pub mod delayed;
#[cfg(any(lu, blocked, delayed, substitution))]
pub mod determinant;
#[cfg(lu)]
pub mod eliminate;
pub mod equilibration;
#[cfg(lu)]
pub mod factors;
pub mod growth;
pub mod pivot;
#[cfg(lu)]
pub mod single;
#[cfg(lu)]
pub mod solve;
#[cfg(lu)]
pub mod store;
#[cfg(lu)]
pub mod substitute;
