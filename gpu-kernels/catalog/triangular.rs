//! Cholesky, and the inverses of triangular and positive definite matrices.

use crate::abi::{TriangularArgs, UnstagedArgs};
use crate::entry::catalog;
use crate::layout::team::Lanes;
#[cfg(complex)]
use crate::number::complex::{C64, C128};
use crate::programs::cholesky::on_chip::Triangular;
use crate::programs::cholesky::unstaged::UnstagedCholesky;

catalog! {
    /// Cholesky, the triangular inverse and the positive definite inverse.
    TRIANGULAR: TriangularArgs {
        triangular_f32_1   = Triangular<f32, Lanes<1, 1>, 1, 1>,    64;
        triangular_f32_2   = Triangular<f32, Lanes<1, 1>, 2, 2>,    64;
        triangular_f32_3   = Triangular<f32, Lanes<1, 1>, 3, 3>,    64;
        triangular_f32_4   = Triangular<f32, Lanes<1, 1>, 4, 4>,    64;
        triangular_f32_6   = Triangular<f32, Lanes<1, 1>, 6, 6>,    64;
        triangular_f32_8   = Triangular<f32, Lanes<2, 1>, 4, 8>,    64;
        triangular_f32_12  = Triangular<f32, Lanes<2, 1>, 6, 12>,   64;
        triangular_f32_16  = Triangular<f32, Lanes<4, 1>, 4, 16>,   64;
        triangular_f32_20  = Triangular<f32, Lanes<4, 1>, 5, 20>,   32;
        triangular_f32_24  = Triangular<f32, Lanes<4, 2>, 6, 12>,   64;
        triangular_f32_28  = Triangular<f32, Lanes<4, 2>, 7, 14>,   32;
        triangular_f32_32  = Triangular<f32, Lanes<4, 2>, 8, 16>,   32;
        triangular_f32_36  = Triangular<f32, Lanes<4, 2>, 9, 18>,   32;
        triangular_f32_40  = Triangular<f32, Lanes<4, 4>, 10, 10>,  32;
        triangular_f32_48  = Triangular<f32, Lanes<4, 4>, 12, 12>,  32;
        triangular_f32_56  = Triangular<f32, Lanes<8, 4>, 7, 14>,   32;
        triangular_f32_64  = Triangular<f32, Lanes<8, 4>, 8, 16>,   32;
        triangular_f32_72  = Triangular<f32, Lanes<8, 4>, 9, 18>,   32;
        triangular_f32_96  = Triangular<f32, Lanes<8, 8>, 12, 12>,  64;
        triangular_f32_128 = Triangular<f32, Lanes<16, 8>, 8, 16>, 128;
        triangular_f64_1   = Triangular<f64, Lanes<1, 1>, 1, 1>,    64;
        triangular_f64_2   = Triangular<f64, Lanes<1, 1>, 2, 2>,    64;
        triangular_f64_4   = Triangular<f64, Lanes<1, 1>, 4, 4>,    64;
        triangular_f64_6   = Triangular<f64, Lanes<2, 1>, 3, 6>,    64;
        triangular_f64_8   = Triangular<f64, Lanes<4, 1>, 2, 8>,    64;
        triangular_f64_10  = Triangular<f64, Lanes<4, 1>, 3, 10>,   32;
        triangular_f64_12  = Triangular<f64, Lanes<4, 1>, 3, 12>,   64;
        triangular_f64_16  = Triangular<f64, Lanes<4, 1>, 4, 16>,   32;
        triangular_f64_20  = Triangular<f64, Lanes<4, 1>, 5, 20>,   32;
        triangular_f64_24  = Triangular<f64, Lanes<4, 2>, 6, 12>,   32;
        triangular_f64_28  = Triangular<f64, Lanes<4, 4>, 7, 7>,    32;
        triangular_f64_32  = Triangular<f64, Lanes<4, 4>, 8, 8>,    32;
        triangular_f64_36  = Triangular<f64, Lanes<4, 4>, 9, 9>,    32;
        triangular_f64_40  = Triangular<f64, Lanes<4, 4>, 10, 10>,  32;
        triangular_f64_48  = Triangular<f64, Lanes<8, 4>, 6, 12>,   32;
        triangular_f64_56  = Triangular<f64, Lanes<8, 4>, 7, 14>,   32;
        triangular_f64_64  = Triangular<f64, Lanes<8, 4>, 8, 16>,   32;
        triangular_f64_72  = Triangular<f64, Lanes<8, 4>, 9, 18>,   32;
        triangular_f64_96  = Triangular<f64, Lanes<8, 8>, 12, 12>,  64;
        triangular_f64_128 = Triangular<f64, Lanes<16, 8>, 8, 16>, 128;
    } + {
        triangular_c64_2   = Triangular<C64, Lanes<1, 1>, 2, 2>,    64;
        triangular_c64_4   = Triangular<C64, Lanes<1, 1>, 4, 4>,    64;
        triangular_c64_8   = Triangular<C64, Lanes<4, 1>, 2, 8>,    64;
        triangular_c64_16  = Triangular<C64, Lanes<4, 2>, 4, 8>,    32;
        triangular_c64_32  = Triangular<C64, Lanes<8, 4>, 4, 8>,    32;
        triangular_c64_64  = Triangular<C64, Lanes<8, 8>, 8, 8>,    64;
        triangular_c64_96  = Triangular<C64, Lanes<16, 8>, 6, 12>, 128;
        triangular_c64_128 = Triangular<C64, Lanes<16, 16>, 8, 8>, 256;
        triangular_c128_2  = Triangular<C128, Lanes<1, 1>, 2, 2>,   64;
        triangular_c128_4  = Triangular<C128, Lanes<2, 1>, 2, 4>,   64;
        triangular_c128_8  = Triangular<C128, Lanes<4, 1>, 2, 8>,   32;
        triangular_c128_16 = Triangular<C128, Lanes<4, 4>, 4, 4>,   32;
        triangular_c128_32 = Triangular<C128, Lanes<8, 4>, 4, 8>,   32;
        triangular_c128_64 = Triangular<C128, Lanes<16, 8>, 4, 8>, 128;
    }

    /// Packed triangles have half the bytes to hide their arithmetic behind, and so repay longer code.
    PACKED: TriangularArgs {
        packed_f32_24  = Triangular<f32, Lanes<4, 1>, 6, 24, true>,   32;
        packed_f32_26  = Triangular<f32, Lanes<4, 1>, 7, 26, true>,   32;
        packed_f32_32  = Triangular<f32, Lanes<8, 1>, 4, 32, true>,   32;
        packed_f32_128 = Triangular<f32, Lanes<8, 8>, 16, 16, true>,  64;
        packed_f64_32  = Triangular<f64, Lanes<8, 1>, 4, 32, true>,   32;
    }

    /// Cholesky of matrices whose view would leave no room for a second block on their SM.
    UNSTAGED: UnstagedArgs {
        unstaged_f64_128 = UnstagedCholesky<f64, Lanes<16, 8>, 8, 16>, 128;
    }
}
