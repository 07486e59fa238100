//! Copies, scans, statuses, and the small steps between calls.

pub mod copy;
mod status;
mod steps;
