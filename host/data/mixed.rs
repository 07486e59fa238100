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

impl Device {
    /// Prepares batches in which matrix m is `sizes[m]` by `sizes[m]`. Sizes go up to 128.
    pub fn mixed_sizes(&self, sizes: &[usize]) -> Result<MixedSizes> {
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
        let starts: [usize; MAX_MIXED_ORDER + 1] = std::array::from_fn(|n| counts[..n].iter().sum());

        let mut places = host_vec::<[u64; 2]>(sizes.len())?;
        let (mut next, mut elements) = (starts, 0);
        for (index, &n) in sizes.iter().enumerate() {
            places[next[n]] = [elements as u64, index as u64];
            next[n] += 1;
            elements += n * n;
        }
        let table = Buffer::upload(self, &places)?;
        let classes = (1..=MAX_MIXED_ORDER)
            .rev()
            .filter(|&n| counts[n] > 0)
            .map(|n| SizeClass {
                n,
                count: counts[n],
                places: table.address() + starts[n] * size_of::<Place>(),
            })
            .collect();
        Ok(MixedSizes { table, classes, count: sizes.len(), elements })
    }
}

impl MixedSizes {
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
