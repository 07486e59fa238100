//! Chooses the kernels that decompose a shape: in registers, by panels, by TSQR, in stages, or else in memory.

use warpmat_kernels::abi::Format;
use warpmat_kernels::abi::decomposition::{JacobiArgs, TileSpectrumArgs, Wanted, is_certainly_full};
use warpmat_kernels::abi::exponential::TileExpArgs;
use warpmat_kernels::catalog::{EIGH, Kernel, PANEL_QR, QR, SVD, TALL_QR, TILE_EIGH, TILE_EXP, TILE_SVD};

use super::full_rank::{Inversion, inversion};
use super::large::LargeSpectrum;
use super::qr::{Factoring, QrTile};
use super::tree::Tsqr;
use super::work_area::WorkAreas;
use crate::backend::gpu::card::{Card, most_bytes};
use crate::backend::gpu::tuning::SPARSE_TILE;
use crate::backend::gpu::tuning::decompositions::{
    EXPONENTIALS_BETWEEN_TILES, FEW_COLUMNS, LEAST_BIDIAGONAL_ORDER, LEAST_TSQR_ROWS_IN_QR,
    LEAST_TSQR_ROWS_IN_SVD, LEAST_TSQR_WORK, MOST_ASPECT_IN_A_TILE, SLOW_C128_PRODUCTS, TSQR_ROWS_PER_COLUMN,
    WIDEST_QR_PANEL,
};
use crate::base::decomposition::Decomposition;
use crate::base::description::Sizes;
use crate::base::region::Region;
use crate::{Basis, Cutoff, Rank};

/// The kernels count rows and columns in 32 bits, and step past the last.
pub const MOST_ROWS: usize = i32::MAX as usize;

