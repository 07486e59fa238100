//! The tuning table: each kernel's tile shape, its threads a block, and its cap on registers a thread.
//!
//! `Lanes<D, A>, R, C` is a team of D by A lanes with R by C elements each. The host takes the
//! first kernel of a list that fits the problem and the card, so each list runs from small to large.
//!
//! A kernel that spills, for sm_80 or sm_90, ends with its reason. "occupancy": a higher cap would
//! cost each scheduler a warp. "register limit": there is no higher cap. "speed": this cap was timed
//! fastest. A cap just below a round one gives the same occupancy, and another choice of registers.

use super::catalog;
#[cfg(not(target_arch = "nvptx64"))]
use crate::Program;
use crate::abi::*;
use crate::algorithms::blocked::{
    ColumnMeans, Condition, Exchange, LogDeterminant, Panel, PanelExchange, Substitute,
};
use crate::algorithms::elementwise::{Copy, Scan};
use crate::algorithms::gradient::{SpanGradient, StripGradient};
use crate::algorithms::inverse::Inverse;
use crate::algorithms::lu::Lu;
use crate::algorithms::matmul::{Naive, SpanProduct, Thin, TiledProduct};
use crate::algorithms::probe::Probe;
use crate::algorithms::triangular::{Triangular, UnstagedCholesky};
use crate::layout::sums::{DoubleSums, HalfSums, ScalarSums};
use crate::layout::team::Lanes;
use crate::number::real::{Bf16, F16};

