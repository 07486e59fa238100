//! QR of matrices of which registers hold only some columns.

use crate::abi::decomposition::PanelQrArgs;
use crate::entry::catalog;
use crate::layout::team::Lanes;
#[cfg(complex)]
use crate::number::complex::{C64, C128};
use crate::programs::decompositions::panel_qr::PanelQr;

catalog! {
    /// The names give the rows. A line gives a lane's packs of 16 bytes, and its columns.
    PANEL_QR: PanelQrArgs {
        panel_qr_f32_64   = PanelQr<f32, Lanes<4, 8>, 4, 4>,   32;
        panel_qr_f32_128  = PanelQr<f32, Lanes<8, 8>, 4, 4>,   64;
        panel_qr_f32_256  = PanelQr<f32, Lanes<16, 8>, 4, 4>,  128;
        panel_qr_f32_512  = PanelQr<f32, Lanes<32, 8>, 4, 4>,  256;
        panel_qr_f32_1024 = PanelQr<f32, Lanes<32, 8>, 8, 4>,  256;
        panel_qr_f64_64   = PanelQr<f64, Lanes<8, 8>, 4, 4>,   64;
        panel_qr_f64_128  = PanelQr<f64, Lanes<16, 8>, 4, 4>,  128;
        panel_qr_f64_256  = PanelQr<f64, Lanes<16, 8>, 8, 4>,  128;
        panel_qr_f64_512  = PanelQr<f64, Lanes<32, 8>, 8, 4>,  256;
        panel_qr_f64_1024 = PanelQr<f64, Lanes<32, 8>, 16, 2>, 256;
    } + {
        panel_qr_c64_64   = PanelQr<C64, Lanes<8, 8>, 4, 4>,    64;
        panel_qr_c64_128  = PanelQr<C64, Lanes<16, 8>, 4, 4>,   128;
        panel_qr_c64_256  = PanelQr<C64, Lanes<16, 8>, 8, 4>,   128;
        panel_qr_c64_512  = PanelQr<C64, Lanes<32, 8>, 8, 4>,   256;
        panel_qr_c64_1024 = PanelQr<C64, Lanes<32, 8>, 16, 2>,  256;
        panel_qr_c128_64  = PanelQr<C128, Lanes<16, 8>, 4, 4>,  128;
        panel_qr_c128_128 = PanelQr<C128, Lanes<16, 8>, 8, 4>,  128;
        panel_qr_c128_256 = PanelQr<C128, Lanes<32, 8>, 8, 4>,  256;
        panel_qr_c128_512 = PanelQr<C128, Lanes<32, 8>, 16, 2>, 256;
    }

    /// Only to reflect vectors back, where the card has no room for a panel above.
    NARROW_PANEL: PanelQrArgs {
        narrow_panel_f32 = PanelQr<f32, Lanes<32, 4>, 8, 4>,  128;
        narrow_panel_f64 = PanelQr<f64, Lanes<32, 2>, 16, 2>, 64;
    } + {
        narrow_panel_c64  = PanelQr<C64, Lanes<32, 2>, 16, 2>,  64;
        narrow_panel_c128 = PanelQr<C128, Lanes<32, 1>, 32, 1>, 32;
    }
}
