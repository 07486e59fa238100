//! Solves by substitution.

#[cfg(delayed)]
pub mod panels;
#[cfg(substitution)]
pub mod streamed;
#[cfg(substitution)]
pub mod substitution;
#[cfg(substitution)]
pub mod tridiagonal;
