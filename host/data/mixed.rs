//! The sizes of a batch whose matrices differ.

use std::fmt;

use warpmat_kernels::abi::Place;

use crate::data::buffer::{Buffer, host_vec};
use crate::{Device, Error, Result};

const MAX_MIXED_ORDER: usize = 128;

/// The sizes of a batch of square matrices, sorted into classes once and reusable across calls.
///
/// The data is flat: each matrix row-major, straight after the one before. The table takes 16
/// bytes of device memory a matrix. See [`Device::inverse_mixed`].
pub struct MixedSizes {
    pub(crate) table: Buffer,
    /// The sizes that occur, but 0, the largest first.
    pub(crate) classes: Vec<SizeClass>,
    count: usize,
    elements: usize,
}

/// The matrices of one size.
#[derive(Clone, Copy, Debug)]
pub(crate) struct SizeClass {
    pub n: usize,
    pub count: usize,
    /// The device address of `count` [`Place`]s.
    pub places: usize,
}

/// What a [`MixedSizes`] is made from, on the host.
pub struct MixedTable {
    /// Each matrix's first element and its number, the smallest matrices first.
    pub places: Vec<[u64; 2]>,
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
        let (mut places, mut elements) = (host_vec::<[u64; 2]>(sizes.len())?, 0);
        for (index, &n) in sizes.iter().enumerate() {
            places[next[n]] = [elements as u64, index as u64];
            next[n] += 1;
            elements += n * n;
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
        classes.reverse();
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
