//! Cholesky, the inverses from a triangle, and substitution.

use warpmat_kernels::abi::scaling::{SafeRange, ZERO_EXPONENT};

use super::checks::Outcome;
use super::matrix::Matrix;
use super::recorder::{Recorder, Symbol, whole};
use crate::Diagonal;
use crate::backend::cpu::cholesky::factor_in_lanes;
use crate::backend::cpu::lanes::Lanes;
use crate::backend::cpu::number::Number;
use crate::backend::cpu::triangular::inverse::{invert_in_lanes, multiply_by_adjoint_in_lanes};
use crate::backend::cpu::triangular::sweeps::substitute_in_lanes;
use crate::backend::scalar::Op;
use crate::backend::{Sweeps, TriangularTask};

/// What right-hand sides are solved with.
pub struct Factors {
    pub sweeps: Sweeps,
    pub triangles: Matrix,
    /// One column, if the sweeps exchange rows.
    pub swaps: Matrix,
}

impl Factors {
    pub fn without_swaps(sweeps: Sweeps, triangles: Matrix) -> Self {
        Self { sweeps, triangles, swaps: Matrix { rows: 1, elements: Vec::new() } }
    }

    /// X, from the columns of B.
    pub fn solve<T: Number>(&mut self, lanes: Recorder<'_, T>, b: &[Symbol]) -> Vec<Symbol> {
        let mut x = Matrix { rows: self.triangles.rows, elements: b.into() };
        substitute_in_lanes(
            lanes,
            self.sweeps,
            [self.triangles.vectors(), self.swaps.vectors(), x.vectors()],
        );
        x.elements
    }

    /// For one column, which gets the scales of the `rows`, and one that brings it into the `range`. That comes last.
    pub fn solve_scaled<T: Number>(
        &mut self,
        lanes: Recorder<'_, T>,
        b: &[Symbol],
        rows: &[Symbol],
        range: SafeRange,
    ) -> Vec<Symbol> {
        let exponents = b.iter().zip(rows).map(|(&x, &row)| lanes.op(Op::Add, [lanes.exponent(x), row]));
        let largest =
            exponents.fold(whole(ZERO_EXPONENT), |largest, own| lanes.op(Op::Maximum, [largest, own]));
        let scale = lanes.scale_into(range, largest);
        let scaled: Vec<_> =
            b.iter().zip(rows).map(|(&x, &row)| lanes.scalbn(x, lanes.op(Op::Add, [row, scale]))).collect();
        [self.solve(lanes, &scaled), vec![scale]].concat()
    }
}

impl<T: Number> Recorder<'_, T> {
    /// Undoes [`Factors::solve_scaled`], for a matrix with these scales of its `columns`.
    pub fn unscaled(self, solved: &[Symbol], columns: &[Symbol]) -> Vec<Symbol> {
        let scale = solved[columns.len()];
        solved
            .iter()
            .zip(columns)
            .map(|(&x, &column)| self.scalbn(x, self.op(Op::Subtract, [column, scale])))
            .collect()
    }

    /// One pass is enough: Cholesky divides only by roots, whose reciprocals are normal.
    pub fn of_triangle(self, task: TriangularTask, a: &Matrix) -> Outcome {
        let is_unit = task == TriangularTask::Inverse(Diagonal::Unit);
        let mut y = Matrix::new(a.rows, a.rows, |i, j| match () {
            () if i < j => self.splat(0.0),
            () if i == j && is_unit => self.splat(1.0),
            () => a[(i, j)],
        });
        let verdict = if let TriangularTask::Inverse(_) = task {
            self.verdict().pivots(&y.diagonal())
        } else {
            factor_in_lanes(self, y.vectors());
            self.verdict().roots(&y.diagonal())
        };
        if task != TriangularTask::Cholesky {
            invert_in_lanes(self.careful(), y.vectors());
        }
        if task == TriangularTask::SpdInverse {
            multiply_by_adjoint_in_lanes(self, y.vectors());
            y = y.mirrored();
        }
        verdict.report(&y.elements)
    }

    /// With the lower triangle of `a`, or with its Cholesky factor if it is to be `factored`.
    pub fn substitute(self, sweeps: Sweeps, mut a: Matrix, b: &Matrix, factored: bool) -> Outcome {
        if factored {
            factor_in_lanes(self, a.vectors());
        }
        let pivots = if sweeps.reads_diagonal() { a.diagonal() } else { Vec::new() };
        let mut factors = Factors::without_swaps(sweeps, a);
        let conditions =
            [self.are_below_the_limit(&pivots), self.are_far_from_zero(&pivots), self.need_no_raising(b)];
        self.or_carefully(&factors.solve(self, &b.elements), &conditions, |lanes| {
            let verdict =
                if factored { lanes.verdict().roots(&pivots) } else { lanes.verdict().pivots(&pivots) };
            let (none, range) = (vec![whole(0); b.rows], SafeRange::of_right_hand_side(T::FORMAT));
            let solve = |b| lanes.unscaled(&factors.solve_scaled(lanes, b, &none, range), &none);
            verdict.report(&b.columns().flat_map(solve).collect::<Vec<_>>())
        })
    }
}
