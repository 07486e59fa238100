//! The decompositions: in registers where a kernel has the shape, by panels, by slabs if tall, or else in memory.

mod full_rank;
mod in_memory;
mod panels;
mod plan;
mod route;
mod tall;
mod tree;

use warpmat_kernels::abi::Format;
use warpmat_kernels::abi::decomposition::{JacobiArgs, TileQrArgs, TileSpectrumArgs, Wanted};
use warpmat_kernels::catalog::Kernel;

use self::route::{Factoring, MOST_ROWS, Route};
use super::blocked::Room;
use super::operand::report;
use super::staging::{SpanLaunch, Staging};
use super::{Gpu, Grid, Method, Queue};
use crate::backend::Job;
use crate::base::checks::check_limit;
use crate::base::decomposition::Decomposition;
use crate::base::region::Region;
use crate::{Isometry, Result};

impl<Q: Queue> Gpu<Q> {
    /// `m` is 0 where A is square by its description.
    pub(super) fn decomposition_method(
        &self,
        decomposition: Decomposition,
        format: Format,
        m: usize,
        n: usize,
    ) -> Method {
        let m = if m == 0 { n } else { m };
        let bytes = self.route_bytes(&self.route(decomposition, format, m, n), decomposition, format, [m, n]);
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
                Route::Qr(factoring) => {
                    let (&r, q) = job.operands[1..].split_last().expect("a QR has an R");
                    self.qr(factoring, (a, q.first().copied(), r), job.status, workspace)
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
                Route::Triangle => self.fit_triangle(job),
                Route::InMemory(plan) => {
                    self.decompose_in_memory(job, decomposition, plan, workspace.filter(|_| !plan.is_on_chip))
                }
            }
        }
    }

    /// Of A, Q and R, where Q may be A.
    unsafe fn qr(
        &self,
        factoring: Factoring,
        operands: (Region, Option<Region>, Region),
        status: usize,
        workspace: Option<usize>,
    ) -> Result<()> {
        // SAFETY: the caller vouches for the operands, and for the workspace that `factoring` asks for.
        unsafe {
            match factoring {
                Factoring::Tile(kernel) => self.qr_in_registers(kernel, operands, status),
                Factoring::Panels { .. } => {
                    self.qr_by_panels(operands, status, workspace.expect("panels need one"))
                }
            }
        }
    }

    unsafe fn qr_in_registers(
        &self,
        kernel: &Kernel<TileQrArgs>,
        (a, q, r): (Region, Option<Region>, Region),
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
        let operands = job.reversed_if_upper();
        let (a, values) = (operands[0], operands[1]);
        // The values stand in for vectors that are not wanted.
        let [u, vh] = [2, 3].map(|index| operands.get(index).copied().unwrap_or(values));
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
