//! A team's shared memory, between the loading of A and the storing of the results.

use core::marker::PhantomData;

use super::reduction::Side;
use crate::algorithms::decompositions::condensed::Condensed;
use crate::arch::memory::{Chunk, Word};
use crate::arch::stay_rolled;
use crate::layout::team::Team;
use crate::layout::work_area::{List, Shared};
use crate::number::Number;

/// Lines of `N` numbers: the factors of each side, one to pass a vector on, the condensed form's, and then each
/// reflection's vector. In the end the lanes' own condensed forms take the place of those vectors.
#[derive(Clone, Copy)]
pub struct Scratch<T, const N: usize>(u32, PhantomData<T>);

impl<T: Number, const N: usize> Scratch<T, N> {
    const LINE: u32 = N as u32 * T::BYTES;
    const PAIR: u32 = 2 * T::Real::BYTES;
    const CONDENSED: u32 = (N as u32 + 1) * Self::PAIR;
    const VECTORS: u32 = 3 * Self::LINE + Self::CONDENSED.next_multiple_of(Chunk::BYTES);

    pub const fn bytes<L: Team>(sides: u32) -> u32 {
        let (vectors, condensed_forms) = (sides * N as u32 * Self::LINE, L::SIZE * Self::CONDENSED);
        // An odd number of these puts the pairs that neighbouring teams' lanes read in different banks.
        let unit = (L::SIZE * Self::PAIR).next_multiple_of(Chunk::BYTES);
        ((Self::VECTORS + if vectors > condensed_forms { vectors } else { condensed_forms }).div_ceil(unit)
            | 1)
            * unit
    }

    pub fn new(address: u32) -> Self {
        Self(address, PhantomData)
    }

    pub fn factors(self, side: Side) -> List<T> {
        self.list(side as u32 * Self::LINE)
    }

    pub fn passage(self) -> List<T> {
        self.list(2 * Self::LINE)
    }

    pub fn condensed(self) -> Condensed<T::Real> {
        Condensed(self.list(3 * Self::LINE))
    }

    pub fn vector(self, side: Side, k: u32) -> List<T> {
        self.list(Self::VECTORS + (side as u32 * N as u32 + k) * Self::LINE)
    }

    /// Copies the condensed form, of order `n`, for this lane. The vectors are lost.
    pub fn own_condensed<L: Team>(self, n: u32) -> Condensed<T::Real> {
        let own = Condensed(self.list(Self::VECTORS + L::lane() * Self::CONDENSED));
        L::sync();
        own.set_diagonal(0, self.condensed().diagonal(0));
        for k in 1..n {
            stay_rolled();
            own.0.set_pair(k, self.condensed().0.pair(k));
        }
        own.set_ends(n);
        own
    }

    fn list<V: Word>(self, offset: u32) -> List<V> {
        List::new(Shared(self.0 + offset))
    }
}
