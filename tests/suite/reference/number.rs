//! The element types as values, so that the tests need not be generic.

use warpmat::untyped::ElementType;
use warpmat::{bf16, f16};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    F32,
    F64,
    F16,
    Bf16,
}

/// 2 to the `exponent`, exactly, subnormals included.
pub fn power_of_two(exponent: i32) -> f64 {
    2f64.powi(exponent / 2) * 2f64.powi(exponent - exponent / 2)
}

impl Type {
    pub const FULL: &[Self] = &[Self::F32, Self::F64];
    pub const HALF: &[Self] = &[Self::F16, Self::Bf16];
    pub const ALL: &[Self] = &[Self::F32, Self::F64, Self::F16, Self::Bf16];

    pub fn element(self) -> ElementType {
        [ElementType::F32, ElementType::F64, ElementType::F16, ElementType::Bf16][self as usize]
    }

    pub fn bytes(self) -> usize {
        self.element().bytes()
    }

    pub fn is_half(self) -> bool {
        self.bytes() == 2
    }

    /// The type that the arithmetic is done in.
    pub fn widened(self) -> Self {
        if self.is_half() { Self::F32 } else { self }
    }

    /// The bits of the significand, and the exponent of the largest power of two.
    fn format(self) -> (i32, i32) {
        match self {
            Self::F32 => (24, 127),
            Self::F64 => (53, 1023),
            Self::F16 => (11, 15),
            Self::Bf16 => (8, 127),
        }
    }

    /// u: the largest relative error of one rounding.
    pub fn roundoff(self) -> f64 {
        power_of_two(-self.format().0)
    }

    /// The largest power of two. Its reciprocal is subnormal.
    pub fn huge(self) -> f64 {
        power_of_two(self.format().1)
    }

    /// The smallest subnormal.
    pub fn tiniest(self) -> f64 {
        let (precision, exponent) = self.format();
        power_of_two(2 - exponent - precision)
    }

    /// The most that rounding `value` to this type changes it.
    pub fn rounding_error(self, value: f64) -> f64 {
        self.roundoff() * value.abs() + self.tiniest()
    }

    pub fn encode(self, value: f64) -> u64 {
        match self {
            Self::F32 => (value as f32).to_bits().into(),
            Self::F64 => value.to_bits(),
            Self::F16 => f16::from_f32(value as f32).to_bits().into(),
            Self::Bf16 => bf16::from_f32(value as f32).to_bits().into(),
        }
    }

    pub fn decode(self, bits: u64) -> f64 {
        match self {
            Self::F32 => f32::from_bits(bits as u32).into(),
            Self::F64 => f64::from_bits(bits),
            Self::F16 => f16::from_bits(bits as u16).into(),
            Self::Bf16 => bf16::from_bits(bits as u16).into(),
        }
    }

    pub fn round(self, value: f64) -> f64 {
        self.decode(self.encode(value))
    }
}
