//! Batches whose matrices differ in size.

mod inverse;
mod placed;
mod product;

pub use inverse::{MixedInverse, Or};
pub use placed::MovePlaced;
pub use product::MixedProduct;
