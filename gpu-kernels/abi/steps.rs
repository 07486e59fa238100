//! The small steps between calls, which compute each element from the same element of their inputs.

use super::{Extent, Scaling, Strided};

/// What an element of the target becomes. Each product and each sum is rounded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum Formula {
    /// 1 on the diagonal, and 0 elsewhere.
    Identity,
    /// x.
    Convert,
    /// alpha x.
    Scale,
    /// alpha x + beta y.
    Sum,
    /// x y.
    Product,
}

/// An operand of a step, in any format that the kernel's type holds.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct StepOperand {
    /// Absent if the formula does not read it.
    pub elements: Strided,
    /// Whether it is row-major with no gaps, so that an element's index gives its address.
    pub contiguous: bool,
}

/// One step. The target may be one of the inputs.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
#[allow(missing_docs, reason = "operands bear the names that they have in the formulas")]
pub struct StepArgs {
    pub extent: Extent,
    pub formula: Formula,
    pub scaling: Scaling,
    pub x: StepOperand,
    pub y: StepOperand,
    pub target: StepOperand,
    /// The first blocks, in which a thread takes several elements. In the rest it takes one.
    pub full_blocks: u64,
    /// Whether full blocks move vectors. The target must be contiguous, and all that are must be aligned.
    pub vectors: bool,
}

impl StepArgs {
    /// The vectors that a thread of a full block takes. Each is 16 bytes of the kernel's type.
    pub const VECTORS_A_THREAD: usize = 4;
    /// The elements that it takes if it cannot move vectors.
    pub const ELEMENTS_A_THREAD: usize = 8;
}

/// Rounds to odd, after which rounding to 16 bits gives what rounding `value` itself would.
#[inline]
pub fn round_to_odd(value: f64) -> f32 {
    let nearest = value as f32;
    let excess = f64::from(nearest).abs() - value.abs();
    // The excess is NaN for NaN and infinity, which stay as they are.
    let towards_zero = nearest.to_bits() - u32::from(excess > 0.0);
    f32::from_bits(towards_zero | u32::from(excess.abs() > 0.0))
}
