//! The general solve, inverse and determinant. The careful pass of each equilibrates the matrix.

use std::f64::consts::LN_2;

use warpmat_kernels::abi::scaling::{SafeRange, moderate_limit};
use warpmat_kernels::abi::substitution::{Half, Sweep};

use super::checks::Outcome;
use super::matrix::Matrix;
use super::recorder::{Recorder, Symbol, whole};
use super::triangles::Factors;
use crate::backend::Sweeps;
use crate::backend::cpu::inverse::gauss_jordan::{clear_column, swap_columns};
use crate::backend::cpu::lanes::Lanes;
use crate::backend::cpu::lu::{bring_up_pivot, clear_below};
use crate::backend::cpu::number::Number;
use crate::backend::scalar::{Op, Type};
use crate::base::task::Determinant;

impl<T: Number> Recorder<'_, T> {
    /// Columns beyond the square go along, and become L⁻¹ P B. After a zero pivot all is NaN.
    fn eliminate(self, mut a: Matrix) -> Factors {
        let (n, mut vectors) = (a.rows, a.vectors());
        let step = |k| {
            let row = bring_up_pivot(self, &mut vectors, k);
            let pivot = vectors[(k, k)];
            clear_below(self, n, &mut vectors, k, pivot);
            row
        };
        let swaps = Matrix { rows: n, elements: (0..n).map(step).collect() };
        Factors { sweeps: Sweeps::LU, triangles: a, swaps }
    }

    pub fn solve(self, mut a: Matrix, b: &Matrix) -> Outcome {
        let n = a.rows;
        let mut u =
            self.eliminate(Matrix { rows: n, elements: [&a.elements[..], &b.elements].concat() }).triangles;
        let (y, pivots) = (u.elements.split_off(n * n), u.diagonal());
        // U is at least A / n, and has fewer elements to check.
        let upper: Vec<_> = u.columns().enumerate().flat_map(|(j, column)| &column[..=j]).copied().collect();
        let x = Factors::without_swaps(Sweeps::one(Sweep::new(Half::Upper, false)), u).solve(self, &y);
        let conditions =
            [self.are_below_the_limit(&upper), self.are_far_from_zero(&pivots), self.need_no_raising(b)];
        self.or_carefully(&x, &conditions, |lanes| {
            let (verdict, scales) = (lanes.verdict().finite(&a.elements), lanes.equilibrate(&mut a));
            let mut factors = lanes.eliminate(a);
            let verdict = verdict.pivots(&factors.triangles.diagonal());
            // A right-hand side is scaled down only once it has overflowed.
            let solve = |b| {
                let mut attempt = |lanes, range| factors.solve_scaled(lanes, b, &scales.rows, range);
                let first = attempt(lanes, SafeRange::with_headroom(T::FORMAT, 0));
                let second = |lanes| attempt(lanes, SafeRange::after_overflow(T::FORMAT));
                lanes.unscaled(&lanes.unless(lanes.are_finite(&first[..n]), &first, second), &scales.columns)
            };
            verdict.report(&b.columns().flat_map(solve).collect::<Vec<_>>())
        })
    }

    /// The inverse, and its pivots.
    fn gauss_jordan(self, mut a: Matrix) -> (Matrix, Vec<Symbol>) {
        let mut vectors = a.vectors();
        let (swaps, pivots): (Vec<_>, _) =
            (0..vectors.rows).map(|k| clear_column(self, &mut vectors, k, &mut self.splat(0.0))).unzip();
        swaps.into_iter().enumerate().rev().for_each(|(k, other)| swap_columns(self, &mut vectors, k, other));
        (a, pivots)
    }

    pub fn inverse(self, mut a: Matrix) -> Outcome {
        let (y, pivots) = self.gauss_jordan(a.clone());
        let conditions = [self.are_below_the_limit(&a.elements), self.are_far_from_zero(&pivots)];
        self.or_carefully(&y.elements, &conditions, |lanes| {
            let (verdict, scales) = (lanes.verdict().finite(&a.elements), lanes.equilibrate(&mut a));
            let (y, pivots) = lanes.gauss_jordan(a);
            // Without this detour, a compiler would keep each element's three factors from the first scaling.
            let hidden =
                |&scale| lanes.change(Op::Convert, Type::I32, lanes.change(Op::Convert, Self::TYPE, scale));
            let columns: Vec<_> = scales.columns.iter().map(hidden).collect();
            verdict.pivots(&pivots).report(&lanes.scaled(&y, &columns, &scales.rows).elements)
        })
    }

    /// The pivots, whose product is the determinant.
    pub fn signed_pivots(self, a: Matrix) -> Vec<Symbol> {
        let Factors { triangles, swaps, .. } = self.eliminate(a);
        let signed =
            |(k, pivot)| self.select(self.equal(swaps[(k, 0)], self.splat(k as f64)), pivot, self.neg(pivot));
        triangles.diagonal().into_iter().enumerate().map(signed).collect()
    }

    pub fn determinant(self, mut a: Matrix, form: Determinant) -> Outcome {
        let pivots = self.signed_pivots(a.clone());
        let (mut product, mut conditions) =
            (self.splat(1.0), vec![self.are_below_the_limit(&a.elements), self.are_far_from_zero(&pivots)]);
        let least = self.splat(moderate_limit(T::FORMAT).powi(-2));
        for pivot in pivots {
            product = self.mul(product, pivot);
            conditions.push(self.greater(self.abs(product), least));
        }
        self.or_carefully(&self.in_form(form, product, None), &conditions, |lanes| {
            let (verdict, scales) = (lanes.verdict().finite(&a.elements), lanes.equilibrate(&mut a));
            let pivots = lanes.signed_pivots(a);
            let of_scales = scales.rows.into_iter().chain(scales.columns);
            let mut exponent = of_scales.fold(whole(0), |sum, scale| lanes.op(Op::Subtract, [sum, scale]));
            let mut fraction = lanes.splat(1.0);
            for &pivot in &pivots {
                let own = lanes.exponent(pivot);
                exponent = lanes.op(Op::Add, [exponent, own]);
                fraction = lanes.mul(fraction, lanes.scalbn(pivot, lanes.op(Op::Subtract, [whole(0), own])));
            }
            let verdict = verdict.pivots(&pivots);
            let failed = lanes.select(
                lanes.greater(verdict.status, lanes.splat(0.0)),
                lanes.splat(0.0),
                lanes.splat(f64::NAN),
            );
            let fraction = lanes.select(verdict.has_succeeded(), fraction, failed);
            [lanes.in_form(form, fraction, Some(exponent)), vec![lanes.verdict().status]].concat()
        })
    }

    /// For a determinant that is `value` times 2 to the `exponent`.
    fn in_form(self, form: Determinant, value: Symbol, exponent: Option<Symbol>) -> Vec<Symbol> {
        if form == Determinant::Value {
            return vec![exponent.map_or(value, |exponent| self.scalbn(value, exponent))];
        }
        let (zero, one, log) = (self.splat(0.0), self.splat(1.0), self.log(self.abs(value)));
        let sign = self.select(self.greater(zero, value), self.neg(one), value);
        let with_scale =
            |exponent| self.mul_add(self.change(Op::Convert, Self::TYPE, exponent), self.splat(LN_2), log);
        vec![self.select(self.greater(value, zero), one, sign), exponent.map_or(log, with_scale)]
    }
}
