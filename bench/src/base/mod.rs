//! What needs nothing else of the benchmark.

pub mod cell;
pub mod check;
pub mod matrix;
pub mod memory;
pub mod spectra;
