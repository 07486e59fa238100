//! Which kernels decompose a shape. The choice never depends on the batch.

use warpmat_kernels::abi::Format;
use warpmat_kernels::abi::decomposition::{JacobiArgs, TileQrArgs, TileSpectrumArgs, Wanted};
use warpmat_kernels::catalog::{EIGH, Kernel, QR, SVD, TALL_QR, TILE_EIGH, TILE_SVD};

use super::panels;
use super::plan::Plan;
use super::tall::Tall;
use crate::backend::gpu::staging::most_bytes;
use crate::backend::gpu::{Gpu, Queue};
use crate::base::decomposition::Decomposition;
use crate::{Basis, Rank};

/// The kernels count rows and columns in 32 bits, and step past the last.
pub(super) const MOST_ROWS: usize = i32::MAX as usize;

/// A tree needs so many rows to a column. What it leaves has at most two, and so gets no tree of its own.
const TALL: usize = 3;

/// So few columns keep a desk close to the speed of memory, unless the matrix is very long.
const FEW_COLUMNS: usize = 8;

/// The widest panel. What has no more columns is better served by a tile or a desk.
const PANEL_COLUMNS: usize = 32;

type QrTile = &'static Kernel<TileQrArgs>;

/// How the QR of a matrix, or of a slab of one, is made in registers.
#[derive(Clone, Copy)]
pub(super) enum Factoring {
    Tile(QrTile),
    Panels { most_rows: usize },
}

impl Factoring {
    pub fn most_rows(self) -> usize {
        match self {
            Self::Tile(kernel) => kernel.geometry.rows as usize,
            Self::Panels { most_rows } => most_rows,
        }
    }

    /// The workspace for one matrix, whose Q has `basis` columns.
    pub fn bytes_per_matrix(self, format: Format, shape: [usize; 2], basis: usize) -> usize {
        match self {
            Self::Tile(_) => 0,
            Self::Panels { .. } => panels::bytes_per_matrix(format, shape, basis),
        }
    }
}

