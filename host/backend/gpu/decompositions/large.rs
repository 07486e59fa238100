//! Plans eigh and the SVD above 32 columns: their kernels, and what they keep in the workspace.

use warpmat_kernels::abi::Format;
use warpmat_kernels::abi::decomposition::Records;
use warpmat_kernels::abi::large_spectrum::{BasisArgs, ReductionArgs, STEP_COLUMNS, STEP_LISTS, STEP_TOTALS};
use warpmat_kernels::arch::warp::WARP;
use warpmat_kernels::catalog::{BASIS, BIDIAGONAL_TILE, Kernel, TRIDIAGONAL_TILE};

use super::qr::pitch;
use super::work_area::WorkAreas;
use crate::backend::gpu::card::Card;
use crate::backend::gpu::operand::CHUNK;
use crate::backend::gpu::tuning::decompositions::LEAST_BISECTED_ORDER;
use crate::base::decomposition::{Decomposition, MAX_DECOMPOSITION_ORDER};
use crate::base::region::Region;
use crate::{Basis, Rank, Shape, Strides};

/// Each matrix's part of the workspace starts on a line of the caches, and so does its first array.
const ALIGNMENT: usize = 128;

/// The shared memory that each warp takes in a step of the reduction.
pub fn step_bytes_per_warp(format: Format) -> usize {
    (STEP_LISTS * WARP) as usize * CHUNK + STEP_TOTALS as usize * format.bytes()
}

/// The most rows for which the card has that.
pub fn most_rows(card: Card, format: Format) -> usize {
    let warps = card.shared_bytes / step_bytes_per_warp(format);
    (warps * WARP as usize * CHUNK / format.bytes()).min(MAX_DECOMPOSITION_ORDER)
}

/// It follows from the shape and the card alone.
#[derive(Clone, Copy)]
pub struct LargeSpectrum {
    format: Format,
    /// The matrix is never wide.
    pub rows: usize,
    pub columns: usize,
    pub is_hermitian: bool,
    /// The steps of the reduction that are made in the workspace, and the tile that makes any others.
    pub steps_in_memory: usize,
    pub tile: Option<&'static Kernel<ReductionArgs>>,
    pub vectors: Option<Vectors>,
    /// For least squares, whose last launch is that of a work area.
    pub fit: Option<WorkAreas>,
}

#[derive(Clone, Copy)]
pub struct Vectors {
    /// The columns of U.
    pub basis: usize,
    pub kernel: &'static Kernel<BasisArgs>,
}

/// The workspace of some matrices. An array that is not needed has no columns.
pub struct Arrays {
    pub records: Records,
    /// The matrix that is reduced, and later the eigenvectors or U. A right-hand side can follow its columns.
    pub main: Region,
    /// The left reflections, and later V.
    pub left: Region,
    pub right: Region,
    pub carried: Region,
}

impl LargeSpectrum {
    /// If the decomposition is one of these, and the kernels hold its rows.
    pub fn new(card: Card, decomposition: Decomposition, format: Format, [m, n]: [usize; 2]) -> Option<Self> {
        let (rows, columns) = (m.max(n), m.min(n));
        let (is_hermitian, basis) = match decomposition {
            Decomposition::Eigh { vectors, .. } => (true, vectors.then_some(columns)),
            Decomposition::Power { .. } | Decomposition::Log(_) => (true, Some(columns)),
            Decomposition::Svd(basis) => {
                (false, basis.map(|basis| if basis == Basis::Complete { rows } else { columns }))
            }
            Decomposition::Lstsq(Rank::Revealed(_)) | Decomposition::Pinv(_) | Decomposition::Polar(_) => {
                (false, Some(columns))
            }
            Decomposition::Qr(_) | Decomposition::Lstsq(Rank::Full) => return None,
            Decomposition::Exp | Decomposition::ExpFrechet => return None,
        };
        // Only the SVD has another route.
        if columns < LEAST_BISECTED_ORDER || !is_hermitian && rows > most_rows(card, format) {
            return None;
        }
        let has_room = |kernel: &&Kernel<_>| columns * kernel.geometry.scratch as usize <= card.shared_bytes;
        let kernel = card.candidates(BASIS, format.real()).find(has_room).expect("the last fits every card");
        let vectors = basis.map(|basis| Vectors { basis, kernel });
        let tiles = if is_hermitian { TRIDIAGONAL_TILE } else { BIDIAGONAL_TILE };
        let in_a_pack = CHUNK / format.bytes();
        let steps_in_memory =
            rows.saturating_sub(card.most_rows(tiles, format)).next_multiple_of(in_a_pack).min(columns);
        let tile = (steps_in_memory < columns).then(|| card.holding(tiles, format, rows - steps_in_memory));
        let fit = matches!(decomposition, Decomposition::Lstsq(_))
            .then(|| WorkAreas::off_chip(decomposition, format, m, n));
        Some(Self { format, rows, columns, is_hermitian, steps_in_memory, tile, vectors, fit })
    }

    pub fn bytes_per_matrix(&self) -> usize {
        self.lay_out(0, 1).records.stride as usize
    }

    /// For `count` matrices, from `address` on.
    pub fn lay_out(&self, address: usize, count: usize) -> Arrays {
        let Self { format, rows, columns: n, .. } = *self;
        let (has_vectors, has_steps) = (self.vectors.is_some(), self.steps_in_memory > 0);
        let only = |is_needed: bool, columns: usize| if is_needed { columns } else { 0 };
        let main = self.vectors.map_or(only(has_steps, n), |vectors| vectors.basis)
            + usize::from(self.fit.is_some());
        let shapes = [
            (rows, main),
            (rows, only(has_vectors && !self.is_hermitian, n)),
            (n, only(has_vectors, n)),
            (rows, only(has_steps, 2 * (1 + n.div_ceil(STEP_COLUMNS as usize)))),
        ];
        let lists = Records::LISTS as usize
            + only(has_vectors, (Records::MERGE_LISTS * Records::levels(n as u32)) as usize);
        let record =
            Records::HEADER as usize + lists * Records::list_len(n as u32) as usize * format.real().bytes();
        let mut end = record.next_multiple_of(ALIGNMENT);
        let starts = shapes.map(|(rows, columns)| {
            let start = end;
            end += pitch(format, rows) * columns;
            start
        });
        let (stride, elements) =
            (end.next_multiple_of(ALIGNMENT), |bytes: usize| (bytes / format.bytes()) as isize);
        let [main, left, right, carried] = std::array::from_fn(|index| {
            let (rows, columns) = shapes[index];
            Region {
                strides: Strides::new(elements(stride), 1, elements(pitch(format, rows))),
                ..Region::row_major(address + starts[index], format, Shape::new(count, rows, columns))
            }
        });
        let records = Records { address: address as u64, stride: stride as u64, n: n as u32 };
        Arrays { records, main, left, right, carried }
    }
}
