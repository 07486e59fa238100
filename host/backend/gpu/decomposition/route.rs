//! Which kernels decompose a shape. The choice never depends on the batch.

use warpmat_kernels::abi::Format;
use warpmat_kernels::abi::decomposition::{JacobiArgs, TileQrArgs, TileSpectrumArgs, Wanted};
use warpmat_kernels::catalog::{EIGH, Kernel, QR, SVD, TALL_QR, TILE_EIGH, TILE_SVD};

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

pub(super) type QrTile = &'static Kernel<TileQrArgs>;

pub(super) enum Route {
    TileQr(QrTile),
    TileSpectrum(&'static Kernel<TileSpectrumArgs>),
    Jacobi(&'static Kernel<JacobiArgs>, Wanted),
    Tall(Tall),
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
            Decomposition::Qr(basis) => self.qr_tile(basis, format, m, n).map(Route::TileQr),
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
            let kernel = self.slab_tile(decomposition, format, [m, n], plan.is_on_chip);
            let tall = kernel.and_then(|kernel| Tall::new(kernel, decomposition, format, [m, n]));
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
            return Route::InMemory(Plan::new(self.card, decomposition, format, m, n).of_triangle());
        }
        self.route(decomposition, format, m, n)
    }

    /// The smallest tile that takes a whole matrix. A tall one must be over a quarter full.
    fn qr_tile(&self, basis: Option<Basis>, format: Format, m: usize, n: usize) -> Option<QrTile> {
        let square = self.smallest(QR, format, m.max(n)).filter(|_| !is_narrow(m, n));
        let tall = self.tall_tile(format, n).filter(|&tile| {
            basis != Some(Basis::Complete)
                && (n..=tile.geometry.rows as usize).contains(&m)
                && 4 * m * n > area(tile)
        });
        square.into_iter().chain(tall).min_by_key(|&tile| area(tile))
    }

    /// The tile for a tree's slabs, if its several launches beat one at a desk.
    fn slab_tile(
        &self,
        decomposition: Decomposition,
        format: Format,
        [m, n]: [usize; 2],
        fits_on_chip: bool,
    ) -> Option<QrTile> {
        let (rows, columns) = (m.max(n), m.min(n));
        let tall = self.tall_tile(format, columns).filter(|_| rows <= MOST_ROWS);
        if columns <= FEW_COLUMNS {
            return tall.filter(|_| rows.saturating_mul(columns * columns) >= 1 << 17);
        }
        if decomposition == Decomposition::Lstsq(Rank::Full) {
            // After the QR only a substitution is left, so even one slab pays.
            return self.qr_tile(None, format, rows, columns).or(tall).filter(|_| !fits_on_chip);
        }
        // A tree also takes the long reflections out of an SVD, and so pays earlier there.
        let least_rows = if let Decomposition::Qr(_) = decomposition { 400 } else { 80 };
        tall.filter(|_| rows >= TALL * columns && (!fits_on_chip || rows >= least_rows))
    }

    /// The narrowest tile for so many `columns`, if this card has room for its rows of them.
    fn tall_tile(&self, format: Format, columns: usize) -> Option<QrTile> {
        let kernel =
            self.candidates(TALL_QR, format).find(|kernel| columns <= kernel.geometry.columns as usize)?;
        (most_bytes(format, kernel.geometry.rows as usize, columns) <= self.card.shared_bytes)
            .then_some(kernel)
    }

    /// The workspace that each matrix needs.
    pub(super) fn route_bytes(&self, route: &Route, decomposition: Decomposition, format: Format) -> usize {
        match route {
            Route::InMemory(plan) if !plan.is_on_chip => plan.sheet_bytes(),
            Route::Tall(tall) => {
                let [m, n] = tall.short_shape();
                let short = self.short_route(decomposition, format, m, n);
                tall.bytes_per_matrix(self.route_bytes(&short, decomposition, format))
            }
            Route::TileQr(_) | Route::TileSpectrum(_) | Route::Jacobi(..) | Route::InMemory(_) => 0,
        }
    }
}
