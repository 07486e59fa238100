//! The elementwise functions in the scalar form. PTX has only rough ones, so these reduce the range and sum a series.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_PI, FRAC_PI_2, FRAC_PI_4, LN_2, LOG2_E, PI, SQRT_2};

use super::{Code, Op, Scalar, Type};
use crate::base::graph::Function;

/// What `f64` rounds away of ln 2, and of 2 / π.
const REST_OF_LN_2: f64 = 2.319_046_813_846_299_6e-17;
const REST_OF_2_BY_PI: f64 = -3.935_735_335_036_497e-17;

/// ln 2, as the sum of two floats.
fn ln_2(ty: Type) -> [f64; 2] {
    let first = if ty == Type::F64 { LN_2 } else { f64::from(LN_2 as f32) };
    [first, LN_2 - first + REST_OF_LN_2]
}

/// So many terms for `f32`, or for `f64`.
fn terms(ty: Type, [single, double]: [u32; 2]) -> u32 {
    if ty == Type::F64 { double } else { single }
}

fn factorial(n: u32) -> f64 {
    (1..=n).map(f64::from).product()
}

impl Code {
    pub fn function(&mut self, function: Function, operands: &[Scalar]) -> Scalar {
        let (x, y, ty) = (operands[0], operands[operands.len() - 1], operands[0].ty());
        let mut plain = |op| self.typed(ty, op, operands);
        match function {
            Function::Add => plain(Op::Add),
            Function::Subtract => plain(Op::Subtract),
            Function::Multiply => plain(Op::Multiply),
            Function::Divide => plain(Op::Divide),
            Function::Negative => plain(Op::Negate),
            Function::Abs => plain(Op::Abs),
            Function::Sqrt => plain(Op::Sqrt),
            Function::Floor => plain(Op::Floor),
            Function::Round => plain(Op::Round),
            Function::Exp => self.exp(x).0,
            Function::Expm1 => self.exp(x).1,
            Function::Log => self.log(x),
            Function::Log1p => self.log1p(x),
            Function::Sin => self.sin(x, 0.0),
            Function::Cos => self.sin(x, 1.0),
            Function::Tanh => self.tanh(x),
            Function::Atan2 => self.atan2(x, y),
            Function::Pow => self.pow(x, y),
            Function::Minimum => self.extreme([y, x], x, y),
            Function::Maximum => self.extreme([x, y], x, y),
            Function::Less => self.when(Op::Less, [x, y], ty.of(1.0), ty.of(0.0)),
            Function::LessEqual => self.when(Op::LessEqual, [x, y], ty.of(1.0), ty.of(0.0)),
            Function::Equal => self.when(Op::Equal, [x, y], ty.of(1.0), ty.of(0.0)),
            Function::Where => self.when(Op::Equal, [x, ty.of(0.0)], y, operands[1]),
        }
    }

    fn when(&mut self, comparison: Op, pair: [Scalar; 2], yes: Scalar, no: Scalar) -> Scalar {
        let condition = self.op(comparison, pair);
        self.op(Op::Select, [condition, yes, no])
    }

    /// `result`, unless `x` is NaN.
    fn unless_nan(&mut self, x: Scalar, result: Scalar) -> Scalar {
        self.when(Op::Equal, [x, x], result, x)
    }

    /// `y` if the pair ascends, and otherwise `x`.
    fn extreme(&mut self, pair: [Scalar; 2], x: Scalar, y: Scalar) -> Scalar {
        let result = self.when(Op::Less, pair, y, x);
        self.unless_nan(y, result)
    }

    /// `yes` if the sign bit of `x` is set.
    fn when_negative(&mut self, x: Scalar, yes: Scalar, no: Scalar) -> Scalar {
        let bits = self.typed(x.ty().layout().0, Op::Reinterpret, &[x]);
        self.when(Op::Less, [bits, bits.ty().whole(0)], yes, no)
    }

    fn with_sign_of(&mut self, x: Scalar, size: Scalar) -> Scalar {
        let negated = self.op(Op::Negate, [size]);
        self.when_negative(x, negated, size)
    }

