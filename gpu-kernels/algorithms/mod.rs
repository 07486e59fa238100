//! What the kernels compute.

pub mod blocked;
pub mod elementwise;
pub mod gradient;
pub mod inverse;
pub mod lu;
pub mod matmul;
pub mod pivot;
pub mod probe;
pub mod triangular;
