//! Every threshold by which the host chooses a route or shapes a launch, with the reason for its value.
//!
//! Size classes are in the catalog, and the limits that a kernel is built with are in its `abi`.

use warpmat_kernels::abi::{COPIED_SQUARE, Format, PATCH};

// Staging in shared memory.

/// Teams that can take several matrices each do so, until their block has this much to hide its start.
pub const LEAST_BLOCK_BYTES: usize = 8192;
/// A small batch is spread over this many blocks an SM before a block takes more matrices.
pub const BLOCKS_PER_SM: usize = 8;
/// What a block should take of each element of interleaved matrices: two sectors, as it seldom starts on one.
pub const INTERLEAVED_RUN_BYTES: usize = 64;
/// An SM has room for so many threads, whatever their registers.
pub const RESIDENT_THREADS: usize = 256;

// Elementwise kernels.

/// A transposing copy goes by squares from two of them a side. Below that, its blocks would be part empty.
pub const LEAST_ORDER_IN_SQUARES: usize = 2 * COPIED_SQUARE;
/// A failed matrix is filled by a thread for so many elements. Failures are rare, so the grid is kept small.
pub const FILLED_ELEMENTS_PER_THREAD: usize = 128;
/// From so many bytes, a block holds too few interleaved matrices to fill their sectors, and dense copies pay.
pub const LEAST_DEINTERLEAVED_BYTES: usize = 57 * 57 * 4;
/// But not in a product with a dimension below this, whose threads can go across the matrices.
pub const LEAST_DEINTERLEAVED_PRODUCT: usize = 8;

// Products.

/// The most input that a block of several teams stages. More would leave too few blocks on an SM to hide their loads.
pub const MOST_BYTES_OF_TEAMS: usize = 40 << 10;
/// The same for a block of one team.
pub const MOST_BYTES_OF_ONE_TEAM: usize = 104 << 10;
/// Beyond this k, streaming the operands beats waiting for all of them.
pub const LONGEST_STAGED_SUM: usize = 256;
/// A tile with over so many times the elements of a matrix is mostly idle, and loses to a kernel with none.
pub const SPARSE_TILE: usize = 4;
/// A result with no more rows or columns than this would leave any tile nearly empty.
pub const THIN: usize = 4;
/// A result is long from so many rows, which give a warp a row a lane.
pub const LEAST_LONG_ROWS: usize = 32;
/// A long result takes no tile up to this k and width, where a tile's start would cost more than the sums.
pub const SHORT_SUM: usize = 16;
/// The same limit, on k times the width.
pub const MOST_TERMS_PER_ROW: usize = 96;
/// A result with no more rows and columns than this leaves lanes of its warp to share each long sum.
pub const LARGEST_IN_PATCHES: usize = 3 * PATCH;
/// The rows or columns of sums that cost as much as loading one row or column of a tile.
pub const LOAD_COST: f64 = 24.0;
/// The terms that make a lane of a thin product worth its share of the reduction.
pub const TERMS_PER_LANE: usize = 8;
/// The same for the slices that a lane adds after split-K.
pub const SLICES_PER_LANE: usize = 32;
/// Split-K serves results up to this order, whose long sums a few blocks would otherwise read alone.
pub const LARGEST_SPLIT_K_RESULT: usize = 256;
/// A slice has at least so many terms, to repay the writing and reading of its product.
pub const LEAST_SLICE_DEPTH: usize = 512;
/// And so many for each element of the result's shorter side, so its product is an eighth of its larger factor.
pub const SLICE_DEPTH_PER_ORDER: usize = 8;
/// This bounds the workspace, and the final sum.
pub const MOST_SLICES: usize = 4096;

// Substitution and factorisations.

