//! Borrowed matrices with any strides.

mod mutable;
mod shared;

pub use mutable::BatchMut;
pub use shared::BatchRef;