    /// `first (1 + c(1) z + c(2) z² + ...)`, by Horner's rule.
    fn series(&mut self, first: Scalar, z: Scalar, terms: u32, c: impl Fn(u32) -> f64) -> Scalar {
        let last = z.ty().of(c(terms - 1));
        let sum =
            (1..terms - 1).rev().fold(last, |sum, k| self.op(Op::MultiplyAdd, [sum, z, z.ty().of(c(k))]));
        let rest = self.op(Op::Multiply, [sum, z]);
        self.op(Op::MultiplyAdd, [first, rest, first])
    }

    fn power_of_two(&mut self, ty: Type, exponent: Scalar) -> Scalar {
        let (_, fraction, bias) = ty.layout();
        let biased = self.with(Op::Add, exponent, bias);
        let bits = self.with(Op::ShiftLeft, biased, fraction);
        self.typed(ty, Op::Reinterpret, &[bits])
    }

    /// eˣ and eˣ - 1, from x = k ln 2 + r.
    fn exp(&mut self, x: Scalar) -> (Scalar, Scalar) {
        let (ty, (whole, _, bias)) = (x.ty(), x.ty().layout());
        let bounded = self.with(Op::Minimum, x, bias);
        let bounded = self.with(Op::Maximum, bounded, -bias);
        let k = self.with(Op::Multiply, bounded, LOG2_E);
        let k = self.op(Op::Round, [k]);
        let r = ln_2(ty).into_iter().fold(bounded, |r, part| self.op(Op::MultiplyAdd, [k, ty.of(-part), r]));
        let near_zero = self.series(r, r, terms(ty, [7, 13]), |k| 1.0 / factorial(k + 1));
        // 2ᵏ takes two factors, so that each is normal.
        let exponent = self.convert(whole, k);
        let half = self.with(Op::ShiftRight, exponent, 1.0);
        let [first, second] =
            [half, self.op(Op::Subtract, [exponent, half])].map(|n| self.power_of_two(ty, n));
        let exp = self.op(Op::MultiplyAdd, [near_zero, first, first]);
        let exp = self.op(Op::Multiply, [exp, second]);
        let far = self.with(Op::Subtract, exp, 1.0);
        let expm1 = self.when(Op::Equal, [k, ty.of(0.0)], near_zero, far);
        (self.unless_nan(x, exp), self.unless_nan(x, expm1))
    }

    /// By Newton's method, for a divisor from 1.7 to 2.42. A full division would branch.
    fn divide_near_two(&mut self, [dividend, divisor]: [Scalar; 2]) -> Scalar {
        let (ty, negated) = (divisor.ty(), self.op(Op::Negate, [divisor]));
        let mut reciprocal = self.op(Op::MultiplyAdd, [negated, ty.of(0.239), ty.of(0.985)]);
        for _ in 0..terms(ty, [1, 3]) {
            let error = self.op(Op::MultiplyAdd, [negated, reciprocal, ty.of(1.0)]);
            reciprocal = self.op(Op::MultiplyAdd, [reciprocal, error, reciprocal]);
        }
        let quotient = self.op(Op::Multiply, [dividend, reciprocal]);
        let rest = self.op(Op::MultiplyAdd, [negated, quotient, dividend]);
        self.op(Op::MultiplyAdd, [rest, reciprocal, quotient])
    }