/// Up to so many right-hand sides go one at a time, as they would leave a wide kernel's registers idle.
pub const FEW_SIDES: usize = 2;
/// Groups of right-hand sides pay once they occupy one in so many of a block's teams.
pub const TEAMS_PER_GROUP: usize = 4;
/// One team takes right-hand sides up to so many times the triangle's order, as they share its shared memory.
pub const MOST_SIDES_PER_ORDER: usize = 4;
/// A triangle counts as at least this order there, so that tiny ones still get whole groups.
pub const LEAST_COUNTED_ORDER: usize = 16;
/// A Cholesky solve that would pass over its triangle more often takes several right-hand sides a lane.
pub const MOST_NARROW_PASSES: usize = 2;
/// That starts at this order. Below it, a team has too few lanes to fill a wide kernel's.
pub const LEAST_WIDE_CHOLESKY_ORDER: usize = 17;
/// With more rows and more right-hand sides than this, a Cholesky solve is faster from a factor in the workspace.
pub const LARGEST_FUSED_CHOLESKY_SOLVE: usize = 64;
/// The widths of a group in a Cholesky solve. Each group repeats the factorisation, so the widest comes first.
pub const CHOLESKY_GROUP_WIDTHS: [usize; 4] = [128, 64, 32, 16];
/// More right-hand sides are better spread over many blocks than left to the team that factored.
pub const MOST_SIDES_PER_TEAM: usize = 128;
/// Once the card is full, a group in an LU solve is so many tiles wide, to repay the factorisation that it repeats.
pub const TILES_PER_LU_GROUP: usize = 4;
/// And at least so many columns, where tiles are tiny.
pub const LEAST_LU_GROUP_WIDTH: usize = 32;
/// A solve by panels has at most a block for so many right-hand sides, as each repeats the factorisation.
pub const LEAST_SIDES_PER_BLOCK: usize = 64;
/// An SM holds about so many threads of a solve that factors.
pub const SOLVING_THREADS: usize = 384;
/// A factorisation takes as long as a right-hand side for each so many rows.
pub const ROWS_PER_SIDE_OF_A_FACTORISATION: usize = 2;
/// In the workspace, one system's blocks have at most so much, so that a chunk still has a system for each SM.
pub const MOST_BYTES_OF_WORK_MATRICES: usize = 4 << 20;
/// There, more right-hand sides than so many times the order repay the launches of a recursive LU, which factors once.
pub const MOST_SIDES_PER_ORDER_BY_PANELS: usize = 8;
/// With at most one right-hand side, an LU of such an order is faster by panels than in registers.
pub const fn is_sooner_by_panels(format: Format, order: usize) -> bool {
    match format {
        #[cfg(feature = "complex")]
        Format::C128 => matches!(order, 49..=64),
        #[cfg(feature = "complex")]
        Format::C64 => matches!(order, 60..=128),
        // Between these, a third warp would have few rows.
        Format::F32 | Format::F64 | Format::F16 | Format::Bf16 => matches!(order, 60..=64 | 81..=128),
    }
}
/// A block that delays its updates solves for up to so many right-hand sides at once, which is its least number of threads.
pub const MOST_SIDES_AT_ONCE: usize = 64;
/// And for a multiple of so many, which is the width of a patch.
pub const SIDES_APART: usize = 16;
/// The driver's own shared memory in each block.
pub const BYTES_BESIDE_A_BLOCK: usize = 1 << 10;
/// With one right-hand side, moving the triangle is most of the work. A block gets a thread for so many bytes.
pub const BYTES_PER_MOVER: usize = 256;
/// But no more threads than an SM is sure to hold.
pub const MOST_MOVERS: usize = RESIDENT_THREADS;
/// More right-hand sides would read a streamed triangle again, and are faster by panels.
pub const MOST_STREAMED_SIDES: usize = 4;
/// The threads of one tridiagonal system keep at most so much of U, which is enough of them to fill a card.
pub const MOST_BYTES_OF_A_TRIDIAGONAL: usize = 128 << 20;
/// To make all row exchanges at once, each block traces every row through every step. That pays up to so many.
pub const MOST_TRACED_ROWS: usize = 512;
/// What such a block moves, which fits in any card's shared memory beside the trace.
pub const EXCHANGED_BYTES: usize = 32 << 10;
/// A recursion splits a triangle on a multiple of this, of which the least card holds a block.
pub const fn diagonal_block(format: Format) -> usize {
    if format.is_complex() { 32 } else { 64 }
}
/// Splitting a symmetric update saves a quarter of its work, which pays for two launches above this order.
pub const LARGEST_WHOLE_UPDATE: usize = 256;
/// The product of two triangles skips their zeros in bands of so many rows, which fill a product's tiles.
pub const ROWS_OF_A_TRIANGULAR_PRODUCT: usize = 128;

// Fused kernels.

/// A lane holds at most so many registers of one matrix, as it needs a few matrices at once.
pub const FUSED_WORDS_PER_LANE: usize = 72;
/// The same in a team of half a warp, whose products would otherwise outgrow the instruction cache.
pub const FUSED_WORDS_IN_HALF_A_WARP: usize = 48;
/// Small teams leave fewer lanes idle in a factorisation, which pays until an SM holds only seven warps.
pub const FUSED_BYTES_PER_WARP: usize = 31 << 10;
/// What a step may need beside the values that an item keeps: new operands, results, and its kernel's own copies.
pub const BYTES_OF_A_FUSED_STEP: usize = 43 << 10;
/// By the words in a line of the largest product: the registers that a thread gets, even where that costs the SM some warps.
pub const LEAST_FUSED_REGISTERS: [(usize, usize); 3] = [(12, 255), (6, 168), (0, 128)];
/// Above this order an iteration is best left to a launch of its own, whose warps are full.
pub const LARGEST_FUSED_SPECTRUM: usize = 4;
/// Further numbers go into the code, so that a kernel's parameters stay within their 4 KB.
pub const MOST_NUMBERS_PASSED: usize = 64;

#[cfg(feature = "decompositions")]
pub mod decompositions;
