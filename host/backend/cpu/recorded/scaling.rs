//! Scales, by the rules of [`scaling`](warpmat_kernels::abi::scaling), and the tests that none is needed.

use warpmat_kernels::abi::scaling::{SafeRange, ZERO_EXPONENT, moderate_limit, power_of_two};

use super::matrix::Matrix;
use super::recorder::{Recorder, Symbol, whole};
use crate::backend::cpu::lanes::Lanes;
use crate::backend::cpu::number::Number;
use crate::backend::scalar::{Op, Type};

/// The exponents of the scales of one matrix.
pub struct Equilibration {
    pub rows: Vec<Symbol>,
    pub columns: Vec<Symbol>,
}

impl<T: Number> Recorder<'_, T> {
    /// Whether the elements are finite, and too small to need a scale.
    pub fn are_below_the_limit(self, elements: &[Symbol]) -> Symbol {
        let squares = elements.iter().fold(self.splat(0.0), |sum, &x| self.mul_add(x, x, sum));
        self.greater(self.splat(moderate_limit(T::FORMAT).powi(2)), squares)
    }

    /// Whether the pivots are too large to need a scale. NaN is not.
    pub fn are_far_from_zero(self, pivots: &[Symbol]) -> Symbol {
        let least = self.splat(moderate_limit(T::FORMAT).recip());
        self.all(pivots.iter().map(|&pivot| self.greater(self.abs(pivot), least)))
    }

    /// Whether each right-hand side is zero, or large enough as it is.
    pub fn need_no_raising(self, b: &Matrix) -> Symbol {
        let least = self.splat(power_of_two(SafeRange::of_matrix(T::FORMAT).floor - 1));
        self.all(b.columns().map(|column| {
            let peak = self.peak(column);
            self.greater(self.select(self.equal(peak, self.splat(0.0)), self.splat(1.0), peak), least)
        }))
    }

    /// The largest magnitude, but for NaN.
    pub fn peak(self, elements: &[Symbol]) -> Symbol {
        let sizes = elements.iter().map(|&element| self.abs(element));
        sizes.reduce(|peak, size| self.op(Op::Maximum, [peak, size])).expect("no matrix is empty")
    }

    /// As [`exponent`](warpmat_kernels::abi::scaling::exponent).
    pub fn exponent(self, value: Symbol) -> Symbol {
        let ((integer, fraction, bias), size) = (Self::TYPE.layout(), self.abs(value));
        let is_subnormal = self.greater(self.splat(power_of_two(1 - bias as i32)), size);
        let normal = self.select(is_subnormal, self.mul(size, self.splat(fraction.exp2())), size);
        let field =
            self.op(Op::ShiftRight, [self.change(Op::Reinterpret, integer, normal), whole(fraction as i32)]);
        let excess = self.select(is_subnormal, whole((bias + fraction) as i32 - 1), whole(bias as i32 - 1));
        let exponent = self.op(Op::Subtract, [self.change(Op::Convert, Type::I32, field), excess]);
        self.select(self.equal(size, self.splat(0.0)), whole(ZERO_EXPONENT), exponent)
    }

    /// As [`scalbn`](warpmat_kernels::abi::scaling::scalbn). Three factors span the type's range.
    pub fn scalbn(self, value: Symbol, mut scale_exponent: Symbol) -> Symbol {
        let (integer, fraction, bias) = Self::TYPE.layout();
        let factors = [(); 3].map(|()| {
            let step = self.clamp(scale_exponent, 1 - bias as i32, bias as i32);
            scale_exponent = self.op(Op::Subtract, [scale_exponent, step]);
            let field = self.change(Op::Convert, integer, self.op(Op::Add, [step, whole(bias as i32)]));
            self.change(Op::Reinterpret, Self::TYPE, self.op(Op::ShiftLeft, [field, whole(fraction as i32)]))
        });
        factors.into_iter().rfold(value, |value, factor| self.mul(value, factor))
    }

    fn clamp(self, exponent: Symbol, least: i32, most: i32) -> Symbol {
        self.op(Op::Minimum, [self.op(Op::Maximum, [exponent, whole(least)]), whole(most)])
    }

    /// As [`SafeRange::scale_exponent`].
    pub fn scale_into(self, range: SafeRange, exponent: Symbol) -> Symbol {
        self.op(Op::Subtract, [self.clamp(exponent, range.floor, range.ceiling), exponent])
    }

    /// Brings a square matrix into range.
    pub fn equilibrate(self, a: &mut Matrix) -> Equilibration {
        let range = SafeRange::of_matrix(T::FORMAT);
        let (mut of_rows, mut columns) = (vec![whole(ZERO_EXPONENT); a.rows], Vec::new());
        for column in a.columns() {
            let of_column = self.exponent(self.peak(column));
            for (of_row, &element) in of_rows.iter_mut().zip(column) {
                *of_row = self
                    .op(Op::Maximum, [*of_row, self.op(Op::Subtract, [self.exponent(element), of_column])]);
            }
            columns.push(self.scale_into(range, of_column));
        }
        let rows: Vec<_> = of_rows.into_iter().map(|exponent| self.scale_into(range, exponent)).collect();
        *a = self.scaled(a, &rows, &columns);
        Equilibration { rows, columns }
    }

    /// A square, with these scales on its rows and its columns.
    pub fn scaled(self, a: &Matrix, rows: &[Symbol], columns: &[Symbol]) -> Matrix {
        Matrix::new(a.rows, a.rows, |i, j| self.scalbn(a[(i, j)], self.op(Op::Add, [rows[i], columns[j]])))
    }
}
