//! The decompositions by reflections and sweeps. In memory, a line gives the most threads a block.

use crate::abi::decomposition::{EighArgs, QrArgs, RankArgs, SvdArgs, TilePencilArgs, TileSpectrumArgs};
use crate::abi::exponential::{ExpArgs, ExpProductArgs, ExpStageArgs, TileExpArgs};
#[cfg(any(complex, not(target_arch = "nvptx64")))]
use crate::abi::general::EigArgs;
use crate::algorithms::decompositions::eigh::Eigh;
use crate::algorithms::decompositions::in_registers::exponential::TileExp;
use crate::algorithms::decompositions::in_registers::{TileEigh, TileSvd};
use crate::algorithms::decompositions::qr::Qr;
use crate::algorithms::decompositions::svd::Svd;
use crate::entry::catalog;
use crate::layout::sums::{DoubleSums, ScalarSums};
use crate::layout::team::Lanes;
use crate::layout::work_area::{Global, Shared};
#[cfg(complex)]
use crate::number::complex::{C64, C128};
use crate::programs::decompositions::exponential::Exp;
#[cfg(complex)]
use crate::programs::decompositions::general::General;
use crate::programs::decompositions::large_exponential::{ExpInStages, ExpProduct};
use crate::programs::decompositions::pencil::TilePencil;
use crate::programs::decompositions::rank::FullRank;

