//! The GPU kernels of warpmat.

#![no_std]

pub mod abi;
