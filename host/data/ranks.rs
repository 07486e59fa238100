//! The numerical rank of each matrix.

use std::fmt;

use crate::data::view::Output;
use crate::{Device, Pivots, Result, Shape};

/// One `i32` a matrix, on the device: the number of its singular values above the cutoff, or 0 if it failed.
pub struct Ranks(pub(crate) Pivots);

impl Device {
    /// Room for the ranks of `count` matrices, all 0.
    pub fn ranks(&self, count: usize) -> Result<Ranks> {
        Pivots::zeros(self, "ranks", Shape::new(count, 1, 1)).map(Ranks)
    }
}

impl Ranks {
    /// The number of matrices.
    pub fn count(&self) -> usize {
        self.0.shape().count
    }

    /// The address of the first in the device's memory.
    pub fn as_ptr(&self) -> *const i32 {
        self.0.as_ptr()
    }

    /// Waits, and copies the values to the host.
    pub fn to_vec(&self) -> Result<Vec<i32>> {
        self.0.to_vec()
    }

    pub(crate) fn output(&mut self) -> Output<'_> {
        self.0.output()
    }
}

impl fmt::Debug for Ranks {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Ranks({}) on {}", self.count(), self.0.input().device.kind())
    }
}