catalog! {
    /// eigh in registers.
    TILE_EIGH: TileSpectrumArgs {
        eigh_tile_f32_8  = TileEigh<f32, Lanes<1, 1>, 8, 8>, 32;
        eigh_tile_f32_16 = TileEigh<f32, Lanes<4, 1>, 4, 16>, 32;
        eigh_tile_f32_32 = TileEigh<f32, Lanes<8, 1>, 4, 32>, 32;
        eigh_tile_f64_8  = TileEigh<f64, Lanes<2, 1>, 4, 8>, 32;
        eigh_tile_f64_16 = TileEigh<f64, Lanes<4, 1>, 4, 16>, 32;
        eigh_tile_f64_32 = TileEigh<f64, Lanes<16, 1>, 2, 32>, 32;
    } + {
        eigh_tile_c64_4   = TileEigh<C64, Lanes<1, 1>, 4, 4>,    64;
        eigh_tile_c64_8   = TileEigh<C64, Lanes<2, 1>, 4, 8>,    32;
        eigh_tile_c64_16  = TileEigh<C64, Lanes<8, 1>, 2, 16>,   32;
        eigh_tile_c64_32  = TileEigh<C64, Lanes<16, 1>, 2, 32>,  32;
        eigh_tile_c128_4  = TileEigh<C128, Lanes<1, 1>, 4, 4>,   32;
        eigh_tile_c128_8  = TileEigh<C128, Lanes<4, 1>, 2, 8>,   32;
        eigh_tile_c128_16 = TileEigh<C128, Lanes<16, 1>, 1, 16>, 32;
    }

    /// The generalised eigenproblem in registers.
    TILE_PENCIL: TilePencilArgs {
        pencil_f32_4  = TilePencil<f32, Lanes<1, 1>, 4, 4>, 64;
        pencil_f32_8  = TilePencil<f32, Lanes<1, 1>, 8, 8>, 32;
        pencil_f32_16 = TilePencil<f32, Lanes<4, 1>, 4, 16>, 32;
        pencil_f64_4  = TilePencil<f64, Lanes<1, 1>, 4, 4>, 32;
        pencil_f64_8  = TilePencil<f64, Lanes<2, 1>, 4, 8>, 32;
    } + {
        pencil_c64_4  = TilePencil<C64, Lanes<1, 1>, 4, 4>,  64;
        pencil_c64_8  = TilePencil<C64, Lanes<2, 1>, 4, 8>,  32;
        pencil_c128_4 = TilePencil<C128, Lanes<1, 1>, 4, 4>, 32;
        pencil_c128_8 = TilePencil<C128, Lanes<4, 1>, 2, 8>, 32;
    }

    /// The SVD in registers, of any shape within the tile.
    TILE_SVD: TileSpectrumArgs {
        svd_tile_f32_4   = TileSvd<f32, Lanes<1, 1>, 4, 4>, 64;
        svd_tile_f32_8   = TileSvd<f32, Lanes<2, 1>, 4, 8>, 32;
        svd_tile_f32_16  = TileSvd<f32, Lanes<4, 1>, 4, 16>, 32;
        svd_tile_f32_32  = TileSvd<f32, Lanes<16, 1>, 2, 32>, 32;
        svd_tile_f64_4   = TileSvd<f64, Lanes<1, 1>, 4, 4>, 32;
        svd_tile_f64_8   = TileSvd<f64, Lanes<2, 1>, 4, 8>, 32;
        svd_tile_f64_16  = TileSvd<f64, Lanes<8, 1>, 2, 16>, 32;
    } + {
        svd_tile_c64_4   = TileSvd<C64, Lanes<1, 1>, 4, 4>,    32;
        svd_tile_c64_8   = TileSvd<C64, Lanes<4, 1>, 2, 8>,    32;
        svd_tile_c64_16  = TileSvd<C64, Lanes<8, 1>, 2, 16>,   32;
        svd_tile_c128_4  = TileSvd<C128, Lanes<2, 1>, 2, 4>,   32;
        svd_tile_c128_8  = TileSvd<C128, Lanes<4, 1>, 2, 8>,   32;
        svd_tile_c128_16 = TileSvd<C128, Lanes<16, 1>, 1, 16>, 32;
    }

    /// QR in shared memory.
    QR_ON_CHIP: QrArgs {
        qr_on_chip_f32 = Qr<f32, Shared>, 512;
        qr_on_chip_f64 = Qr<f64, Shared>, 512;
    } + {
        qr_on_chip_c64  = Qr<C64, Shared>,  512;
        qr_on_chip_c128 = Qr<C128, Shared>, 512;
    }

    /// QR in the workspace.
    QR_OFF_CHIP: QrArgs {
        qr_off_chip_f32 = Qr<f32, Global>, 512;
        qr_off_chip_f64 = Qr<f64, Global>, 512;
    } + {
        qr_off_chip_c64  = Qr<C64, Global>,  512;
        qr_off_chip_c128 = Qr<C128, Global>, 512;
    }

    /// The check of TSQR's R. Small ones get fewer threads.
    FULL_RANK: RankArgs {
        full_rank_f32 = FullRank<f32>, 512;
        full_rank_f64 = FullRank<f64>, 512;
    } + {
        full_rank_c64  = FullRank<C64>,  512;
        full_rank_c128 = FullRank<C128>, 512;
    }

    /// eigh in shared memory.
    EIGH_ON_CHIP: EighArgs {
        eigh_on_chip_f32 = Eigh<f32, Shared>, 512;
        eigh_on_chip_f64 = Eigh<f64, Shared>, 512;
    } + {
        eigh_on_chip_c64  = Eigh<C64, Shared>,  512;
        eigh_on_chip_c128 = Eigh<C128, Shared>, 512;
    }

    /// The SVD in shared memory.
    SVD_ON_CHIP: SvdArgs {
        svd_on_chip_f32 = Svd<f32, Shared>, 512;
        svd_on_chip_f64 = Svd<f64, Shared>, 512;
    } + {
        svd_on_chip_c64  = Svd<C64, Shared>,  512;
        svd_on_chip_c128 = Svd<C128, Shared>, 512;
    }

    /// The SVD in the workspace.
    SVD_OFF_CHIP: SvdArgs {
        svd_off_chip_f32 = Svd<f32, Global>, 512;
        svd_off_chip_f64 = Svd<f64, Global>, 512;
    } + {
        svd_off_chip_c64  = Svd<C64, Global>,  512;
        svd_off_chip_c128 = Svd<C128, Global>, 512;
    }

    /// The exponential in registers.
    TILE_EXP: TileExpArgs {
        exp_tile_f32_4  = TileExp<f32, Lanes<1, 1>, 4, 4>, 64;
        exp_tile_f32_8  = TileExp<f32, Lanes<2, 1>, 4, 8>, 32;
        exp_tile_f32_16 = TileExp<f32, Lanes<8, 1>, 2, 16>, 32;
        exp_tile_f32_32 = TileExp<f32, Lanes<32, 1>, 1, 32>, 32;
        exp_tile_f64_4  = TileExp<f64, Lanes<1, 1>, 4, 4>, 32;
        exp_tile_f64_8  = TileExp<f64, Lanes<4, 1>, 2, 8>, 32;
        exp_tile_f64_16 = TileExp<f64, Lanes<16, 1>, 1, 16>, 32;
    } + {
        exp_tile_c64_4  = TileExp<C64, Lanes<1, 1>, 4, 4>,    32;
        exp_tile_c64_8  = TileExp<C64, Lanes<4, 1>, 2, 8>,    32;
        exp_tile_c128_4 = TileExp<C128, Lanes<2, 1>, 2, 4>,   32;
        exp_tile_c128_8 = TileExp<C128, Lanes<8, 1>, 1, 8>,   32;
    }

    /// The exponential in shared memory.
    EXP_ON_CHIP: ExpArgs {
        exp_on_chip_f32 = Exp<f32>, 512;
        exp_on_chip_f64 = Exp<f64>, 512;
    } + {
        exp_on_chip_c64  = Exp<C64>,  512;
        exp_on_chip_c128 = Exp<C128>, 512;
    }

    /// The exponential in the workspace, but for its products.
    EXP_STAGES: ExpStageArgs {
        exp_stages_f32 = ExpInStages<f32>, 512;
        exp_stages_f64 = ExpInStages<f64>, 512;
    } + {
        exp_stages_c64  = ExpInStages<C64>,  512;
        exp_stages_c128 = ExpInStages<C128>, 512;
    }

    /// Those products.
    EXP_PRODUCT: ExpProductArgs {
        exp_product_f32_32 = ExpProduct<ScalarSums<f32, Lanes<8, 8>, 4, 4>>, 64;
        exp_product_f32_64 = ExpProduct<ScalarSums<f32, Lanes<8, 8>, 8, 8>>, 64;
        exp_product_f64_32 = ExpProduct<DoubleSums<2, 1, 1, 4>>,             64;
        exp_product_f64_64 = ExpProduct<DoubleSums<2, 2, 2, 4>>,            128;
    } + {
        exp_product_c64_32  = ExpProduct<ScalarSums<C64, Lanes<8, 8>, 4, 4>>,   64;
        exp_product_c64_64  = ExpProduct<ScalarSums<C64, Lanes<8, 16>, 8, 4>>, 128;
        exp_product_c128_32 = ExpProduct<DoubleSums<2, 1, 1, 4, false, C128>>,  64;
    }

    /// The general eigenproblem in shared memory. Its results are complex, whatever the matrix.
    EIG_ON_CHIP: EigArgs {} + {
        eig_on_chip_f32  = General<f32, Shared>,  32;
        eig_on_chip_f64  = General<f64, Shared>,  32;
        eig_on_chip_c64  = General<C64, Shared>,  32;
        eig_on_chip_c128 = General<C128, Shared>, 32;
    }

    /// The same in the workspace, for the types that a small card has no room for.
    EIG_OFF_CHIP: EigArgs {} + {
        eig_off_chip_f64  = General<f64, Global>,  32;
        eig_off_chip_c64  = General<C64, Global>,  32;
        eig_off_chip_c128 = General<C128, Global>, 32;
    }
}
