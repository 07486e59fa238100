//! The operations: their documentation and validation, once for all back ends.

mod cholesky;
mod copy;
mod gradient;
mod inverse;
mod inverse_mixed;
mod matmul;
mod results;
mod run;
mod slogdet;
mod solve;
mod spd_inverse;
mod steps;
mod triangular_inverse;
