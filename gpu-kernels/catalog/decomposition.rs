//! The decompositions of any shape. A line gives the most threads a block; the host chooses how many.

use crate::abi::decomposition::{EighArgs, QrArgs, SvdArgs};
use crate::algorithms::decomposition::{Eigh, Qr, Svd};
use crate::entry::catalog;
use crate::layout::desk::{Global, Shared};

catalog! {
    /// QR in shared memory.
    QR_ON_CHIP: QrArgs {
        qr_on_chip_f32 = Qr<f32, Shared>, 512;
        qr_on_chip_f64 = Qr<f64, Shared>, 512;
    }

    /// QR in the workspace.
    QR_OFF_CHIP: QrArgs {
        qr_off_chip_f32 = Qr<f32, Global>, 512;
        qr_off_chip_f64 = Qr<f64, Global>, 512;
    }

    /// eigh in shared memory.
    EIGH_ON_CHIP: EighArgs {
        eigh_on_chip_f32 = Eigh<f32, Shared>, 512;
        eigh_on_chip_f64 = Eigh<f64, Shared>, 512;
    }

    /// eigh in the workspace.
    EIGH_OFF_CHIP: EighArgs {
        eigh_off_chip_f32 = Eigh<f32, Global>, 512;
        eigh_off_chip_f64 = Eigh<f64, Global>, 512;
    }

    /// The SVD in shared memory.
    SVD_ON_CHIP: SvdArgs {
        svd_on_chip_f32 = Svd<f32, Shared>, 512;
        svd_on_chip_f64 = Svd<f64, Shared>, 512;
    }

    /// The SVD in the workspace.
    SVD_OFF_CHIP: SvdArgs {
        svd_off_chip_f32 = Svd<f32, Global>, 512;
        svd_off_chip_f64 = Svd<f64, Global>, 512;
    }
}
