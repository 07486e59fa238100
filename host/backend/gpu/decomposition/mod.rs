//! The decompositions: in registers where a kernel has the shape, by slabs if tall, and otherwise in memory.

mod in_memory;
mod plan;
mod tall;
mod tree;

use warpmat_kernels::abi::Format;
use warpmat_kernels::abi::decomposition::{JacobiArgs, TileQrArgs, TileSpectrumArgs, Wanted};
use warpmat_kernels::catalog::{EIGH, Kernel, QR, SVD, TALL_QR, TILE_EIGH, TILE_SVD};

use self::plan::Plan;
use self::tall::Tall;
use super::blocked::Room;
use super::operand::report;
use super::staging::{SpanLaunch, Staging, most_bytes};
use super::{Gpu, Grid, Method, Queue};
use crate::backend::Job;
use crate::base::checks::check_limit;
use crate::base::decomposition::Decomposition;
use crate::base::region::Region;
use crate::{Basis, Isometry, Rank, Result};

/// The kernels count rows and columns in 32 bits, and step past the last.
const MOST_ROWS: usize = i32::MAX as usize;
/// A tall tile takes a matrix that fills more than one part in so many of it.
const LEAST_FILL: usize = 4;
/// A tree takes a matrix with at least so many rows to a column.
const TALL: usize = 3;
/// Below so many rows times columns squared, one launch on chip beats a tree's several.
const LEAST_TREE_WORK: usize = 1 << 17;
/// Likewise for least squares of full rank, below so many columns.
const LEAST_FIT_COLUMNS: usize = 24;
const LARGEST_WITHOUT_WORKSPACE: usize = 32;

type QrTile = &'static Kernel<TileQrArgs>;

