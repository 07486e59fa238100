//! Where a matrix lies while it is computed on, and how it gets there.

pub mod half_floats;
pub mod matrices;
pub mod memory;
pub mod runs;
pub mod stored;
pub mod tile;
pub mod view;
