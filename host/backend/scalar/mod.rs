//! The scalar form of a kernel: what one thread of a one-warp block does. CUDA prints it, and the emulator runs it.
//! An exported function is made of its arithmetic.

#![cfg_attr(
    not(any(feature = "_cuda", feature = "emulator")),
    expect(dead_code, reason = "no kernel is made")
)]

mod functions;

use std::collections::HashMap;
use std::mem;

use smallvec::SmallVec;
use warpmat_kernels::arch::Space;

#[cfg(any(feature = "_cuda", feature = "emulator"))]
use super::gpu::fused::spliced::Spliced;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    F32,
    F64,
    /// Also an address in shared memory.
    I32,
    /// Also an address in global memory.
    I64,
    Bool,
}

impl Type {
    pub fn bytes(self) -> usize {
        if matches!(self, Self::F64 | Self::I64) { 8 } else { 4 }
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::F32 | Self::F64)
    }

    /// The integers of a float's width, the bits of its fraction, and the bias of its exponent.
    pub fn layout(self) -> (Self, f64, f64) {
        if self == Self::F64 { (Self::I64, 52.0, 1023.0) } else { (Self::I32, 23.0, 127.0) }
    }

    /// `number` as a constant of this type.
    pub fn of(self, number: f64) -> Scalar {
        match self {
            Self::F32 => Scalar::Constant(self, (number as f32).to_bits().into()),
            Self::F64 => Scalar::Constant(self, number.to_bits()),
            Self::I32 | Self::I64 | Self::Bool => self.whole(number as i64),
        }
    }

    /// The same for a type of integers.
    pub fn whole(self, number: i64) -> Scalar {
        Scalar::Constant(self, if self == Self::I64 { number as u64 } else { (number as u32).into() })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Scalar {
    Register(Type, u32),
    /// Its bits.
    Constant(Type, u64),
}

impl Scalar {
    pub const TRUE: Self = Self::Constant(Type::Bool, 1);

    pub fn ty(self) -> Type {
        let (Self::Register(ty, _) | Self::Constant(ty, _)) = self;
        ty
    }

    pub fn bits(self) -> Option<u64> {
        if let Self::Constant(_, bits) = self { Some(bits) } else { None }
    }
}

/// Arithmetic on floats is IEEE's, rounded to the nearest. That on integers wraps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    Add,
    Subtract,
    Multiply,
    MultiplyAdd,
    /// The upper half of the product of two unsigned `I32`.
    HighProduct,
    /// Integers must not be negative.
    Divide,
    /// Of a normal number, if that is normal too.
    Reciprocal,
    Negate,
    Abs,
    Sqrt,
    Floor,
    /// To the nearest whole number, or the even one.
    Round,
    /// These two pass over NaN.
    Minimum,
    Maximum,
    Less,
    LessEqual,
    Equal,
    /// Of integers.
    NotEqual,
    And,
    Select,
    /// To the result's type. A float becomes an integer by truncation.
    Convert,
    /// The same bits, as the result's type.
    Reinterpret,
    ShiftLeft,
    /// It keeps the sign.
    ShiftRight,
}

