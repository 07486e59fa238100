//! Where a matrix of any shape is decomposed: its two sheets, and its notes in shared memory.

mod group;
mod sheet;
mod transfer;

use core::marker::PhantomData;

pub use self::group::{Group, reduce};
pub use self::sheet::{Address, Global, Line, Shared, Sheet, stream};
pub use self::transfer::{Results, magnitude_of};
use crate::abi::NOT_FINITE;
use crate::abi::decomposition::Desks;
use crate::arch::shared::dynamic_shared_mem;
use crate::arch::thread::{block_dim_x, block_idx_x};
use crate::layout::strided::status_of;
use crate::number::Number;
use crate::number::scale::Scale;

/// A list of numbers in the notes.
pub type List<T> = Line<T, Shared>;

/// The integers that start the notes.
#[derive(Clone, Copy)]
pub enum Note {
    /// The columns from and to which the latest round of sweeps went.
    SweepStart,
    SweepEnd,
    /// The exponent that undoes the scaling, for the result that is stored next.
    Shift,
    Converged,
}

/// One matrix's memory. A group past the end of the batch shadows the last matrix, and writes no result.
#[derive(Clone, Copy)]
pub struct Desk<'a, T, A> {
    desks: &'a Desks,
    first: A,
    position: u32,
    element: PhantomData<T>,
}

impl<'a, T: Number, A: Address> Desk<'a, T, A> {
    /// The desk of this thread's group.
    ///
    /// # Safety
    ///
    /// `desks` must be the launch's, and no sheet may be used beyond the columns that the host gave it.
    pub unsafe fn new(desks: &'a Desks) -> Self {
        // SAFETY: the caller keeps within the sheets.
        let first = unsafe { A::of_block(desks) };
        Self { desks, first, position: Group::of(desks).position(), element: PhantomData }
    }

    /// Whether an earlier attempt stands, so that the whole block has nothing to do.
    pub fn is_settled(self) -> bool {
        // SAFETY: in the workspace each block has a matrix of the launch, and so an entry.
        !A::IS_ON_CHIP
            && self.desks.earlier != 0
            && unsafe { status_of(self.desks.earlier, self.index()) } != NOT_FINITE
    }

    /// Another desk of the block.
    pub fn at(self, position: u32) -> Self {
        Self { position, ..self }
    }

    pub fn in_a_block(self) -> u32 {
        block_dim_x() >> self.desks.lanes.trailing_zeros()
    }

    /// The matrix's index in the launch, which may be past its end.
    pub fn index(self) -> u64 {
        u64::from(block_idx_x()) * u64::from(self.in_a_block()) + u64::from(self.position)
    }

    pub fn group(self) -> Group {
        Group::of(self.desks)
    }

    /// The matrix's smaller dimension.
    pub fn order(self) -> u32 {
        self.desks.columns
    }

    /// See [`Desks::basis`].
    pub fn basis(self) -> u32 {
        self.desks.basis
    }

    pub fn main(self) -> Sheet<T, A> {
        Sheet::new(self.start(), self.desks.main_pitch, self.desks.rows)
    }

    pub fn side(self) -> Sheet<T, A> {
        Sheet::new(self.start().advance(1, self.desks.side), self.desks.side_pitch, self.order())
    }

    /// The column after the matrix, as a sheet of `rows` rows. Only least squares has it.
    pub fn right_hand_side(self, rows: u32) -> Sheet<T, A> {
        Sheet::new(self.main().column(self.order()).at(0), 0, rows)
    }

    /// A list has room for the order, in whole chunks. One of pairs may run on through the next.
    pub fn list<V: crate::arch::memory::Word>(self, index: u32) -> List<V> {
        Line::new(Shared(self.notes() + Desks::HEADER + index * self.desks.list))
    }

    pub fn note(self, note: Note) -> i32 {
        List::new(Shared(self.notes())).get(note as u32)
    }

    pub fn set_note(self, note: Note, value: i32) {
        List::new(Shared(self.notes())).set(note as u32, value);
    }

    /// `value` in the scale of the input.
    pub fn unscaled<V: Number>(self, value: V) -> V {
        Scale::new(self.note(Note::Shift)).apply(value)
    }

    fn start(self) -> A {
        self.first.advance(self.position, self.desks.matrix)
    }

    fn notes(self) -> u32 {
        dynamic_shared_mem() + Desks::SCRATCH + self.position * self.desks.notes
    }
}
