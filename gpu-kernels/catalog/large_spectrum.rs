//! eigh and the SVD above 32 columns. Unless a line has a team, it gives the most threads a block.

use crate::abi::large_spectrum::{BasisArgs, BisectionArgs, MergeArgs, ReductionArgs, WeightedArgs};
use crate::entry::catalog;
use crate::layout::team::Lanes;
#[cfg(complex)]
use crate::number::complex::{C64, C128};
use crate::programs::decompositions::large::condensed::{Basis, Bisection, Merges};
use crate::programs::decompositions::large::reduction::{
    Bidiagonal, BidiagonalStep, Scaling, Tridiagonal, TridiagonalStep,
};
use crate::programs::decompositions::large::weighted::Weighted;

catalog! {
    /// The reduction of a Hermitian matrix in registers. A line gives a lane's packs of 16 bytes, and its columns.
    TRIDIAGONAL_TILE: ReductionArgs {
        tridiagonal_tile_f32_64  = Tridiagonal<f32, Lanes<4, 16>, 4, 4>, 64;
        tridiagonal_tile_f32_128 = Tridiagonal<f32, Lanes<8, 32>, 4, 4>, 256;
        tridiagonal_tile_f32_192 = Tridiagonal<f32, Lanes<8, 32>, 6, 6>, 256;
        tridiagonal_tile_f64_64  = Tridiagonal<f64, Lanes<4, 16>, 8, 4>, 64;
        tridiagonal_tile_f64_128 = Tridiagonal<f64, Lanes<8, 32>, 8, 4>, 256;
    } + {
        tridiagonal_tile_c64_64  = Tridiagonal<C64, Lanes<4, 16>, 8, 4>,  64;
        tridiagonal_tile_c64_128 = Tridiagonal<C64, Lanes<8, 32>, 8, 4>,  256;
        tridiagonal_tile_c128_64 = Tridiagonal<C128, Lanes<8, 16>, 8, 4>, 128;
    }

    /// The same for the SVD.
    BIDIAGONAL_TILE: ReductionArgs {
        bidiagonal_tile_f32_64  = Bidiagonal<f32, Lanes<4, 16>, 4, 4>, 64;
        bidiagonal_tile_f32_128 = Bidiagonal<f32, Lanes<8, 32>, 4, 4>, 256;
        bidiagonal_tile_f32_192 = Bidiagonal<f32, Lanes<8, 32>, 6, 6>, 256;
        bidiagonal_tile_f64_64  = Bidiagonal<f64, Lanes<4, 16>, 8, 4>, 64;
        bidiagonal_tile_f64_128 = Bidiagonal<f64, Lanes<8, 32>, 8, 4>, 256;
    } + {
        bidiagonal_tile_c64_64  = Bidiagonal<C64, Lanes<4, 16>, 8, 4>,  64;
        bidiagonal_tile_c64_128 = Bidiagonal<C64, Lanes<8, 32>, 8, 4>,  256;
        bidiagonal_tile_c128_64 = Bidiagonal<C128, Lanes<8, 16>, 8, 4>, 128;
    }

    /// The start of a reduction in the workspace.
    SCALING: ReductionArgs {
        scaling_f32 = Scaling<f32>, 512;
        scaling_f64 = Scaling<f64>, 512;
    } + {
        scaling_c64  = Scaling<C64>,  512;
        scaling_c128 = Scaling<C128>, 512;
    }

    /// One of its steps, with a thread for each 16 bytes of a column. A line gives the columns in flight.
    TRIDIAGONAL_STEP: ReductionArgs {
        tridiagonal_step_f32 = TridiagonalStep<f32, 8>, 256;
        tridiagonal_step_f64 = TridiagonalStep<f64, 8>, 512;
    } + {
        tridiagonal_step_c64  = TridiagonalStep<C64, 8>,  512;
        tridiagonal_step_c128 = TridiagonalStep<C128, 4>, 1024;
    }

    /// The same for the SVD.
    BIDIAGONAL_STEP: ReductionArgs {
        bidiagonal_step_f32 = BidiagonalStep<f32, 8>, 256;
        bidiagonal_step_f64 = BidiagonalStep<f64, 8>, 512;
    } + {
        bidiagonal_step_c64  = BidiagonalStep<C64, 8>,  512;
        bidiagonal_step_c128 = BidiagonalStep<C128, 4>, 1024;
    }

    /// The eigenvalues of tridiagonal matrices.
    TRIDIAGONAL_VALUES: BisectionArgs {
        tridiagonal_values_f32 = Bisection<f32, true>, 128;
        tridiagonal_values_f64 = Bisection<f64, true>, 128;
    }

    /// The singular values of bidiagonal ones.
    BIDIAGONAL_VALUES: BisectionArgs {
        bidiagonal_values_f32 = Bisection<f32, false>, 128;
        bidiagonal_values_f64 = Bisection<f64, false>, 128;
    }

    /// Divide and conquer on tridiagonal matrices.
    TRIDIAGONAL_MERGES: MergeArgs {
        tridiagonal_merges_f32 = Merges<f32, true>, 1024;
        tridiagonal_merges_f64 = Merges<f64, true>, 1024;
    }

    /// The same on bidiagonal ones.
    BIDIAGONAL_MERGES: MergeArgs {
        bidiagonal_merges_f32 = Merges<f32, false>, 1024;
        bidiagonal_merges_f64 = Merges<f64, false>, 1024;
    }

    /// The vectors of either. The later kernels need less shared memory.
    BASIS: BasisArgs {
        basis_f32       = Basis<f32, 8>, 1024;
        basis_f64       = Basis<f64, 8>, 1024;
        small_basis_f32 = Basis<f32, 2>, 1024;
        small_basis_f64 = Basis<f64, 2>, 1024;
    }

    /// What follows from the vectors.
    WEIGHTED: WeightedArgs {
        weighted_f32 = Weighted<f32, 2, 1>, 128;
        weighted_f64 = Weighted<f64, 4, 2>, 128;
    } + {
        weighted_c64  = Weighted<C64, 2, 2>,  128;
        weighted_c128 = Weighted<C128, 4, 2>, 128;
    }
}
