//! Solves by substitution.

#[cfg(blocked)]
pub mod diagonal_block;
#[cfg(substitution)]
pub mod streamed;
#[cfg(substitution)]
pub mod substitution;
#[cfg(substitution)]
pub mod tridiagonal;