impl Op {
    /// Its result, of type `ty`, for operands that are constants.
    pub fn evaluate(self, ty: Type, operands: &[Scalar]) -> Option<Scalar> {
        let bits = operands.iter().map(|operand| operand.bits()).collect::<Option<SmallVec<[_; 3]>>>()?;
        let from = operands[0].ty();
        let float = |n: usize| {
            if from == Type::F64 { f64::from_bits(bits[n]) } else { f32::from_bits(bits[n] as u32).into() }
        };
        let whole = |n: usize| if from == Type::I64 { bits[n] as i64 } else { (bits[n] as i32).into() };
        // Rounding first to `f64` does not change an `f32` result of one of these operations.
        let binary = |of_floats: fn(f64, f64) -> f64, of_wholes: fn(i64, i64) -> i64| match from.is_float() {
            true => ty.of(of_floats(float(0), float(1))),
            false => ty.whole(of_wholes(whole(0), whole(1))),
        };
        Some(match self {
            Self::Add => binary(|a, b| a + b, i64::wrapping_add),
            Self::Subtract => binary(|a, b| a - b, i64::wrapping_sub),
            Self::Multiply => binary(|a, b| a * b, i64::wrapping_mul),
            Self::MultiplyAdd if ty == Type::F64 => ty.of(float(0).mul_add(float(1), float(2))),
            Self::MultiplyAdd => ty.of((float(0) as f32).mul_add(float(1) as f32, float(2) as f32).into()),
            Self::HighProduct => Scalar::Constant(ty, (bits[0] * bits[1]) >> 32),
            Self::Divide => binary(|a, b| a / b, |a, b| a / b),
            Self::Reciprocal => ty.of(float(0).recip()),
            Self::Negate => ty.of(-float(0)),
            Self::Abs => ty.of(float(0).abs()),
            Self::Sqrt => ty.of(float(0).sqrt()),
            Self::Floor => ty.of(float(0).floor()),
            Self::Round => ty.of(float(0).round_ties_even()),
            Self::Minimum => binary(f64::min, i64::min),
            Self::Maximum => binary(f64::max, i64::max),
            Self::Less => binary(|a, b| (a < b).into(), |a, b| (a < b).into()),
            Self::LessEqual => binary(|a, b| (a <= b).into(), |a, b| (a <= b).into()),
            Self::Equal => binary(|a, b| (a == b).into(), |a, b| (a == b).into()),
            Self::NotEqual => ty.whole((bits[0] != bits[1]).into()),
            Self::And => ty.whole(whole(0) & whole(1)),
            Self::Select => operands[if bits[0] != 0 { 1 } else { 2 }],
            Self::Convert if from.is_float() => ty.of(float(0)),
            Self::Convert if ty.is_float() => ty.of(whole(0) as f64),
            Self::Convert => ty.whole(whole(0)),
            Self::Reinterpret => Scalar::Constant(ty, bits[0]),
            Self::ShiftLeft => ty.whole(whole(0) << bits[1]),
            Self::ShiftRight => ty.whole(whole(0) >> bits[1]),
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Address {
    /// In shared memory it counts from the start of the block's.
    pub base: Scalar,
    pub offset: isize,
}

impl Address {
    pub fn space(self) -> Space {
        if self.base.ty() == Type::I64 { Space::Global } else { Space::Shared }
    }
}

/// What the launch passes, as 64 bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Parameter {
    Count,
    Steps,
    /// Of an axis of the batch.
    Extent(usize),
    /// These are of a port. Strides count bytes.
    Address(usize),
    MatrixStride(usize, usize),
    ItemStride(usize),
    BatchStride(usize, usize),
    TimeStride(usize),
    /// The bits of a number that is kept out of the code, so that another needs no new kernel.
    Number(u64),
}

pub enum Instruction {
    Compute {
        result: Scalar,
        op: Op,
        operands: SmallVec<[Scalar; 3]>,
    },
    /// By its place in the list.
    Parameter(Scalar, usize),
    Lane(Scalar),
    Block(Scalar),
    /// Of 1, 2 or 4 consecutive elements, aligned together. Global memory must not change during the launch.
    Load {
        results: SmallVec<[Scalar; 4]>,
        address: Address,
    },
    Store {
        values: SmallVec<[Scalar; 4]>,
        address: Address,
        guard: Scalar,
    },
    /// Starts to copy `bytes` to shared memory, or as many zeros if `valid` is 0 and not `bytes`.
    Copy {
        target: Address,
        source: Address,
        bytes: usize,
        valid: Scalar,
        guard: Scalar,
    },
    WaitForCopies,
    Barrier,
    /// It runs at least once, and all lanes run it equally often.
    Loop {
        counter: Scalar,
        count: Scalar,
        body: Vec<Instruction>,
    },
    /// One `warp` of one `block` of a kernel, whose own shared memory starts at `area`.
    #[cfg(any(feature = "_cuda", feature = "emulator"))]
    Splice {
        kernel: Box<Spliced>,
        warp: Scalar,
        block: Scalar,
        area: usize,
    },
}

/// A list of instructions that grows. What is constant is folded, and nothing is computed twice.
#[derive(Default)]
pub struct Code {
    pub instructions: Vec<Instruction>,
    pub parameters: Vec<Parameter>,
    pub registers: u32,
    /// Each result so far, by what computes it.
    pub known: HashMap<(Op, Type, SmallVec<[Scalar; 3]>), Scalar>,
}

impl Code {
    pub fn register(&mut self, ty: Type) -> Scalar {
        self.registers += 1;
        Scalar::Register(ty, self.registers - 1)
    }

    pub fn push(&mut self, instruction: Instruction) {
        if !matches!(
            (&instruction, self.instructions.last()),
            (Instruction::Barrier, Some(Instruction::Barrier))
        ) {
            self.instructions.push(instruction);
        }
    }

    pub fn parameter(&mut self, ty: Type, parameter: Parameter) -> Scalar {
        let known = self.parameters.iter().position(|&other| other == parameter);
        let index = known.unwrap_or(self.parameters.len());
        self.parameters.extend(known.is_none().then_some(parameter));
        let result = self.register(ty);
        self.push(Instruction::Parameter(result, index));
        result
    }

    /// Starts a loop's body, and gives its counter and what came before.
    pub fn begin_loop(&mut self, ty: Type) -> (Scalar, Vec<Instruction>) {
        (self.register(ty), mem::take(&mut self.instructions))
    }

    pub fn end_loop(&mut self, (counter, before): (Scalar, Vec<Instruction>), count: Scalar) {
        let body = mem::replace(&mut self.instructions, before);
        self.push(Instruction::Loop { counter, count, body });
    }

    pub fn typed(&mut self, ty: Type, op: Op, operands: &[Scalar]) -> Scalar {
        if let Some(simpler) = op.evaluate(ty, operands).or_else(|| simplified(ty, op, operands)) {
            return simpler;
        }
        if let Some(&known) = self.known.get(&(op, ty, operands.into())) {
            return known;
        }
        let result = self.register(ty);
        self.known.insert((op, ty, operands.into()), result);
        self.push(Instruction::Compute { result, op, operands: operands.into() });
        result
    }

    /// For any operation that does not change the type, and for comparisons.
    pub fn op<const N: usize>(&mut self, op: Op, operands: [Scalar; N]) -> Scalar {
        let is_comparison = matches!(op, Op::Less | Op::LessEqual | Op::Equal | Op::NotEqual);
        let ty = if is_comparison { Type::Bool } else { operands[usize::from(op == Op::Select)].ty() };
        self.typed(ty, op, &operands)
    }

    /// The same, with a `number` for the second operand.
    pub fn with(&mut self, op: Op, first: Scalar, number: f64) -> Scalar {
        let is_shift = matches!(op, Op::ShiftLeft | Op::ShiftRight);
        self.op(op, [first, if is_shift { Type::I32 } else { first.ty() }.of(number)])
    }

    pub fn convert(&mut self, ty: Type, value: Scalar) -> Scalar {
        self.typed(ty, Op::Convert, &[value])
    }

    /// `base + index * stride`, in integers of the base's type.
    pub fn advance(&mut self, base: Scalar, index: Scalar, stride: Scalar) -> Scalar {
        let index = self.convert(base.ty(), index);
        let distance = self.op(Op::Multiply, [index, stride]);
        self.op(Op::Add, [base, distance])
    }

    /// For an `I32` whose product with the `divisor` is under 2³¹. ptxas would divide in full.
    pub fn quotient(&mut self, dividend: Scalar, divisor: usize) -> Scalar {
        if divisor.is_power_of_two() {
            return self.with(Op::ShiftRight, dividend, divisor.ilog2().into());
        }
        self.with(Op::HighProduct, dividend, (1u64 << 32).div_ceil(divisor as u64) as f64)
    }

    /// The quotient and the remainder.
    pub fn split(&mut self, dividend: Scalar, divisor: Scalar) -> (Scalar, Scalar) {
        let quotient = self.op(Op::Divide, [dividend, divisor]);
        let whole = self.op(Op::Multiply, [quotient, divisor]);
        (quotient, self.op(Op::Subtract, [dividend, whole]))
    }
}

/// A result that is one of the operands, or zero.
fn simplified(ty: Type, op: Op, operands: &[Scalar]) -> Option<Scalar> {
    let (zero, one, is_whole) = (ty.of(0.0), ty.of(1.0), !ty.is_float());
    match (op, operands) {
        (Op::Convert, &[value]) if value.ty() == ty => Some(value),
        (Op::Select, &[Scalar::Constant(_, condition), yes, no]) => {
            Some(if condition != 0 { yes } else { no })
        }
        (Op::Multiply | Op::Divide | Op::And, &[value, other])
        | (Op::Multiply | Op::And, &[other, value])
            if other == one && (op != Op::And || ty == Type::Bool) =>
        {
            Some(value)
        }
        (Op::Add | Op::Subtract, &[value, other]) | (Op::Add, &[other, value])
            if is_whole && other == zero =>
        {
            Some(value)
        }
        (Op::Multiply, _) if is_whole && operands.contains(&zero) => Some(zero),
        (Op::Subtract, &[a, b]) if is_whole && a == b => Some(zero),
        _ => None,
    }
}
