//! The inverse, its gradient and rcond.

#[cfg(blocked)]
pub mod condition;
#[cfg(gradient)]
pub mod gradient;
#[cfg(any(inverse, mixed))]
pub mod on_chip;
#[cfg(blocked)]
pub mod strips;
