//! A single lane, whose arithmetic is added to a routine and not done.

use std::marker::PhantomData;

use warpmat_kernels::abi::Format;

use crate::backend::cpu::lanes::Lanes;
use crate::backend::cpu::number::Number;
use crate::backend::export::routine::Routine;
use crate::backend::scalar::{Op, Scalar, Type};

/// A [`Scalar`] of any type, as the plain data that a vector must be.
pub type Symbol = [u64; 2];

const TYPES: [Type; 5] = [Type::F32, Type::F64, Type::I32, Type::I64, Type::Bool];

/// The first word of a register is never zero, so that an algorithm which asks whether any lane is set is told yes.
pub fn symbol(scalar: Scalar) -> Symbol {
    let kind = 2 * TYPES.iter().position(|&ty| ty == scalar.ty()).expect("all are listed") as u64;
    match scalar {
        Scalar::Constant(_, bits) => [kind, bits],
        Scalar::Register(_, number) => [kind + 1, number.into()],
    }
}

pub fn scalar([kind, value]: Symbol) -> Scalar {
    let ty = TYPES[kind as usize / 2];
    if kind % 2 == 0 { Scalar::Constant(ty, value) } else { Scalar::Register(ty, value as u32) }
}

pub fn whole(number: i32) -> Symbol {
    symbol(Type::I32.whole(number.into()))
}

#[derive(Clone, Copy)]
pub struct Recorder<'a, T> {
    routine: &'a Routine,
    /// Whether quotients share their divisor's reciprocal, which must then be a normal number.
    is_quick: bool,
    real: PhantomData<T>,
}

impl<'a, T: Number> Recorder<'a, T> {
    pub const TYPE: Type = if matches!(T::FORMAT, Format::F64) { Type::F64 } else { Type::F32 };

    pub fn quick(routine: &'a Routine) -> Self {
        Self { routine, is_quick: true, real: PhantomData }
    }

    /// The same lane, for any divisor.
    pub fn careful(self) -> Self {
        Self { is_quick: false, ..self }
    }

    pub fn op<const N: usize>(self, op: Op, operands: [Symbol; N]) -> Symbol {
        symbol(self.routine.code().op(op, operands.map(scalar)))
    }

    /// For an operation that changes the type.
    pub fn change(self, op: Op, ty: Type, operand: Symbol) -> Symbol {
        symbol(self.routine.code().typed(ty, op, &[scalar(operand)]))
    }

    pub fn log(self, a: Symbol) -> Symbol {
        symbol(self.routine.code().function(crate::base::graph::Function::Log, &[scalar(a)]))
    }

    pub fn all(self, conditions: impl IntoIterator<Item = Symbol>) -> Symbol {
        conditions.into_iter().fold(symbol(Scalar::TRUE), |all, condition| self.op(Op::And, [all, condition]))
    }

    /// As [`Routine::unless`]. `instead` gets the [`careful`](Self::careful) lane.
    pub fn unless(
        self,
        condition: Symbol,
        usual: &[Symbol],
        instead: impl FnOnce(Self) -> Vec<Symbol>,
    ) -> Vec<Symbol> {
        let instead = || scalars(&instead(self.careful()));
        symbols(&self.routine.unless(scalar(condition), &scalars(usual), instead))
    }

    /// Takes up to `most` steps, while the `state` is `unfinished`.
    #[cfg(feature = "decompositions")]
    pub fn iterate(
        self,
        most: usize,
        state: &mut [Symbol],
        unfinished: impl Fn(&mut [Symbol]) -> Symbol,
        step: impl FnOnce(&mut [Symbol]),
    ) {
        let with_count = |state: &mut [Symbol], steps| {
            let goes_on = self.all([unfinished(state), self.greater(whole(most as i32), steps)]);
            scalars(&[&[goes_on, steps], &*state].concat())
        };
        let last = self.routine.repeat(&with_count(state, whole(0)), |before| {
            let mut state = symbols(&before[2..]);
            step(&mut state);
            with_count(&mut state, self.op(Op::Add, [symbol(before[1]), whole(1)]))
        });
        state.copy_from_slice(&symbols(&last[2..]));
    }
}

fn scalars(symbols: &[Symbol]) -> Vec<Scalar> {
    symbols.iter().copied().map(scalar).collect()
}

fn symbols(scalars: &[Scalar]) -> Vec<Symbol> {
    scalars.iter().copied().map(symbol).collect()
}

impl<T: Number> Lanes for Recorder<'_, T> {
    type Number = T;
    type Vector = Symbol;
    type Mask = Symbol;
    type Simd = pulp::Scalar;
    const WIDTH: usize = 1;
    const REGISTERS: usize = 255;
    /// No row's number is known.
    const FEW_PARTNERS: usize = usize::MAX;

    fn simd(self) -> pulp::Scalar {
        pulp::Scalar
    }

    fn load(self, values: &[T]) -> Symbol {
        self.repeat(values[0])
    }

    fn store(self, _: &mut [T], _: Symbol) {
        unreachable!("a recorded algorithm works on vectors alone")
    }

    fn xor(self, _: Symbol, _: Symbol) -> Symbol {
        unreachable!("only `swap` would need it")
    }

    fn repeat(self, value: T) -> Symbol {
        symbol(Self::TYPE.of(value.re()))
    }

    fn neg(self, a: Symbol) -> Symbol {
        self.op(Op::Negate, [a])
    }

    fn abs(self, a: Symbol) -> Symbol {
        self.op(Op::Abs, [a])
    }

    fn sqrt(self, a: Symbol) -> Symbol {
        self.op(Op::Sqrt, [a])
    }

    fn mul(self, a: Symbol, b: Symbol) -> Symbol {
        self.op(Op::Multiply, [a, b])
    }

    /// A quick quotient is corrected by its remainder, so that equal rows still cancel exactly.
    fn div(self, a: Symbol, b: Symbol) -> Symbol {
        if !self.is_quick {
            return self.op(Op::Divide, [a, b]);
        }
        let reciprocal = self.op(Op::Reciprocal, [b]);
        if a == self.splat(1.0) {
            return reciprocal;
        }
        let estimate = self.mul(a, reciprocal);
        self.mul_add(self.mul_add(self.neg(b), estimate, a), reciprocal, estimate)
    }

    fn mul_add(self, a: Symbol, b: Symbol, c: Symbol) -> Symbol {
        self.op(Op::MultiplyAdd, [a, b, c])
    }

    fn equal(self, a: Symbol, b: Symbol) -> Symbol {
        self.op(Op::Equal, [a, b])
    }

    fn greater(self, a: Symbol, b: Symbol) -> Symbol {
        self.op(Op::Less, [b, a])
    }

    fn select(self, mask: Symbol, if_set: Symbol, if_clear: Symbol) -> Symbol {
        if if_set == if_clear { if_set } else { self.op(Op::Select, [mask, if_set, if_clear]) }
    }

    fn swap(self, mask: Symbol, a: &mut Symbol, b: &mut Symbol) {
        (*a, *b) = (self.select(mask, *b, *a), self.select(mask, *a, *b));
    }
}
