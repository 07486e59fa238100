//! The operations: their documentation and validation, once for all back ends.

mod cholesky;
mod cholesky_factor;
mod copy;
#[cfg(feature = "decompositions")]
mod decompositions;
mod determinant;
pub(crate) mod explain;
mod factor;
pub(crate) mod fused;
mod gradient;
mod inverse;
mod lu;
mod matmul;
mod mixed;
mod results;
mod run;
mod solve;
mod spd_inverse;
mod spd_solve;
mod steps;
mod triangular_inverse;
mod triangular_solve;
mod tridiagonal_solve;

pub use cholesky_factor::{Cholesky, CholeskyRef};
#[cfg(all(feature = "decompositions", feature = "complex"))]
pub use decompositions::Eig;
#[cfg(feature = "decompositions")]
pub use decompositions::{Eigh, Lstsq, Pinv, Polar, Qr, Svd};
pub use explain::Plan;
pub use factor::Factor;
pub use fused::{Expr, Program, ProgramStatus};
pub use lu::{Lu, LuRef};
pub use triangular_solve::TriangularRef;
