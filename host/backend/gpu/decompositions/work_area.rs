//! Lays out the work areas of a decomposition, and chooses the threads that work in each.

use warpmat_kernels::abi::Format;
use warpmat_kernels::abi::decomposition::{EIGH_BASES, Records, SVD_BASES, WorkLayout};
use warpmat_kernels::abi::exponential::{MATRICES, RECORD_COLUMNS, TILE_COLUMNS};
use warpmat_kernels::arch::warp::WARP;

use crate::backend::gpu::card::Card;
use crate::backend::gpu::operand::CHUNK;
use crate::backend::gpu::queue::Grid;
use crate::backend::gpu::staging::spread;
use crate::backend::gpu::tuning::decompositions::{
    ALWAYS_ON_CHIP, BYTES_PER_LANE, CHUNKS_PER_LANE, SHARED_BLOCK_BYTES,
};
use crate::base::decomposition::Decomposition;
use crate::base::region::Region;
use crate::{Basis, Rank};

/// What the catalog allows a block.
const MOST_THREADS: usize = 512;

/// The lanes whose chunks shared memory serves at once, and that fill a line of the caches.
const QUARTER: usize = 8;

/// What a decomposition keeps in a work area.
#[derive(Clone, Copy)]
struct Contents {
    rows: usize,
    columns: usize,
    /// See [`WorkLayout::basis`].
    basis: usize,
    has_right_hand_side: bool,
    /// The columns of the second work matrix. If it is only one, each takes the place of the last.
    side: usize,
    lists: Lists,
    /// Whether a lane works on tiles of a product, and not down a column.
    is_tiled: bool,
}

#[derive(Clone, Copy)]
enum Lists {
    Plain(usize),
    /// Those of sweeps that rotate so many work matrices.
    OfSweeps(u32),
}

impl Contents {
    fn new(decomposition: Decomposition, m: usize, n: usize) -> Self {
        let (rows, columns) = (m.max(n), m.min(n));
        let svd = Self {
            rows,
            columns,
            basis: columns,
            has_right_hand_side: false,
            side: columns,
            lists: Lists::OfSweeps(SVD_BASES),
            is_tiled: false,
        };
        let eigh = Self { side: 0, lists: Lists::OfSweeps(EIGH_BASES), ..svd };
        let exponential = |parts: usize| Self {
            basis: parts * MATRICES as usize * n.next_multiple_of(TILE_COLUMNS as usize),
            lists: Lists::Plain(1),
            is_tiled: true,
            ..eigh
        };
        let width = |basis, rows| match basis {
            None => 0,
            Some(Basis::Reduced) => columns,
            Some(Basis::Complete) => rows,
        };
        match decomposition {
            // The rest of a wide matrix's R comes from Q.
            Decomposition::Qr(_) if m < n => Self { rows: m, lists: Lists::Plain(1), ..svd },
            Decomposition::Qr(basis) => Self { basis: width(basis, m), lists: Lists::Plain(1), ..svd },
            Decomposition::Eigh { vectors: false, .. } => Self { basis: 0, ..eigh },
            Decomposition::Eigh { vectors: true, .. }
            | Decomposition::Power { .. }
            | Decomposition::Log(_) => eigh,
            Decomposition::Exp => exponential(1),
            Decomposition::ExpFrechet => exponential(2),
            Decomposition::Svd(None) => Self { basis: 0, side: 1, ..svd },
            Decomposition::Svd(basis) => Self { basis: width(basis, rows), ..svd },
            Decomposition::Lstsq(Rank::Full) => {
                Self { has_right_hand_side: true, lists: Lists::Plain(3), ..svd }
            }
            Decomposition::Lstsq(Rank::Revealed(_)) => Self { has_right_hand_side: true, ..svd },
            Decomposition::Pinv(_) | Decomposition::Polar(_) => svd,
        }
    }

    fn main(self) -> usize {
        self.columns.max(self.basis) + usize::from(self.has_right_hand_side)
    }
}

/// It follows from the shape and the card alone.
#[derive(Clone, Copy)]
pub struct WorkAreas {
    layout: WorkLayout,
    in_a_block: usize,
    pub is_on_chip: bool,
    /// Whether they are those of a QR that stands in for an SVD.
    pub is_attempt: bool,
    /// If given, the work matrices are U and V already.
    pub found: Records,
}

impl WorkAreas {
    pub fn new(card: Card, decomposition: Decomposition, format: Format, m: usize, n: usize) -> Self {
        let contents = Contents::new(decomposition, m, n);
        // Alone on its SM, a block would leave it idle during each sweep.
        let blocks = if m.max(n) <= ALWAYS_ON_CHIP || contents.is_tiled { 1 } else { 2 };
        let on_chip = |block_bytes| {
            let areas = Self::lay_out(contents, format, Some(block_bytes));
            (blocks * areas.shared_bytes() <= card.shared_bytes).then_some(areas)
        };
        // With their padding, several matrices can outgrow a small card that has room for one.
        on_chip(SHARED_BLOCK_BYTES)
            .or_else(|| on_chip(0))
            .unwrap_or_else(|| Self::lay_out(contents, format, None))
    }

    pub fn for_attempt(card: Card, format: Format, m: usize, n: usize) -> Self {
        Self { is_attempt: true, ..Self::new(card, Decomposition::Lstsq(Rank::Full), format, m, n) }
    }

