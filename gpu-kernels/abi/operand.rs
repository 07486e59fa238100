//! Descriptions of operands.

use super::Format;

/// Whether something is conjugated. Real kernels are built without it, so it must lie where they have padding.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Conjugated([bool; cfg!(complex) as usize]);

const _: () = assert!(size_of::<Strided>() == 40 && size_of::<Staged>() == 80);

impl Conjugated {
    /// As it is.
    pub const NO: Self = Self::new(false);

    /// It is never set without the feature `complex`.
    pub const fn new(is_set: bool) -> Self {
        Self([is_set; _])
    }

    /// Whether it is conjugated.
    pub fn is_set(self) -> bool {
        matches!(self.0.first(), Some(true))
    }
}

/// Matrices in device memory that a kernel reads or writes element by element.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Strided {
    /// Element (0, 0, 0).
    pub address: u64,
    /// The stride between matrices.
    pub matrix: i64,
    /// The stride between rows.
    pub row: i64,
    /// The stride between columns.
    pub column: i64,
    /// How the elements are stored.
    pub format: Format,
    /// Row i starts i(i+1)/2 columns in.
    pub packed: bool,
    /// Its lines are contiguous and start on 16-byte boundaries.
    pub chunked: bool,
    /// What is stored is the conjugate of each element.
    pub conjugated: Conjugated,
}

impl Strided {
    /// An optional operand that was not given.
    pub const ABSENT: Self = Self {
        address: 0,
        matrix: 0,
        row: 0,
        column: 0,
        format: Format::F32,
        packed: false,
        chunked: false,
        conjugated: Conjugated::NO,
    };
}

/// How a batch is shared out: the consecutive matrices that one block takes.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Partition {
    /// The matrices in the batch.
    pub count: u64,
    /// The matrices of each block but the last.
    pub len: u32,
}

/// How a block's matrices move between device memory and shared memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum Route {
    /// It has no gaps in either place: 16 bytes at a time, and single elements at its ragged ends.
    Run,
    /// Line by line, 16 bytes at a time.
    Chunks,
    /// Element by element, for any strides.
    Elements,
}

/// A number to divide by with one multiplication. Dividend times divisor must be under 2^31.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Modulus {
    value: u32,
    reciprocal: u32,
}

impl Modulus {
    /// Prepares to divide by `value`, which is not 0.
    pub fn new(value: u32) -> Self {
        Self { value, reciprocal: (1u32 << 31).div_ceil(value) }
    }

    /// The divisor.
    pub fn get(self) -> u32 {
        self.value
    }

    /// The quotient.
    pub fn divide(self, dividend: u32) -> u32 {
        crate::arch::math::high_product(2 * dividend, self.reciprocal)
    }
}

/// Where a block's matrices lie in shared memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct SharedLayout {
    /// The start of the area, from the start of shared memory.
    pub offset: u32,
    /// The stride between matrices; 0 where one broadcast matrix serves all.
    pub matrix: u32,
    /// The stride between rows.
    pub row: u32,
    /// The stride between columns.
    pub column: u32,
}

/// An operand that passes through shared memory.
///
/// Each matrix is `lines` lines of `units` units, a unit being what the `route` moves at once.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Staged {
    /// Element (0, 0, 0).
    pub address: u64,
    /// The stride between matrices in device memory.
    pub matrix_stride: i64,
    /// The stride between lines there.
    pub line_stride: i64,
    /// The stride between units there.
    pub unit_stride: i64,
    /// How a block's matrices move.
    pub route: Route,
    /// How the elements are stored, in both places.
    pub format: Format,
    /// The lines in a matrix.
    pub lines: Modulus,
    /// The units in a line; in a run, its bytes.
    pub units: Modulus,
    /// The stride between lines in shared memory.
    pub line_pitch: u32,
    /// Whether each unit follows the last in device memory, through all the block's matrices.
    pub gapless: bool,
    /// Whether neighbouring matrices lie closer there than a line's elements, as in a structure of arrays.
    pub interleaved: bool,
    /// Whether its lines are no longer than [`SHORT_LINE`](super::SHORT_LINE).
    pub scattered: bool,
    /// What is stored in device memory is the conjugate of each element.
    pub conjugated: Conjugated,
    /// The layout in shared memory.
    pub views: SharedLayout,
}

impl Staged {
    /// The same views, of which nothing moves: an output that is not wanted.
    pub fn unmoved(self) -> Self {
        Self { units: Modulus { value: 0, reciprocal: 0 }, ..self }
    }
}

/// Where a kernel writes each matrix's status.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Report {
    /// One `i32` a matrix.
    pub address: u64,
    /// The pivots that come before this kernel's, in a blocked algorithm.
    pub earlier_pivots: i32,
    /// Whether to keep an earlier failure, in a blocked algorithm.
    pub merge: bool,
}
