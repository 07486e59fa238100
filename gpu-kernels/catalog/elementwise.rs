//! Kernels whose threads take an element each.

use crate::abi::interleave::InterleaveArgs;
use crate::abi::{CopyArgs, ScanArgs};
use crate::entry::catalog;
use crate::number::F16;
#[cfg(complex)]
use crate::number::complex::{C64, C128};
use crate::programs::elementwise::copy::{Copy, Scan};
use crate::programs::elementwise::interleave::Interleave;

catalog! {
    /// Copies, packing and conversion. A block has a thread for each element of a copied square.
    COPY: CopyArgs {
        copy_f32 = Copy<f32>, 256;
        copy_f64 = Copy<f64>, 256;
    } + {
        copy_c64  = Copy<C64>,  256;
        copy_c128 = Copy<C128>, 256;
    }

    /// The copy between interleaved and dense matrices. That of `f16` also serves `bf16`.
    INTERLEAVE: InterleaveArgs {
        interleave_f16 = Interleave<F16, u16>, 256;
        interleave_f32 = Interleave<f32, u32>, 256;
        interleave_f64 = Interleave<f64, u64>, 256;
    } + {
        interleave_c64  = Interleave<C64, C64>,   256;
        interleave_c128 = Interleave<C128, C128>, 256;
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
