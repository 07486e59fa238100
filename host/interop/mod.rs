//! Arrays that other programs describe.

mod arrays;
mod axes;
#[cfg(feature = "ndarray")]
pub mod ndarray;
pub mod untyped;
