//! Kernels whose threads take an element each.

use crate::abi::{CopyArgs, ScanArgs};
use crate::entry::catalog;
#[cfg(complex)]
use crate::number::complex::{C64, C128};
use crate::programs::elementwise::copy::{Copy, Scan};

catalog! {
    /// Copies, packing and conversion. A block has a thread for each element of a copied square.
    COPY: CopyArgs {
        copy_f32 = Copy<f32>, 256;
        copy_f64 = Copy<f64>, 256;
    } + {
        copy_c64  = Copy<C64>,  256;
        copy_c128 = Copy<C128>, 256;
    }

    /// The check of a blocked result.
    SCAN: ScanArgs {
        scan_f32 = Scan<f32>, 256;
        scan_f64 = Scan<f64>, 256;
    } + {
        scan_c64  = Scan<C64>,  256;
        scan_c128 = Scan<C128>, 256;
    }
}
