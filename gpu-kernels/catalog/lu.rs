//! What is computed from LU factors.

use crate::abi::LuArgs;
use crate::algorithms::lu::Lu;
use crate::entry::catalog;
use crate::layout::team::Lanes;

catalog! {
    /// The solve and the log-determinant.
    LU: LuArgs {
        lu_f32_1   = Lu<f32, Lanes<1, 1>, 1, 1>,   128;
        lu_f32_2   = Lu<f32, Lanes<1, 1>, 2, 2>,    64;
        lu_f32_4   = Lu<f32, Lanes<1, 1>, 4, 4>,    64;
        lu_f32_8   = Lu<f32, Lanes<4, 1>, 2, 8>,    64;
        lu_f32_12  = Lu<f32, Lanes<4, 1>, 3, 12>,   64;
        lu_f32_16  = Lu<f32, Lanes<8, 1>, 2, 16>,   64;
        lu_f32_24  = Lu<f32, Lanes<8, 1>, 3, 24>,   64;
        lu_f32_32  = Lu<f32, Lanes<8, 2>, 4, 16>,   64;
        lu_f32_48  = Lu<f32, Lanes<16, 2>, 3, 24>,  64;
        lu_f32_64  = Lu<f32, Lanes<16, 4>, 4, 16>,  64;
        lu_f32_128 = Lu<f32, Lanes<32, 8>, 4, 16>, 256;
        lu_f64_1   = Lu<f64, Lanes<1, 1>, 1, 1>,   128;
        lu_f64_2   = Lu<f64, Lanes<1, 1>, 2, 2>,    64;
        lu_f64_4   = Lu<f64, Lanes<1, 1>, 4, 4>,    64;
        lu_f64_8   = Lu<f64, Lanes<4, 1>, 2, 8>,    64;
        lu_f64_16  = Lu<f64, Lanes<8, 2>, 2, 8>,    64;
        lu_f64_24  = Lu<f64, Lanes<8, 2>, 3, 12>,   64;
        lu_f64_32  = Lu<f64, Lanes<8, 4>, 4, 8>,    64;
        lu_f64_48  = Lu<f64, Lanes<16, 4>, 3, 12>,  64;
        lu_f64_64  = Lu<f64, Lanes<16, 4>, 4, 16>,  64;
        lu_f64_128 = Lu<f64, Lanes<32, 8>, 4, 16>, 256;
    }
}
