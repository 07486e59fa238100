//! What is computed from LU factors.

use crate::abi::LuArgs;
use crate::entry::catalog;
use crate::layout::team::Lanes;
#[cfg(complex)]
use crate::number::complex::{C64, C128};
use crate::programs::lu::on_chip::Lu;

catalog! {
    /// LU, the solve and the determinant. The first tile holds A, and the second many right-hand sides.
    LU: LuArgs {
        lu_f32_1   = Lu<f32, Lanes<1, 1>, 1, 1,    Lanes<1, 1>, 1, 1>,   128;
        lu_f32_2   = Lu<f32, Lanes<1, 1>, 2, 2,    Lanes<1, 1>, 2, 2>,    64;
        lu_f32_3   = Lu<f32, Lanes<1, 1>, 3, 3,    Lanes<1, 1>, 3, 3>,    64;
        lu_f32_4   = Lu<f32, Lanes<1, 1>, 4, 4,    Lanes<1, 1>, 4, 4>,    64;
        lu_f32_5   = Lu<f32, Lanes<1, 1>, 5, 5,    Lanes<1, 1>, 5, 5>,    64;
        lu_f32_6   = Lu<f32, Lanes<2, 1>, 3, 6,    Lanes<1, 2>, 6, 3>,    64;
        lu_f32_8   = Lu<f32, Lanes<2, 1>, 4, 8,    Lanes<1, 2>, 8, 4>,    64;
        lu_f32_10  = Lu<f32, Lanes<2, 1>, 5, 10,   Lanes<1, 2>, 10, 5>,   32;
        lu_f32_12  = Lu<f32, Lanes<4, 1>, 3, 12,   Lanes<1, 4>, 12, 3>,   64;
        lu_f32_14  = Lu<f32, Lanes<4, 1>, 4, 14,   Lanes<1, 4>, 14, 4>,   32;
        lu_f32_16  = Lu<f32, Lanes<8, 1>, 2, 16,   Lanes<2, 4>, 8, 4>,    64;
        lu_f32_20  = Lu<f32, Lanes<4, 1>, 5, 20,   Lanes<2, 2>, 10, 5>,   32;
        lu_f32_24  = Lu<f32, Lanes<8, 1>, 3, 24,   Lanes<2, 4>, 12, 6>,   32;
        lu_f32_32  = Lu<f32, Lanes<16, 1>, 2, 32,  Lanes<4, 4>, 8, 8>,    32;
        lu_f32_40  = Lu<f32, Lanes<16, 1>, 3, 40,  Lanes<4, 4>, 10, 10>,  32;
        lu_f32_48  = Lu<f32, Lanes<16, 1>, 3, 48,  Lanes<4, 4>, 12, 6>,   32;
        lu_f32_64  = Lu<f32, Lanes<32, 2>, 2, 32,  Lanes<8, 8>, 8, 8>,    64;
        lu_f32_72  = Lu<f32, Lanes<16, 2>, 5, 36,  Lanes<8, 4>, 9, 8>,    32;
        lu_f32_80  = Lu<f32, Lanes<16, 4>, 5, 20,  Lanes<8, 8>, 10, 10>,  64;
        lu_f32_96  = Lu<f32, Lanes<32, 4>, 3, 24,  Lanes<8, 16>, 12, 6>, 128;
        lu_f32_128 = Lu<f32, Lanes<32, 4>, 4, 32,  Lanes<16, 8>, 8, 8>,  128;
        lu_f64_1   = Lu<f64, Lanes<1, 1>, 1, 1,    Lanes<1, 1>, 1, 1>,   128;
        lu_f64_2   = Lu<f64, Lanes<1, 1>, 2, 2,    Lanes<1, 1>, 2, 2>,    64;
        lu_f64_3   = Lu<f64, Lanes<1, 1>, 3, 3,    Lanes<1, 1>, 3, 3>,    64;
        lu_f64_4   = Lu<f64, Lanes<1, 1>, 4, 4,    Lanes<1, 1>, 4, 4>,    64;
        lu_f64_6   = Lu<f64, Lanes<2, 1>, 3, 6,    Lanes<1, 2>, 6, 3>,    64;
        lu_f64_8   = Lu<f64, Lanes<4, 1>, 2, 8,    Lanes<1, 4>, 8, 2>,    64;
        lu_f64_12  = Lu<f64, Lanes<4, 1>, 3, 12,   Lanes<1, 4>, 12, 3>,   32;
        lu_f64_16  = Lu<f64, Lanes<8, 1>, 2, 16,   Lanes<2, 4>, 8, 4>,    32;
        lu_f64_20  = Lu<f64, Lanes<8, 1>, 3, 20,   Lanes<2, 4>, 10, 5>,   32;
        lu_f64_24  = Lu<f64, Lanes<8, 1>, 3, 24,   Lanes<2, 4>, 12, 6>,   32;
        lu_f64_32  = Lu<f64, Lanes<16, 1>, 2, 32,  Lanes<4, 4>, 8, 4>,    32;
        lu_f64_40  = Lu<f64, Lanes<16, 2>, 3, 20,  Lanes<4, 8>, 10, 5>,   32;
        lu_f64_48  = Lu<f64, Lanes<16, 2>, 3, 24,  Lanes<4, 8>, 12, 6>,   32;
        lu_f64_64  = Lu<f64, Lanes<32, 2>, 2, 32,  Lanes<8, 8>, 8, 8>,    64;
        lu_f64_72  = Lu<f64, Lanes<16, 4>, 5, 18,  Lanes<8, 8>, 9, 9>,    64;
        lu_f64_80  = Lu<f64, Lanes<16, 8>, 5, 10,  Lanes<8, 16>, 10, 5>, 128;
        lu_f64_96  = Lu<f64, Lanes<32, 4>, 3, 24,  Lanes<8, 16>, 12, 6>, 128;
        lu_f64_128 = Lu<f64, Lanes<32, 8>, 4, 16,  Lanes<16, 16>, 8, 8>, 256;
    } + {
        lu_c64_1   = Lu<C64, Lanes<1, 1>, 1, 1, Lanes<1, 1>, 1, 1>,     128;
        lu_c64_2   = Lu<C64, Lanes<1, 1>, 2, 2, Lanes<1, 1>, 2, 2>,      64;
        lu_c64_4   = Lu<C64, Lanes<1, 1>, 4, 4, Lanes<1, 1>, 4, 4>,      64;
        lu_c64_8   = Lu<C64, Lanes<4, 1>, 2, 8, Lanes<1, 4>, 8, 2>,      64;
        lu_c64_16  = Lu<C64, Lanes<8, 1>, 2, 16, Lanes<2, 4>, 8, 4>,     32;
        lu_c64_32  = Lu<C64, Lanes<32, 1>, 1, 32, Lanes<8, 4>, 4, 8>,    32;
        lu_c64_64  = Lu<C64, Lanes<32, 2>, 2, 32, Lanes<8, 8>, 8, 4>,    64;
        lu_c64_96  = Lu<C64, Lanes<32, 4>, 3, 24, Lanes<8, 16>, 12, 3>, 128;
        lu_c64_128 = Lu<C64, Lanes<32, 8>, 4, 16, Lanes<16, 16>, 8, 4>, 256;
        lu_c128_1  = Lu<C128, Lanes<1, 1>, 1, 1, Lanes<1, 1>, 1, 1>,    128;
        lu_c128_2  = Lu<C128, Lanes<1, 1>, 2, 2, Lanes<1, 1>, 2, 2>,     64;
        lu_c128_4  = Lu<C128, Lanes<2, 1>, 2, 4, Lanes<1, 2>, 4, 2>,     64;
        lu_c128_8  = Lu<C128, Lanes<8, 1>, 1, 8, Lanes<2, 4>, 4, 2>,     64;
        lu_c128_16 = Lu<C128, Lanes<16, 1>, 1, 16, Lanes<4, 4>, 4, 4>,   32;
        lu_c128_32 = Lu<C128, Lanes<32, 1>, 1, 32, Lanes<8, 4>, 4, 4>,   32;
        lu_c128_48 = Lu<C128, Lanes<16, 4>, 3, 12, Lanes<8, 8>, 6, 4>,   64;
        lu_c128_64 = Lu<C128, Lanes<32, 8>, 2, 8, Lanes<16, 16>, 4, 4>, 256;
    }
}
