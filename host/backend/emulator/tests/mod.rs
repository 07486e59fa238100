//! The emulator finds the faults that are planted for it.

mod kernels;
mod ordering;
