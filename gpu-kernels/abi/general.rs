//! The parameters of the general eigenproblem, and the memory that it works in.

#![allow(missing_docs, reason = "operands bear the names that they have in the formulas")]

use super::{Format, Report, Strided};

/// Where the arrays of one matrix start, counted in real numbers. H starts at 0.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct EigLayout {
    pub n: u32,
    /// The elements from one column to the next. It is odd, so that a row spreads over the banks.
    pub pitch: u32,
    /// 0 if no vectors are wanted. There are then only H and the scales.
    pub q: u32,
    /// Each row's place in A, and the exponent of its scale.
    pub origins: u32,
    pub scales: u32,
    /// Two complex vectors.
    pub x: u32,
    pub v: u32,
    pub len: u32,
}

impl EigLayout {
    /// For matrices of order `n`.
    pub fn new(format: Format, n: u32, has_vectors: bool) -> Self {
        let pitch = n | 1;
        let matrix = n * pitch * if format.is_complex() { 2 } else { 1 };
        if !has_vectors {
            return Self { n, pitch, q: 0, origins: 0, scales: matrix, x: 0, v: 0, len: matrix + n };
        }
        let [origins, scales, x, v, len] = [0, 1, 2, 4, 6].map(|lists| 2 * matrix + lists * n);
        Self { n, pitch, q: matrix, origins, scales, x, v, len }
    }
}

/// A block is one warp, whose teams have a matrix each.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct EigArgs {
    pub count: u64,
    pub layout: EigLayout,
    /// Of a team. They are a power of two, and off the chip the whole warp.
    pub lanes: u32,
    /// Off the chip, the address of the matrices' arrays.
    pub workspace: u64,
    pub a: Strided,
    pub values: Strided,
    pub vectors: Strided,
    pub status: Report,
}
