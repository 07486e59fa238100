//! LU with partial pivoting in strips or by halves, and from it the inverse, the solve and the determinant.
//!
//! The factors are column-major, so that a panel's threads read neighbouring addresses.

use std::ops::Range;

use warpmat_kernels::abi::{PANEL_COLUMNS, PanelArgs, Report, STRIP_ROWS, SummaryArgs};
use warpmat_kernels::arch::warp::WARP;
use warpmat_kernels::catalog::{COLUMN_MEANS, CONDITION, Kernel, LOG_DETERMINANT, LU_IN_STRIPS, PANEL};

use super::shifts::Shifts;
use super::{A_MEANS, IS_SHUFFLED, PIVOTS, Piece, SUBTRACT, Y_MEANS, after, halves};
use crate::backend::gpu::copy::Copying;
use crate::backend::gpu::{Gpu, Grid, Queue};
use crate::backend::{Sweeps, System};
use crate::base::region::Region;
use crate::base::task::Determinant;
use crate::{Diagonal, Result, Shape, Triangle};

/// P A = L U, for A with its shifts, and perhaps shuffled.
#[derive(Clone, Copy)]
pub(super) struct Factors {
    pub lu: Region,
    pub pivots: Region,
    pub shifts: Shifts,
    pub is_shuffled: Region,
    pub status: Report,
}

impl Factors {
    fn summary(&self, source: Region, result: Region) -> SummaryArgs {
        SummaryArgs {
            count: source.shape.count as u64,
            n: source.shape.columns as u32,
            source: source.strided(),
            pivots: self.pivots.strided(),
            row_shifts: self.shifts.rows,
            column_shifts: self.shifts.columns,
            is_shuffled: self.is_shuffled.strided(),
            is_lifted: false,
            plain: false,
            status: self.status.address,
            result: result.strided(),
        }
    }
}

impl<Q: Queue> Gpu<Q> {
    /// In strips, or else as LAPACK does it: inverts U, solves X L = U⁻¹, and exchanges X's columns.
    pub(in crate::backend::gpu) unsafe fn inverse_blocked(
        &self,
        piece: &Piece,
        a: Region,
        y: Option<Region>,
        rcond: Option<Region>,
        status: usize,
    ) -> Result<()> {
        let (n, x) = (a.shape.rows, piece.square(1).transposed());
        // A multiple of A has the same rcond, and an inverse that fits.
        let is_lifted = y.is_none();
        // SAFETY: the caller vouches for the operands, and the piece lies within the scratch.
        unsafe {
            let factors = self.load(piece, a, status)?;
            self.find_shifts(factors.lu, factors.shifts, factors.status)?;
            if rcond.is_some() {
                let means = factors.summary(factors.lu, piece.vectors(A_MEANS));
                self.summarise(COLUMN_MEANS, n, SummaryArgs { is_lifted, ..means })?;
            }
            self.shift_matrix(factors.lu, factors.shifts)?;
            if n <= STRIP_ROWS {
                self.invert_in_strips([factors.lu, x], None, factors.status)?;
                self.reshuffle(a, factors)?;
                self.invert_in_strips([factors.lu, x], Some(factors.is_shuffled), factors.status)?;
            } else {
                self.factor(factors)?;
                self.cure_growth(a, factors)?;
                self.invert_lower(factors.lu.transposed(), x.transposed(), Diagonal::NonUnit, None)?;
                self.substitute(factors.lu.transposed(), Triangle::Upper, Diagonal::Unit, x.transposed())?;
                self.exchange_rows(x.transposed(), factors.pivots, true)?;
            }
            self.unshuffle(x, factors)?;
            self.unshift_inverse(x, factors.shifts, is_lifted)?;
            self.scan(x, a.format, factors.status)?;
            if let Some(y) = y {
                self.run_copy(Some(x), y, Copying::result(status))?;
            }
            if let Some(rcond) = rcond {
                self.summarise(COLUMN_MEANS, n, factors.summary(x, piece.vectors(Y_MEANS)))?;
                self.summarise(
                    CONDITION,
                    1,
                    factors.summary(piece.vectors(A_MEANS.start..Y_MEANS.end).real_parts(), rcond),
                )?;
            }
        }
        Ok(())
    }

    pub(in crate::backend::gpu) unsafe fn solve_blocked(
        &self,
        piece: &Piece,
        a: Region,
        b: Region,
        x: Region,
        status: usize,
    ) -> Result<()> {
        // SAFETY: the caller vouches for the operands, and the piece lies within the scratch.
        unsafe {
            let factors = self.load_shifted(piece, a, status)?;
            self.factor(factors)?;
            self.cure_growth(a, factors)?;
            if x.shape.is_empty() {
                return Ok(());
            }
            if x != b {
                self.run_copy(Some(b), x, Copying::WHOLE)?;
            }
            self.shift_right_hand_sides(x, factors.lu, factors.shifts, factors.status)?;
            let sweeps = Sweeps { is_shifted: true, ..Sweeps::LU };
            self.sweep_in_place(
                System { a: factors.lu, pivots: Some(factors.pivots), sweeps, b: x, x },
                status,
            )?;
            self.unshuffle(x, factors)?;
            self.unshift_solution(x, factors.shifts)?;
            self.scan(x, x.format, factors.status)?;
            self.spoil(x, status, false)?;
        }
        Ok(())
    }