pub(super) enum Route {
    Qr(Factoring),
    TileSpectrum(&'static Kernel<TileSpectrumArgs>),
    Jacobi(&'static Kernel<JacobiArgs>, Wanted),
    Tall(Tall),
    /// Least squares of full rank, with the R that a tree has left.
    Triangle,
    InMemory(Plan),
}

/// A square tile's time goes with its size, however little of it a narrow matrix fills.
fn is_narrow(m: usize, n: usize) -> bool {
    m.max(n) > 4 * m.min(n).max(2)
}

fn area(tile: QrTile) -> usize {
    (tile.geometry.rows * tile.geometry.columns) as usize
}

impl<Q: Queue> Gpu<Q> {
    pub(super) fn route(&self, decomposition: Decomposition, format: Format, m: usize, n: usize) -> Route {
        let jacobi = |list, wanted| {
            let kernel =
                self.candidates(list, format).find(|kernel| [m, n] == [kernel.geometry.rows as usize; 2]);
            kernel.map(|kernel| Route::Jacobi(kernel, wanted))
        };
        let wanted = |vectors| if vectors { Wanted::Vectors } else { Wanted::Values };
        let tile = |list| {
            self.smallest(list, format, m.max(n))
                .filter(|_| !is_narrow(m, n) && m.min(n) > 1)
                .map(Route::TileSpectrum)
        };
        let in_registers = match decomposition {
            Decomposition::Qr(basis) => {
                self.qr_tile(basis, format, m, n).or_else(|| self.panels(format, m, n)).map(Route::Qr)
            }
            Decomposition::Eigh { vectors, .. } => jacobi(EIGH, wanted(vectors)).or_else(|| tile(TILE_EIGH)),
            Decomposition::Svd(basis) if m.max(n) < 4 => {
                jacobi(SVD, wanted(basis.is_some())).or_else(|| tile(TILE_SVD))
            }
            Decomposition::Svd(_) => tile(TILE_SVD),
            Decomposition::Polar(_) => jacobi(SVD, Wanted::Polar),
            Decomposition::Lstsq(_) | Decomposition::Pinv(_) | Decomposition::Power { .. } => None,
        };
        in_registers.unwrap_or_else(|| {
            let plan = Plan::new(self.card, decomposition, format, m, n);
            let for_slabs = |shape| self.for_slabs(decomposition, format, shape);
            let tall = self.tree_pays(decomposition, format, [m, n], plan.is_on_chip);
            let tall = tall.then(|| Tall::new(for_slabs, decomposition, format, [m, n])).flatten();
            tall.map_or(Route::InMemory(plan), Route::Tall)
        })
    }

    /// For the short matrix that a tree leaves, which is square unless it keeps rows of A.
    pub(super) fn short_route(
        &self,
        decomposition: Decomposition,
        format: Format,
        m: usize,
        n: usize,
    ) -> Route {
        if decomposition == Decomposition::Lstsq(Rank::Full) {
            return Route::Triangle;
        }
        self.route(decomposition, format, m, n)
    }

    /// The smallest tile that takes a whole matrix. A tall one must be over a quarter full.
    fn qr_tile(&self, basis: Option<Basis>, format: Format, m: usize, n: usize) -> Option<Factoring> {
        let square = self.smallest(QR, format, m.max(n)).filter(|_| !is_narrow(m, n));
        let tall = self.tall_tile(format, n).filter(|&tile| {
            basis != Some(Basis::Complete)
                && (n..=tile.geometry.rows as usize).contains(&m)
                && 4 * m * n > area(tile)
        });
        square.into_iter().chain(tall).min_by_key(|&tile| area(tile)).map(Factoring::Tile)
    }

    /// Panels, if they take a whole matrix and it is wide enough to fill one.
    fn panels(&self, format: Format, m: usize, n: usize) -> Option<Factoring> {
        let most_rows = self.panel_rows(format);
        (m <= most_rows && m.min(n) > PANEL_COLUMNS && n <= MOST_ROWS)
            .then_some(Factoring::Panels { most_rows })
    }

    /// Whether a tree's several launches beat one at a desk.
    fn tree_pays(
        &self,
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
            rows.saturating_mul(columns * columns) >= 1 << 17
        } else if only_substitutes {
            !fits_on_chip || columns > PANEL_COLUMNS
        } else {
            // A tree also takes the long reflections out of an SVD, and so pays earlier there.
            let least_rows = if let Decomposition::Qr(_) = decomposition { 400 } else { 80 };
            (rows >= TALL * columns || rows > self.panel_rows(format).max(2 * columns))
                && (!fits_on_chip || rows >= least_rows)
        }
    }

    /// Tiles, unless the matrix fills panels, whose longer slabs make a lower tree.
    fn for_slabs(
        &self,
        decomposition: Decomposition,
        format: Format,
        [rows, columns]: [usize; 2],
    ) -> Factoring {
        let is_whole = decomposition == Decomposition::Lstsq(Rank::Full);
        let whole = self.qr_tile(None, format, rows, columns).filter(|_| is_whole);
        let tile = self.tall_tile(format, columns).map(Factoring::Tile);
        let tile = tile.filter(|tile| columns <= PANEL_COLUMNS || rows <= tile.most_rows());
        whole.or(tile).unwrap_or(Factoring::Panels { most_rows: self.panel_rows(format) })
    }

    /// The narrowest tile for so many `columns`, if this card has room for its rows of them.
    fn tall_tile(&self, format: Format, columns: usize) -> Option<QrTile> {
        let kernel =
            self.candidates(TALL_QR, format).find(|kernel| columns <= kernel.geometry.columns as usize)?;
        (most_bytes(format, kernel.geometry.rows as usize, columns) <= self.card.shared_bytes)
            .then_some(kernel)
    }

    /// The workspace that each matrix needs.
    pub(super) fn route_bytes(
        &self,
        route: &Route,
        decomposition: Decomposition,
        format: Format,
        [m, n]: [usize; 2],
    ) -> usize {
        match route {
            Route::Qr(factoring) => {
                let is_complete = decomposition == Decomposition::Qr(Some(Basis::Complete));
                factoring.bytes_per_matrix(format, [m, n], if is_complete { m } else { 0 })
            }
            Route::InMemory(plan) if !plan.is_on_chip => plan.sheet_bytes(),
            Route::Tall(tall) => {
                let [m, n] = tall.short_shape();
                let short = self.short_route(decomposition, format, m, n);
                tall.bytes_per_matrix(self.route_bytes(&short, decomposition, format, [m, n]))
            }
            Route::TileSpectrum(_) | Route::Jacobi(..) | Route::Triangle | Route::InMemory(_) => 0,
        }
    }
}