enum Route {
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

impl<Q: Queue> Gpu<Q> {
    fn route(&self, decomposition: Decomposition, format: Format, m: usize, n: usize) -> Route {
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
    fn short_route(&self, decomposition: Decomposition, format: Format, m: usize, n: usize) -> Route {
        match decomposition {
            Decomposition::Lstsq(Rank::Full) => {
                Route::InMemory(Plan::new(self.card, decomposition, format, m, n).of_triangle())
            }
            _ => self.route(decomposition, format, m, n),
        }
    }

    /// The tile that takes a whole matrix.
    fn qr_tile(&self, basis: Option<Basis>, format: Format, m: usize, n: usize) -> Option<QrTile> {
        let holds = |kernel: &QrTile| {
            let (rows, columns) = (kernel.geometry.rows as usize, kernel.geometry.columns as usize);
            basis != Some(Basis::Complete) && (n..=rows).contains(&m) && LEAST_FILL * m * n > rows * columns
        };
        let square = self.smallest(QR, format, m.max(n)).filter(|_| !is_narrow(m, n));
        square.or_else(|| self.tall_tile(format, n).filter(holds))
    }

    /// The tile for a tree's slabs, if a tree pays.
    fn slab_tile(
        &self,
        decomposition: Decomposition,
        format: Format,
        [m, n]: [usize; 2],
        fits_on_chip: bool,
    ) -> Option<QrTile> {
        let (rows, columns) = (m.max(n), m.min(n));
        let is_long = rows >= TALL * columns
            && (!fits_on_chip || rows.saturating_mul(columns * columns) >= LEAST_TREE_WORK);
        // After QR only a substitution is left, so even a tree of one slab pays.
        let is_large_fit = decomposition == Decomposition::Lstsq(Rank::Full)
            && rows > LARGEST_WITHOUT_WORKSPACE
            && columns >= LEAST_FIT_COLUMNS;
        let whole = self.qr_tile(None, format, rows, columns).filter(|_| is_large_fit);
        whole.or(self.tall_tile(format, columns).filter(|_| (is_long || is_large_fit) && rows <= MOST_ROWS))
    }

    /// The narrowest tile for so many `columns`, if this card has room for its rows of them.
    fn tall_tile(&self, format: Format, columns: usize) -> Option<QrTile> {
        let kernel =
            self.candidates(TALL_QR, format).find(|kernel| columns <= kernel.geometry.columns as usize)?;
        (most_bytes(format, kernel.geometry.rows as usize, columns) <= self.card.shared_bytes)
            .then_some(kernel)
    }

    /// The workspace that each matrix needs.
    fn route_bytes(&self, route: &Route, decomposition: Decomposition, format: Format) -> usize {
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

    /// `m` is 0 where A is square by its description.
    pub(super) fn decomposition_method(
        &self,
        decomposition: Decomposition,
        format: Format,
        m: usize,
        n: usize,
    ) -> Method {
        let route = self.route(decomposition, format, if m == 0 { n } else { m }, n);
        let bytes = self.route_bytes(&route, decomposition, format);
        Method::direct_if(bytes == 0, Room::bytes(bytes))
    }

    /// The `workspace` must have the room that its method asks for.
    pub(super) unsafe fn decompose(
        &self,
        job: &Job<'_>,
        decomposition: Decomposition,
        workspace: Option<usize>,
    ) -> Result<()> {
        let [a] = job.operands();
        let longest = a.shape.rows.max(a.shape.columns).max(job.sizes.k);
        check_limit(job.task.description().name, "a", MOST_ROWS, longest)?;
        let route = self.route(decomposition, a.format, a.shape.rows, a.shape.columns);
        // SAFETY: the workspace has the room that the same route asked for.
        unsafe { self.follow(route, job, decomposition, workspace) }
    }

    unsafe fn follow(
        &self,
        route: Route,
        job: &Job<'_>,
        decomposition: Decomposition,
        workspace: Option<usize>,
    ) -> Result<()> {
        let [a] = job.operands();
        // SAFETY: the job is valid, and the route is for its shape.
        unsafe {
            match route {
                Route::TileQr(kernel) => {
                    let (&r, q) = job.operands[1..].split_last().expect("a QR has an R");
                    self.qr_in_registers(kernel, a, q.first().copied(), r, job.status)
                }
                Route::TileSpectrum(kernel) => self.spectrum_in_registers(job, kernel),
                Route::Jacobi(kernel, wanted) => self.jacobi(
                    job,
                    kernel,
                    wanted,
                    decomposition == Decomposition::Polar(Isometry::Rotation),
                ),
                Route::Tall(tall) => {
                    self.decompose_tall(job, decomposition, &tall, workspace.expect("a tree needs one"))
                }
                Route::InMemory(plan) => {
                    self.decompose_in_memory(job, decomposition, plan, workspace.filter(|_| !plan.is_on_chip))
                }
            }
        }
    }

    unsafe fn qr_in_registers(
        &self,
        kernel: &Kernel<TileQrArgs>,
        a: Region,
        q: Option<Region>,
        r: Region,
        status: usize,
    ) -> Result<()> {
        // Without a Q, R stands in for it.
        let (has_q, q) = (q.is_some(), q.unwrap_or(r));
        let [rows, columns, basis] = [a.shape.rows, a.shape.columns, r.shape.rows].map(|len| len as u32);
        let stagings = [a, q, r].map(|region| Staging::new(kernel, region));
        let SpanLaunch { spans, grid, operands: [a, q, r] } =
            SpanLaunch::in_turns(kernel, a.shape.count, stagings);
        let args = TileQrArgs { spans, rows, columns, basis, a, r, q, has_q, status: report(status) };
        // SAFETY: the operands are live, and the grid was planned for them.
        unsafe { self.launch(kernel, grid, &args) }
    }

    unsafe fn spectrum_in_registers(&self, job: &Job<'_>, kernel: &Kernel<TileSpectrumArgs>) -> Result<()> {
        let (a, [_, values]) = (job.hermitian_half(), job.operands());
        // The values stand in for vectors that are not wanted.
        let [u, vh] = [2, 3].map(|index| job.operands.get(index).copied().unwrap_or(values));
        // A wide matrix is worked on as its adjoint.
        let [a, u, v] = match a.shape.rows < a.shape.columns {
            true => [a.adjoint(), vh.adjoint(), u],
            false => [a, u, vh.adjoint()],
        };
        let basis = if job.operands.len() > 2 { u.shape.columns } else { 0 };
        let [rows, columns, basis] = [a.shape.rows, a.shape.columns, basis].map(|len| len as u32);
        let stagings = [a, values, u, v].map(|region| Staging::new(kernel, region));
        let SpanLaunch { spans, grid, operands: [a, values, u, v] } =
            SpanLaunch::in_turns(kernel, job.sizes.count, stagings);
        let args =
            TileSpectrumArgs { spans, rows, columns, basis, a, values, u, v, status: report(job.status) };
        // SAFETY: the operands are live, and the grid was planned for them.
        unsafe { self.launch(kernel, grid, &args) }
    }

    unsafe fn jacobi(
        &self,
        job: &Job<'_>,
        kernel: &Kernel<JacobiArgs>,
        wanted: Wanted,
        proper: bool,
    ) -> Result<()> {
        let ([a], outputs) = (job.lower_triangles(), &job.operands[1..]);
        // One element stands in for an output that the variant does not write.
        let absent = a.block(0..1, 0..1);
        let output = |index: usize| outputs.get(index).copied().unwrap_or(absent);
        let regions = if wanted == Wanted::Polar {
            [a, absent, output(0), output(1)]
        } else {
            [a, output(0), output(1), output(2)]
        };
        let stagings = regions.map(|region| Staging::new(kernel, region));
        let SpanLaunch { spans, grid, operands: [a, values, left, right] } =
            SpanLaunch::new(self.card, kernel, job.sizes.count, stagings, false);
        let args = JacobiArgs { spans, wanted, proper, a, values, left, right, status: report(job.status) };
        // SAFETY: the operands are live, and the grid was planned for them.
        unsafe { self.launch(kernel, Grid { variant: wanted as u32, ..grid }, &args) }
    }
}
