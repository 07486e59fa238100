//! The general eigenproblem: the larger a matrix, the more lanes of a warp share it.

use warpmat_kernels::abi::Format;
use warpmat_kernels::abi::general::{EigArgs, EigLayout};
use warpmat_kernels::arch::warp::WARP;
use warpmat_kernels::catalog::{EIG_OFF_CHIP, EIG_ON_CHIP};

use crate::Result;
use crate::backend::Job;
use crate::backend::gpu::card::Card;
use crate::backend::gpu::operand::{CHUNK, optional, report};
use crate::backend::gpu::queue::{Gpu, Grid, Queue};
use crate::backend::gpu::tuning::decompositions::EIG_BYTES_PER_LANE;

#[derive(Clone, Copy)]
pub struct EigPlan {
    layout: EigLayout,
    /// Of each matrix's arrays.
    bytes: usize,
    pub lanes: usize,
    pub is_on_chip: bool,
}

impl EigPlan {
    pub fn new(card: Card, format: Format, n: usize, has_vectors: bool) -> Self {
        let layout = EigLayout::new(format, n as u32, has_vectors);
        let bytes = layout.len as usize * format.real().bytes();
        let lanes =
            (n * n * format.bytes()).div_ceil(EIG_BYTES_PER_LANE).next_power_of_two().min(WARP as usize);
        Self { layout, bytes, lanes, is_on_chip: bytes <= card.shared_bytes }
    }

    pub fn bytes_per_matrix(self) -> usize {
        if self.is_on_chip { 0 } else { self.bytes.next_multiple_of(CHUNK) }
    }
}

impl<Q: Queue> Gpu<Q> {
    /// The `workspace` must have what the plan asks for.
    pub unsafe fn eig(&self, plan: EigPlan, job: &Job<'_>, workspace: usize) -> Result<()> {
        let (EigPlan { layout, bytes, lanes, is_on_chip }, count) = (plan, job.sizes.count);
        let kernel = self.card.only(if is_on_chip { EIG_ON_CHIP } else { EIG_OFF_CHIP }, job.format());
        let in_a_block = WARP as usize / lanes;
        let shared_bytes = if is_on_chip { in_a_block * bytes } else { 0 };
        let grid = Grid { shared_bytes, ..Grid::of_blocks(kernel, count.div_ceil(in_a_block)) };
        let [a, values, vectors] = [0, 1, 2].map(|index| optional(job.operands.get(index).copied()));
        let (count, workspace, status) = (count as u64, workspace as u64, report(job.status));
        // SAFETY: the operands are live, and each block has its arrays.
        unsafe {
            self.launch(
                kernel,
                grid,
                &EigArgs { count, layout, lanes: lanes as u32, workspace, a, values, vectors, status },
            )
        }
    }
}
