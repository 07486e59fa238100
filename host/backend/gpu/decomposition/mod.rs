//! The decompositions: in registers where a kernel has the shape, and otherwise in memory.

mod in_memory;
mod plan;

use warpmat_kernels::abi::Format;
use warpmat_kernels::abi::decomposition::{JacobiArgs, TileQrArgs, TileSpectrumArgs, Wanted};
use warpmat_kernels::catalog::{EIGH, Kernel, QR, SVD, TILE_EIGH, TILE_SVD};

use self::plan::Plan;
use super::blocked::{Piece, Room};
use super::operand::report;
use super::staging::{SpanLaunch, Staging};
use super::{Gpu, Grid, Method, Queue};
use crate::backend::Job;
use crate::base::checks::check_limit;
use crate::base::decomposition::Decomposition;
use crate::{Isometry, Result};

/// The kernels count rows and columns in 32 bits, and step past the last.
const MOST_ROWS: usize = i32::MAX as usize;

enum Route {
    TileQr(&'static Kernel<TileQrArgs>),
    TileSpectrum(&'static Kernel<TileSpectrumArgs>),
    Jacobi(&'static Kernel<JacobiArgs>, Wanted),
    InMemory(Plan),
}

impl<Q: Queue> Gpu<Q> {
    fn route(&self, decomposition: Decomposition, format: Format, m: usize, n: usize) -> Route {
        let jacobi = |list, wanted| {
            let kernel =
                self.candidates(list, format).find(|kernel| [m, n] == [kernel.geometry.rows as usize; 2]);
            kernel.map(|kernel| Route::Jacobi(kernel, wanted))
        };
        let wanted = |vectors| if vectors { Wanted::Vectors } else { Wanted::Values };
        // A tile's time goes with its size, however little of it a narrow matrix fills.
        let is_narrow = m.max(n) > 4 * m.min(n).max(2);
        let tile = |list| {
            self.smallest(list, format, m.max(n))
                .filter(|_| !is_narrow && m.min(n) > 1)
                .map(Route::TileSpectrum)
        };
        let in_registers = match decomposition {
            Decomposition::Qr(_) => {
                self.smallest(QR, format, m.max(n)).filter(|_| !is_narrow).map(Route::TileQr)
            }
            Decomposition::Eigh { vectors, .. } => jacobi(EIGH, wanted(vectors)).or_else(|| tile(TILE_EIGH)),
            Decomposition::Svd(basis) if m.max(n) < 4 => {
                jacobi(SVD, wanted(basis.is_some())).or_else(|| tile(TILE_SVD))
            }
            Decomposition::Svd(_) => tile(TILE_SVD),
            Decomposition::Polar(_) => jacobi(SVD, Wanted::Polar),
            Decomposition::Lstsq(_) | Decomposition::Pinv(_) | Decomposition::Power { .. } => None,
        };
        in_registers.unwrap_or_else(|| Route::InMemory(Plan::new(self.card, decomposition, format, m, n)))
    }

    /// `m` is 0 where A is square by its description.
    pub(super) fn decomposition_method(
        &self,
        decomposition: Decomposition,
        format: Format,
        m: usize,
        n: usize,
    ) -> Method {
        match self.route(decomposition, format, if m == 0 { n } else { m }, n) {
            Route::InMemory(plan) => Method::direct_if(plan.is_on_chip, Room::bytes(plan.sheet_bytes())),
            Route::TileQr(_) | Route::TileSpectrum(_) | Route::Jacobi(..) => Method::Direct,
        }
    }

    pub(super) unsafe fn decompose(
        &self,
        job: &Job<'_>,
        decomposition: Decomposition,
        piece: Option<&Piece>,
    ) -> Result<()> {
        let [a] = job.operands();
        let longest = a.shape.rows.max(a.shape.columns).max(job.sizes.k);
        check_limit(job.task.description().name, "a", MOST_ROWS, longest)?;
        // SAFETY: the job is valid, and a piece has the room that the same route asked for.
        unsafe {
            match self.route(decomposition, a.format, a.shape.rows, a.shape.columns) {
                Route::TileQr(kernel) => self.qr_in_registers(job, kernel),
                Route::TileSpectrum(kernel) => self.spectrum_in_registers(job, kernel),
                Route::Jacobi(kernel, wanted) => self.jacobi(
                    job,
                    kernel,
                    wanted,
                    decomposition == Decomposition::Polar(Isometry::Rotation),
                ),
                Route::InMemory(plan) => self.decompose_in_memory(
                    job,
                    decomposition,
                    plan,
                    piece.map(|piece| piece.square(0).address),
                ),
            }
        }
    }

    unsafe fn qr_in_registers(&self, job: &Job<'_>, kernel: &Kernel<TileQrArgs>) -> Result<()> {
        // Without a Q, R stands in for it.
        let ([a, q], r, has_q) =
            (job.operands(), job.operands[job.operands.len() - 1], job.operands.len() == 3);
        let [rows, columns, basis] = [a.shape.rows, a.shape.columns, r.shape.rows].map(|len| len as u32);
        let stagings = [a, q, r].map(|region| Staging::new(kernel, region));
        let SpanLaunch { spans, grid, operands: [a, q, r] } =
            SpanLaunch::in_turns(kernel, job.sizes.count, stagings);
        let args = TileQrArgs { spans, rows, columns, basis, a, r, q, has_q, status: report(job.status) };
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