    /// From x = 2ᵉ m, with m near 1, and ln m = 2 artanh((m - 1) / (m + 1)).
    fn log(&mut self, x: Scalar) -> Scalar {
        let (ty, (whole, fraction, bias)) = (x.ty(), x.ty().layout());
        let is_subnormal = self.with(Op::Less, x, (1.0 - bias).exp2());
        let lifted = self.with(Op::Multiply, x, fraction.exp2());
        let normal = self.op(Op::Select, [is_subnormal, lifted, x]);
        let [bits, least] = [normal, ty.of(FRAC_1_SQRT_2)].map(|x| self.typed(whole, Op::Reinterpret, &[x]));
        let exponent = self.op(Op::Subtract, [bits, least]);
        let exponent = self.with(Op::ShiftRight, exponent, fraction);
        let field = self.with(Op::ShiftLeft, exponent, fraction);
        let m = self.op(Op::Subtract, [bits, field]);
        let m = self.typed(ty, Op::Reinterpret, &[m]);
        let pair = [Op::Subtract, Op::Add].map(|op| self.with(op, m, 1.0));
        let s = self.divide_near_two(pair);
        let (twice, z) = (self.op(Op::Add, [s, s]), self.op(Op::Multiply, [s, s]));
        let log = self.series(twice, z, terms(ty, [5, 11]), |k| 1.0 / f64::from(2 * k + 1));
        let (e, lift) =
            (self.convert(ty, exponent), self.op(Op::Select, [is_subnormal, ty.of(fraction), ty.of(0.0)]));
        let e = self.op(Op::Subtract, [e, lift]);
        let log =
            ln_2(ty).into_iter().rev().fold(log, |log, part| self.op(Op::MultiplyAdd, [e, ty.of(part), log]));
        let log = self.when(Op::Less, [x, ty.of(f64::INFINITY)], log, x);
        let outside = self.when(Op::Equal, [x, ty.of(0.0)], ty.of(f64::NEG_INFINITY), ty.of(f64::NAN));
        self.when(Op::Less, [ty.of(0.0), x], log, outside)
    }

    /// The logarithm of the rounded 1 + x, corrected for that rounding.
    fn log1p(&mut self, x: Scalar) -> Scalar {
        let rounded = self.with(Op::Add, x, 1.0);
        let (log, seen) = (self.log(rounded), self.with(Op::Subtract, rounded, 1.0));
        let correction = self.op(Op::Divide, [x, seen]);
        let corrected = self.op(Op::Multiply, [log, correction]);
        let log = self.when(Op::Equal, [x, seen], log, corrected);
        self.when(Op::Equal, [seen, x.ty().of(0.0)], x, log)
    }

    fn tanh(&mut self, x: Scalar) -> Scalar {
        let size = self.op(Op::Abs, [x]);
        let exponent = self.with(Op::Multiply, size, -2.0);
        let t = self.exp(exponent).1;
        let pair = [self.op(Op::Abs, [t]), self.with(Op::Add, t, 2.0)];
        let size = self.op(Op::Divide, pair);
        self.with_sign_of(x, size)
    }

    /// x, less the nearest multiple of 4. That is exact.
    fn modulo_four(&mut self, x: Scalar) -> Scalar {
        let quarter = self.with(Op::Multiply, x, 0.25);
        let turns = self.op(Op::Round, [quarter]);
        self.op(Op::MultiplyAdd, [turns, x.ty().of(-4.0), x])
    }

    /// sin(x + `quadrants` π / 2). The angle is counted in quadrants to twice the precision of `f64`.
    fn sin(&mut self, x: Scalar, quadrants: f64) -> Scalar {
        let (ty, wide) = (x.ty(), self.convert(Type::F64, x));
        let high = self.with(Op::Multiply, wide, FRAC_2_PI);
        let negated = self.op(Op::Negate, [high]);
        let low = self.op(Op::MultiplyAdd, [wide, Type::F64.of(FRAC_2_PI), negated]);
        let low = self.op(Op::MultiplyAdd, [wide, Type::F64.of(REST_OF_2_BY_PI), low]);
        let [high, low] = [high, low].map(|part| self.modulo_four(part));
        let nearest = self.op(Op::Add, [high, low]);
        let nearest = self.op(Op::Round, [nearest]);
        let r = self.op(Op::Subtract, [high, nearest]);
        let r = self.op(Op::Add, [r, low]);
        let r = self.with(Op::Multiply, r, FRAC_PI_2);
        let r = self.convert(ty, r);
        // The round trip through quadrants would cost a subnormal angle its last bits.
        let size = self.op(Op::Abs, [x]);
        let r = self.when(Op::Less, [size, ty.of(0.75)], x, r);
        let (negated, terms) = (self.op(Op::Negate, [r]), terms(ty, [6, 9]));
        let z = self.op(Op::Multiply, [r, negated]);
        let sine = self.series(r, z, terms, |k| 1.0 / factorial(2 * k + 1));
        let cosine = self.series(ty.of(1.0), z, terms, |k| 1.0 / factorial(2 * k));
        let quadrant = self.convert(Type::I32, nearest);
        let quadrant = self.with(Op::Add, quadrant, quadrants);
        let [odd, opposite] = [1.0, 2.0].map(|bit| [self.with(Op::And, quadrant, bit), Type::I32.of(bit)]);
        let result = self.when(Op::Equal, odd, cosine, sine);
        let negated = self.op(Op::Negate, [result]);
        self.when(Op::Equal, opposite, negated, result)
    }

