//! The options of a call.

use warpmat::untyped::Storage;
use warpmat::{Diagonal, Triangle};

use crate::error::{Fault, WARPMAT_BAD_ARGUMENT};

/// 0, or some of the constants from WARPMAT_UPPER on, joined by |. Each function names those that it takes.
pub type warpmat_flags = u32;

/// The upper triangle is meant, and not the lower one.
pub const WARPMAT_UPPER: warpmat_flags = 1;
/// Triangles are lower ones, packed by rows: each is one row of n (n + 1) / 2 elements. Not with WARPMAT_UPPER.
pub const WARPMAT_PACKED: warpmat_flags = 2;
/// The diagonal counts as ones, and is not read.
pub const WARPMAT_UNIT: warpmat_flags = 4;
/// The system's matrix is the transpose of the one given.
pub const WARPMAT_TRANSPOSE: warpmat_flags = 8;
/// The system is X A = B.
pub const WARPMAT_RIGHT: warpmat_flags = 16;
/// A is taken to have full rank, which is faster. A matrix that plainly has not fails.
pub const WARPMAT_FULL_RANK: warpmat_flags = 32;
/// The isometry must be a rotation.
pub const WARPMAT_ROTATION: warpmat_flags = 64;

#[derive(Clone, Copy)]
pub(crate) struct Flags(warpmat_flags);

impl Flags {
    pub fn among(flags: warpmat_flags, taken: warpmat_flags) -> Result<Self, Fault> {
        if flags & !taken != 0 || Self(flags).has(WARPMAT_UPPER | WARPMAT_PACKED) {
            return Err(Fault(
                WARPMAT_BAD_ARGUMENT,
                format!("this function does not take the flags {flags}"),
            ));
        }
        Ok(Self(flags))
    }

    pub fn has(self, flags: warpmat_flags) -> bool {
        self.0 & flags == flags
    }

    pub fn triangle(self) -> Triangle {
        if self.has(WARPMAT_UPPER) { Triangle::Upper } else { Triangle::Lower }
    }

    pub fn storage(self) -> Storage {
        if self.has(WARPMAT_PACKED) { Storage::Packed } else { Storage::Full(self.triangle()) }
    }

    pub fn diagonal(self) -> Diagonal {
        if self.has(WARPMAT_UNIT) { Diagonal::Unit } else { Diagonal::NonUnit }
    }
}