    pub(in crate::backend::gpu) unsafe fn determinant_blocked(
        &self,
        piece: &Piece,
        a: Region,
        form: Determinant,
        result: Region,
    ) -> Result<()> {
        // SAFETY: the caller vouches for the operands, and the piece lies within the scratch.
        unsafe {
            let factors = self.load_shifted(piece, a, piece.own_status())?;
            self.find_u(factors)?;
            self.cure_growth(a, factors)?;
            self.summarise(
                LOG_DETERMINANT,
                1,
                SummaryArgs { plain: form == Determinant::Value, ..factors.summary(factors.lu, result) },
            )?;
        }
        Ok(())
    }

    /// A's own factors, so with no shifts.
    pub(in crate::backend::gpu) unsafe fn lu_blocked(
        &self,
        piece: &Piece,
        [a, result, pivots]: [Region; 3],
        status: usize,
    ) -> Result<()> {
        let Shape { rows, columns, .. } = a.shape;
        // SAFETY: the operands are live, and the piece has room for a copy of `a`.
        unsafe {
            let factors = Factors { pivots, ..self.load(piece, a, status)? };
            // A zero pivot could otherwise come first, and hide a NaN.
            self.scan(factors.lu, a.format, factors.status)?;
            self.factor(factors)?;
            if columns > rows {
                let [left, right] =
                    [0..rows, rows..columns].map(|columns| factors.lu.block(0..rows, columns));
                self.substitute(left, Triangle::Lower, Diagonal::Unit, right)?;
            }
            self.scan(factors.lu, a.format, factors.status)?;
            self.run_copy(Some(factors.lu), result, Copying::WHOLE)?;
            self.spoil(result, status, true)
        }
    }

    /// Copies `a` to where it will be factored.
    unsafe fn load(&self, piece: &Piece, a: Region, status: usize) -> Result<Factors> {
        let lu = piece.square(0).transposed();
        // SAFETY: `a` and the status are live, and the square has the shape of `a`.
        unsafe {
            self.run_copy(Some(a), lu, Copying::WHOLE)?;
            Ok(Factors {
                lu,
                pivots: piece.vectors(PIVOTS),
                shifts: Shifts::of(piece),
                is_shuffled: piece.vectors(IS_SHUFFLED),
                status: self.start(piece, status)?,
            })
        }
    }

    /// The same for a square, which it brings into range.
    unsafe fn load_shifted(&self, piece: &Piece, a: Region, status: usize) -> Result<Factors> {
        // SAFETY: as for `load`.
        unsafe {
            let factors = self.load(piece, a, status)?;
            self.find_shifts(factors.lu, factors.shifts, factors.status)?;
            self.shift_matrix(factors.lu, factors.shifts).map(|()| factors)
        }
    }

    /// Of a wide matrix, it leaves the columns beyond the leading square with only their exchanges made.
    unsafe fn factor(&self, factors: Factors) -> Result<()> {
        // SAFETY: the factors are live.
        unsafe {
            let panels = self.find_u(factors)?;
            panels.map_or(Ok(()), |width| self.exchange_in_panels(factors.lu, factors.pivots, width))
        }
    }

    /// The same, but it may leave L's rows out of order, in panels whose width it then gives.
    unsafe fn find_u(&self, factors @ Factors { lu, pivots, status, .. }: Factors) -> Result<Option<usize>> {
        let Shape { rows, columns, .. } = lu.shape;
        // SAFETY: the factors are live.
        unsafe {
            match (columns..=STRIP_ROWS).contains(&rows) {
                true => self.factor_in_strips(LU_IN_STRIPS, lu, Some(pivots), status).map(Some),
                false => self.factor_by_halves(factors, 0..rows.min(columns)).map(|()| None),
            }
        }
    }

    /// Factors `columns`, which have had every earlier column's update.
    unsafe fn factor_by_halves(&self, factors: Factors, columns: Range<usize>) -> Result<()> {
        let (Factors { lu, pivots, status, .. }, first) = (factors, columns.start);
        let rest = lu.block(first..lu.shape.rows, columns.clone());
        let rows = rest.shape.rows;
        // SAFETY: these are blocks of live operands, and none that is written meets another.
        unsafe {
            if columns.len() <= PANEL_COLUMNS {
                let kernel = self.only(PANEL, lu.format);
                let threads = kernel.threads.min((rows as u32).next_multiple_of(WARP));
                let args = PanelArgs {
                    rows: rows as u32,
                    columns: columns.len() as u32,
                    panel: rest.strided(),
                    pivots: pivots.block(0..1, columns.clone()).strided(),
                    status: after(status, first),
                };
                self.launch(kernel, Grid { threads, ..Grid::of_blocks(kernel, lu.shape.count) }, &args)?;
                return self.exchange_beside_panel(lu, pivots, first);
            }
            let (left, right) = halves(columns.len(), PANEL_COLUMNS);
            let (below, u12) = (left.end..rows, rest.block(left.clone(), right.clone()));
            self.factor_by_halves(factors, first..first + left.end)?;
            self.substitute(rest.block(left.clone(), left.clone()), Triangle::Lower, Diagonal::Unit, u12)?;
            self.multiply(rest.block(below.clone(), left.clone()), u12, rest.block(below, right), SUBTRACT)?;
            self.factor_by_halves(factors, first + left.end..columns.end)
        }
    }

    /// Runs a kernel that gives `results` numbers for each matrix.
    unsafe fn summarise(
        &self,
        list: &'static [Kernel<SummaryArgs>],
        results: usize,
        args: SummaryArgs,
    ) -> Result<()> {
        let kernel = self.only(list, args.source.format);
        // SAFETY: the operands are live, and the grid has a warp for each result.
        unsafe {
            self.launch(
                kernel,
                Grid::of_threads(kernel, args.count as usize * results * WARP as usize),
                &args,
            )
        }
    }
}
