//! Where a matrix of any shape is decomposed: its two work matrices, and its work vectors in shared memory.

mod group;
mod matrix;
mod transfer;

use core::marker::PhantomData;

pub use self::group::{Group, reduce};
pub use self::matrix::{Address, Global, Line, Shared, WorkMatrix, stream};
pub use self::transfer::{Results, magnitude_of};
use crate::abi::NOT_FINITE;
use crate::abi::decomposition::WorkLayout;
use crate::arch::shared::dynamic_shared_mem;
use crate::arch::thread::{block_dim_x, block_idx_x};
use crate::layout::strided::status_of;
use crate::number::Number;
use crate::number::scale::Scale;

/// A list of numbers in the work vectors.
pub type List<T> = Line<T, Shared>;

/// The integers that start the work vectors.
#[derive(Clone, Copy)]
pub enum State {
    /// The columns from and to which the latest sweep went.
    SweepStart,
    SweepEnd,
    /// The exponent that undoes the scaling, for the result that is stored next.
    Rescale,
    Converged,
}

/// One matrix's memory. A group past the end of the batch shadows the last matrix, and writes no result.
#[derive(Clone, Copy)]
pub struct WorkArea<'a, T, A> {
    layout: &'a WorkLayout,
    first: A,
    position: u32,
    element: PhantomData<T>,
}

impl<'a, T: Number, A: Address> WorkArea<'a, T, A> {
    /// The work area of this thread's group.
    ///
    /// # Safety
    ///
    /// `layout` must be the launch's, and no work matrix may be used beyond the columns that the host gave it.
    pub unsafe fn new(layout: &'a WorkLayout) -> Self {
        // SAFETY: the caller keeps within the work matrices.
        let first = unsafe { A::of_block(layout) };
        Self { layout, first, position: Group::of(layout).position(), element: PhantomData }
    }

    /// A bit for each of the block's matrices for which no earlier attempt stands.
    pub fn unsettled(self) -> u32 {
        let &WorkLayout { earlier, count, .. } = self.layout;
        if earlier == 0 {
            return u32::MAX;
        }
        // SAFETY: each matrix of the launch has an entry.
        let is_open = self.index() < count && unsafe { status_of(earlier, self.index()) } == NOT_FINITE;
        reduce(u32::from(is_open) << self.position, block_dim_x(), |a, b| a | b)
    }

    /// Another work area of the block.
    pub fn at(self, position: u32) -> Self {
        Self { position, ..self }
    }

    pub fn in_a_block(self) -> u32 {
        block_dim_x() >> self.layout.lanes.trailing_zeros()
    }

    /// The matrix's index in the launch, which may be past its end.
    pub fn index(self) -> u64 {
        u64::from(block_idx_x()) * u64::from(self.in_a_block()) + u64::from(self.position)
    }

    pub fn group(self) -> Group {
        Group::of(self.layout)
    }

    /// The matrix's smaller dimension.
    pub fn order(self) -> u32 {
        self.layout.columns
    }

    /// See [`WorkLayout::basis`].
    pub fn basis(self) -> u32 {
        self.layout.basis
    }

    pub fn main(self) -> WorkMatrix<T, A> {
        WorkMatrix::new(self.start(), self.layout.main_pitch, self.layout.rows)
    }

    pub fn side(self) -> WorkMatrix<T, A> {
        WorkMatrix::new(self.start().advance(1, self.layout.side), self.layout.side_pitch, self.order())
    }

    /// The column after the matrix, as a work matrix of `rows` rows. Only least squares has it.
    pub fn right_hand_side(self, rows: u32) -> WorkMatrix<T, A> {
        WorkMatrix::new(self.main().column(self.order()).at(0), 0, rows)
    }

    /// A list has room for the order, in whole chunks. One of pairs may run on through the next.
    pub fn list<V: crate::arch::memory::Word>(self, index: u32) -> List<V> {
        Line::new(Shared(self.vectors() + WorkLayout::HEADER + index * self.layout.list))
    }

    pub fn state(self, state: State) -> i32 {
        List::new(Shared(self.vectors())).get(state as u32)
    }

    pub fn set_state(self, state: State, value: i32) {
        List::new(Shared(self.vectors())).set(state as u32, value);
    }

    /// `value` in the scale of the input.
    pub fn unscaled<V: Number>(self, value: V) -> V {
        Scale::new(self.state(State::Rescale)).apply(value)
    }

    fn start(self) -> A {
        self.first.advance(self.position, self.layout.matrix)
    }

    fn vectors(self) -> u32 {
        dynamic_shared_mem() + WorkLayout::SCRATCH + self.position * self.layout.vectors
    }
}
