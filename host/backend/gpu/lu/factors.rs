//! An LU in the workspace. It is column-major, so that a panel's threads read neighbouring addresses.

use warpmat_kernels::abi::{Report, SummaryArgs};

use super::equilibration::Scales;
use crate::backend::gpu::operand::merging;
use crate::backend::gpu::workspace::{BatchChunk, IS_SHUFFLED, PIVOTS};
use crate::base::region::Region;

/// P A = L U, for A equilibrated, and perhaps shuffled.
#[derive(Clone, Copy)]
pub struct Factors {
    pub lu: Region,
    pub pivots: Region,
    pub scales: Scales,
    pub is_shuffled: Region,
    pub status: Report,
}

impl Factors {
    /// In a chunk's first square, and its vectors.
    pub fn new(chunk: &BatchChunk, status: usize) -> Self {
        let (lu, scales) = (chunk.square(0).transposed(), Scales::of(chunk));
        let [pivots, is_shuffled] = [PIVOTS, IS_SHUFFLED].map(|rows| chunk.vectors(rows));
        Self { lu, pivots, scales, is_shuffled, status: merging(status) }
    }

    pub fn summary(&self, source: Region, result: Region) -> SummaryArgs {
        SummaryArgs {
            count: source.shape.count as u64,
            n: source.shape.columns as u32,
            source: source.strided(),
            pivots: self.pivots.strided(),
            row_scales: self.scales.rows,
            column_scales: self.scales.columns,
            is_shuffled: self.is_shuffled.strided(),
            is_lifted: false,
            plain: false,
            status: self.status.address,
            result: result.strided(),
        }
    }
}
