//! Solves by substitution, and what else comes from factors that are kept.

use crate::abi::substitution::{DiagonalArgs, FillNanArgs, StreamedArgs, SubstitutionArgs, TridiagonalArgs};
use crate::entry::catalog;
use crate::layout::team::Lanes;
#[cfg(complex)]
use crate::number::complex::{C64, C128};
use crate::programs::elementwise::fill_nan::FillNan;
use crate::programs::lu::diagonal::FromDiagonal;
use crate::programs::triangular::streamed::Streamed;
use crate::programs::triangular::substitution::{Factored, Substitution};
use crate::programs::triangular::tridiagonal::Tridiagonal;

catalog! {
    /// One right-hand side at a time.
    NARROW_SUBSTITUTION: SubstitutionArgs {
        narrow_f32_1   = Substitution<f32, Lanes<1, 1>, 1, 1>, 128;
        narrow_f32_2   = Substitution<f32, Lanes<1, 1>, 2, 1>, 64;
        narrow_f32_4   = Substitution<f32, Lanes<1, 1>, 4, 1>, 64;
        narrow_f32_6   = Substitution<f32, Lanes<1, 1>, 6, 1>, 64;
        narrow_f32_8   = Substitution<f32, Lanes<2, 1>, 4, 1>, 64;
        narrow_f32_12  = Substitution<f32, Lanes<2, 1>, 6, 1>, 32;
        narrow_f32_16  = Substitution<f32, Lanes<4, 1>, 4, 1>, 32;
        narrow_f32_32  = Substitution<f32, Lanes<16, 1>, 2, 1>, 32;
        narrow_f32_64  = Substitution<f32, Lanes<16, 1>, 4, 1>, 32;
        narrow_f32_128 = Substitution<f32, Lanes<32, 1>, 4, 1>, 32;
        narrow_f64_1   = Substitution<f64, Lanes<1, 1>, 1, 1>, 128;
        narrow_f64_4   = Substitution<f64, Lanes<1, 1>, 4, 1>, 64;
        narrow_f64_8   = Substitution<f64, Lanes<2, 1>, 4, 1>, 64;
        narrow_f64_16  = Substitution<f64, Lanes<4, 1>, 4, 1>, 32;
        narrow_f64_32  = Substitution<f64, Lanes<16, 1>, 2, 1>, 32;
        narrow_f64_64  = Substitution<f64, Lanes<32, 1>, 2, 1>, 32;
        narrow_f64_128 = Substitution<f64, Lanes<32, 1>, 4, 1>, 32;
    } + {
        narrow_c64_4   = Substitution<C64, Lanes<1, 1>, 4, 1>,   64;
        narrow_c64_8   = Substitution<C64, Lanes<2, 1>, 4, 1>,   64;
        narrow_c64_16  = Substitution<C64, Lanes<4, 1>, 4, 1>,   32;
        narrow_c64_32  = Substitution<C64, Lanes<16, 1>, 2, 1>,  32;
        narrow_c64_64  = Substitution<C64, Lanes<32, 1>, 2, 1>,  32;
        narrow_c64_128 = Substitution<C64, Lanes<32, 1>, 4, 1>,  32;
        narrow_c128_4  = Substitution<C128, Lanes<1, 1>, 4, 1>,  64;
        narrow_c128_8  = Substitution<C128, Lanes<4, 1>, 2, 1>,  64;
        narrow_c128_16 = Substitution<C128, Lanes<8, 1>, 2, 1>,  32;
        narrow_c128_64 = Substitution<C128, Lanes<32, 1>, 2, 1>, 32;
    }

    /// Many at a time.
    WIDE_SUBSTITUTION: SubstitutionArgs {
        wide_f32_2   = Substitution<f32, Lanes<1, 1>, 2, 2>, 64;
        wide_f32_4   = Substitution<f32, Lanes<1, 1>, 4, 4>, 64;
        wide_f32_8   = Substitution<f32, Lanes<1, 2>, 8, 4>, 64;
        wide_f32_16  = Substitution<f32, Lanes<4, 2>, 4, 8>, 64;
        wide_f32_32  = Substitution<f32, Lanes<4, 4>, 8, 8>, 32;
        wide_f32_48  = Substitution<f32, Lanes<16, 2>, 3, 8>, 128;
        wide_f32_64  = Substitution<f32, Lanes<8, 4>, 8, 8>, 64;
        wide_f32_128 = Substitution<f32, Lanes<16, 2>, 8, 8>, 128;
        wide_f64_2   = Substitution<f64, Lanes<1, 1>, 2, 2>, 64;
        wide_f64_4   = Substitution<f64, Lanes<1, 1>, 4, 4>, 64;
        wide_f64_8   = Substitution<f64, Lanes<1, 4>, 8, 2>, 64;
        wide_f64_16  = Substitution<f64, Lanes<4, 4>, 4, 4>, 64;
        wide_f64_32  = Substitution<f64, Lanes<8, 4>, 4, 8>, 32;
        wide_f64_64  = Substitution<f64, Lanes<8, 4>, 8, 4>, 128;
        wide_f64_128 = Substitution<f64, Lanes<16, 2>, 8, 4>, 256;
    } + {
        wide_c64_4   = Substitution<C64, Lanes<1, 1>, 4, 4>,    64;
        wide_c64_8   = Substitution<C64, Lanes<1, 4>, 8, 2>,    64;
        wide_c64_16  = Substitution<C64, Lanes<4, 4>, 4, 4>,    64;
        wide_c64_32  = Substitution<C64, Lanes<8, 4>, 4, 8>,    32;
        wide_c64_64  = Substitution<C64, Lanes<8, 4>, 8, 4>,   128;
        wide_c64_128 = Substitution<C64, Lanes<16, 2>, 8, 4>,  256;
        wide_c128_4  = Substitution<C128, Lanes<1, 2>, 4, 2>,   64;
        wide_c128_8  = Substitution<C128, Lanes<2, 4>, 4, 2>,   64;
        wide_c128_16 = Substitution<C128, Lanes<4, 4>, 4, 4>,   32;
        wide_c128_32 = Substitution<C128, Lanes<8, 4>, 4, 4>,   64;
        wide_c128_64 = Substitution<C128, Lanes<16, 2>, 4, 4>, 128;
    }

    /// A few with a large triangle. The names give the right-hand sides of a block.
    STREAMED_SUBSTITUTION: StreamedArgs {
        streamed_f32_x1 = Streamed<f32, 1, 32>, 256;
        streamed_f32_x4 = Streamed<f32, 4, 32>, 256;
        streamed_f64_x1 = Streamed<f64, 1, 16>, 256;
        streamed_f64_x4 = Streamed<f64, 4, 16>, 256;
    } + {
        streamed_c64_x1  = Streamed<C64, 1, 16>, 256;
        streamed_c64_x4  = Streamed<C64, 4, 16>, 256;
        streamed_c128_x1 = Streamed<C128, 1, 16>, 256;
        streamed_c128_x4 = Streamed<C128, 4, 8>, 256;
    }

    /// Cholesky, and then its two sweeps.
    SPD_SOLVE: SubstitutionArgs {
        spd_solve_f32_2   = Substitution<f32, Lanes<1, 1>, 2, 1, Factored<2>>, 64;
        spd_solve_f32_4   = Substitution<f32, Lanes<1, 1>, 4, 1, Factored<4>>, 64;
        spd_solve_f32_8   = Substitution<f32, Lanes<2, 1>, 4, 1, Factored<8>>, 64;
        spd_solve_f32_16  = Substitution<f32, Lanes<4, 1>, 4, 1, Factored<16>>, 32;
        spd_solve_f32_32  = Substitution<f32, Lanes<8, 2>, 4, 1, Factored<16>>, 32;
        spd_solve_f32_64  = Substitution<f32, Lanes<8, 4>, 8, 1, Factored<16>>, 32;
        spd_solve_f32_96  = Substitution<f32, Lanes<16, 4>, 6, 1, Factored<24>>, 64;
        spd_solve_f32_128 = Substitution<f32, Lanes<16, 8>, 8, 1, Factored<16>>, 128;
        spd_solve_f64_2   = Substitution<f64, Lanes<1, 1>, 2, 1, Factored<2>>, 64;
        spd_solve_f64_4   = Substitution<f64, Lanes<1, 1>, 4, 1, Factored<4>>, 64;
        spd_solve_f64_8   = Substitution<f64, Lanes<2, 1>, 4, 1, Factored<8>>, 64;
        spd_solve_f64_16  = Substitution<f64, Lanes<4, 1>, 4, 1, Factored<16>>, 32;
        spd_solve_f64_32  = Substitution<f64, Lanes<8, 2>, 4, 1, Factored<16>>, 32;
        spd_solve_f64_64  = Substitution<f64, Lanes<8, 4>, 8, 1, Factored<16>>, 32;
        spd_solve_f64_96  = Substitution<f64, Lanes<16, 8>, 6, 1, Factored<12>>, 128;
        spd_solve_f64_128 = Substitution<f64, Lanes<16, 8>, 8, 1, Factored<16>>, 128;
    } + {
        spd_solve_c64_4   = Substitution<C64, Lanes<1, 1>, 4, 1, Factored<4>>,    64;
        spd_solve_c64_8   = Substitution<C64, Lanes<4, 1>, 2, 1, Factored<8>>,    64;
        spd_solve_c64_16  = Substitution<C64, Lanes<4, 2>, 4, 1, Factored<8>>,    32;
        spd_solve_c64_32  = Substitution<C64, Lanes<8, 4>, 4, 1, Factored<8>>,    32;
        spd_solve_c64_64  = Substitution<C64, Lanes<8, 8>, 8, 1, Factored<8>>,    64;
        spd_solve_c128_4  = Substitution<C128, Lanes<2, 1>, 2, 1, Factored<4>>,   64;
        spd_solve_c128_8  = Substitution<C128, Lanes<4, 1>, 2, 1, Factored<8>>,   32;
        spd_solve_c128_16 = Substitution<C128, Lanes<4, 4>, 4, 1, Factored<4>>,   32;
        spd_solve_c128_32 = Substitution<C128, Lanes<8, 4>, 4, 1, Factored<8>>,   32;
        spd_solve_c128_64 = Substitution<C128, Lanes<16, 8>, 4, 1, Factored<8>>, 128;
    }

    /// The same for many right-hand sides.
    WIDE_SPD_SOLVE: SubstitutionArgs {
        wide_spd_solve_f32_32  = Substitution<f32, Lanes<8, 2>, 4, 8, Factored<16>>, 32;
        wide_spd_solve_f32_64  = Substitution<f32, Lanes<8, 4>, 8, 4, Factored<16>>, 32;
        wide_spd_solve_f32_128 = Substitution<f32, Lanes<16, 8>, 8, 4, Factored<16>>, 128;
        wide_spd_solve_f64_32  = Substitution<f64, Lanes<8, 2>, 4, 8, Factored<16>>, 32;
        wide_spd_solve_f64_64  = Substitution<f64, Lanes<8, 4>, 8, 4, Factored<16>>, 32;
        wide_spd_solve_f64_128 = Substitution<f64, Lanes<16, 8>, 8, 4, Factored<16>>, 128;
    } + {
        wide_spd_solve_c64_32  = Substitution<C64, Lanes<8, 4>, 4, 4, Factored<8>>,    32;
        wide_spd_solve_c64_64  = Substitution<C64, Lanes<8, 8>, 8, 4, Factored<8>>,    64;
        wide_spd_solve_c128_32 = Substitution<C128, Lanes<8, 4>, 4, 4, Factored<8>>,   32;
        wide_spd_solve_c128_64 = Substitution<C128, Lanes<16, 8>, 4, 4, Factored<8>>, 128;
    }

    /// The status or the determinant of factors.
    FROM_DIAGONAL: DiagonalArgs {
        diagonal_f32_32 = FromDiagonal<f32, 1>, 128;
        diagonal_f32    = FromDiagonal<f32, 32>, 128;
        diagonal_f64_32 = FromDiagonal<f64, 1>, 128;
        diagonal_f64    = FromDiagonal<f64, 32>, 128;
    } + {
        diagonal_c64_32  = FromDiagonal<C64, 1>,   128;
        diagonal_c64     = FromDiagonal<C64, 32>,  128;
        diagonal_c128_32 = FromDiagonal<C128, 1>,  128;
        diagonal_c128    = FromDiagonal<C128, 32>, 128;
    }

    /// Tridiagonal systems of any order.
    TRIDIAGONAL: TridiagonalArgs {
        tridiagonal_f32 = Tridiagonal<f32>, 32;
        tridiagonal_f64 = Tridiagonal<f64>, 32;
    } + {
        tridiagonal_c64  = Tridiagonal<C64>,  32;
        tridiagonal_c128 = Tridiagonal<C128>, 32;
    }

    /// NaN for the matrices that failed in one of several launches.
    FILL_NAN: FillNanArgs {
        fill_nan_f32 = FillNan<f32>, 128;
        fill_nan_f64 = FillNan<f64>, 128;
    } + {
        fill_nan_c64  = FillNan<C64>,  128;
        fill_nan_c128 = FillNan<C128>, 128;
    }
}
