//! LAPACK's row exchanges as one permutation.

use core::array;

use crate::arch::memory::Word;
use crate::layout::team::Team;
use crate::layout::view::SharedView;

/// A table in shared memory: for each row of P B, the row of B that it is.
#[derive(Clone, Copy)]
pub struct Order(u32);

impl Order {
    /// An odd number of words keeps the tables of a warp's teams in different banks.
    pub const fn bytes(rows: u32) -> u32 {
        (rows | 1) * u32::BYTES
    }

    pub fn at(scratch: u32) -> Self {
        Self(scratch)
    }

    pub fn source(self, i: u32) -> u32 {
        u32::load_shared(self.0 + i * u32::BYTES)
    }

    /// Fills the table from a row of `pivots`, and tells whether all of them were in range.
    ///
    /// Making the exchanges one after another would be a long chain of loads. Instead each lane
    /// follows its own rows back through all of them.
    pub fn follow<L: Team, const R: usize>(self, pivots: SharedView, n: u32) -> bool {
        let (own, row) = (R.div_ceil(L::ACROSS as usize), |r: usize| r as u32 * L::SIZE + L::lane());
        let (mut sources, mut largest): ([u32; R], u32) = (array::from_fn(row), 0);
        for k in (0..n).rev() {
            let pivot = u32::load_shared(pivots.at(0, k)).wrapping_sub(1);
            largest = largest.max(pivot);
            for r in 0..own {
                let other = if sources[r] == pivot { k } else { sources[r] };
                sources[r] = if sources[r] == k { pivot } else { other };
            }
        }
        let in_range = largest < n;
        L::sync();
        for r in 0..own {
            if row(r) < n {
                (if in_range { sources[r] } else { row(r) }).store_shared(self.0 + row(r) * u32::BYTES);
            }
        }
        L::sync();
        in_range
    }
}
