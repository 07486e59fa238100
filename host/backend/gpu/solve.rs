//! A X = B, by LU.

use warpmat_kernels::abi::{Format, Groups, LuArgs, Report};
use warpmat_kernels::catalog::LU;

use super::blocked::{Piece, Room};
use super::copy::Copying;
use super::lu::LuOutputs;
use super::{Gpu, Method, Queue};
use crate::backend::{Job, System};
use crate::base::region::Region;
use crate::{Result, Shape, Strides};

/// More right-hand sides are better spread over many blocks than left to the team that factored.
const MOST_COLUMNS_A_TEAM: usize = 128;

impl<Q: Queue> Gpu<Q> {
    pub(super) unsafe fn solve(&self, job: &Job<'_>, piece: Option<&Piece>) -> Result<()> {
        let [a, b, x] = job.operands();
        // SAFETY: the job is valid, and a piece has room for its matrices.
        unsafe {
            match piece {
                None => self.solve_on_chip(a, b, x, job.status),
                Some(piece) => self.solve_blocked(piece, a, b, x, job.status),
            }
        }
    }

    /// A team solves for all its matrix's right-hand sides, unless there are very many. Then many teams
    /// factor it, and each takes a group. The bits are the same either way.
    unsafe fn solve_on_chip(&self, a: Region, b: Region, x: Region, status: usize) -> Result<()> {
        let (Shape { count, rows: n, columns }, tile) = (b.shape, self.kernel_for(LU, a).geometry);
        // Wide enough to repay the factorisation, and in whole tiles.
        let width = (4 * tile.rows as usize).max(32usize.next_multiple_of(tile.rows as usize));
        let groups = if columns > 2 * width { (columns - 1) / width } else { 0 };
        let system = |[b, x]: [Region; 2]| LuOutputs {
            system: Some((b, x)),
            status: Some(status),
            ..LuOutputs::default()
        };
        let rest =
            [b, x].map(|side| if groups == 0 { side } else { side.block(0..n, groups * width..columns) });
        // SAFETY: these are parts of a valid job's operands.
        unsafe { self.lu_on_chip(a, system(rest))? };
        if groups == 0 {
            return Ok(());
        }

        // Lanes that work alone take every so many columns, so that neighbours touch neighbouring ones.
        let (within, between) = if tile.team == 1 { (groups, 1) } else { (1, width) };
        let first_group = |side: Region| Region {
            strides: Strides { column: within as isize * side.strides.column, ..side.strides },
            ..side.block(0..n, 0..width)
        };
        let [b_stride, x_stride] = [b, x].map(|side| between as i64 * side.byte_strides()[2]);
        let images = Region {
            shape: Shape::new(count * groups, n, n),
            strides: Strides { matrix: 0, ..a.strides },
            ..a
        };
        let (kernel, grid, args) = self.plan_lu(images, system([b, x].map(first_group)));
        let args = LuArgs {
            a: args.a.unmoved(),
            source: a.strided(),
            groups: Groups { count: groups as u64, b: b_stride, x: x_stride },
            status: Report { merge: true, ..args.status },
            ..args
        };
        // SAFETY: the grid has a team for each group, and no two groups share a column.
        unsafe {
            self.launch(kernel, grid, &args)?;
            self.spoil(x, status, false)
        }
    }

    pub(super) fn solve_with_rcond_method(&self, format: Format, n: usize) -> Method {
        let methods = [self.inverse_method(format, n), self.lu_method(format, n)];
        Method::direct_if(methods == [Method::Direct; 2], Room::for_lu(2))
    }

    /// rcond comes from an inverse that is not stored.
    pub(super) unsafe fn solve_with_rcond(&self, job: &Job<'_>, piece: Option<&Piece>) -> Result<()> {
        let [a, _, _, rcond] = job.operands();
        // SAFETY: the job is valid, and a piece has room for either method.
        unsafe {
            match piece.filter(|_| self.inverse_method(a.format, a.shape.rows) != Method::Direct) {
                None => self.inverse_on_chip(job, None, Some(rcond))?,
                Some(piece) => self.inverse_blocked(piece, a, None, Some(rcond), job.status)?,
            }
            self.solve(job, piece)?;
            self.run_copy(None, rcond, Copying { status: Some(job.status), ..Copying::WHOLE })
        }
    }

    pub(super) unsafe fn solve_with_factors(&self, job: &Job<'_>, piece: Option<&Piece>) -> Result<()> {
        let [a, b, x, factors, pivots] = job.operands();
        // SAFETY: the job is valid, and a piece has room for its matrices.
        unsafe {
            let outputs = LuOutputs::factors(factors, pivots, job.status);
            match piece {
                None if b.shape.columns <= MOST_COLUMNS_A_TEAM => {
                    return self.lu_on_chip(a, LuOutputs { system: Some((b, x)), ..outputs });
                }
                None => self.lu_on_chip(a, outputs)?,
                Some(piece) => self.lu_blocked(piece, [a, factors, pivots], job.status)?,
            }
            match x.shape.is_empty() {
                true => Ok(()),
                false => self.solve_system(System::lu([factors, pivots, b, x], false), job.status, None),
            }
        }
    }
}
