//! The operations: their documentation and validation, once for all back ends.

mod cholesky;
mod copy;
mod gradient;
mod inverse;
mod inverse_mixed;
mod matmul;
mod slogdet;
mod solve;
mod spd_inverse;
mod triangular;
mod validate;

pub use copy::Fill;
pub use matmul::{Algorithm, Compute, MatmulOptions};
pub use triangular::{Diagonal, Triangle};
pub(crate) use validate::{check_len, check_order, check_shape};
