//! Copies, and the small steps between calls.

pub mod copy;
pub mod steps;
