//! The inverse's gradient.

use crate::abi::{StagedGradientArgs, StripGradientArgs};
use crate::entry::catalog;
use crate::layout::sums::{DoubleSums, HalfSums, ScalarSums};
use crate::layout::team::Lanes;
#[cfg(complex)]
use crate::number::complex::{C64, C128};
use crate::number::{Bf16, F16};
use crate::programs::inverse::gradient::{StagedGradient, StripGradient};

catalog! {
    /// Gradients whose operands fit in shared memory.
    STAGED_GRADIENT: StagedGradientArgs {
        gradient_f32_1         = StagedGradient<ScalarSums<f32, Lanes<1, 1>, 1, 1>>,    64;
        gradient_f32_2         = StagedGradient<ScalarSums<f32, Lanes<1, 1>, 2, 2>>,    64;
        gradient_f32_3         = StagedGradient<ScalarSums<f32, Lanes<1, 1>, 3, 3>>,    64;
        gradient_f32_4         = StagedGradient<ScalarSums<f32, Lanes<1, 1>, 4, 4>>,    64;
        gradient_f32_6         = StagedGradient<ScalarSums<f32, Lanes<2, 1>, 3, 6>>,    64;
        gradient_f32_8         = StagedGradient<ScalarSums<f32, Lanes<2, 1>, 4, 8>>,    64;
        gradient_f32_10        = StagedGradient<ScalarSums<f32, Lanes<2, 2>, 5, 5>>,    64;
        gradient_f32_12        = StagedGradient<ScalarSums<f32, Lanes<2, 2>, 6, 6>>,    64;
        gradient_f32_14        = StagedGradient<ScalarSums<f32, Lanes<2, 2>, 7, 7>>,    32;
        gradient_f32_15        = StagedGradient<ScalarSums<f32, Lanes<4, 1>, 4, 15>>,   32;
        gradient_f32_16        = StagedGradient<ScalarSums<f32, Lanes<4, 2>, 4, 8>>,    64;
        gradient_f32_20        = StagedGradient<ScalarSums<f32, Lanes<4, 2>, 5, 10>>,   32;
        gradient_f32_22        = StagedGradient<ScalarSums<f32, Lanes<4, 2>, 6, 11>>,   32;
        gradient_f32_24        = StagedGradient<ScalarSums<f32, Lanes<4, 2>, 6, 12>>,   32;
        gradient_f32_28        = StagedGradient<ScalarSums<f32, Lanes<4, 4>, 7, 7>>,    64;
        gradient_f32_30        = StagedGradient<ScalarSums<f32, Lanes<8, 2>, 4, 15>>,   32;
        gradient_f32_32        = StagedGradient<ScalarSums<f32, Lanes<8, 4>, 4, 8>>,    64;
        gradient_f32_40        = StagedGradient<ScalarSums<f32, Lanes<8, 4>, 5, 10>>,   64;
        gradient_f32_48        = StagedGradient<ScalarSums<f32, Lanes<8, 4>, 6, 12>>,   64;
        gradient_f32_56        = StagedGradient<ScalarSums<f32, Lanes<8, 8>, 7, 7>>,    64;
        gradient_f32_64        = StagedGradient<ScalarSums<f32, Lanes<8, 8>, 8, 8>>,    64;
        gradient_f32_72x80     = StagedGradient<ScalarSums<f32, Lanes<8, 16>, 9, 5>>,  128;
        gradient_f32_96        = StagedGradient<ScalarSums<f32, Lanes<8, 16>, 12, 6>>, 128;
        gradient_f64_1         = StagedGradient<ScalarSums<f64, Lanes<1, 1>, 1, 1>>,    64;
        gradient_f64_2         = StagedGradient<ScalarSums<f64, Lanes<1, 1>, 2, 2>>,    64;
        gradient_f64_4         = StagedGradient<ScalarSums<f64, Lanes<1, 1>, 4, 4>>,    64;
        gradient_f64_6         = StagedGradient<ScalarSums<f64, Lanes<2, 2>, 3, 3>>,    64;
        gradient_f64_8         = StagedGradient<ScalarSums<f64, Lanes<2, 2>, 4, 4>>,    64;
        gradient_f64_12        = StagedGradient<ScalarSums<f64, Lanes<4, 2>, 3, 6>>,    64;
        gradient_f64_16        = StagedGradient<DoubleSums<1, 1, 1, 2>>,                64;
        gradient_f64_32x24     = StagedGradient<DoubleSums<1, 1, 2, 3>>,                64;
        gradient_f64_32        = StagedGradient<DoubleSums<1, 1, 2, 4>>,                64;
        gradient_f64_48        = StagedGradient<DoubleSums<3, 1, 1, 6>>,                96;
        gradient_f64_64_hopper = StagedGradient<DoubleSums<2, 2, 2, 4, true>>,         128;
        gradient_f64_64        = StagedGradient<DoubleSums<2, 2, 2, 4>>,               128;
        gradient_f64_80_hopper = StagedGradient<DoubleSums<5, 1, 1, 10, true>>,        160;
    } + {
        gradient_c64_2   = StagedGradient<ScalarSums<C64, Lanes<1, 1>, 2, 2>>,   64;
        gradient_c64_4   = StagedGradient<ScalarSums<C64, Lanes<1, 1>, 4, 4>>,   64;
        gradient_c64_8   = StagedGradient<ScalarSums<C64, Lanes<2, 2>, 4, 4>>,   64;
        gradient_c64_16  = StagedGradient<ScalarSums<C64, Lanes<4, 4>, 4, 4>>,   64;
        gradient_c64_24  = StagedGradient<ScalarSums<C64, Lanes<4, 4>, 6, 6>>,   32;
        gradient_c64_32  = StagedGradient<ScalarSums<C64, Lanes<8, 4>, 4, 8>>,   64;
        gradient_c64_64  = StagedGradient<ScalarSums<C64, Lanes<8, 16>, 8, 4>>, 128;
        gradient_c128_2  = StagedGradient<ScalarSums<C128, Lanes<1, 1>, 2, 2>>,  64;
        gradient_c128_4  = StagedGradient<ScalarSums<C128, Lanes<2, 1>, 2, 4>>,  64;
        gradient_c128_8  = StagedGradient<ScalarSums<C128, Lanes<4, 2>, 2, 4>>,  64;
        gradient_c128_16 = StagedGradient<DoubleSums<1, 1, 1, 2, false, C128>>,  64;
        gradient_c128_32 = StagedGradient<DoubleSums<2, 1, 1, 4, false, C128>>,  64;
    }

    /// Gradients of `f16` and `bf16` that nearly fill the tensor cores' blocks.
    HALF_GRADIENT: StagedGradientArgs {
        half_gradient_32 = StagedGradient<ScalarSums<f32, Lanes<8, 4>, 4, 8>, HalfSums<1, 1, 2, 2>>, 64;
    }

    /// Gradients up to n = 128.
    STRIP_GRADIENT: StripGradientArgs {
        strip_f32_64x128        = StripGradient<f32, ScalarSums<f32, Lanes<8, 16>, 8, 8>>,  128;
        strip_f64_32x128_hopper = StripGradient<f64, DoubleSums<1, 4, 2, 4, true>>,         128;
        strip_f64_32x128        = StripGradient<f64, DoubleSums<1, 4, 2, 4>>,               128;
        strip_f16_32x128        = StripGradient<F16, ScalarSums<f32, Lanes<8, 16>, 4, 8>>,  128;
        strip_bf16_32x128       = StripGradient<Bf16, ScalarSums<f32, Lanes<8, 16>, 4, 8>>, 128;
    }
}