    /// From the tangent of an angle in the first octant, which is brought within π / 8 of zero.
    fn atan2(&mut self, y: Scalar, x: Scalar) -> Scalar {
        let (ty, sizes) = (x.ty(), [x, y].map(|side| self.op(Op::Abs, [side])));
        let pair = [Op::Minimum, Op::Maximum].map(|op| self.op(op, sizes));
        let t = self.op(Op::Divide, pair);
        let t = self.when(Op::Equal, sizes, ty.of(1.0), t);
        let t = self.when(Op::Equal, [pair[0], ty.of(0.0)], pair[0], t);
        let is_steep = self.op(Op::Less, [ty.of(SQRT_2 - 1.0), t]);
        let pair = [Op::Subtract, Op::Add].map(|op| self.with(op, t, 1.0));
        let turned = self.op(Op::Divide, pair);
        let t = self.op(Op::Select, [is_steep, turned, t]);
        let negated = self.op(Op::Negate, [t]);
        let z = self.op(Op::Multiply, [t, negated]);
        let angle = self.series(t, z, terms(ty, [9, 20]), |k| 1.0 / f64::from(2 * k + 1));
        let turned = self.with(Op::Add, angle, FRAC_PI_4);
        let angle = self.op(Op::Select, [is_steep, turned, angle]);
        let mirrored = self.op(Op::Subtract, [ty.of(FRAC_PI_2), angle]);
        let angle = self.when(Op::Less, sizes, mirrored, angle);
        let mirrored = self.op(Op::Subtract, [ty.of(PI), angle]);
        let angle = self.when_negative(x, mirrored, angle);
        let angle = self.with_sign_of(y, angle);
        let angle = self.unless_nan(x, angle);
        self.unless_nan(y, angle)
    }

    /// exp(y ln |x|) in `f64`, with C's rules for signs and for ones.
    fn pow(&mut self, x: Scalar, y: Scalar) -> Scalar {
        let (ty, size) = (x.ty(), self.op(Op::Abs, [x]));
        let [wide, exponent] = [size, y].map(|operand| self.convert(Type::F64, operand));
        let log = self.log(wide);
        let exponent = self.op(Op::Multiply, [exponent, log]);
        let power = self.exp(exponent).0;
        let power = self.convert(ty, power);
        let one = self.unless_nan(y, ty.of(1.0));
        let power = self.when(Op::Equal, [size, ty.of(1.0)], one, power);
        let half = self.with(Op::Multiply, y, 0.5);
        let [is_whole, is_even] = [y, half].map(|number| [number, self.op(Op::Round, [number])]);
        let signed = self.with_sign_of(x, power);
        let of_whole = self.when(Op::Equal, is_even, power, signed);
        let of_negative = self.when(Op::Equal, [size, ty.of(f64::INFINITY)], power, ty.of(f64::NAN));
        let of_fraction = self.when(Op::Less, [x, ty.of(0.0)], of_negative, power);
        let power = self.when(Op::Equal, is_whole, of_whole, of_fraction);
        let power = self.when(Op::Equal, [y, ty.of(0.0)], ty.of(1.0), power);
        self.when(Op::Equal, [x, ty.of(1.0)], x, power)
    }
}