/// How a whole matrix is decomposed, or the short one that TSQR leaves.
#[derive(Clone, Copy)]
pub enum Method {
    Qr(Factoring),
    TileSpectrum(&'static Kernel<TileSpectrumArgs>, Wanted),
    TileExp(&'static Kernel<TileExpArgs>),
    Jacobi(&'static Kernel<JacobiArgs>, Wanted),
    /// Least squares of full rank, with the R that TSQR has left.
    Triangle,
    Stages(LargeSpectrum),
    InMemory(WorkAreas),
}

/// A QR that stands in for the SVD where the rank is certainly full. The method then takes only the other matrices.
#[derive(Clone, Copy)]
pub enum Attempt {
    /// With the R that TSQR has left.
    Triangle(Inversion, Cutoff),
    InMemory(WorkAreas),
}

pub struct DecompositionPlan {
    pub decomposition: Decomposition,
    pub tsqr: Option<Tsqr>,
    pub attempt: Option<Attempt>,
    pub method: Method,
    pub bytes_per_matrix: usize,
}

impl DecompositionPlan {
    /// For A, and so many right-hand `sides`.
    pub fn new(card: Card, decomposition: Decomposition, a: Region, sides: usize) -> Self {
        let (format, mut shape) = (a.format, [a.shape.rows, a.shape.columns]);
        let mut method = Method::new(card, decomposition, format, shape);
        let cutoff = attempted_cutoff(decomposition, format, shape);
        let in_memory = cutoff.map(|_| WorkAreas::for_attempt(card, format, shape[0], shape[1]));
        // The usual matrix goes no further than its attempt.
        let usual = if cutoff.is_some() { Decomposition::Lstsq(Rank::Full) } else { decomposition };
        let for_blocks = |shape| for_blocks(card, usual, format, shape);
        let pays = |fits_on_chip| tsqr_pays(card, usual, format, shape, fits_on_chip);
        let is_tall = match in_memory.map_or(method, Method::InMemory) {
            Method::InMemory(areas) => pays(areas.is_on_chip),
            Method::Stages(stages) => pays(stages.steps_in_memory == 0),
            Method::Qr(_)
            | Method::TileSpectrum(..)
            | Method::TileExp(_)
            | Method::Jacobi(..)
            | Method::Triangle => false,
        };
        let tsqr = if is_tall { Tsqr::new(for_blocks, decomposition, format, shape, sides) } else { None };
        if let Some(tsqr) = &tsqr {
            shape = tsqr.short_shape();
            method = match decomposition == Decomposition::Lstsq(Rank::Full) {
                true => Method::Triangle,
                false => Method::new(card, decomposition, format, shape),
            };
        }
        let bytes = match method {
            Method::Qr(factoring) => {
                let is_complete = decomposition == Decomposition::Qr(Some(Basis::Complete));
                factoring.bytes_per_matrix(format, shape, if is_complete { shape[0] } else { 0 })
            }
            Method::Stages(stages) => stages.bytes_per_matrix(),
            Method::InMemory(areas) => areas.workspace_bytes(),
            Method::TileSpectrum(..) | Method::TileExp(_) | Method::Jacobi(..) | Method::Triangle => 0,
        };
        let attempt = match tsqr {
            Some(_) => cutoff.map(|cutoff| Attempt::Triangle(inversion(card, format, shape[1]), cutoff)),
            None => in_memory.map(Attempt::InMemory),
        };
        let bytes = bytes.max(match attempt {
            Some(Attempt::Triangle(inversion, _)) => inversion.bytes_per_matrix(),
            Some(Attempt::InMemory(areas)) => areas.workspace_bytes(),
            None => 0,
        });
        let bytes_per_matrix = tsqr.as_ref().map_or(bytes, |tsqr| tsqr.bytes_per_matrix(bytes));
        Self { decomposition, tsqr, attempt, method, bytes_per_matrix }
    }
}

impl Method {
    fn new(card: Card, decomposition: Decomposition, format: Format, [m, n]: [usize; 2]) -> Self {
        let wanted =
            if matches!(decomposition, Decomposition::Eigh { vectors: false, .. } | Decomposition::Svd(None))
            {
                Wanted::Values
            } else if matches!(decomposition, Decomposition::Eigh { .. } | Decomposition::Svd(_)) {
                Wanted::Vectors
            } else {
                Wanted::Product
            };
        let jacobi = |list| {
            let kernel =
                card.candidates(list, format).find(|kernel| [m, n] == [kernel.geometry.rows as usize; 2]);
            kernel.map(|kernel| Self::Jacobi(kernel, wanted))
        };
        let is_slow = wanted == Wanted::Product
            && format.bytes() == 16
            && SLOW_C128_PRODUCTS.iter().any(|orders| orders.contains(&m.max(n)));
        let tile = |list| {
            let kernel = card
                .smallest(list, format, m.max(n))
                .filter(|_| !is_narrow(m, n) && m.min(n) > 1 && !is_slow);
            kernel.map(|kernel| Self::TileSpectrum(kernel, wanted))
        };
        let in_registers = match decomposition {
            Decomposition::Qr(basis) => {
                qr_tile(card, basis, format, m, n).or_else(|| panels(card, format, m, n)).map(Self::Qr)
            }
            Decomposition::Eigh { .. } | Decomposition::Power { .. } | Decomposition::Log(_) => {
                jacobi(EIGH).or_else(|| tile(TILE_EIGH))
            }
            Decomposition::Svd(_) if m.max(n) < LEAST_BIDIAGONAL_ORDER => {
                jacobi(SVD).or_else(|| tile(TILE_SVD))
            }
            Decomposition::Svd(_) => tile(TILE_SVD),
            Decomposition::Polar(_) => jacobi(SVD).or_else(|| tile(TILE_SVD).filter(|_| m >= n)),
            Decomposition::Exp if EXPONENTIALS_BETWEEN_TILES.contains(&n) => None,
            Decomposition::Exp => card.smallest(TILE_EXP, format, n).map(Self::TileExp),
            Decomposition::Lstsq(_) | Decomposition::Pinv(_) | Decomposition::ExpFrechet => None,
        };
        in_registers
            .or_else(|| LargeSpectrum::new(card, decomposition, format, [m, n]).map(Self::Stages))
            .unwrap_or_else(|| Self::InMemory(WorkAreas::new(card, decomposition, format, m, n)))
    }
}

/// The cutoff of a decomposition that reveals the rank, unless it is so high that not even the identity's is certain.
fn attempted_cutoff(decomposition: Decomposition, format: Format, [m, n]: [usize; 2]) -> Option<Cutoff> {
    let (Decomposition::Lstsq(Rank::Revealed(cutoff)) | Decomposition::Pinv(cutoff)) = decomposition else {
        return None;
    };
    let order = m.min(n) as f64;
    is_certainly_full(order, order, cutoff.factor(format, Sizes { count: 1, m, n, k: 0 })).then_some(cutoff)
}

fn is_narrow(m: usize, n: usize) -> bool {
    m.max(n) > MOST_ASPECT_IN_A_TILE * m.min(n).max(2)
}

fn area(tile: QrTile) -> usize {
    (tile.geometry.rows * tile.geometry.columns) as usize
}

/// The smallest tile that takes a whole matrix. A tall one must be over a quarter full.
fn qr_tile(card: Card, basis: Option<Basis>, format: Format, m: usize, n: usize) -> Option<Factoring> {
    let square = card.smallest(QR, format, m.max(n)).filter(|_| !is_narrow(m, n));
    let tall = tall_tile(card, format, n).filter(|&tile| {
        basis != Some(Basis::Complete)
            && (n..=tile.geometry.rows as usize).contains(&m)
            && SPARSE_TILE * m * n > area(tile)
    });
    square.into_iter().chain(tall).min_by_key(|&tile| area(tile)).map(Factoring::Tile)
}

/// Panels, if they take a whole matrix and it is wide enough to fill one.
fn panels(card: Card, format: Format, m: usize, n: usize) -> Option<Factoring> {
    let most_rows = card.most_rows(PANEL_QR, format);
    (m <= most_rows && m.min(n) > WIDEST_QR_PANEL && n <= MOST_ROWS)
        .then_some(Factoring::Panels { most_rows })
}

/// Whether TSQR's several launches beat one in a work area.
fn tsqr_pays(
    card: Card,
    decomposition: Decomposition,
    format: Format,
    [m, n]: [usize; 2],
    fits_on_chip: bool,
) -> bool {
    let (rows, columns) = (m.max(n), m.min(n));
    let only_substitutes = decomposition == Decomposition::Lstsq(Rank::Full);
    if rows > MOST_ROWS {
        false
    } else if columns <= FEW_COLUMNS {
        let columns = if only_substitutes { columns + 2 } else { columns };
        rows.saturating_mul(columns * columns) >= LEAST_TSQR_WORK
    } else if only_substitutes {
        !fits_on_chip || columns > WIDEST_QR_PANEL
    } else {
        let is_qr = matches!(decomposition, Decomposition::Qr(_));
        let least_rows = if is_qr { LEAST_TSQR_ROWS_IN_QR } else { LEAST_TSQR_ROWS_IN_SVD };
        (rows >= TSQR_ROWS_PER_COLUMN * columns || rows > card.most_rows(PANEL_QR, format).max(2 * columns))
            && (!fits_on_chip || rows >= least_rows)
    }
}

/// Tiles, unless the matrix fills panels, whose longer blocks make a lower tree.
fn for_blocks(
    card: Card,
    decomposition: Decomposition,
    format: Format,
    [rows, columns]: [usize; 2],
) -> Factoring {
    let is_whole = decomposition == Decomposition::Lstsq(Rank::Full);
    let whole = qr_tile(card, None, format, rows, columns).filter(|_| is_whole);
    let tile = tall_tile(card, format, columns).map(Factoring::Tile);
    let tile = tile.filter(|tile| columns <= WIDEST_QR_PANEL || rows <= tile.most_rows());
    whole.or(tile).unwrap_or(Factoring::Panels { most_rows: card.most_rows(PANEL_QR, format) })
}

/// The narrowest tile for so many `columns`, if this card has room for its rows of them.
fn tall_tile(card: Card, format: Format, columns: usize) -> Option<QrTile> {
    let kernel =
        card.candidates(TALL_QR, format).find(|kernel| columns <= kernel.geometry.columns as usize)?;
    (most_bytes(format, kernel.geometry.rows as usize, columns) <= card.shared_bytes).then_some(kernel)
}