    pub fn off_chip(decomposition: Decomposition, format: Format, m: usize, n: usize) -> Self {
        Self::lay_out(Contents::new(decomposition, m, n), format, None)
    }

    /// Off the chip, in the arrays where other kernels have `found` U and V. The workspace then starts at U.
    pub fn over(self, u: Region, v: Region, found: Records) -> Self {
        let [main_pitch, side_pitch] = [u, v].map(|array| array.strided().column as u64);
        let (matrix, side) = (found.stride, (v.address - u.address) as u64);
        Self { layout: WorkLayout { matrix, side, main_pitch, side_pitch, ..self.layout }, found, ..self }
    }

    /// Only for the matrices that an attempt with this `status` found not to be finite. For all, if it is 0.
    pub fn after(self, status: usize) -> Self {
        Self { layout: WorkLayout { earlier: status as u64, ..self.layout }, ..self }
    }

    /// On chip, small matrices share a block of about `block_bytes`.
    fn lay_out(contents: Contents, format: Format, block_bytes: Option<usize>) -> Self {
        let is_on_chip = block_bytes.is_some();
        let Contents { rows, columns, basis, side, lists, is_tiled, .. } = contents;
        let side = if is_tiled && !is_on_chip { RECORD_COLUMNS as usize } else { side };
        let [long, short] =
            [rows, columns].map(|len| len.saturating_mul(format.bytes()).next_multiple_of(CHUNK));
        let bytes = long.saturating_mul(contents.main()).saturating_add(short * side);

        let at_most = |limit: usize| 1 << limit.max(1).ilog2();
        let lanes = if is_tiled && is_on_chip {
            (long / CHUNK * columns.div_ceil(TILE_COLUMNS as usize)).next_power_of_two()
        } else if is_on_chip {
            bytes / BYTES_PER_LANE
        } else {
            (bytes / BYTES_PER_LANE / 2).max(MOST_THREADS / 2)
        };
        let lanes: usize = at_most(lanes.min(MOST_THREADS));
        let for_length: usize = at_most(long / CHUNK / CHUNKS_PER_LANE).min(WARP as usize);
        let for_width = lanes / at_most(contents.main());
        let for_length = if is_tiled { at_most(long / CHUNK).min(WARP as usize) } else { for_length };
        let down = for_length.max(for_width).max(if is_on_chip { 1 } else { QUARTER }).min(lanes);
        let in_a_block = block_bytes.map_or(1, |block| at_most(block / bytes));
        let in_a_block =
            in_a_block.min(MOST_THREADS / lanes).min(WorkLayout::MOST as usize).max(WARP as usize / lanes);

        // Lanes in different columns, and in different matrices, must find different banks.
        let apart = |bytes: usize, together: usize| {
            if is_on_chip {
                spread(bytes, (QUARTER / together).max(1))
            } else {
                bytes.next_multiple_of(QUARTER * CHUNK)
            }
        };
        let [main_pitch, side_pitch] =
            [long, short].map(|bytes| if is_on_chip && lanes == down { bytes } else { apart(bytes, down) });
        let main_bytes = main_pitch.saturating_mul(contents.main());
        let matrices = main_bytes.saturating_add(side_pitch * side).min(isize::MAX as usize / 2);
        let lists = match lists {
            Lists::Plain(lists) => lists,
            Lists::OfSweeps(bases) => {
                (WorkLayout::condensed(format, bases) + WorkLayout::lists_of_pairs(format)) as usize
            }
        };
        // A tridiagonal or bidiagonal matrix has a pair more than its lists hold.
        let vectors = spread(WorkLayout::HEADER as usize + lists * short + CHUNK, QUARTER);
        let layout = WorkLayout {
            count: 0,
            lanes: lanes as u32,
            down: down as u32,
            rows: rows as u32,
            columns: columns as u32,
            basis: basis as u32,
            start: (WorkLayout::SCRATCH as usize + in_a_block * vectors).next_multiple_of(QUARTER * CHUNK)
                as u64,
            matrix: apart(matrices, lanes) as u64,
            side: main_bytes as u64,
            main_pitch: main_pitch as u64,
            side_pitch: if side == 1 { 0 } else { side_pitch as u64 },
            vectors: vectors as u32,
            list: short as u32,
            earlier: 0,
        };
        Self { layout, in_a_block, is_on_chip, is_attempt: false, found: Records::ABSENT }
    }

    pub fn workspace_bytes(&self) -> usize {
        if self.is_on_chip { 0 } else { self.matrix_bytes() }
    }

    /// What a matrix's work matrices take, wherever they are.
    fn matrix_bytes(&self) -> usize {
        self.layout.matrix as usize
    }

    fn shared_bytes(&self) -> usize {
        self.layout.start as usize + if self.is_on_chip { self.in_a_block * self.matrix_bytes() } else { 0 }
    }

    /// For `count` matrices. Off the chip, the `workspace` must hold their work matrices.
    pub fn launch(&self, count: usize, workspace: usize) -> (WorkLayout, Grid) {
        let start = if self.is_on_chip { self.layout.start } else { workspace as u64 };
        let grid = Grid {
            blocks: count.div_ceil(self.in_a_block),
            threads: self.in_a_block as u32 * self.layout.lanes,
            shared_bytes: self.shared_bytes(),
            variant: 0,
        };
        (WorkLayout { count: count as u64, start, ..self.layout }, grid)
    }
}
