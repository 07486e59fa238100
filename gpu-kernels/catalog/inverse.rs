//! The inverse.

use crate::abi::InverseArgs;
use crate::algorithms::inverse::gauss_jordan::Inverse;
use crate::entry::catalog;
use crate::layout::team::Lanes;
#[cfg(complex)]
use crate::number::complex::{C64, C128};

catalog! {
    /// Gauss-Jordan.
    INVERSE: InverseArgs {
        inverse_f32_1   = Inverse<f32, Lanes<1, 1>, 1, 1>,   128;
        inverse_f32_2   = Inverse<f32, Lanes<1, 1>, 2, 2>,    64;
        inverse_f32_3   = Inverse<f32, Lanes<1, 1>, 3, 3>,    64;
        inverse_f32_4   = Inverse<f32, Lanes<1, 1>, 4, 4>,    64;
        inverse_f32_5   = Inverse<f32, Lanes<1, 1>, 5, 5>,    64;
        inverse_f32_6   = Inverse<f32, Lanes<2, 1>, 3, 6>,    64;
        inverse_f32_8   = Inverse<f32, Lanes<2, 1>, 4, 8>,    32;
        inverse_f32_10  = Inverse<f32, Lanes<2, 1>, 5, 10>,   32;
        inverse_f32_12  = Inverse<f32, Lanes<4, 1>, 3, 12>,   64;
        inverse_f32_13  = Inverse<f32, Lanes<4, 1>, 4, 13>,   32;
        inverse_f32_14  = Inverse<f32, Lanes<4, 1>, 4, 14>,   32;
        inverse_f32_16  = Inverse<f32, Lanes<4, 1>, 4, 16>,   32;
        inverse_f32_18  = Inverse<f32, Lanes<4, 1>, 5, 18>,   32;
        inverse_f32_20  = Inverse<f32, Lanes<4, 1>, 5, 20>,   32;
        inverse_f32_22  = Inverse<f32, Lanes<8, 1>, 3, 22>,   32;
        inverse_f32_24  = Inverse<f32, Lanes<8, 1>, 3, 24>,   32;
        inverse_f32_26  = Inverse<f32, Lanes<16, 1>, 2, 26>,  32;
        inverse_f32_27  = Inverse<f32, Lanes<16, 1>, 2, 27>,  32;
        inverse_f32_28  = Inverse<f32, Lanes<16, 1>, 2, 28>,  32;
        inverse_f32_30  = Inverse<f32, Lanes<16, 1>, 2, 30>,  32;
        inverse_f32_32  = Inverse<f32, Lanes<16, 1>, 2, 32>,  32;
        inverse_f32_40  = Inverse<f32, Lanes<8, 4>, 5, 10>,   64;
        inverse_f32_48  = Inverse<f32, Lanes<16, 2>, 3, 24>,  64;
        inverse_f32_56  = Inverse<f32, Lanes<16, 2>, 4, 28>,  32;
        inverse_f32_64  = Inverse<f32, Lanes<16, 4>, 4, 16>,  64;
        inverse_f32_80  = Inverse<f32, Lanes<16, 4>, 5, 20>,  64;
        inverse_f32_96  = Inverse<f32, Lanes<32, 4>, 3, 24>, 128;
        inverse_f32_128 = Inverse<f32, Lanes<32, 8>, 4, 16>, 256;
        inverse_f32_160 = Inverse<f32, Lanes<32, 8>, 5, 20>, 256;
        inverse_f32_192 = Inverse<f32, Lanes<32, 8>, 6, 24>, 256;
        inverse_f64_1   = Inverse<f64, Lanes<1, 1>, 1, 1>,   128;
        inverse_f64_2   = Inverse<f64, Lanes<1, 1>, 2, 2>,    64;
        inverse_f64_3   = Inverse<f64, Lanes<1, 1>, 3, 3>,    64;
        inverse_f64_4   = Inverse<f64, Lanes<1, 1>, 4, 4>,    64;
        inverse_f64_6   = Inverse<f64, Lanes<2, 1>, 3, 6>,    64;
        inverse_f64_8   = Inverse<f64, Lanes<4, 1>, 2, 8>,    64;
        inverse_f64_10  = Inverse<f64, Lanes<4, 1>, 3, 10>,   32;
        inverse_f64_12  = Inverse<f64, Lanes<4, 1>, 3, 12>,   32;
        inverse_f64_14  = Inverse<f64, Lanes<8, 1>, 2, 14>,   32;
        inverse_f64_16  = Inverse<f64, Lanes<8, 1>, 2, 16>,   32;
        inverse_f64_18  = Inverse<f64, Lanes<8, 1>, 3, 18>,   32;
        inverse_f64_20  = Inverse<f64, Lanes<8, 1>, 3, 20>,   32;
        inverse_f64_24  = Inverse<f64, Lanes<8, 1>, 3, 24>,   32;
        inverse_f64_26  = Inverse<f64, Lanes<16, 2>, 2, 13>,  32;
        inverse_f64_28  = Inverse<f64, Lanes<16, 2>, 2, 14>,  32;
        inverse_f64_32  = Inverse<f64, Lanes<16, 2>, 2, 16>,  32;
        inverse_f64_40  = Inverse<f64, Lanes<8, 4>, 5, 10>,   64;
        inverse_f64_48  = Inverse<f64, Lanes<16, 4>, 3, 12>,  64;
        inverse_f64_64  = Inverse<f64, Lanes<16, 4>, 4, 16>,  64;
        inverse_f64_80  = Inverse<f64, Lanes<16, 8>, 5, 10>, 128;
        inverse_f64_96  = Inverse<f64, Lanes<32, 8>, 3, 12>, 256;
        inverse_f64_128 = Inverse<f64, Lanes<32, 8>, 4, 16>, 256;
    } + {
        inverse_c64_2   = Inverse<C64, Lanes<1, 1>, 2, 2>,    64;
        inverse_c64_4   = Inverse<C64, Lanes<1, 1>, 4, 4>,    64;
        inverse_c64_8   = Inverse<C64, Lanes<4, 1>, 2, 8>,    64;
        inverse_c64_16  = Inverse<C64, Lanes<8, 1>, 2, 16>,   32;
        inverse_c64_24  = Inverse<C64, Lanes<8, 2>, 3, 12>,   32;
        inverse_c64_32  = Inverse<C64, Lanes<16, 2>, 2, 16>,  32;
        inverse_c64_48  = Inverse<C64, Lanes<16, 4>, 3, 12>,  64;
        inverse_c64_64  = Inverse<C64, Lanes<16, 4>, 4, 16>,  64;
        inverse_c64_96  = Inverse<C64, Lanes<32, 8>, 3, 12>, 256;
        inverse_c64_128 = Inverse<C64, Lanes<32, 8>, 4, 16>, 256;
        inverse_c128_2  = Inverse<C128, Lanes<1, 1>, 2, 2>,   64;
        inverse_c128_4  = Inverse<C128, Lanes<2, 1>, 2, 4>,   64;
        inverse_c128_8  = Inverse<C128, Lanes<8, 1>, 1, 8>,   64;
        inverse_c128_16 = Inverse<C128, Lanes<16, 1>, 1, 16>, 32;
        inverse_c128_32 = Inverse<C128, Lanes<16, 4>, 2, 8>,  64;
        inverse_c128_48 = Inverse<C128, Lanes<16, 4>, 3, 12>, 64;
        inverse_c128_64 = Inverse<C128, Lanes<32, 8>, 2, 8>, 256;
        inverse_c128_96 = Inverse<C128, Lanes<32, 8>, 3, 12>, 256;
    }
}
