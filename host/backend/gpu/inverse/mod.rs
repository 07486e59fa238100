//! The inverse, by Gauss-Jordan or from an LU (`getri`), with its condition number and its gradient.

mod gradient;
mod launch;
pub mod plan;
