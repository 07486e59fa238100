//! The inverse, its gradient and rcond.

#[cfg(blocked)]
pub mod condition;
#[cfg(delayed)]
pub mod delayed;
#[cfg(gradient)]
pub mod gradient;
#[cfg(any(inverse, mixed))]
pub mod on_chip;
