//! Batches whose matrices differ in size.

pub mod inverse;
pub mod product;
