//! The forms in which a matrix is eliminated, until one gives a result that stands.

use crate::abi::scaling::SafeRange;
use crate::abi::{PIVOT_GROWTH, SUCCESS};
use crate::number::Number;

/// What is factored.
#[derive(Clone, Copy, PartialEq)]
pub enum Attempt {
    /// A as it is.
    Plain,
    Scaled,
    /// Scaled, and with its columns shuffled against growth.
    Shuffled,
    /// A holds NaN or infinity.
    Hopeless,
}

impl Attempt {
    pub fn range<T: Number>(self) -> SafeRange {
        match self {
            Self::Plain | Self::Hopeless => SafeRange::WHOLE,
            Self::Scaled | Self::Shuffled => SafeRange::of_matrix(T::FORMAT),
        }
    }

    /// The attempt to make after this one's outcome, or this one if that stands.
    pub fn next(self, status: i32, moderate: bool) -> Self {
        match self {
            Self::Plain if status != SUCCESS || !moderate => Self::Scaled,
            Self::Scaled if status == PIVOT_GROWTH => Self::Shuffled,
            Self::Plain | Self::Scaled | Self::Shuffled | Self::Hopeless => self,
        }
    }
}
