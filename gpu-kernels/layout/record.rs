//! One matrix's [record](Records).

use core::marker::PhantomData;

use super::work_area::{Address, Global, Line};
use crate::abi::SUCCESS;
use crate::abi::decomposition::Records;
use crate::arch::memory::Word;
use crate::number::Real;

/// The lists of a record.
#[derive(Clone, Copy)]
pub enum Listed {
    /// The condensed form. Element k above the diagonal is the one in column k.
    Diagonal,
    Above,
    /// Eigenvalues ascend, and singular values descend.
    Values,
    /// Which of those values each column of the last merge has.
    Places,
    /// 1 for each factor of U, and of V, that has the determinant -1.
    LeftMirrors,
    RightMirrors,
}

/// `T` is the real type of the matrix.
#[derive(Clone, Copy)]
pub struct Record<T> {
    start: Global,
    pub n: u32,
    element: PhantomData<T>,
}

impl<T: Real> Record<T> {
    /// # Safety
    ///
    /// The launch must have a matrix `m`, and no two threads may use an entry that one of them writes.
    pub unsafe fn new(records: &Records, m: u32) -> Self {
        // SAFETY: every address below lies in the record.
        let start = unsafe { Global::new(records.address) }.advance(m, records.stride);
        Self { start, n: records.n, element: PhantomData }
    }

    pub fn is_skipped(self) -> bool {
        self.start.load::<i32>() != SUCCESS
    }

    pub fn scale_exponent(self) -> i32 {
        Line::new(self.start).get(1)
    }

    pub fn set_header(self, status: i32, scale_exponent: i32) {
        Line::new(self.start).set(0, status);
        Line::new(self.start).set(1, scale_exponent);
    }

    pub fn list<V: Word>(self, list: Listed) -> Line<V, Global> {
        self.line(list as u32)
    }

    /// One of the lists of the merges at a `depth` of the tree.
    pub fn merged(self, depth: u32, list: u32) -> Line<T, Global> {
        self.line(Records::LISTS + depth * Records::MERGE_LISTS + list)
    }

    fn line<V: Word>(self, index: u32) -> Line<V, Global> {
        let offset = Records::HEADER + index * Records::list_len(self.n) * T::BYTES;
        Line::new(self.start.advance(offset, 1))
    }
}
