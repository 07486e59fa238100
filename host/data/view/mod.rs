//! Borrowed matrices with any strides.

mod mutable;
mod parts;
mod shared;
mod untyped;

pub(crate) use self::shared::resolve;
pub use mutable::BatchMut;
pub use shared::BatchRef;
pub use untyped::{Input, Output};
