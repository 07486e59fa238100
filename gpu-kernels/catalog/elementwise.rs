//! Kernels whose threads take an element each.

use crate::abi::{CopyArgs, ScanArgs};
use crate::algorithms::elementwise::{Copy, Scan};
use crate::entry::catalog;

catalog! {
    /// Copies, packing and conversion.
    COPY: CopyArgs {
        copy_f32 = Copy<f32>, 256;
        copy_f64 = Copy<f64>, 256;
    }

    /// The check of a blocked result.
    SCAN: ScanArgs {
        scan_f32 = Scan<f32>, 256;
        scan_f64 = Scan<f64>, 256;
    }
}
