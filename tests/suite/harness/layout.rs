//! The ways in which a batch can lie in memory.

use std::fmt;

use fastrand::Rng;
use proptest::prelude::*;
use warpmat::{Shape, Strides};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Order {
    RowMajor,
    ColumnMajor,
    /// The same element of every matrix lies together.
    Interleaved,
}

/// The dimensions are matrix, row and column. The distances are in elements.
#[derive(Clone, Copy, PartialEq)]
pub struct Layout {
    order: Order,
    /// Unused elements before the first.
    offset: usize,
    /// Unused elements after each step along the finest, the middle and the coarsest dimension.
    gaps: [usize; 3],
    reversed: [bool; 3],
    /// Without guard elements round the data, a stray access leaves the allocation instead.
    guarded: bool,
    /// A stride of 0, which only an input can have.
    repeated: [bool; 3],
}

/// Keeps 256-byte alignment.
const GUARD_ELEMENTS: usize = 128;

impl Layout {
    pub const TIGHT: Self = Self {
        order: Order::RowMajor,
        offset: 0,
        gaps: [0; 3],
        reversed: [false; 3],
        guarded: false,
        repeated: [false; 3],
    };
    pub const ROW_MAJOR: Self = Self { guarded: true, ..Self::TIGHT };
    pub const COLUMN_MAJOR: Self = Self { order: Order::ColumnMajor, ..Self::ROW_MAJOR };
    pub const INTERLEAVED: Self = Self { order: Order::Interleaved, ..Self::ROW_MAJOR };
    pub const BROADCAST: Self = Self::TIGHT.repeating([true, false, false]);

    pub const fn offset(self, offset: usize) -> Self {
        Self { offset, ..self }
    }

    pub const fn repeating(self, repeated: [bool; 3]) -> Self {
        Self { repeated, ..self }
    }

    pub fn is_broadcast(self) -> bool {
        self.repeated[0]
    }

    /// Mostly the layouts that have paths of their own, with each oddity now and then.
    pub fn random(rng: &mut Rng) -> Self {
        let mut sometimes =
            |one_in: u8, most: usize| if rng.u8(..one_in) == 0 { rng.usize(1..=most) } else { 0 };
        Self {
            order: match (sometimes(10, 1), sometimes(2, 1)) {
                (1, _) => Order::Interleaved,
                (_, 1) => Order::ColumnMajor,
                _ => Order::RowMajor,
            },
            offset: sometimes(2, 9),
            gaps: [sometimes(10, 2), sometimes(3, 8), sometimes(3, 8)],
            reversed: [(); 3].map(|()| sometimes(10, 1) == 1),
            guarded: sometimes(3, 1) == 0,
            repeated: [false; 3],
        }
    }

    pub fn any_output() -> impl Strategy<Value = Self> + Clone {
        let random = any::<u64>().no_shrink().prop_map(|seed| Self::random(&mut Rng::with_seed(seed)));
        prop_oneof![1 => Just(Self::TIGHT), 7 => random]
    }

    pub fn any_input() -> impl Strategy<Value = Self> + Clone {
        (Self::any_output(), prop::bool::weighted(0.12))
            .prop_map(|(layout, broadcast)| layout.repeating([broadcast, false, false]))
    }

    /// Where element (0, 0, 0) lies, the strides, and the length of the whole buffer.
    pub fn place(self, shape: Shape) -> (usize, Strides, usize) {
        let extents = [shape.count, shape.rows, shape.columns];
        let finest_first = match self.order {
            Order::RowMajor => [2, 1, 0],
            Order::ColumnMajor => [1, 2, 0],
            Order::Interleaved => [0, 2, 1],
        };
        let guard = if self.guarded { GUARD_ELEMENTS } else { 0 };
        let (mut first, mut strides, mut span) = (guard + self.offset, [0; 3], 1);
        for (dimension, gap) in
            finest_first.into_iter().zip(self.gaps).filter(|&(dimension, _)| !self.repeated[dimension])
        {
            let (stride, extent) = (span + gap, extents[dimension].max(1));
            strides[dimension] = stride as isize;
            if self.reversed[dimension] {
                strides[dimension] = -strides[dimension];
                first += stride * (extent - 1);
            }
            span = stride * extent;
        }
        (first, Strides::new(strides[0], strides[1], strides[2]), self.offset + span + 2 * guard)
    }
}

impl fmt::Debug for Layout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let oddities = [
            (self.offset > 0, format!(" offset {}", self.offset)),
            (self.gaps != [0; 3], format!(" gaps {:?}", self.gaps)),
            (self.reversed != [false; 3], format!(" reversed {:?}", self.reversed)),
            (self.repeated != [false; 3], format!(" repeated {:?}", self.repeated)),
        ];
        write!(f, "{:?}", self.order)?;
        oddities.iter().filter(|(applies, _)| *applies).try_for_each(|(_, text)| f.write_str(text))
    }
}
