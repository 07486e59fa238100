//! A few long columns in a block's registers, in packs, so that they move 16 bytes at a time.

use core::array;
use core::marker::PhantomData;

use crate::arch::memory::{Chunk, Word};
use crate::arch::shared::copy_async;
use crate::arch::warp::warp_reduce;
use crate::layout::pack::Pack;
use crate::layout::team::Team;
use crate::number::Number;

/// A lane's `p` is the column's pack `L::dealt_row(p)`. The rows that pad it are zero.
pub struct PanelColumn<T, L, const P: usize>([Pack<T>; P], PhantomData<L>);

/// Column c is the panel's `L::dealt_column(c)`.
pub type PanelTile<T, L, const P: usize, const C: usize> = [PanelColumn<T, L, P>; C];

impl<T: Copy, L, const P: usize> Copy for PanelColumn<T, L, P> {}

impl<T: Copy, L, const P: usize> Clone for PanelColumn<T, L, P> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T: Number, L: Team, const P: usize> PanelColumn<T, L, P> {
    pub const ROWS: u32 = P as u32 * L::DOWN * Pack::<T>::LEN;
    pub const BYTES: u32 = Self::ROWS * T::BYTES;

    fn of_packs(pack: impl FnMut(usize) -> Pack<T>) -> Self {
        Self(array::from_fn(pack), PhantomData)
    }

    fn offset(p: usize) -> u32 {
        L::dealt_row(p) * Chunk::BYTES
    }

    pub fn zero() -> Self {
        Self::of_packs(|_| Pack::zero())
    }

    /// With what `change` makes of each element and its row. It may skip the rows from `reach` on.
    pub fn map(self, reach: u32, mut change: impl FnMut(T, u32) -> T) -> Self {
        let len = Pack::<T>::LEN;
        Self::of_packs(|p| match p as u32 * L::DOWN * len < reach {
            true => Pack::from_fn(|place| change(self.0[p].get(place), L::dealt_row(p) * len + place)),
            false => self.0[p],
        })
    }

    /// `self`ᴴ `other`. The first rows come last, so that the others need not wait for them.
    #[track_caller]
    pub fn dot(self, other: Self) -> T {
        let sums = (0..P).rev().fold(Pack::zero(), |sums, p| sums.plus_products(self.0[p], other.0[p]));
        warp_reduce(sums.sum(), L::DOWN, |a, b| a + b)
    }

    /// `self + other * factor`.
    pub fn plus(self, other: Self, factor: T) -> Self {
        Self::of_packs(|p| self.0[p].plus(other.0[p], factor))
    }

    /// # Safety
    ///
    /// So many `bytes`, whole chunks, must be readable at `address`.
    pub unsafe fn load(address: u64, bytes: u32) -> Self {
        Self::of_packs(|p| match Self::offset(p) {
            offset if offset < bytes => {
                // SAFETY: the chunk is one of those.
                Pack::of_chunk(unsafe { Chunk::load_global(address + u64::from(offset)) })
            }
            _ => Pack::zero(),
        })
    }

    /// # Safety
    ///
    /// So many `bytes`, whole chunks, must be this column's to write at `address`.
    pub unsafe fn store(self, address: u64, bytes: u32) {
        for p in 0..P {
            if Self::offset(p) < bytes {
                // SAFETY: the chunk is one of those.
                unsafe { self.0[p].to_chunk().store_global(address + u64::from(Self::offset(p))) };
            }
        }
    }

    /// Starts to copy a column to shared memory. All but its chunks from `start` up to `end` become zero.
    ///
    /// # Safety
    ///
    /// The bytes up to `end` must be readable at `source`.
    pub unsafe fn fetch(target: u32, source: u64, start: u32, end: u32) {
        for p in 0..P {
            let offset = Self::offset(p);
            let is_read = (offset + Chunk::BYTES > start) & (offset < end);
            let (from, valid) = if is_read { (offset, Chunk::BYTES) } else { (0, 0) };
            // SAFETY: only chunks before `end` are read.
            unsafe { copy_async::<Chunk>(target + offset, source + u64::from(from), valid) };
        }
    }

    pub fn load_shared(address: u32) -> Self {
        Self::of_packs(|p| Pack::of_chunk(Chunk::load_shared(address + Self::offset(p))))
    }

    pub fn store_shared(self, address: u32) {
        (0..P).for_each(|p| self.0[p].to_chunk().store_shared(address + Self::offset(p)));
    }
}
