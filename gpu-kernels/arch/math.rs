//! Arithmetic that `core` lacks, or would do in software.

use super::bodies;
#[cfg(target_arch = "nvptx64")]
use super::pure;

super::intrinsics! {
    #[link_name = "llvm.fma.f32"]
    safe fn fused_f32(a: f32, b: f32, c: f32) -> f32;
    #[link_name = "llvm.fma.f64"]
    safe fn fused_f64(a: f64, b: f64, c: f64) -> f64;
}

/// The instructions that both precisions have.
pub trait Instructions: Copy {
    /// `self * b + c`, rounded once.
    fn fused(self, b: Self, c: Self) -> Self;

    /// The magnitude. rustc's own can become a mask, which the next instruction cannot absorb.
    fn abs(self) -> Self;

    /// The negative, likewise.
    fn minus(self) -> Self;

    /// `1 / self` within two units in the last place. Where `self` or the result is subnormal,
    /// zero or infinite, it is zero or not finite.
    fn rough_reciprocal(self) -> Self;

    /// `1 / sqrt(self)` within two units in the last place, for subnormals too.
    fn rough_reciprocal_root(self) -> Self;

    /// The same in fewer steps, for positive normal numbers only.
    fn quick_reciprocal_root(self) -> Self;
}

/// Flushes subnormals, as the hardware's reciprocal does on its way in and out.
#[cfg(not(target_arch = "nvptx64"))]
macro_rules! flushed {
    ($value:expr) => {
        if $value.is_subnormal() { $value * 0.0 } else { $value }
    };
}

impl Instructions for f32 {
    fn abs(self) -> Self {
        bodies!(ptx => pure!("abs.f32 {}, {};", reg32, reg32 self), emulated => self.abs())
    }

    fn minus(self) -> Self {
        bodies!(ptx => pure!("neg.f32 {}, {};", reg32, reg32 self), emulated => -self)
    }

    fn fused(self, b: Self, c: Self) -> Self {
        bodies!(ptx => fused_f32(self, b, c), emulated => self.mul_add(b, c))
    }

    fn rough_reciprocal(self) -> Self {
        bodies!(ptx => pure!("rcp.approx.ftz.f32 {}, {};", reg32, reg32 self), emulated => flushed!(flushed!(self).recip()))
    }

    fn rough_reciprocal_root(self) -> Self {
        bodies!(ptx => pure!("rsqrt.approx.f32 {}, {};", reg32, reg32 self), emulated => self.sqrt().recip())
    }

    fn quick_reciprocal_root(self) -> Self {
        bodies!(ptx => pure!("rsqrt.approx.ftz.f32 {}, {};", reg32, reg32 self), emulated => flushed!(self).sqrt().recip())
    }
}

impl Instructions for f64 {
    fn abs(self) -> Self {
        bodies!(ptx => pure!("abs.f64 {}, {};", reg64, reg64 self), emulated => self.abs())
    }

    fn minus(self) -> Self {
        bodies!(ptx => pure!("neg.f64 {}, {};", reg64, reg64 self), emulated => -self)
    }

    fn fused(self, b: Self, c: Self) -> Self {
        bodies!(ptx => fused_f64(self, b, c), emulated => self.mul_add(b, c))
    }

    fn rough_reciprocal(self) -> Self {
        let guess: f64 = bodies! {
            ptx => pure!("rcp.approx.ftz.f64 {}, {};", reg64, reg64 self),
            emulated => f64::from_bits(flushed!(flushed!(self).recip()).to_bits() >> 32 << 32),
        };
        // The guess has 20 bits, and one cubic step triples them.
        let error = (-self).fused(guess, 1.0);
        error.fused(error, error).fused(guess, guess)
    }

    fn rough_reciprocal_root(self) -> Self {
        bodies!(ptx => pure!("rsqrt.approx.f64 {}, {};", reg64, reg64 self), emulated => self.sqrt().recip())
    }

    fn quick_reciprocal_root(self) -> Self {
        let guess: f64 = bodies! {
            ptx => pure!("rsqrt.approx.ftz.f64 {}, {};", reg64, reg64 self),
            emulated => f64::from_bits(flushed!(self).sqrt().recip().to_bits() >> 32 << 32),
        };
        let error = (-self * guess).fused(guess, 1.0);
        error.fused(0.375, 0.5).fused(error * guess, guess)
    }
}

/// The larger number, or NaN if either is.
pub fn larger_or_nan(a: f32, b: f32) -> f32 {
    bodies! {
        ptx => pure!("max.NaN.f32 {}, {}, {};", reg32, reg32 a, reg32 b),
        emulated => if a.is_nan() || b.is_nan() { f32::from_bits(u32::MAX >> 1) } else { a.max(b) },
    }
}

/// The high half of `a * b`.
pub fn high_product(a: u32, b: u32) -> u32 {
    bodies!(ptx => pure!("mul.hi.u32 {}, {}, {};", reg32, reg32 a, reg32 b), emulated => ((u64::from(a) * u64::from(b)) >> 32) as u32)
}

/// Two registers as one. Written as a shift, it takes four instructions, and slows ptxas down.
pub fn join(low: u32, high: u32) -> u64 {
    bodies!(ptx => pure!("mov.b64 {}, {{{}, {}}};", reg64, reg32 low, reg32 high), emulated => u64::from(high) << 32 | u64::from(low))
}

/// Widens the bits of an `f16`.
pub fn f16_to_f32(bits: u16) -> f32 {
    bodies!(ptx => pure!("cvt.f32.f16 {}, {};", reg32, reg16 bits), emulated => half::f16::from_bits(bits).to_f32())
}

/// Rounds to an `f16`, ties to even.
pub fn f32_to_f16(value: f32) -> u16 {
    bodies!(ptx => pure!("cvt.rn.f16.f32 {}, {};", reg16, reg32 value), emulated => half::f16::from_f32(value).to_bits())
}

/// Widens the bits of a `bf16`.
pub fn bf16_to_f32(bits: u16) -> f32 {
    f32::from_bits(u32::from(bits) << 16)
}

/// Rounds to a `bf16`, ties to even.
pub fn f32_to_bf16(value: f32) -> u16 {
    bodies!(ptx => pure!("cvt.rn.bf16.f32 {}, {};", reg16, reg32 value), emulated => half::bf16::from_f32(value).to_bits())
}
