//! QR of matrices that fit in registers.

use crate::abi::decomposition::TileQrArgs;
use crate::entry::catalog;
use crate::layout::team::Lanes;
#[cfg(complex)]
use crate::number::complex::{C64, C128};
use crate::programs::decompositions::tile_qr::TileQr;

catalog! {
    /// Of any shape within the tile.
    QR: TileQrArgs {
        qr_f32_2   = TileQr<f32, Lanes<1, 1>, 2, 2>,     64;
        qr_f32_4   = TileQr<f32, Lanes<1, 1>, 4, 4>,     64;
        qr_f32_8   = TileQr<f32, Lanes<1, 2>, 8, 4>,     64;
        qr_f32_16  = TileQr<f32, Lanes<1, 4>, 16, 4>,    32;
        qr_f32_32  = TileQr<f32, Lanes<2, 8>, 16, 4>,    32;
        qr_f32_48  = TileQr<f32, Lanes<2, 16>, 24, 3>,   32;
        qr_f32_64  = TileQr<f32, Lanes<4, 16>, 16, 4>,   64;
        qr_f32_96  = TileQr<f32, Lanes<4, 32>, 24, 3>,  128;
        qr_f32_128 = TileQr<f32, Lanes<4, 32>, 32, 4>,  128;
        qr_f64_2   = TileQr<f64, Lanes<1, 1>, 2, 2>,     64;
        qr_f64_4   = TileQr<f64, Lanes<1, 1>, 4, 4>,     64;
        qr_f64_8   = TileQr<f64, Lanes<1, 2>, 8, 4>,     32;
        qr_f64_16  = TileQr<f64, Lanes<2, 4>, 8, 4>,     32;
        qr_f64_32  = TileQr<f64, Lanes<2, 8>, 16, 4>,    32;
        qr_f64_48  = TileQr<f64, Lanes<4, 16>, 12, 3>,   64;
        qr_f64_64  = TileQr<f64, Lanes<4, 16>, 16, 4>,   64;
        qr_f64_96  = TileQr<f64, Lanes<4, 32>, 24, 3>,  128;
        qr_f64_128 = TileQr<f64, Lanes<8, 32>, 16, 4>,  256;
    } + {
        qr_c64_2   = TileQr<C64, Lanes<1, 1>, 2, 2>,     64;
        qr_c64_4   = TileQr<C64, Lanes<1, 1>, 4, 4>,     64;
        qr_c64_8   = TileQr<C64, Lanes<1, 2>, 8, 4>,     32;
        qr_c64_16  = TileQr<C64, Lanes<2, 4>, 8, 4>,     32;
        qr_c64_32  = TileQr<C64, Lanes<4, 8>, 8, 4>,     32;
        qr_c64_48  = TileQr<C64, Lanes<4, 16>, 12, 3>,   64;
        qr_c64_64  = TileQr<C64, Lanes<4, 16>, 16, 4>,   64;
        qr_c128_2  = TileQr<C128, Lanes<1, 1>, 2, 2>,    64;
        qr_c128_4  = TileQr<C128, Lanes<1, 2>, 4, 2>,    64;
        qr_c128_8  = TileQr<C128, Lanes<2, 2>, 4, 4>,    32;
        qr_c128_16 = TileQr<C128, Lanes<4, 4>, 4, 4>,    32;
        qr_c128_32 = TileQr<C128, Lanes<8, 8>, 4, 4>,    64;
        qr_c128_64 = TileQr<C128, Lanes<8, 16>, 8, 4>,  128;
    }

    /// Of a tall matrix, or of a TSQR block. The names give the columns.
    TALL_QR: TileQrArgs {
        tall_qr_f32_8   = TileQr<f32, Lanes<16, 2>, 16, 4>,   32;
        tall_qr_f32_16  = TileQr<f32, Lanes<8, 4>, 16, 4>,    32;
        tall_qr_f32_32  = TileQr<f32, Lanes<8, 8>, 32, 4>,    64;
        tall_qr_f32_64  = TileQr<f32, Lanes<8, 16>, 32, 4>,  128;
        tall_qr_f64_8   = TileQr<f64, Lanes<16, 2>, 8, 4>,    32;
        tall_qr_f64_16  = TileQr<f64, Lanes<8, 4>, 16, 4>,    32;
        tall_qr_f64_32  = TileQr<f64, Lanes<16, 8>, 16, 4>,  128;
        tall_qr_f64_64  = TileQr<f64, Lanes<16, 16>, 16, 4>, 256;
    } + {
        tall_qr_c64_8   = TileQr<C64, Lanes<16, 2>, 8, 4>,    32;
        tall_qr_c64_16  = TileQr<C64, Lanes<16, 4>, 8, 4>,    64;
        tall_qr_c64_32  = TileQr<C64, Lanes<16, 8>, 16, 4>,  128;
        tall_qr_c64_64  = TileQr<C64, Lanes<16, 16>, 16, 4>, 256;
        tall_qr_c128_8  = TileQr<C128, Lanes<16, 2>, 4, 4>,   32;
        tall_qr_c128_16 = TileQr<C128, Lanes<16, 4>, 8, 4>,   64;
        tall_qr_c128_32 = TileQr<C128, Lanes<16, 8>, 8, 4>,  128;
    }
}
