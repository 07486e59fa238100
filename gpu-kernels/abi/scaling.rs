//! Equilibration by powers of two, as in LAPACK's `geequb`, which keeps an elimination within the range of its type.
//!
//! Each *scale* is kept as its exponent. Scaling a column changes neither the pivots nor any
//! rounding, so each column's largest element is brought into a [`SafeRange`]. A row is raised where all
//! of it is far below its columns' largest elements, since its multipliers would underflow.
//!
//! With row scales D and column scales C, what is factored is D A C. So A⁻¹ = C (D A C)⁻¹ D.

use super::Format;

const FRACTION_BITS: u32 = f64::MANTISSA_DIGITS - 1;
const BIAS: i32 = f64::MAX_EXP - 1;

/// The [`exponent`] of zero. No scale lifts it to another number's, and it fits an `i16`.
pub const ZERO_EXPONENT: i32 = -8192;

/// The [`exponent`] of infinity and NaN.
pub const INFINITE_EXPONENT: i32 = f64::MAX_EXP + 1;

/// The least e for which the magnitude of `value` is below 2ᵉ.
pub fn exponent(value: f64) -> i32 {
    let magnitude = value.to_bits() << 1 >> 1;
    match (magnitude >> FRACTION_BITS) as i32 {
        0 if magnitude == 0 => ZERO_EXPONENT,
        0 => f64::MIN_EXP - f64::MANTISSA_DIGITS as i32 + (u64::BITS - magnitude.leading_zeros()) as i32,
        biased => biased - BIAS + 1,
    }
}

/// 2 to an `exponent` for which that is a normal number.
pub const fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((exponent + BIAS) as u64) << FRACTION_BITS)
}

/// `value` times 2 to any `scale_exponent`, rounded once.
pub fn scalbn(mut value: f64, mut scale_exponent: i32) -> f64 {
    const STEP: i32 = 512;
    // The short step comes first, so a step before the last rounds only what ends as zero.
    let mut step = scale_exponent % STEP;
    while scale_exponent != 0 {
        value *= power_of_two(step);
        scale_exponent -= step;
        step = if scale_exponent < 0 { -STEP } else { STEP };
    }
    value
}

/// The digits of the arithmetic that `format` is computed in, and the [`exponent`] of its largest number.
const fn arithmetic(format: Format) -> (i32, i32) {
    if matches!(format.real(), Format::F64) {
        (f64::MANTISSA_DIGITS as i32, f64::MAX_EXP)
    } else {
        (f32::MANTISSA_DIGITS as i32, f32::MAX_EXP)
    }
}

/// Pivots between this and its reciprocal need no scales: their quotients keep every digit.
pub const fn moderate_limit(format: Format) -> f64 {
    let (digits, top) = arithmetic(format);
    power_of_two((top - digits) / 2 - 1)
}

/// The least magnitude that is infinite once stored as `format`: for 16 bits, half a step above the largest number.
#[expect(clippy::wildcard_enum_match_arm, reason = "LLVM makes a full match a table in device memory")]
pub const fn overflow_limit(format: Format) -> f32 {
    match format {
        Format::F16 => 65520.0,
        Format::Bf16 => f32::from_bits(0x7f7f_8000),
        _ => f32::INFINITY,
    }
}

/// The exponents that the largest element of a row or column may keep.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct SafeRange {
    /// The lowest.
    pub floor: i32,
    /// The highest. Scaling down can flush a column's smallest elements, so it is as high as can be.
    pub ceiling: i32,
}

impl SafeRange {
    /// It scales nothing.
    pub const WHOLE: Self = Self { floor: 2 * ZERO_EXPONENT, ceiling: INFINITE_EXPONENT };

    /// For a matrix. The quotient of two columns still fits, times any condition that leaves a digit.
    pub const fn of_matrix(format: Format) -> Self {
        let (digits, top) = arithmetic(format);
        Self { floor: -digits, ceiling: top - 2 * digits }
    }

    /// With room for `doublings`.
    pub const fn with_headroom(format: Format, doublings: u32) -> Self {
        let (digits, top) = arithmetic(format);
        Self { floor: -digits, ceiling: top - doublings as i32 }
    }

    /// For a right-hand side that has no second try. Sums beyond this room would leave no digit.
    pub const fn of_right_hand_side(format: Format) -> Self {
        Self::with_headroom(format, arithmetic(format).0 as u32)
    }

    /// For a right-hand side whose substitution has overflowed.
    pub const fn after_overflow(format: Format) -> Self {
        Self { ceiling: 0, ..Self::of_matrix(format) }
    }

    /// The least scale exponent that brings `exponent` into the safe range.
    pub fn scale_exponent(self, exponent: i32) -> i32 {
        exponent.max(self.floor).min(self.ceiling) - exponent
    }
}

#[test]
fn exponents_and_scales_cover_the_subnormals() {
    let tiniest = f64::from_bits(1);
    let values = [tiniest, -3.0 * tiniest, f64::MIN_POSITIVE / 2.0, f64::MIN_POSITIVE, 0.75, -1.0, f64::MAX];
    assert_eq!(values.map(exponent), [-1073, -1072, -1022, -1021, 0, 1, 1024]);
    assert_eq!([0.0, f64::NAN].map(exponent), [ZERO_EXPONENT, INFINITE_EXPONENT]);
    assert_eq!(scalbn(tiniest, 2097), power_of_two(1023));
    assert_eq!(scalbn(power_of_two(1023), -2097), tiniest);
    assert_eq!(scalbn(0.0, -ZERO_EXPONENT), 0.0);
    // Rounded twice, this would come to a tie, and then to zero.
    assert_eq!(scalbn(1.0 + f64::EPSILON, -1075), tiniest);
}
