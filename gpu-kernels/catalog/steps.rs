//! The small steps between calls.

use crate::abi::StepArgs;
use crate::entry::catalog;
#[cfg(complex)]
use crate::number::complex::{C64, C128};
use crate::programs::elementwise::steps::Step;

catalog! {
    /// The identity, conversion, and elementwise sums and products.
    STEP: StepArgs {
        step_f32 = Step<f32, 4>, 256;
        step_f64 = Step<f64, 2>, 256;
    } + {
        step_c64  = Step<C64, 1>,  256;
        step_c128 = Step<C128, 1>, 256;
    }
}
