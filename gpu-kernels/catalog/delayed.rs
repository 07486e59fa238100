//! The factorisations that delay their updates, a block a matrix.
//!
//! A line gives the block's warps, the patch of its updates, and the width of its panels. Those in the workspace
//! have wide panels, as each passes over the whole matrix. The narrow ones are for cards with less shared memory.

use crate::abi::delayed::{DelayedCholeskyArgs, DelayedInverseArgs, DelayedLuArgs};
use crate::abi::substitution::PanelSubstitutionArgs;
use crate::entry::catalog;
use crate::layout::delayed::{Delayed, InRegisters, OnTensorCores};
use crate::layout::team::Lanes;
#[cfg(complex)]
use crate::number::complex::{C64, C128};
use crate::programs::cholesky::delayed::Cholesky;
use crate::programs::inverse::delayed::Invert;
use crate::programs::lu::delayed::Lu;
use crate::programs::triangular::panels::ByPanels;

type Shared<T, const WARPS: u32, P, const W: usize> = Delayed<T, Lanes<32, WARPS>, P, W, true>;
type Global<T, const WARPS: u32, P, const W: usize> = Delayed<T, Lanes<32, WARPS>, P, W, false>;

catalog! {
    /// LU, the solve and the determinant, in shared memory.
    LU_IN_SHARED_MEMORY: DelayedLuArgs {
        lu_shared_f32_64  = Lu<Shared<f32, 2, InRegisters<8, 4>, 16>>,  64;
        lu_shared_f32_96  = Lu<Shared<f32, 3, InRegisters<8, 4>, 16>>,  96;
        lu_shared_f32_128 = Lu<Shared<f32, 4, InRegisters<8, 4>, 16>>, 128;
        lu_shared_f32_256 = Lu<Shared<f32, 8, InRegisters<8, 4>, 16>>, 256;
        lu_shared_f64_64  = Lu<Shared<f64, 2, OnTensorCores, 16>>,      64;
        lu_shared_f64_96  = Lu<Shared<f64, 3, OnTensorCores, 16>>,      96;
        lu_shared_f64_256 = Lu<Shared<f64, 8, OnTensorCores, 16>>,     256;
    } + {
        lu_shared_c64_64  = Lu<Shared<C64, 2, InRegisters<8, 4>, 16>>,  64;
        lu_shared_c64_96  = Lu<Shared<C64, 3, InRegisters<4, 4>, 8>>,   96;
        lu_shared_c64_128 = Lu<Shared<C64, 4, InRegisters<8, 4>, 16>>, 128;
        lu_shared_c128_64 = Lu<Shared<C128, 2, InRegisters<4, 4>, 8>>,  64;
    }

    /// The same in the workspace.
    LU_IN_WORKSPACE: DelayedLuArgs {
        lu_global_f32_256        = Lu<Global<f32, 8, InRegisters<8, 4>, 32>>,  256;
        lu_global_f32_256_narrow = Lu<Global<f32, 8, InRegisters<8, 4>, 16>>,  256;
        lu_global_f32_512        = Lu<Global<f32, 16, InRegisters<8, 4>, 32>>, 512;
        lu_global_f64_192        = Lu<Global<f64, 6, OnTensorCores, 16>>,      192;
        lu_global_f64_256        = Lu<Global<f64, 8, OnTensorCores, 32>>,      256;
        lu_global_f64_256_narrow = Lu<Global<f64, 8, OnTensorCores, 8>>,       256;
        lu_global_f64_512        = Lu<Global<f64, 16, OnTensorCores, 16>>,     512;
    } + {
        lu_global_c64_192         = Lu<Global<C64, 6, InRegisters<4, 4>, 16>>,  192;
        lu_global_c64_256         = Lu<Global<C64, 8, InRegisters<8, 4>, 16>>,  256;
        lu_global_c128_128        = Lu<Global<C128, 4, InRegisters<4, 4>, 16>>, 128;
        lu_global_c128_192        = Lu<Global<C128, 6, InRegisters<4, 4>, 16>>, 192;
        lu_global_c128_256        = Lu<Global<C128, 8, InRegisters<4, 4>, 16>>, 256;
        lu_global_c128_128_narrow = Lu<Global<C128, 4, InRegisters<4, 4>, 8>>,  128;
    }

    /// Gauss-Jordan in shared memory.
    INVERSE_IN_SHARED_MEMORY: DelayedInverseArgs {
        inverse_shared_f64_256 = Invert<Shared<f64, 8, OnTensorCores, 16>>, 256;
    } + {
        inverse_shared_c64_256 = Invert<Shared<C64, 8, InRegisters<8, 4>, 16>>, 256;
    }

    /// The same in the workspace.
    INVERSE_IN_WORKSPACE: DelayedInverseArgs {
        inverse_global_f32_256        = Invert<Global<f32, 8, InRegisters<8, 4>, 32>>,  256;
        inverse_global_f32_256_narrow = Invert<Global<f32, 8, InRegisters<8, 4>, 16>>,  256;
        inverse_global_f32_512        = Invert<Global<f32, 16, InRegisters<8, 4>, 32>>, 512;
        inverse_global_f64_256        = Invert<Global<f64, 8, OnTensorCores, 32>>,      256;
        inverse_global_f64_256_narrow = Invert<Global<f64, 8, OnTensorCores, 8>>,       256;
        inverse_global_f64_512        = Invert<Global<f64, 16, OnTensorCores, 16>>,     512;
    } + {
        inverse_global_c64_256         = Invert<Global<C64, 8, InRegisters<8, 4>, 16>>,  256;
        inverse_global_c128_256        = Invert<Global<C128, 8, InRegisters<4, 4>, 16>>, 256;
        inverse_global_c128_128_narrow = Invert<Global<C128, 4, InRegisters<4, 4>, 8>>,  128;
    }

    /// Cholesky. Larger `f64` matrices are too few to fill a card with a block each.
    CHOLESKY_IN_WORKSPACE: DelayedCholeskyArgs {
        cholesky_global_f32_192 = Cholesky<Global<f32, 6, InRegisters<8, 4>, 32>>,  192;
        cholesky_global_f32_256 = Cholesky<Global<f32, 8, InRegisters<8, 4>, 32>>,  256;
        cholesky_global_f32_512 = Cholesky<Global<f32, 16, InRegisters<8, 4>, 32>>, 512;
        cholesky_global_f64_192 = Cholesky<Global<f64, 6, OnTensorCores, 32>>,      192;
        cholesky_global_f64_256 = Cholesky<Global<f64, 8, OnTensorCores, 32>>,      256;
    } + {
        cholesky_global_c64_256  = Cholesky<Global<C64, 8, InRegisters<8, 4>, 16>>,  256;
        cholesky_global_c128_128 = Cholesky<Global<C128, 4, InRegisters<4, 4>, 16>>, 128;
        cholesky_global_c128_256 = Cholesky<Global<C128, 8, InRegisters<4, 4>, 16>>, 256;
    }

    /// Substitution. A line gives the patch, the width of a panel, and the right-hand sides of a block.
    PANEL_SUBSTITUTION: PanelSubstitutionArgs {
        substitution_f32 = ByPanels<f32, InRegisters<8, 4>, 16, 64>, 256;
        substitution_f64 = ByPanels<f64, OnTensorCores, 16, 32>,     256;
    } + {
        substitution_c64  = ByPanels<C64, InRegisters<4, 4>, 16, 32>, 256;
        substitution_c128 = ByPanels<C128, InRegisters<4, 2>, 8, 32>, 256;
    }
}
