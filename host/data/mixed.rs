//! The sizes of a batch whose matrices differ.

use std::fmt;

use warpmat_kernels::abi::mixed::{MAX_MIXED_ORDER, Place};

use crate::backend::SizeClass;
use crate::backend::host_memory::host_vec;
use crate::data::buffer::Buffer;
use crate::{Device, Error, Result};

/// The sizes of a batch of square matrices, sorted into classes once and reusable across calls.
///
/// The data is flat: each matrix row-major, straight after the one before. The table takes 24
/// bytes of device memory a matrix. See [`Device::inverse_mixed`] and [`Device::matvec_mixed`].
pub struct MixedSizes {
    pub(crate) table: Buffer,
    /// The sizes that occur, but 0, the smallest first.
    pub(crate) classes: Vec<SizeClass>,
    count: usize,
    elements: usize,
}

/// What a [`MixedSizes`] is made from, on the host.
pub struct MixedTable {
    /// Each matrix's first element, its number and its first row, the smallest matrices first.
    pub places: Vec<[u64; 3]>,
    /// The number of matrices of each size.
    pub counts: [usize; MAX_MIXED_ORDER + 1],
}

impl MixedTable {
    /// As for [`Device::mixed_sizes`].
    pub fn new(sizes: &[usize]) -> Result<Self> {
        let mut counts = [0; MAX_MIXED_ORDER + 1];
        for &n in sizes {
            let limit = MAX_MIXED_ORDER;
            *counts.get_mut(n).ok_or(Error::TooLarge {
                operation: "mixed_sizes",
                operand: "sizes",
                limit,
                found: n,
            })? += 1;
        }
        let mut next: [usize; MAX_MIXED_ORDER + 1] = std::array::from_fn(|n| counts[..n].iter().sum());
        let (mut places, mut elements, mut rows) = (host_vec(sizes.len())?, 0, 0);
        for (index, &n) in sizes.iter().enumerate() {
            places[next[n]] = [elements, index, rows].map(|number| number as u64);
            next[n] += 1;
            (elements, rows) = (elements + n * n, rows + n);
        }
        Ok(Self { places, counts })
    }
}

impl Device {
    /// Prepares batches in which matrix m is `sizes[m]` by `sizes[m]`. Sizes go up to 128.
    pub fn mixed_sizes(&self, sizes: &[usize]) -> Result<MixedSizes> {
        let MixedTable { places, counts } = MixedTable::new(sizes)?;
        Ok(MixedSizes::new(Buffer::upload(self, &places)?, &counts))
    }
}

impl MixedSizes {
    /// From a [`MixedTable`] whose places are on the device.
    pub(crate) fn new(table: Buffer, counts: &[usize]) -> Self {
        let (mut classes, mut count, mut elements) = (Vec::new(), 0, 0);
        for (n, &own) in counts.iter().enumerate() {
            if n > 0 && own > 0 {
                classes.push(SizeClass {
                    n,
                    count: own,
                    places: table.address() + count * size_of::<Place>(),
                });
            }
            (count, elements) = (count + own, elements + own * n * n);
        }
        Self { table, classes, count, elements }
    }

    /// The number of matrices.
    pub fn count(&self) -> usize {
        self.count
    }

    /// The length of the flat data: the sum of the squares of the sizes.
    pub fn elements(&self) -> usize {
        self.elements
    }

    /// The length of a flat vector: the sum of the sizes.
    pub fn rows(&self) -> usize {
        self.classes.iter().map(|class| class.count * class.n).sum()
    }
}

impl fmt::Debug for MixedSizes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "MixedSizes({} matrices, {} elements) on {}",
            self.count,
            self.elements,
            self.table.device().kind()
        )
    }
}
