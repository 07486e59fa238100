//! QR of matrices that fit in registers.

use crate::abi::decomposition::TileQrArgs;
use crate::algorithms::qr::TileQr;
use crate::entry::catalog;
use crate::layout::team::Lanes;

catalog! {
    /// Of any shape within the tile.
    QR: TileQrArgs {
        qr_f32_4   = TileQr<f32, Lanes<1, 1>, 4, 4>,     64;
        qr_f32_8   = TileQr<f32, Lanes<1, 2>, 8, 4>,     64;
        qr_f32_16  = TileQr<f32, Lanes<1, 4>, 16, 4>,    32;
        qr_f32_32  = TileQr<f32, Lanes<2, 8>, 16, 4>,    32;
        qr_f32_64  = TileQr<f32, Lanes<4, 16>, 16, 4>,   64;
        qr_f32_128 = TileQr<f32, Lanes<4, 32>, 32, 4>,  128;
        qr_f64_4   = TileQr<f64, Lanes<1, 1>, 4, 4>,     64;
        qr_f64_8   = TileQr<f64, Lanes<1, 2>, 8, 4>,     32;
        qr_f64_16  = TileQr<f64, Lanes<2, 4>, 8, 4>,     32;
        qr_f64_32  = TileQr<f64, Lanes<2, 8>, 16, 4>,    32;
        qr_f64_64  = TileQr<f64, Lanes<4, 16>, 16, 4>,   64;
        qr_f64_128 = TileQr<f64, Lanes<8, 32>, 16, 4>,  256;
    }
}
