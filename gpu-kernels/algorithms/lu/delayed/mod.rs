//! Elimination with partial pivoting and delayed updates: LAPACK's `getrf`, or Gauss-Jordan by the same steps.
//!
//! The arithmetic is that of single steps, so the bits depend on neither the panels' width nor the block's size.

mod attempts;
mod eliminate;
mod solve;
mod tables;

pub use attempts::Outcome;
pub use eliminate::Form;
