//! Where a block that delays its updates keeps its matrix, which Cholesky, the LU and the inverse share.

use warpmat_kernels::abi::Format;
use warpmat_kernels::abi::delayed::{DelayedLayout, SEGMENT, SidesRoom, pitch_on_chip, step_bytes};
use warpmat_kernels::catalog::Kernel;

use super::card::Card;
use super::queue::Grid;
use super::tuning::{BYTES_BESIDE_A_BLOCK, MOST_SIDES_AT_ONCE, SIDES_APART, SOLVING_THREADS};
use super::workspace::{BatchChunk, Needs};
use crate::base::region::Region;

/// The kernels whose work matrix is in shared memory, and those whose one is in the workspace.
pub type Lists<A> = [&'static [Kernel<A>]; 2];

/// What shared memory holds of each panel.
#[derive(Clone, Copy, PartialEq)]
pub enum Buffers {
    /// Its columns, which also serve as its rows.
    Columns,
    ColumnsAndRows,
    /// Both, and afterwards up to so many right-hand sides, in the place of the rows that they leave unused.
    WithSides(usize),
}

pub struct DelayedPlan<A: 'static> {
    pub kernel: &'static Kernel<A>,
    pub is_on_chip: bool,
    layout: DelayedLayout,
    shared_bytes: u32,
}

impl<A> Copy for DelayedPlan<A> {}

impl<A> Clone for DelayedPlan<A> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<A> DelayedPlan<A> {
    /// With the first kernel that holds so many rows and columns, and fits the card.
    pub fn new(
        card: Card,
        lists: Lists<A>,
        format: Format,
        shape: [usize; 2],
        buffers: Buffers,
    ) -> Option<Self> {
        [true, false].into_iter().zip(lists).find_map(|(is_on_chip, list)| {
            card.candidates(list, format.widened())
                .filter(|kernel| shape.iter().all(|&len| len <= kernel.geometry.rows as usize))
                .find_map(|kernel| Self::fit(card, kernel, is_on_chip, shape.map(|len| len as u32), buffers))
        })
    }

    /// It takes as many right-hand sides at once as leave an SM two blocks, or one where it could not have two anyway.
    fn fit(
        card: Card,
        kernel: &'static Kernel<A>,
        is_on_chip: bool,
        shape: [u32; 2],
        buffers: Buffers,
    ) -> Option<Self> {
        let (format, left, [rows, columns]) = (kernel.geometry.format, kernel.geometry.scratch, shape);
        let buffer = |len: u32| len.div_ceil(SEGMENT) * kernel.geometry.columns * step_bytes(format);
        let (right, pitch) = (left + buffer(rows), pitch_on_chip(format, columns));
        let with_sides = |at_once: usize| {
            let sides = SidesRoom { offset: right + buffer(at_once as u32), columns: at_once as u32 };
            let work = match buffers {
                Buffers::Columns => right,
                Buffers::ColumnsAndRows => right + buffer(columns),
                Buffers::WithSides(_) => {
                    (right + buffer(columns)).max(sides.offset + rows * pitch_on_chip(format, sides.columns))
                }
            };
            let layout = DelayedLayout { left, right, sides, pitch, work: work.into(), stride: 0 };
            Self {
                kernel,
                is_on_chip,
                layout,
                shared_bytes: work + if is_on_chip { rows * pitch } else { 0 },
            }
        };
        let wanted = if let Buffers::WithSides(sides) = buffers { sides.min(MOST_SIDES_AT_ONCE) } else { 1 };
        let widest_first =
            (1..=wanted.div_ceil(SIDES_APART)).rev().map(|width| with_sides(width * SIDES_APART));
        let within = |bytes: usize| widest_first.clone().find(|plan| plan.shared_bytes as usize <= bytes);
        let is_wide = |plan: &Self| plan.layout.sides.columns as usize >= wanted.min(SEGMENT as usize);
        within(card.shared_bytes / 2 - BYTES_BESIDE_A_BLOCK)
            .filter(is_wide)
            .or_else(|| within(card.shared_bytes))
    }

    /// With so many `blocks` for each matrix.
    pub fn needs(&self, blocks: usize) -> Needs {
        if self.is_on_chip { Needs::default() } else { Needs::work_matrices(blocks) }
    }

    pub fn sides_at_once(&self) -> usize {
        self.layout.sides.columns as usize
    }

    pub fn blocks_per_sm(&self, card: Card) -> usize {
        let by_threads = SOLVING_THREADS / self.kernel.threads as usize;
        by_threads.min(card.shared_bytes / self.shared_bytes as usize).max(1)
    }

    pub fn grid(&self, blocks: usize) -> Grid {
        Grid { shared_bytes: self.shared_bytes as usize, ..Grid::of_blocks(self.kernel, blocks) }
    }

    /// For a plan that is not on chip. Each block works in a matrix of `work`, which is row-major and padded to whole chunks.
    pub fn layout_in(&self, work: Region) -> DelayedLayout {
        // The blocks of a single system need the stride too, which its byte strides would leave out.
        let [stride, pitch] =
            [work.strides.matrix, work.strides.row].map(|stride| stride as usize * work.format.bytes());
        DelayedLayout { pitch: pitch as u32, work: work.address as u64, stride: stride as u64, ..self.layout }
    }

    /// For a chunk that has what the plan [needs](Self::needs).
    pub fn layout(&self, chunk: &BatchChunk) -> DelayedLayout {
        if self.is_on_chip { self.layout } else { self.layout_in(chunk.work_matrix()) }
    }
}
