//! The small steps between calls.

use crate::abi::StepArgs;
use crate::algorithms::steps::Step;
use crate::entry::catalog;

catalog! {
    /// The identity, conversion, and elementwise sums and products.
    STEP: StepArgs {
        step_f32 = Step<f32, 4>, 256;
        step_f64 = Step<f64, 2>, 256;
    }
}
