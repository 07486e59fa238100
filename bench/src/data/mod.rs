//! Matrices on a machine, and the work that is timed on them.

pub mod operand;
pub mod problem;
