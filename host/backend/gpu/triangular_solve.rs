//! Solves with a triangle or with factors: on chip, or by halves whose last halves are.

use warpmat_kernels::abi::substitution::{Exchanged, Half, Sweep};
use warpmat_kernels::abi::{Above, Format, Report, diagonal_block};

use super::blocked::{Piece, Room, SUBTRACT, halves};
use super::copy::Copying;
use super::determinant::Wanted;
use super::operand::report;
use super::staging::most_bytes;
use super::substitution::{FEW, Triangles};
use super::{Gpu, Method, Queue};
use crate::Result;
use crate::backend::{Sweeps, System};
use crate::base::region::Region;
use crate::base::task::Storage;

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
            if fits && !self.is_faster_by_halves(system) {
                return self.substitute_on_chip(Triangles::Given, system, report(status));
            }
            match status != 0 && system.sweeps.reads_diagonal() {
                true => self.read_diagonal(system.a, system.pivots, Wanted::Status(status))?,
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
    /// The separate launches for an LU's exchanges cost as much as that does.
    fn is_faster_by_halves(&self, System { a, pivots, x, .. }: System) -> bool {
        let is_alone = 2 * most_bytes(a.format, a.shape.rows, a.shape.rows) > self.card.shared_bytes;
        is_alone && x.shape.columns <= FEW && !a.packed && pivots.is_none()
    }

    /// `system.a` must be full and larger than a diagonal block, and `status` must hold the failures so far.
    pub(super) unsafe fn solve_system_blocked(&self, system: System, status: usize) -> Result<()> {
        let System { a, b, x, .. } = system;
        // SAFETY: the operands are live, and the exchanges skip any pivot that is out of range.
        unsafe {
            let exchange = |when| match system.pivots.filter(|_| system.sweeps.exchanged == when) {
                Some(pivots) => self.exchange_rows(x, pivots, when == Exchanged::After),
                None => Ok(()),
            };
            if x != b {
                self.run_copy(Some(b), x, Copying::WHOLE)?;
            }
            exchange(Exchanged::Before)?;
            for sweep in system.sweeps.iter() {
                let (a, half) =
                    if sweep.half == Half::Mirror { (a.transposed(), Half::Upper) } else { (a, sweep.half) };
                let (a, sweep) = (a.conjugated_if(sweep.conjugated.is_set()), Sweep::new(half, sweep.unit));
                self.sweep_by_halves(a, sweep, x, Report { merge: true, ..report(status) })?;
            }
            exchange(Exchanged::After)?;
            self.spoil(x, status, false)
        }
    }

    /// In place. Every row of `x` ends in a launch on chip, which checks that it is finite.
    unsafe fn sweep_by_halves(&self, a: Region, sweep: Sweep, x: Region, status: Report) -> Result<()> {
        let (top, bottom) = halves(a.shape.rows, diagonal_block(a.format));
        let (early, late) = if sweep.half == Half::Lower { (top, bottom) } else { (bottom, top) };
        let [solved, pending] = [&early, &late].map(|rows| x.block(rows.clone(), 0..x.shape.columns));
        // SAFETY: the blocks are parts of live operands, and those that are written meet no other.
        unsafe {
            let solve =
                |a: Region, x| match self.substitutes_on_chip(Triangles::Given, a.format, a.shape.rows) {
                    true => {
                        let system = System { a, pivots: None, sweeps: Sweeps::one(sweep), b: x, x };
                        self.substitute_on_chip(Triangles::Given, system, status)
                    }
                    false => self.sweep_by_halves(a, sweep, x, status),
                };
            solve(a.block(early.clone(), early.clone()), solved)?;
            self.multiply(a.block(late.clone(), early), solved, pending, SUBTRACT)?;
            solve(a.block(late.clone(), late), pending)
        }
    }
}
