//! The types that kernels compute in.

pub mod real;
