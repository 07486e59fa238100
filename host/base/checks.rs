//! Checks of lengths and shapes.

use crate::{Error, Result, Shape};

/// The largest n that the square operations take.
pub const MAX_ORDER: usize = 8192;

pub(crate) fn check_len(
    operation: &'static str,
    operand: &'static str,
    expected: usize,
    found: usize,
) -> Result<()> {
    if expected == found {
        Ok(())
    } else {
        Err(Error::LengthMismatch { operation, operand, expected, found })
    }
}

pub(crate) fn check_shape(
    operation: &'static str,
    operand: &'static str,
    expected: Shape,
    found: Shape,
) -> Result<()> {
    if expected == found {
        Ok(())
    } else {
        Err(Error::ShapeMismatch { operation, operand, expected, found, advice: "" })
    }
}

pub(crate) fn check_square(operation: &'static str, operand: &'static str, found: Shape) -> Result<()> {
    if found.rows == found.columns { Ok(()) } else { Err(Error::NotSquare { operation, operand, found }) }
}

pub(crate) fn check_limit(
    operation: &'static str,
    operand: &'static str,
    limit: usize,
    found: usize,
) -> Result<()> {
    if found <= limit { Ok(()) } else { Err(Error::TooLarge { operation, operand, limit, found }) }
}
