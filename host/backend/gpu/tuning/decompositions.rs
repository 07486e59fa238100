//! The thresholds of the decompositions.

/// The SVD takes Jacobi's method below this order. Its sweeps grow faster with n than a bidiagonalisation.
pub const LEAST_BIDIAGONAL_ORDER: usize = 4;
/// From this order, bisection and divide and conquer beat the serial sweeps, despite their several launches.
pub const LEAST_BISECTED_ORDER: usize = 33;
/// Bisection waits for its divisions. Until an SM has so many threads, more lanes for each value cost it no time.
pub const BISECTING_THREADS_PER_SM: usize = 512;
/// A thread that scales a matrix in the workspace takes about so many 16-byte chunks.
pub const SCALED_CHUNKS_PER_THREAD: usize = 16;
/// The exponential's tile of 32 has a row a lane, and beats a work area only if it is nearly full.
pub const EXPONENTIALS_BETWEEN_TILES: std::ops::Range<usize> = 17..28;
/// Powers and polar factors of these orders fill too little of their tile in `c128` to beat a work area.
pub const SLOW_C128_PRODUCTS: [std::ops::Range<usize>; 2] = [2..3, 9..14];
/// A square tile's time goes with its size, so it takes no matrix that is over so many times as long as wide.
pub const MOST_ASPECT_IN_A_TILE: usize = 4;
/// The widest QR panel. What has no more columns is better served by a tile or a work area.
pub const WIDEST_QR_PANEL: usize = 32;
/// TSQR is used from 3 rows per column. What it leaves has at most 2, and so needs no TSQR itself.
pub const TSQR_ROWS_PER_COLUMN: usize = 3;
/// So few columns keep one block close to the speed of memory, unless the matrix is very long.
pub const FEW_COLUMNS: usize = 8;
/// That is from this m n², where one block's time exceeds that of TSQR's launches.
pub const LEAST_TSQR_WORK: usize = 1 << 17;
/// Below so many rows, one launch in shared memory beats TSQR's several for a QR.
pub const LEAST_TSQR_ROWS_IN_QR: usize = 400;
/// TSQR also takes the long reflections out of an SVD, and so pays earlier there.
pub const LEAST_TSQR_ROWS_IN_SVD: usize = 80;
/// Squares up to this order are promised no workspace, on the least card too.
pub const ALWAYS_ON_CHIP: usize = 32;
/// With a lane for so many bytes of a work area, a full shared memory has warps enough to hide its latency.
pub const BYTES_PER_LANE: usize = 512;
/// Small matrices share a block of about this size, and so the warp that runs their sweeps.
pub const SHARED_BLOCK_BYTES: usize = 32 << 10;
/// In a long column, a lane takes about so many 16-byte chunks, to repay the reduction that follows.
pub const CHUNKS_PER_LANE: usize = 16;
/// A general eigenproblem has a lane for so many bytes of A. More lanes repeat more scalars, and fewer leave an SM too few warps.
#[cfg(feature = "complex")]
pub const EIG_BYTES_PER_LANE: usize = 320;
/// A thread of the rank check reads about so many elements, so a small R takes one warp.
pub const CHECKED_ELEMENTS_PER_THREAD: usize = 32;
