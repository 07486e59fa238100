//! Products.

use crate::abi::{ProductArgs, StagedProductArgs, TotalArgs};
use crate::entry::catalog;
use crate::layout::sums::{DoubleSums, HalfSums, ScalarSums};
use crate::layout::team::Lanes;
#[cfg(complex)]
use crate::number::complex::{C64, C128};
use crate::number::{Bf16, F16};
use crate::programs::matmul::by_element::{Naive, Short, Thin, Total};
use crate::programs::matmul::long::Long;
use crate::programs::matmul::staged::StagedProduct;
use crate::programs::matmul::tiled::TiledProduct;

catalog! {
    /// Products whose operands fit in shared memory.
    STAGED_PRODUCT: StagedProductArgs {
        product_f32_1         = StagedProduct<f32, ScalarSums<f32, Lanes<1, 1>, 1, 1>>,    64;
        product_f32_2         = StagedProduct<f32, ScalarSums<f32, Lanes<1, 1>, 2, 2>>,    64;
        product_f32_4         = StagedProduct<f32, ScalarSums<f32, Lanes<1, 1>, 4, 4>>,    64;
        product_f32_16x1      = StagedProduct<f32, ScalarSums<f32, Lanes<4, 1>, 4, 1>>,    64;
        product_f32_8         = StagedProduct<f32, ScalarSums<f32, Lanes<2, 2>, 4, 4>>,    64;
        product_f32_64x1      = StagedProduct<f32, ScalarSums<f32, Lanes<16, 1>, 4, 1>>,   64;
        product_f32_12        = StagedProduct<f32, ScalarSums<f32, Lanes<4, 2>, 3, 6>>,    64;
        product_f32_16        = StagedProduct<f32, ScalarSums<f32, Lanes<4, 4>, 4, 4>>,    64;
        product_f32_64x4      = StagedProduct<f32, ScalarSums<f32, Lanes<16, 1>, 4, 4>>,   64;
        product_f32_20        = StagedProduct<f32, ScalarSums<f32, Lanes<4, 4>, 5, 5>>,    64;
        product_f32_24        = StagedProduct<f32, ScalarSums<f32, Lanes<4, 4>, 6, 6>>,    64;
        product_f32_28        = StagedProduct<f32, ScalarSums<f32, Lanes<4, 4>, 7, 7>>,    64;
        product_f32_32        = StagedProduct<f32, ScalarSums<f32, Lanes<4, 4>, 8, 8>>,    64;
        product_f32_40        = StagedProduct<f32, ScalarSums<f32, Lanes<8, 4>, 5, 10>>,   64;
        product_f32_48        = StagedProduct<f32, ScalarSums<f32, Lanes<8, 4>, 6, 12>>,   64;
        product_f32_56        = StagedProduct<f32, ScalarSums<f32, Lanes<8, 8>, 7, 7>>,    64;
        product_f32_64        = StagedProduct<f32, ScalarSums<f32, Lanes<8, 8>, 8, 8>>,    64;
        product_f32_72x80     = StagedProduct<f32, ScalarSums<f32, Lanes<8, 16>, 9, 5>>,  128;
        product_f32_96        = StagedProduct<f32, ScalarSums<f32, Lanes<8, 16>, 12, 6>>, 128;
        product_f64_1         = StagedProduct<f64, ScalarSums<f64, Lanes<1, 1>, 1, 1>>,    64;
        product_f64_3         = StagedProduct<f64, ScalarSums<f64, Lanes<1, 1>, 3, 3>>,    64;
        product_f64_16x1      = StagedProduct<f64, ScalarSums<f64, Lanes<4, 1>, 4, 1>>,    64;
        product_f64_6         = StagedProduct<f64, ScalarSums<f64, Lanes<2, 2>, 3, 3>>,    64;
        product_f64_8         = StagedProduct<f64, ScalarSums<f64, Lanes<2, 2>, 4, 4>>,    64;
        product_f64_64x1      = StagedProduct<f64, ScalarSums<f64, Lanes<16, 1>, 4, 1>>,   64;
        product_f64_16        = StagedProduct<f64, DoubleSums<1, 1, 1, 2>>,                64;
        product_f64_64x4      = StagedProduct<f64, ScalarSums<f64, Lanes<16, 1>, 4, 4>>,   64;
        product_f64_32x24     = StagedProduct<f64, DoubleSums<1, 1, 2, 3>>,                64;
        product_f64_32        = StagedProduct<f64, DoubleSums<1, 1, 2, 4>>,                64;
        product_f64_48        = StagedProduct<f64, DoubleSums<3, 1, 1, 6>>,                96;
        product_f64_64_hopper = StagedProduct<f64, DoubleSums<2, 2, 2, 4, true>>,         128;
        product_f64_64        = StagedProduct<f64, DoubleSums<2, 2, 2, 4>>,               128;
        product_f64_80_hopper = StagedProduct<f64, DoubleSums<5, 1, 1, 10, true>>,        160;
        product_f16_1         = StagedProduct<F16, ScalarSums<f32, Lanes<1, 1>, 1, 1>>,    64;
        product_f16_2         = StagedProduct<F16, ScalarSums<f32, Lanes<1, 1>, 2, 2>>,    64;
        product_f16_4         = StagedProduct<F16, ScalarSums<f32, Lanes<1, 1>, 4, 4>>,    64;
        product_f16_16x1      = StagedProduct<F16, ScalarSums<f32, Lanes<4, 1>, 4, 1>>,    64;
        product_f16_6         = StagedProduct<F16, ScalarSums<f32, Lanes<2, 2>, 3, 3>>,    64;
        product_f16_8         = StagedProduct<F16, ScalarSums<f32, Lanes<2, 2>, 4, 4>>,    64;
        product_f16_10        = StagedProduct<F16, ScalarSums<f32, Lanes<2, 1>, 5, 10>>,   32;
        product_f16_64x1      = StagedProduct<F16, ScalarSums<f32, Lanes<16, 1>, 4, 1>>,   64;
        product_f16_12        = StagedProduct<F16, ScalarSums<f32, Lanes<2, 2>, 6, 6>>,    64;
        product_f16_16        = StagedProduct<F16, HalfSums<1, 1, 1, 1>>,                  64;
        product_f16_64x4      = StagedProduct<F16, ScalarSums<f32, Lanes<16, 1>, 4, 4>>,   64;
        product_f16_18        = StagedProduct<F16, ScalarSums<f32, Lanes<4, 2>, 5, 9>>,    32;
        product_f16_20        = StagedProduct<F16, ScalarSums<f32, Lanes<4, 2>, 5, 10>>,   32;
        product_f16_32        = StagedProduct<F16, HalfSums<1, 1, 2, 2>>,                  64;
        product_f16_48        = StagedProduct<F16, HalfSums<1, 1, 3, 3>>,                  64;
        product_f16_64        = StagedProduct<F16, HalfSums<2, 2, 2, 2>>,                 128;
        product_f16_96        = StagedProduct<F16, HalfSums<2, 2, 3, 3>>,                 128;
        product_f16_128       = StagedProduct<F16, HalfSums<2, 4, 4, 2>>,                 256;
        product_bf16_1        = StagedProduct<Bf16, ScalarSums<f32, Lanes<1, 1>, 1, 1>>,   64;
        product_bf16_2        = StagedProduct<Bf16, ScalarSums<f32, Lanes<1, 1>, 2, 2>>,   64;
        product_bf16_4        = StagedProduct<Bf16, ScalarSums<f32, Lanes<1, 1>, 4, 4>>,   64;
        product_bf16_16x1     = StagedProduct<Bf16, ScalarSums<f32, Lanes<4, 1>, 4, 1>>,   64;
        product_bf16_6        = StagedProduct<Bf16, ScalarSums<f32, Lanes<2, 2>, 3, 3>>,   64;
        product_bf16_8        = StagedProduct<Bf16, ScalarSums<f32, Lanes<2, 2>, 4, 4>>,   64;
        product_bf16_10       = StagedProduct<Bf16, ScalarSums<f32, Lanes<2, 1>, 5, 10>>,  32;
        product_bf16_64x1     = StagedProduct<Bf16, ScalarSums<f32, Lanes<16, 1>, 4, 1>>,  64;
        product_bf16_12       = StagedProduct<Bf16, ScalarSums<f32, Lanes<2, 2>, 6, 6>>,   64;
        product_bf16_16       = StagedProduct<Bf16, HalfSums<1, 1, 1, 1>>,                 64;
        product_bf16_64x4     = StagedProduct<Bf16, ScalarSums<f32, Lanes<16, 1>, 4, 4>>,  64;
        product_bf16_20       = StagedProduct<Bf16, ScalarSums<f32, Lanes<4, 2>, 5, 10>>,  32;
        product_bf16_32       = StagedProduct<Bf16, HalfSums<1, 1, 2, 2>>,                 64;
        product_bf16_48       = StagedProduct<Bf16, HalfSums<1, 1, 3, 3>>,                 64;
        product_bf16_64       = StagedProduct<Bf16, HalfSums<2, 2, 2, 2>>,                128;
        product_bf16_96       = StagedProduct<Bf16, HalfSums<2, 2, 3, 3>>,                128;
        product_bf16_128      = StagedProduct<Bf16, HalfSums<2, 4, 4, 2>>,                256;
    } + {
        product_c64_2     = StagedProduct<C64, ScalarSums<C64, Lanes<1, 1>, 2, 2>>,   64;
        product_c64_4     = StagedProduct<C64, ScalarSums<C64, Lanes<1, 1>, 4, 4>>,   64;
        product_c64_16x1  = StagedProduct<C64, ScalarSums<C64, Lanes<4, 1>, 4, 1>>,   64;
        product_c64_8     = StagedProduct<C64, ScalarSums<C64, Lanes<2, 2>, 4, 4>>,   64;
        product_c64_16    = StagedProduct<C64, ScalarSums<C64, Lanes<4, 4>, 4, 4>>,   64;
        product_c64_24    = StagedProduct<C64, ScalarSums<C64, Lanes<4, 4>, 6, 6>>,   32;
        product_c64_32    = StagedProduct<C64, ScalarSums<C64, Lanes<8, 4>, 4, 8>>,   64;
        product_c64_64    = StagedProduct<C64, ScalarSums<C64, Lanes<16, 8>, 4, 8>>, 128;
        product_c128_2    = StagedProduct<C128, ScalarSums<C128, Lanes<1, 1>, 2, 2>>, 64;
        product_c128_4    = StagedProduct<C128, ScalarSums<C128, Lanes<2, 1>, 2, 4>>, 64;
        product_c128_16x1 = StagedProduct<C128, ScalarSums<C128, Lanes<8, 1>, 2, 1>>, 64;
        product_c128_8    = StagedProduct<C128, ScalarSums<C128, Lanes<4, 2>, 2, 4>>, 64;
        product_c128_16   = StagedProduct<C128, DoubleSums<1, 1, 1, 2, false, C128>>, 64;
        product_c128_32   = StagedProduct<C128, DoubleSums<2, 1, 1, 4, false, C128>>, 64;
    }

    /// Larger products. The host takes the tile that wastes least.
    TILED_PRODUCT: ProductArgs {
        tiled_f32_32        = TiledProduct<f32, ScalarSums<f32, Lanes<8, 8>, 4, 4>>,    64;
        tiled_f32_128x16    = TiledProduct<f32, ScalarSums<f32, Lanes<16, 4>, 8, 4>>,   64;
        tiled_f32_64        = TiledProduct<f32, ScalarSums<f32, Lanes<8, 8>, 8, 8>>,    64;
        tiled_f32_128       = TiledProduct<f32, ScalarSums<f32, Lanes<16, 8>, 8, 16>>, 128;
        tiled_f64_32        = TiledProduct<f64, DoubleSums<2, 1, 1, 4>>,                64;
        tiled_f64_128x16    = TiledProduct<f64, DoubleSums<4, 1, 2, 2>>,               128;
        tiled_f64_64_hopper = TiledProduct<f64, DoubleSums<2, 2, 2, 4, true>>,         128;
        tiled_f64_64        = TiledProduct<f64, DoubleSums<2, 2, 2, 4>>,               128;
        tiled_f16_32        = TiledProduct<F16, HalfSums<2, 1, 1, 2>>,                  64;
        tiled_f16_128x16    = TiledProduct<F16, HalfSums<4, 1, 2, 1>>,                 128;
        tiled_f16_64        = TiledProduct<F16, HalfSums<2, 2, 2, 2>>,                 128;
        tiled_f16_128       = TiledProduct<F16, HalfSums<2, 2, 4, 4>>,                 128;
        tiled_bf16_32       = TiledProduct<Bf16, HalfSums<2, 1, 1, 2>>,                 64;
        tiled_bf16_128x16   = TiledProduct<Bf16, HalfSums<4, 1, 2, 1>>,                128;
        tiled_bf16_64       = TiledProduct<Bf16, HalfSums<2, 2, 2, 2>>,                128;
        tiled_bf16_128      = TiledProduct<Bf16, HalfSums<2, 2, 4, 4>>,                128;
    } + {
        tiled_c64_32         = TiledProduct<C64, ScalarSums<C64, Lanes<8, 8>, 4, 4>>,   64;
        tiled_c64_64         = TiledProduct<C64, ScalarSums<C64, Lanes<8, 16>, 8, 4>>, 128;
        tiled_c128_32        = TiledProduct<C128, DoubleSums<2, 1, 1, 4, false, C128>>, 64;
        tiled_c128_64_hopper = TiledProduct<C128, DoubleSums<2, 2, 2, 4, true, C128>>, 128;
    }

    /// Products with very few rows or columns.
    THIN_PRODUCT: ProductArgs {
        thin_f32  = Thin<f32>,  128;
        thin_f64  = Thin<f64>,  128;
        thin_f16  = Thin<F16>,  128;
        thin_bf16 = Thin<Bf16>, 128;
    } + {
        thin_c64  = Thin<C64>,  128;
        thin_c128 = Thin<C128>, 128;
    }

    /// The same, of short sums.
    SHORT_PRODUCT: ProductArgs {
        short_f32  = Short<f32, 8>,  128;
        short_f64  = Short<f64, 8>,  128;
        short_f16  = Short<F16, 8>,  128;
        short_bf16 = Short<Bf16, 8>, 128;
    } + {
        short_c64  = Short<C64, 8>,  128;
        short_c128 = Short<C128, 4>, 128;
    }

    /// Small results of long sums.
    LONG_PRODUCT: ProductArgs {
        long_f32  = Long<f32, 4>,  128;
        long_f64  = Long<f64, 2>,  128;
        long_f16  = Long<F16, 4>,  128;
        long_bf16 = Long<Bf16, 4>, 128;
    } + {
        long_c64  = Long<C64, 2>,  128;
        long_c128 = Long<C128, 1>, 128;
    }

    /// The sum that ends a split-K product.
    SPLIT_K_TOTAL: TotalArgs {
        total_f32 = Total<f32>, 128;
        total_f64 = Total<f64>, 128;
    } + {
        total_c64  = Total<C64>,  128;
        total_c128 = Total<C128>, 128;
    }

    /// Products in a fixed order.
    NAIVE_PRODUCT: ProductArgs {
        naive_f32  = Naive<f32>,  128;
        naive_f64  = Naive<f64>,  128;
        naive_f16  = Naive<F16>,  128;
        naive_bf16 = Naive<Bf16>, 128;
    } + {
        naive_c64  = Naive<C64>,  128;
        naive_c128 = Naive<C128>, 128;
    }
}
