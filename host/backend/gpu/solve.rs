//! A X = B, by LU.

use warpmat_kernels::abi::{Format, Report};

use super::blocked::{Piece, Room};
use super::copy::Copying;
use super::lu::LuOutputs;
use super::operand::report;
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

    /// A team solves for all its matrix's right-hand sides, unless a few matrices have very many. Then each
    /// gets a launch, in which every team factors it and takes a group. The bits are the same either way.
    unsafe fn solve_on_chip(&self, a: Region, b: Region, x: Region, status: usize) -> Result<()> {
        /// A launch takes as long as a team does for about so many columns.
        const LAUNCH_COLUMNS: usize = 16;
        let Shape { count, rows: n, columns } = b.shape;
        let group = n.next_multiple_of(16);
        let groups = if count * (group + LAUNCH_COLUMNS) < columns / 2 { (columns - 1) / group } else { 0 };
        let grouped = |side: Region, matrix: usize| Region {
            shape: Shape::new(groups, n, group),
            strides: Strides { matrix: group as isize * side.strides.column, ..side.strides },
            ..side.matrices(matrix..matrix + 1)
        };
        // SAFETY: these are parts of a valid job's operands, and no two teams take the same column.
        unsafe {
            let solve = |a, [b, x]: [Region; 2], status| {
                self.lu_on_chip(a, LuOutputs { system: Some((b, x)), status, ..LuOutputs::default() })
            };
            if groups == 0 {
                return solve(a, [b, x], Some(status));
            }
            solve(a, [b, x].map(|side| side.block(0..n, groups * group..columns)), Some(status))?;
            for matrix in 0..count {
                let (shape, strides) = (Shape::new(groups, n, n), Strides { matrix: 0, ..a.strides });
                let repeated = Region { shape, strides, ..a.matrices(matrix..matrix + 1) };
                solve(repeated, [b, x].map(|side| grouped(side, matrix)), None)?;
            }
            // A group that failed has left NaN.
            self.scan(x, x.format, Report { merge: true, ..report(status) })?;
            self.run_copy(None, x, Copying::result(status))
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
            match piece {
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
