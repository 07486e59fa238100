//! The elements that one access moves.

use core::array;

use crate::arch::memory::Chunk;
use crate::number::{Number, chunk_of};

/// A chunk as numbers. Places beyond its `LEN` are idle.
#[derive(Clone, Copy)]
pub struct Pack<T>([T; 4]);

impl<T: Number> Pack<T> {
    pub const LEN: u32 = T::IN_A_CHUNK as u32;

    pub fn from_fn(mut element: impl FnMut(u32) -> T) -> Self {
        Self(array::from_fn(|place| if place < T::IN_A_CHUNK { element(place as u32) } else { T::ZERO }))
    }

    pub fn of_chunk(chunk: Chunk) -> Self {
        Self::from_fn(|place| T::of_chunk(chunk, place as usize))
    }

    pub fn to_chunk(self) -> Chunk {
        chunk_of(|place| self.0[place])
    }

    /// `place` must be a constant, or the pack leaves the registers.
    pub fn get(self, place: u32) -> T {
        self.0[place as usize]
    }

    pub fn zero() -> Self {
        Self::from_fn(|_| T::ZERO)
    }

    /// With what `change` makes of each element and its row, if this is pack `index` of a column.
    #[cfg(large_spectrum)]
    pub fn map(self, index: u32, mut change: impl FnMut(T, u32) -> T) -> Self {
        Self::from_fn(|place| change(self.get(place), index * Self::LEN + place))
    }

    /// `self + other * factor`.
    pub fn plus(self, other: Self, factor: T) -> Self {
        Self::from_fn(|place| other.get(place).fma(factor, self.get(place)))
    }

    /// `self + a.conj() * b`, place by place.
    pub fn plus_products(self, a: Self, b: Self) -> Self {
        Self::from_fn(|place| a.get(place).conj().fma(b.get(place), self.get(place)))
    }

    pub fn sum(self) -> T {
        (1..Self::LEN).fold(self.get(0), |sum, place| sum + self.get(place))
    }
}
