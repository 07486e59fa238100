//! Solves with a triangle or with factors: on chip, streamed from device memory, or by halves.

use warpmat_kernels::abi::substitution::{Exchanged, Half, STREAMED_ROWS, StreamedArgs, Sweep};
use warpmat_kernels::abi::{Above, Format, Report, diagonal_block};
use warpmat_kernels::arch::warp::WARP;
use warpmat_kernels::catalog::STREAMED_SUBSTITUTION;

use super::blocked::{Piece, Room, SUBTRACT, halves};
use super::copy::Copying;
use super::determinant::Wanted;
use super::operand::report;
use super::staging::most_bytes;
use super::substitution::Triangles;
use super::{Gpu, Grid, Method, Queue};
use crate::backend::{Sweeps, System};
use crate::base::region::Region;
use crate::base::task::Storage;
use crate::{Result, Shape};

/// Each few right-hand sides read a streamed triangle again, which pays up to so many.
const MOST_STREAMED_COLUMNS: usize = 16;

impl<Q: Queue> Gpu<Q> {
    /// Only a packed triangle needs a workspace, to be cut into blocks.
    pub(super) fn triangular_solve_method(&self, storage: Storage, format: Format, n: usize) -> Method {
        Method::direct_if(
            storage != Storage::Packed || self.substitutes_on_chip(Triangles::Given, format, n),
            Room::squares(1),
        )
    }

    pub(super) unsafe fn solve_system(
        &self,
        mut system: System,
        status: usize,
        piece: Option<&Piece>,
    ) -> Result<()> {
        let count = system.x.shape.count;
        // SAFETY: the system's operands are live, and a piece has a square for each triangle.
        unsafe {
            if system.x.shape.is_empty() {
                return self.clear_status(status, count);
            }
            let fits = self.substitutes_on_chip(Triangles::Given, system.a.format, system.a.shape.rows);
            if fits && !self.is_faster_streamed(system.a, system.x) {
                return self.substitute_on_chip(Triangles::Given, system, report(status));
            }
            match status != 0 && system.sweeps.reads_diagonal() {
                true => {
                    let is_transposed = system.sweeps.exchanged == Exchanged::After;
                    let factor = if is_transposed { system.a.transposed() } else { system.a };
                    self.read_diagonal(factor, system.pivots, Wanted::Status(status))?;
                }
                false => self.clear_status(status, count)?,
            }
            if let Some(piece) = piece {
                self.run_copy(
                    Some(system.a),
                    piece.square(0),
                    Copying { above: Above::Keep, ..Copying::WHOLE },
                )?;
                system.a = piece.square(0);
            }
            self.solve_system_blocked(system, status)
        }
    }

    /// A triangle that leaves no room for a second would have one warp at work on each processor.
    fn is_faster_streamed(&self, a: Region, x: Region) -> bool {
        let is_alone = 2 * most_bytes(a.format, a.shape.rows, a.shape.rows) > self.card.shared_bytes;
        // A lane that reads along its row gets too little from each load in `f32`.
        let is_wasteful = a.format == Format::F32 && !a.is_column_major() && x.shape.columns == 1;
        is_alone && x.shape.columns <= MOST_STREAMED_COLUMNS && !a.packed && !is_wasteful
    }

    /// `system.a` must be full, and `status` must hold the failures so far.
    pub(super) unsafe fn solve_system_blocked(&self, system: System, status: usize) -> Result<()> {
        let System { b, x, .. } = system;
        // SAFETY: the operands are live.
        unsafe {
            if x != b {
                self.run_copy(Some(b), x, Copying::WHOLE)?;
            }
            self.sweep_in_place(system, status)?;
            self.spoil(x, status, false)
        }
    }

    /// The same from `system.x`, which it leaves as junk where it fails.
    pub(super) unsafe fn sweep_in_place(&self, system: System, status: usize) -> Result<()> {
        let System { a, x, .. } = system;
        // SAFETY: the operands are live, and the exchanges skip any pivot that is out of range.
        unsafe {
            let exchange = |when| match system.pivots.filter(|_| system.sweeps.exchanged == when) {
                Some(pivots) => self.exchange_rows(x, pivots, when == Exchanged::After),
                None => Ok(()),
            };
            exchange(Exchanged::Before)?;
            for sweep in system.sweeps.iter() {
                let (a, half) =
                    if sweep.half == Half::Mirror { (a.transposed(), Half::Upper) } else { (a, sweep.half) };
                let one = Sweeps {
                    is_shifted: system.sweeps.is_shifted,
                    ..Sweeps::one(Sweep::new(half, sweep.unit))
                };
                self.sweep(
                    a.conjugated_if(sweep.conjugated.is_set()),
                    one,
                    x,
                    Report { merge: true, ..report(status) },
                )?;
            }
            exchange(Exchanged::After)
        }
    }

    /// One sweep in place, by halves if need be. Every row of `x` ends in a launch that checks that it is finite.
    unsafe fn sweep(&self, a: Region, sweep: Sweeps, x: Region, status: Report) -> Result<()> {
        let n = a.shape.rows;
        // SAFETY: the blocks are parts of live operands, and those that are written meet no other.
        unsafe {
            if n <= STREAMED_ROWS && self.is_faster_streamed(a, x) {
                return self.stream(a, sweep, x, status);
            }
            if self.substitutes_on_chip(Triangles::Given, a.format, n) {
                let system = System { a, pivots: None, sweeps: sweep, b: x, x };
                return self.substitute_on_chip(Triangles::Given, system, status);
            }
            let (top, bottom) = halves(n, diagonal_block(a.format));
            let (early, late) = if sweep.first.half == Half::Lower { (top, bottom) } else { (bottom, top) };
            let [solved, pending] = [&early, &late].map(|rows| x.block(rows.clone(), 0..x.shape.columns));
            self.sweep(a.block(early.clone(), early.clone()), sweep, solved, status)?;
            self.multiply(a.block(late.clone(), early), solved, pending, SUBTRACT)?;
            self.sweep(a.block(late.clone(), late), sweep, pending, status)
        }
    }

    unsafe fn stream(&self, a: Region, sweep: Sweeps, x: Region, status: Report) -> Result<()> {
        let Shape { count, rows: n, columns } = x.shape;
        let (l, x) = if sweep.first.half == Half::Lower { (a, x) } else { (a.reversed(), x.upside_down()) };
        let mut kernels = self.candidates(STREAMED_SUBSTITUTION, a.format);
        let kernel =
            kernels.find(|kernel| (kernel.geometry.columns == 1) == (columns == 1)).expect("there are both");
        let args = StreamedArgs {
            n: n as u32,
            columns: columns as u32,
            unit: sweep.first.unit,
            is_shifted: sweep.is_shifted,
            l: l.strided(),
            x: x.strided(),
            status,
        };
        let blocks = count * columns.div_ceil(kernel.geometry.columns as usize);
        let grid = Grid { threads: (n as u32).next_multiple_of(WARP), ..Grid::of_blocks(kernel, blocks) };
        // SAFETY: the operands are live, and each group of columns has a thread for each row.
        unsafe { self.launch(kernel, grid, &args) }
    }
}