catalog! {
    /// Gauss-Jordan.
    INVERSE: InverseArgs {
        inverse_f32_1   = Inverse<f32, Lanes<1, 1>, 1, 1>,   128,  32;
        inverse_f32_2   = Inverse<f32, Lanes<1, 1>, 2, 2>,    64,  40;
        inverse_f32_3   = Inverse<f32, Lanes<1, 1>, 3, 3>,    64,  56;
        inverse_f32_4   = Inverse<f32, Lanes<1, 1>, 4, 4>,    64,  72;
        inverse_f32_5   = Inverse<f32, Lanes<1, 1>, 5, 5>,    64,  96;
        inverse_f32_6   = Inverse<f32, Lanes<2, 1>, 3, 6>,    64,  56;
        inverse_f32_8   = Inverse<f32, Lanes<2, 1>, 4, 8>,    32,  84;
        inverse_f32_10  = Inverse<f32, Lanes<2, 1>, 5, 10>,   32, 128;
        inverse_f32_12  = Inverse<f32, Lanes<4, 1>, 3, 12>,   64,  96;
        inverse_f32_13  = Inverse<f32, Lanes<4, 1>, 4, 13>,   32, 128;
        inverse_f32_14  = Inverse<f32, Lanes<4, 1>, 4, 14>,   32, 128;
        inverse_f32_16  = Inverse<f32, Lanes<4, 1>, 4, 16>,   32, 128;
        inverse_f32_18  = Inverse<f32, Lanes<4, 1>, 5, 18>,   32, 168;
        inverse_f32_20  = Inverse<f32, Lanes<4, 1>, 5, 20>,   32, 168;
        inverse_f32_22  = Inverse<f32, Lanes<8, 1>, 3, 22>,   32, 112, "speed";
        inverse_f32_24  = Inverse<f32, Lanes<8, 1>, 3, 24>,   32, 128, "occupancy";
        inverse_f32_26  = Inverse<f32, Lanes<16, 1>, 2, 26>,  32,  94, "speed";
        inverse_f32_27  = Inverse<f32, Lanes<16, 1>, 2, 27>,  32,  96, "occupancy";
        inverse_f32_28  = Inverse<f32, Lanes<16, 1>, 2, 28>,  32,  96, "occupancy";
        inverse_f32_30  = Inverse<f32, Lanes<16, 1>, 2, 30>,  32, 128;
        inverse_f32_32  = Inverse<f32, Lanes<16, 1>, 2, 32>,  32, 116, "speed";
        inverse_f32_40  = Inverse<f32, Lanes<8, 4>, 5, 10>,   64, 128;
        inverse_f32_48  = Inverse<f32, Lanes<16, 2>, 3, 24>,  64, 168;
        inverse_f32_56  = Inverse<f32, Lanes<16, 2>, 4, 28>,  32, 158, "speed";
        inverse_f32_64  = Inverse<f32, Lanes<16, 4>, 4, 16>,  64, 116;
        inverse_f32_80  = Inverse<f32, Lanes<16, 4>, 5, 20>,  64, 168;
        inverse_f32_96  = Inverse<f32, Lanes<32, 4>, 3, 24>, 128, 122, "speed";
        inverse_f32_128 = Inverse<f32, Lanes<32, 8>, 4, 16>, 256, 123;
        inverse_f64_1   = Inverse<f64, Lanes<1, 1>, 1, 1>,   128,  40;
        inverse_f64_2   = Inverse<f64, Lanes<1, 1>, 2, 2>,    64,  64;
        inverse_f64_3   = Inverse<f64, Lanes<1, 1>, 3, 3>,    64,  80;
        inverse_f64_4   = Inverse<f64, Lanes<1, 1>, 4, 4>,    64, 128;
        inverse_f64_6   = Inverse<f64, Lanes<2, 1>, 3, 6>,    64,  96;
        inverse_f64_8   = Inverse<f64, Lanes<4, 1>, 2, 8>,    64,  96;
        inverse_f64_10  = Inverse<f64, Lanes<4, 1>, 3, 10>,   32, 128;
        inverse_f64_12  = Inverse<f64, Lanes<4, 1>, 3, 12>,   32, 168;
        inverse_f64_14  = Inverse<f64, Lanes<8, 1>, 2, 14>,   32, 128;
        inverse_f64_16  = Inverse<f64, Lanes<8, 1>, 2, 16>,   32, 128, "occupancy";
        inverse_f64_18  = Inverse<f64, Lanes<8, 1>, 3, 18>,   32, 168, "occupancy";
        inverse_f64_20  = Inverse<f64, Lanes<8, 1>, 3, 20>,   32, 255;
        inverse_f64_24  = Inverse<f64, Lanes<8, 1>, 3, 24>,   32, 255;
        inverse_f64_26  = Inverse<f64, Lanes<16, 2>, 2, 13>,  32, 123, "speed";
        inverse_f64_28  = Inverse<f64, Lanes<16, 2>, 2, 14>,  32, 125, "speed";
        inverse_f64_32  = Inverse<f64, Lanes<16, 2>, 2, 16>,  32, 128, "occupancy";
        inverse_f64_40  = Inverse<f64, Lanes<8, 4>, 5, 10>,   64, 255;
        inverse_f64_48  = Inverse<f64, Lanes<16, 4>, 3, 12>,  64, 168;
        inverse_f64_64  = Inverse<f64, Lanes<16, 4>, 4, 16>,  64, 231;
        inverse_f64_80  = Inverse<f64, Lanes<16, 8>, 5, 10>, 128, 168, "occupancy";
        inverse_f64_96  = Inverse<f64, Lanes<32, 8>, 3, 12>, 256, 128, "occupancy";
        inverse_f64_128 = Inverse<f64, Lanes<32, 8>, 4, 16>, 256, 255;
    }

    /// Cholesky, the triangular inverse and the positive definite inverse.
    TRIANGULAR: TriangularArgs {
        triangular_f32_1   = Triangular<f32, Lanes<1, 1>, 1, 1>,    64,  32;
        triangular_f32_2   = Triangular<f32, Lanes<1, 1>, 2, 2>,    64,  40;
        triangular_f32_3   = Triangular<f32, Lanes<1, 1>, 3, 3>,    64,  56;
        triangular_f32_4   = Triangular<f32, Lanes<1, 1>, 4, 4>,    64,  64;
        triangular_f32_6   = Triangular<f32, Lanes<1, 1>, 6, 6>,    64,  80;
        triangular_f32_8   = Triangular<f32, Lanes<2, 1>, 4, 8>,    64,  80;
        triangular_f32_12  = Triangular<f32, Lanes<2, 1>, 6, 12>,   64,  96;
        triangular_f32_16  = Triangular<f32, Lanes<4, 1>, 4, 16>,   64,  80, "occupancy";
        triangular_f32_20  = Triangular<f32, Lanes<4, 1>, 5, 20>,   32, 128;
        triangular_f32_24  = Triangular<f32, Lanes<4, 2>, 6, 12>,   64, 128;
        triangular_f32_28  = Triangular<f32, Lanes<4, 2>, 7, 14>,   32, 128;
        triangular_f32_32  = Triangular<f32, Lanes<4, 2>, 8, 16>,   32, 156;
        triangular_f32_36  = Triangular<f32, Lanes<4, 2>, 9, 18>,   32, 168;
        triangular_f32_40  = Triangular<f32, Lanes<4, 4>, 10, 10>,  32, 128;
        triangular_f32_48  = Triangular<f32, Lanes<4, 4>, 12, 12>,  32, 168;
        triangular_f32_56  = Triangular<f32, Lanes<8, 4>, 7, 14>,   32, 128;
        triangular_f32_64  = Triangular<f32, Lanes<8, 4>, 8, 16>,   32, 152;
        triangular_f32_72  = Triangular<f32, Lanes<8, 4>, 9, 18>,   32, 168;
        triangular_f32_96  = Triangular<f32, Lanes<8, 8>, 12, 12>,  64, 168;
        triangular_f32_128 = Triangular<f32, Lanes<16, 8>, 8, 16>, 128, 168;
        triangular_f64_1   = Triangular<f64, Lanes<1, 1>, 1, 1>,    64,  40;
        triangular_f64_2   = Triangular<f64, Lanes<1, 1>, 2, 2>,    64,  64;
        triangular_f64_3   = Triangular<f64, Lanes<1, 1>, 3, 3>,    64,  80;
        triangular_f64_4   = Triangular<f64, Lanes<1, 1>, 4, 4>,    64,  96;
        triangular_f64_6   = Triangular<f64, Lanes<2, 1>, 3, 6>,    64,  96;
        triangular_f64_8   = Triangular<f64, Lanes<4, 1>, 2, 8>,    64,  80;
        triangular_f64_10  = Triangular<f64, Lanes<4, 1>, 3, 10>,   32,  96;
        triangular_f64_12  = Triangular<f64, Lanes<4, 1>, 3, 12>,   64, 128;
        triangular_f64_16  = Triangular<f64, Lanes<4, 1>, 4, 16>,   32, 128, "occupancy";
        triangular_f64_20  = Triangular<f64, Lanes<4, 1>, 5, 20>,   32, 168;
        triangular_f64_24  = Triangular<f64, Lanes<4, 2>, 6, 12>,   32, 168;
        triangular_f64_28  = Triangular<f64, Lanes<4, 4>, 7, 7>,    32, 128, "occupancy";
        triangular_f64_32  = Triangular<f64, Lanes<4, 4>, 8, 8>,    32, 168;
        triangular_f64_36  = Triangular<f64, Lanes<4, 4>, 9, 9>,    32, 168, "occupancy";
        triangular_f64_40  = Triangular<f64, Lanes<4, 4>, 10, 10>,  32, 255;
        triangular_f64_48  = Triangular<f64, Lanes<8, 4>, 6, 12>,   32, 168;
        triangular_f64_56  = Triangular<f64, Lanes<8, 4>, 7, 14>,   32, 255;
        triangular_f64_64  = Triangular<f64, Lanes<8, 4>, 8, 16>,   32, 255;
        triangular_f64_72  = Triangular<f64, Lanes<8, 4>, 9, 18>,   32, 255, "register limit";
        triangular_f64_96  = Triangular<f64, Lanes<8, 8>, 12, 12>,  64, 255, "register limit";
        triangular_f64_128 = Triangular<f64, Lanes<16, 8>, 8, 16>, 128, 255;
    }

    /// Packed triangles have half the bytes to hide their arithmetic behind, and so repay longer code.
    PACKED: TriangularArgs {
        packed_f32_24  = Triangular<f32, Lanes<4, 1>, 6, 24, true>,   32, 168;
        packed_f32_26  = Triangular<f32, Lanes<4, 1>, 7, 26, true>,   32, 168;
        packed_f32_28  = Triangular<f32, Lanes<8, 1>, 4, 28, true>,   32, 128;
        packed_f32_32  = Triangular<f32, Lanes<8, 1>, 4, 32, true>,   32, 128;
        packed_f32_128 = Triangular<f32, Lanes<8, 8>, 16, 16, true>,  64, 255;
        packed_f64_24  = Triangular<f64, Lanes<8, 1>, 3, 24, true>,   32, 168;
        packed_f64_28  = Triangular<f64, Lanes<8, 1>, 4, 28, true>,   32, 255;
        packed_f64_32  = Triangular<f64, Lanes<8, 1>, 4, 32, true>,   32, 255;
    }

    /// Cholesky of matrices whose image would leave no room for a second block on their processor.
    UNSTAGED: UnstagedArgs {
        unstaged_f64_128 = UnstagedCholesky<f64, Lanes<16, 8>, 8, 16>, 128, 255;
    }

    /// The solve and the log-determinant.
    LU: LuArgs {
        lu_f32_1   = Lu<f32, Lanes<1, 1>, 1, 1>,   128,  48;
        lu_f32_2   = Lu<f32, Lanes<1, 1>, 2, 2>,    64,  64;
        lu_f32_4   = Lu<f32, Lanes<1, 1>, 4, 4>,    64,  80;
        lu_f32_8   = Lu<f32, Lanes<4, 1>, 2, 8>,    64,  80;
        lu_f32_12  = Lu<f32, Lanes<4, 1>, 3, 12>,   64, 128;
        lu_f32_16  = Lu<f32, Lanes<8, 1>, 2, 16>,   64,  96;
        lu_f32_24  = Lu<f32, Lanes<8, 1>, 3, 24>,   64, 168;
        lu_f32_32  = Lu<f32, Lanes<8, 2>, 4, 16>,   64, 148;
        lu_f32_48  = Lu<f32, Lanes<16, 2>, 3, 24>,  64, 168;
        lu_f32_64  = Lu<f32, Lanes<16, 4>, 4, 16>,  64, 168;
        lu_f32_128 = Lu<f32, Lanes<32, 8>, 4, 16>, 256, 128;
        lu_f64_1   = Lu<f64, Lanes<1, 1>, 1, 1>,   128,  64;
        lu_f64_2   = Lu<f64, Lanes<1, 1>, 2, 2>,    64,  56;
        lu_f64_4   = Lu<f64, Lanes<1, 1>, 4, 4>,    64, 128;
        lu_f64_8   = Lu<f64, Lanes<4, 1>, 2, 8>,    64, 128;
        lu_f64_16  = Lu<f64, Lanes<8, 2>, 2, 8>,    64, 128;
        lu_f64_24  = Lu<f64, Lanes<8, 2>, 3, 12>,   64, 168;
        lu_f64_32  = Lu<f64, Lanes<8, 4>, 4, 8>,    64, 168;
        lu_f64_48  = Lu<f64, Lanes<16, 4>, 3, 12>,  64, 168;
        lu_f64_64  = Lu<f64, Lanes<16, 4>, 4, 16>,  64, 255;
        lu_f64_128 = Lu<f64, Lanes<32, 8>, 4, 16>, 256, 255;
    }

    /// Products whose operands fit in shared memory.
    SPAN_PRODUCT: SpanProductArgs {
        product_f32_1         = SpanProduct<f32, ScalarSums<f32, Lanes<1, 1>, 1, 1>>,    64,  40;
        product_f32_2         = SpanProduct<f32, ScalarSums<f32, Lanes<1, 1>, 2, 2>>,    64,  48;
        product_f32_3         = SpanProduct<f32, ScalarSums<f32, Lanes<1, 1>, 3, 3>>,    64,  64;
        product_f32_4         = SpanProduct<f32, ScalarSums<f32, Lanes<1, 1>, 4, 4>>,    64,  80;
        product_f32_16x1      = SpanProduct<f32, ScalarSums<f32, Lanes<4, 1>, 4, 1>>,    64,  64;
        product_f32_6         = SpanProduct<f32, ScalarSums<f32, Lanes<2, 2>, 3, 3>>,    64,  64;
        product_f32_8         = SpanProduct<f32, ScalarSums<f32, Lanes<2, 2>, 4, 4>>,    64,  96;
        product_f32_64x1      = SpanProduct<f32, ScalarSums<f32, Lanes<16, 1>, 4, 1>>,   64,  64;
        product_f32_12        = SpanProduct<f32, ScalarSums<f32, Lanes<4, 2>, 3, 6>>,    64,  80;
        product_f32_16        = SpanProduct<f32, ScalarSums<f32, Lanes<4, 4>, 4, 4>>,    64,  96;
        product_f32_64x4      = SpanProduct<f32, ScalarSums<f32, Lanes<16, 1>, 4, 4>>,   64,  80;
        product_f32_20        = SpanProduct<f32, ScalarSums<f32, Lanes<4, 4>, 5, 5>>,    64,  80;
        product_f32_24        = SpanProduct<f32, ScalarSums<f32, Lanes<4, 4>, 6, 6>>,    64,  96;
        product_f32_28        = SpanProduct<f32, ScalarSums<f32, Lanes<4, 4>, 7, 7>>,    64, 128;
        product_f32_32        = SpanProduct<f32, ScalarSums<f32, Lanes<4, 4>, 8, 8>>,    64, 128;
        product_f32_40        = SpanProduct<f32, ScalarSums<f32, Lanes<8, 4>, 5, 10>>,   64, 128;
        product_f32_48        = SpanProduct<f32, ScalarSums<f32, Lanes<8, 4>, 6, 12>>,   64, 168;
        product_f32_56        = SpanProduct<f32, ScalarSums<f32, Lanes<8, 8>, 7, 7>>,    64, 116;
        product_f32_64        = SpanProduct<f32, ScalarSums<f32, Lanes<8, 8>, 8, 8>>,    64, 127;
        product_f32_72x80     = SpanProduct<f32, ScalarSums<f32, Lanes<8, 16>, 9, 5>>,  128, 128;
        product_f32_96        = SpanProduct<f32, ScalarSums<f32, Lanes<8, 16>, 12, 6>>, 128, 156;
        product_f64_1         = SpanProduct<f64, ScalarSums<f64, Lanes<1, 1>, 1, 1>>,    64,  40;
        product_f64_2         = SpanProduct<f64, ScalarSums<f64, Lanes<1, 1>, 2, 2>>,    64,  48;
        product_f64_3         = SpanProduct<f64, ScalarSums<f64, Lanes<1, 1>, 3, 3>>,    64,  64;
        product_f64_4         = SpanProduct<f64, ScalarSums<f64, Lanes<1, 1>, 4, 4>>,    64,  80;
        product_f64_16x1      = SpanProduct<f64, ScalarSums<f64, Lanes<4, 1>, 4, 1>>,    64,  64;
        product_f64_6         = SpanProduct<f64, ScalarSums<f64, Lanes<2, 2>, 3, 3>>,    64,  64;
        product_f64_8         = SpanProduct<f64, ScalarSums<f64, Lanes<2, 2>, 4, 4>>,    64,  80;
        product_f64_64x1      = SpanProduct<f64, ScalarSums<f64, Lanes<16, 1>, 4, 1>>,   64,  64;
        product_f64_12        = SpanProduct<f64, ScalarSums<f64, Lanes<4, 2>, 3, 6>>,    64,  96;
        product_f64_16        = SpanProduct<f64, DoubleSums<1, 1, 1, 2>>,                64,  64;
        product_f64_64x4      = SpanProduct<f64, ScalarSums<f64, Lanes<16, 1>, 4, 4>>,   64,  80;
        product_f64_32x24     = SpanProduct<f64, DoubleSums<1, 1, 2, 3>>,                64, 128;
        product_f64_32        = SpanProduct<f64, DoubleSums<1, 1, 2, 4>>,                64, 128;
        product_f64_48        = SpanProduct<f64, DoubleSums<3, 1, 1, 6>>,                96, 128;
        product_f64_64_hopper = SpanProduct<f64, DoubleSums<2, 2, 2, 4, true>>,         128, 128;
        product_f64_64        = SpanProduct<f64, DoubleSums<2, 2, 2, 4>>,               128, 128;
        product_f64_80_hopper = SpanProduct<f64, DoubleSums<5, 1, 1, 10, true>>,        160, 158;
        product_f16_1         = SpanProduct<F16, ScalarSums<f32, Lanes<1, 1>, 1, 1>>,    64,  40;
        product_f16_2         = SpanProduct<F16, ScalarSums<f32, Lanes<1, 1>, 2, 2>>,    64,  48;
        product_f16_3         = SpanProduct<F16, ScalarSums<f32, Lanes<1, 1>, 3, 3>>,    64,  64;
        product_f16_4         = SpanProduct<F16, ScalarSums<f32, Lanes<1, 1>, 4, 4>>,    64,  80;
        product_f16_16x1      = SpanProduct<F16, ScalarSums<f32, Lanes<4, 1>, 4, 1>>,    64,  64;
        product_f16_6         = SpanProduct<F16, ScalarSums<f32, Lanes<2, 2>, 3, 3>>,    64,  64;
        product_f16_8         = SpanProduct<F16, ScalarSums<f32, Lanes<2, 2>, 4, 4>>,    64,  96;
        product_f16_10        = SpanProduct<F16, ScalarSums<f32, Lanes<2, 1>, 5, 10>>,   32, 128;
        product_f16_64x1      = SpanProduct<F16, ScalarSums<f32, Lanes<16, 1>, 4, 1>>,   64,  64;
        product_f16_12        = SpanProduct<F16, ScalarSums<f32, Lanes<2, 2>, 6, 6>>,    64, 128;
        product_f16_16        = SpanProduct<F16, HalfSums<1, 1, 1, 1>>,                  64,  64;
        product_f16_64x4      = SpanProduct<F16, ScalarSums<f32, Lanes<16, 1>, 4, 4>>,   64,  80;
        product_f16_18        = SpanProduct<F16, ScalarSums<f32, Lanes<4, 2>, 5, 9>>,    32,  96, "occupancy";
        product_f16_20        = SpanProduct<F16, ScalarSums<f32, Lanes<4, 2>, 5, 10>>,   32, 118;
        product_f16_32        = SpanProduct<F16, HalfSums<1, 1, 2, 2>>,                  64, 128;
        product_f16_48        = SpanProduct<F16, HalfSums<1, 1, 3, 3>>,                  64, 168;
        product_f16_64        = SpanProduct<F16, HalfSums<2, 2, 2, 2>>,                 128,  72;
        product_f16_96        = SpanProduct<F16, HalfSums<2, 2, 3, 3>>,                 128, 144;
        product_f16_128       = SpanProduct<F16, HalfSums<2, 4, 4, 2>>,                 256, 128;
        product_bf16_1        = SpanProduct<Bf16, ScalarSums<f32, Lanes<1, 1>, 1, 1>>,   64,  40;
        product_bf16_2        = SpanProduct<Bf16, ScalarSums<f32, Lanes<1, 1>, 2, 2>>,   64,  48;
        product_bf16_3        = SpanProduct<Bf16, ScalarSums<f32, Lanes<1, 1>, 3, 3>>,   64,  64;
        product_bf16_4        = SpanProduct<Bf16, ScalarSums<f32, Lanes<1, 1>, 4, 4>>,   64,  80;
        product_bf16_16x1     = SpanProduct<Bf16, ScalarSums<f32, Lanes<4, 1>, 4, 1>>,   64,  64;
        product_bf16_6        = SpanProduct<Bf16, ScalarSums<f32, Lanes<2, 2>, 3, 3>>,   64,  64;
        product_bf16_8        = SpanProduct<Bf16, ScalarSums<f32, Lanes<2, 2>, 4, 4>>,   64,  96;
        product_bf16_10       = SpanProduct<Bf16, ScalarSums<f32, Lanes<2, 1>, 5, 10>>,  32, 128;
        product_bf16_64x1     = SpanProduct<Bf16, ScalarSums<f32, Lanes<16, 1>, 4, 1>>,  64,  64;
        product_bf16_12       = SpanProduct<Bf16, ScalarSums<f32, Lanes<2, 2>, 6, 6>>,   64, 128;
        product_bf16_16       = SpanProduct<Bf16, HalfSums<1, 1, 1, 1>>,                 64,  64;
        product_bf16_64x4     = SpanProduct<Bf16, ScalarSums<f32, Lanes<16, 1>, 4, 4>>,  64,  80;
        product_bf16_18       = SpanProduct<Bf16, ScalarSums<f32, Lanes<4, 2>, 5, 9>>,   32,  96, "occupancy";
        product_bf16_20       = SpanProduct<Bf16, ScalarSums<f32, Lanes<4, 2>, 5, 10>>,  32, 124;
        product_bf16_32       = SpanProduct<Bf16, HalfSums<1, 1, 2, 2>>,                 64, 128;
        product_bf16_48       = SpanProduct<Bf16, HalfSums<1, 1, 3, 3>>,                 64, 168;
        product_bf16_64       = SpanProduct<Bf16, HalfSums<2, 2, 2, 2>>,                128,  72;
        product_bf16_96       = SpanProduct<Bf16, HalfSums<2, 2, 3, 3>>,                128, 156;
        product_bf16_128      = SpanProduct<Bf16, HalfSums<2, 4, 4, 2>>,                256, 128;
    }

    /// Larger products. The host takes the tile that wastes least.
    TILED_PRODUCT: ProductArgs {
        tiled_f32_32        = TiledProduct<f32, ScalarSums<f32, Lanes<8, 8>, 4, 4>>,    64,  96;
        tiled_f32_128x16    = TiledProduct<f32, ScalarSums<f32, Lanes<16, 4>, 8, 4>>,   64, 128;
        tiled_f32_64        = TiledProduct<f32, ScalarSums<f32, Lanes<8, 8>, 8, 8>>,    64, 168;
        tiled_f32_128       = TiledProduct<f32, ScalarSums<f32, Lanes<16, 8>, 8, 16>>, 128, 255, "register limit";
        tiled_f64_32        = TiledProduct<f64, DoubleSums<2, 1, 1, 4>>,                64,  96;
        tiled_f64_128x16    = TiledProduct<f64, DoubleSums<4, 1, 2, 2>>,               128, 128;
        tiled_f64_64_hopper = TiledProduct<f64, DoubleSums<2, 2, 2, 4, true>>,         128, 168;
        tiled_f64_64        = TiledProduct<f64, DoubleSums<2, 2, 2, 4>>,               128, 168;
        tiled_f16_32        = TiledProduct<F16, HalfSums<2, 1, 1, 2>>,                  64,  96;
        tiled_f16_128x16    = TiledProduct<F16, HalfSums<4, 1, 2, 1>>,                 128, 128;
        tiled_f16_64        = TiledProduct<F16, HalfSums<2, 2, 2, 2>>,                 128, 128;
        tiled_f16_128       = TiledProduct<F16, HalfSums<2, 2, 4, 4>>,                 128, 255, "register limit";
        tiled_bf16_32       = TiledProduct<Bf16, HalfSums<2, 1, 1, 2>>,                 64,  96;
        tiled_bf16_128x16   = TiledProduct<Bf16, HalfSums<4, 1, 2, 1>>,                128, 128;
        tiled_bf16_64       = TiledProduct<Bf16, HalfSums<2, 2, 2, 2>>,                128, 128;
        tiled_bf16_128      = TiledProduct<Bf16, HalfSums<2, 2, 4, 4>>,                128, 255, "register limit";
    }

    /// Products with very few rows or columns.
    THIN_PRODUCT: ProductArgs {
        thin_f32  = Thin<f32>,  128,  96;
        thin_f64  = Thin<f64>,  128,  64;
        thin_f16  = Thin<F16>,  128,  96;
        thin_bf16 = Thin<Bf16>, 128,  96;
    }

    /// Products in a fixed order.
    NAIVE_PRODUCT: ProductArgs {
        naive_f32  = Naive<f32>,  128,  64;
        naive_f64  = Naive<f64>,  128,  64;
        naive_f16  = Naive<F16>,  128,  64;
        naive_bf16 = Naive<Bf16>, 128,  64;
    }

    /// Gradients whose operands fit in shared memory.
    SPAN_GRADIENT: SpanGradientArgs {
        gradient_f32_1         = SpanGradient<ScalarSums<f32, Lanes<1, 1>, 1, 1>>,    64,  40;
        gradient_f32_2         = SpanGradient<ScalarSums<f32, Lanes<1, 1>, 2, 2>>,    64,  48;
        gradient_f32_3         = SpanGradient<ScalarSums<f32, Lanes<1, 1>, 3, 3>>,    64,  64;
        gradient_f32_4         = SpanGradient<ScalarSums<f32, Lanes<1, 1>, 4, 4>>,    64,  80;
        gradient_f32_6         = SpanGradient<ScalarSums<f32, Lanes<2, 1>, 3, 6>>,    64,  80;
        gradient_f32_8         = SpanGradient<ScalarSums<f32, Lanes<2, 1>, 4, 8>>,    64, 128;
        gradient_f32_10        = SpanGradient<ScalarSums<f32, Lanes<2, 2>, 5, 5>>,    64,  80;
        gradient_f32_12        = SpanGradient<ScalarSums<f32, Lanes<2, 2>, 6, 6>>,    64,  89;
        gradient_f32_14        = SpanGradient<ScalarSums<f32, Lanes<2, 2>, 7, 7>>,    32, 128;
        gradient_f32_15        = SpanGradient<ScalarSums<f32, Lanes<4, 1>, 4, 15>>,   32, 122;
        gradient_f32_16        = SpanGradient<ScalarSums<f32, Lanes<4, 2>, 4, 8>>,    64,  96;
        gradient_f32_20        = SpanGradient<ScalarSums<f32, Lanes<4, 2>, 5, 10>>,   32, 128;
        gradient_f32_22        = SpanGradient<ScalarSums<f32, Lanes<4, 2>, 6, 11>>,   32, 128, "occupancy";
        gradient_f32_24        = SpanGradient<ScalarSums<f32, Lanes<4, 2>, 6, 12>>,   32, 128, "occupancy";
        gradient_f32_28        = SpanGradient<ScalarSums<f32, Lanes<4, 4>, 7, 7>>,    64, 128;
        gradient_f32_30        = SpanGradient<ScalarSums<f32, Lanes<8, 2>, 4, 15>>,   32, 126, "speed";
        gradient_f32_32        = SpanGradient<ScalarSums<f32, Lanes<8, 4>, 4, 8>>,    64,  75, "speed";
        gradient_f32_40        = SpanGradient<ScalarSums<f32, Lanes<8, 4>, 5, 10>>,   64, 116;
        gradient_f32_48        = SpanGradient<ScalarSums<f32, Lanes<8, 4>, 6, 12>>,   64, 168;
        gradient_f32_56        = SpanGradient<ScalarSums<f32, Lanes<8, 8>, 7, 7>>,    64, 168;
        gradient_f32_64        = SpanGradient<ScalarSums<f32, Lanes<8, 8>, 8, 8>>,    64, 168, "occupancy";
        gradient_f32_72x80     = SpanGradient<ScalarSums<f32, Lanes<8, 16>, 9, 5>>,  128, 154;
        gradient_f32_96        = SpanGradient<ScalarSums<f32, Lanes<8, 16>, 12, 6>>, 128, 168, "occupancy";
        gradient_f64_1         = SpanGradient<ScalarSums<f64, Lanes<1, 1>, 1, 1>>,    64,  40;
        gradient_f64_2         = SpanGradient<ScalarSums<f64, Lanes<1, 1>, 2, 2>>,    64,  48;
        gradient_f64_3         = SpanGradient<ScalarSums<f64, Lanes<1, 1>, 3, 3>>,    64,  64;
        gradient_f64_4         = SpanGradient<ScalarSums<f64, Lanes<1, 1>, 4, 4>>,    64,  80;
        gradient_f64_6         = SpanGradient<ScalarSums<f64, Lanes<2, 2>, 3, 3>>,    64,  64;
        gradient_f64_8         = SpanGradient<ScalarSums<f64, Lanes<2, 2>, 4, 4>>,    64,  80;
        gradient_f64_12        = SpanGradient<ScalarSums<f64, Lanes<4, 2>, 3, 6>>,    64,  96;
        gradient_f64_16        = SpanGradient<DoubleSums<1, 1, 1, 2>>,                64,  80;
        gradient_f64_32x24     = SpanGradient<DoubleSums<1, 1, 2, 3>>,                64, 128;
        gradient_f64_32        = SpanGradient<DoubleSums<1, 1, 2, 4>>,                64, 128;
        gradient_f64_48        = SpanGradient<DoubleSums<3, 1, 1, 6>>,                96, 104;
        gradient_f64_64_hopper = SpanGradient<DoubleSums<2, 2, 2, 4, true>>,         128, 128;
        gradient_f64_64        = SpanGradient<DoubleSums<2, 2, 2, 4>>,               128, 128;
        gradient_f64_80_hopper = SpanGradient<DoubleSums<5, 1, 1, 10, true>>,        160, 168;
    }

    /// Gradients of `f16` and `bf16` that nearly fill the tensor cores' blocks.
    HALF_GRADIENT: SpanGradientArgs {
        half_gradient_32 = SpanGradient<ScalarSums<f32, Lanes<8, 4>, 4, 8>, HalfSums<1, 1, 2, 2>>, 64, 74, "speed";
    }

    /// Gradients up to n = 128.
    STRIP_GRADIENT: StripGradientArgs {
        strip_f32_64x128        = StripGradient<f32, ScalarSums<f32, Lanes<8, 16>, 8, 8>>,  128, 168;
        strip_f64_32x128_hopper = StripGradient<f64, DoubleSums<1, 4, 2, 4, true>>,         128, 168;
        strip_f64_32x128        = StripGradient<f64, DoubleSums<1, 4, 2, 4>>,               128, 168;
        strip_f16_32x128        = StripGradient<F16, ScalarSums<f32, Lanes<8, 16>, 4, 8>>,  128, 128;
        strip_bf16_32x128       = StripGradient<Bf16, ScalarSums<f32, Lanes<8, 16>, 4, 8>>, 128, 128;
    }

    /// Copies, packing and conversion.
    COPY: CopyArgs {
        copy_f32 = Copy<f32>, 256,  80;
        copy_f64 = Copy<f64>, 256,  80;
    }

    /// The check of a blocked result.
    SCAN: ScanArgs {
        scan_f32 = Scan<f32>, 256,  64;
        scan_f64 = Scan<f64>, 256,  64;
    }

    /// LU of a tall panel. Short ones get fewer threads.
    PANEL: PanelArgs {
        panel_f32 = Panel<f32>, 512,  96;
        panel_f64 = Panel<f64>, 512, 128;
    }

    /// A panel's row exchanges, in the other columns.
    PANEL_EXCHANGE: PanelExchangeArgs {
        panel_exchange_f32 = PanelExchange<f32>, 128,  40;
        panel_exchange_f64 = PanelExchange<f64>, 128,  64;
    }

    /// All the row exchanges, in another matrix.
    EXCHANGE: ExchangeArgs {
        exchange_f32 = Exchange<f32>, 128,  40;
        exchange_f64 = Exchange<f64>, 128,  40;
    }

    /// Substitution with a diagonal block.
    SUBSTITUTE: SubstituteArgs {
        substitute_f32 = Substitute<f32>,  64, 128;
        substitute_f64 = Substitute<f64>,  64, 255;
    }

    /// The first half of a large 1-norm.
    COLUMN_MEANS: SummaryArgs {
        column_means_f32 = ColumnMeans<f32>, 128,  40;
        column_means_f64 = ColumnMeans<f64>, 128,  40;
    }

    /// rcond of a large matrix.
    CONDITION: SummaryArgs {
        condition_f32 = Condition<f32>, 128,  40;
        condition_f64 = Condition<f64>, 128,  40;
    }

    /// The log-determinant of a large matrix.
    LOG_DETERMINANT: SummaryArgs {
        log_determinant_f32 = LogDeterminant<f32>,  32,  64;
        log_determinant_f64 = LogDeterminant<f64>,  32,  64;
    }

    /// The primitives, for their test.
    PROBE: ProbeArgs {
        probe_hopper = Probe<true>,   64, 128;
        probe        = Probe<false>,  64, 128;
    }
}
