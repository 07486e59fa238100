//! Slow, obvious linear algebra in `f64`, which shares no code with the library.

mod elimination;
mod matrix;
mod number;
mod ratios;

pub use elimination::{inverse, slogdet};
pub use matrix::Matrix;
pub use number::{Type, power_of_two};
pub use ratios::{BOUND, Verdict, below, close, equal, inverse_ratio, probes, residual, rounded_once};
