//! A matrix that is worked on where it lies, in shared memory or in the workspace.

use core::array;
use core::marker::PhantomData;

use crate::abi::decomposition::WorkLayout;
use crate::arch::memory::{Chunk, Word};
use crate::arch::shared::{copy_async, dynamic_shared_mem};
use crate::arch::stay_rolled;
use crate::arch::thread::block_idx_x;
use crate::layout::pack::Pack;
use crate::number::{Number, Real};

/// An address in either memory.
pub trait Address: Copy {
    const IS_ON_CHIP: bool;

    /// Where the block's first work matrix starts.
    ///
    /// # Safety
    ///
    /// `layout` must be the launch's, and only addresses within the block's work matrices may be used.
    unsafe fn of_block(layout: &WorkLayout) -> Self;

    /// The start of shared memory, or of the block's so many `bytes` in the `workspace`.
    ///
    /// # Safety
    ///
    /// The launch must have that memory, and no address beyond it may be used.
    #[cfg(complex)]
    unsafe fn of_arrays(workspace: u64, bytes: u64) -> Self;

    fn advance(self, steps: u32, stride: u64) -> Self;
    fn load<W: Word>(self) -> W;
    fn store<W: Word>(self, word: W);

    /// Starts a copy to here.
    ///
    /// # Safety
    ///
    /// `source` must lie in an operand of the launch.
    unsafe fn fetch<W: Word>(self, source: u64);
}

#[derive(Clone, Copy)]
pub struct Shared(pub u32);

impl Address for Shared {
    const IS_ON_CHIP: bool = true;

    unsafe fn of_block(layout: &WorkLayout) -> Self {
        Self(dynamic_shared_mem() + layout.start as u32)
    }

    #[cfg(complex)]
    unsafe fn of_arrays(_: u64, _: u64) -> Self {
        Self(dynamic_shared_mem())
    }

    fn advance(self, steps: u32, stride: u64) -> Self {
        Self(self.0 + steps * stride as u32)
    }

    fn load<W: Word>(self) -> W {
        W::load_shared(self.0)
    }

    fn store<W: Word>(self, word: W) {
        word.store_shared(self.0);
    }

    unsafe fn fetch<W: Word>(self, source: u64) {
        // SAFETY: the caller vouches for the source.
        unsafe { copy_async::<W>(self.0, source, W::BYTES) }
    }
}

/// In the workspace.
#[derive(Clone, Copy)]
pub struct Global(u64);

impl Global {
    /// # Safety
    ///
    /// Only addresses of the launch's workspace may be reached from it, and only the block's own may be written.
    pub unsafe fn new(address: u64) -> Self {
        Self(address)
    }

    #[cfg(large_spectrum)]
    pub fn address(self) -> u64 {
        self.0
    }
}

impl Address for Global {
    const IS_ON_CHIP: bool = false;

    unsafe fn of_block(layout: &WorkLayout) -> Self {
        Self(layout.start).advance(block_idx_x(), layout.matrix)
    }

    #[cfg(complex)]
    unsafe fn of_arrays(workspace: u64, bytes: u64) -> Self {
        Self(workspace).advance(block_idx_x(), bytes)
    }

    fn advance(self, steps: u32, stride: u64) -> Self {
        Self(self.0 + u64::from(steps) * stride)
    }

    fn load<W: Word>(self) -> W {
        // SAFETY: whoever made the first address keeps to the block's part of the workspace.
        unsafe { W::load_global(self.0) }
    }

    fn store<W: Word>(self, word: W) {
        // SAFETY: whoever made the first address keeps to the block's part of the workspace.
        unsafe { word.store_global(self.0) }
    }

    unsafe fn fetch<W: Word>(self, source: u64) {
        // SAFETY: the caller vouches for the source.
        self.store(unsafe { W::load_global(source) });
    }
}

/// Consecutive elements that start on a chunk.
#[derive(Clone, Copy)]
pub struct Line<T, A>(A, PhantomData<T>);

impl<T: Word, A: Address> Line<T, A> {
    pub fn new(start: A) -> Self {
        Self(start, PhantomData)
    }

    pub fn at(self, i: u32) -> A {
        self.0.advance(i, T::BYTES.into())
    }

    pub fn get(self, i: u32) -> T {
        self.at(i).load()
    }

    pub fn set(self, i: u32, value: T) {
        self.at(i).store(value);
    }
}

impl<T: Number, A: Address> Line<T, A> {
    pub fn pack(self, index: u32) -> Pack<T> {
        Pack::of_chunk(self.0.advance(index, Chunk::BYTES.into()).load())
    }

    pub fn set_pack(self, index: u32, pack: Pack<T>) {
        self.0.advance(index, Chunk::BYTES.into()).store(pack.to_chunk());
    }
}

impl<T: Real, A: Address> Line<T, A> {
    /// Elements 2`k` and 2`k` + 1, in one access.
    pub fn pair(self, k: u32) -> [T; 2] {
        if T::WIDE {
            let pack = self.pack(k);
            return [pack.get(0), pack.get(1)];
        }
        let bits: u64 = self.at(2 * k).load();
        [T::from_lanes(bits), T::from_lanes(bits >> 32)]
    }

    pub fn set_pair(self, k: u32, pair: [T; 2]) {
        if T::WIDE {
            self.set_pack(k, Pack::from_fn(|place| pair[place as usize]));
        } else {
            self.at(2 * k).store(crate::arch::math::join(pair[0].high_bits(), pair[1].high_bits()));
        }
    }
}

/// A column-major matrix. The rest of each column's last pack is zero, so loops take whole packs.
#[derive(Clone, Copy)]
pub struct WorkMatrix<T, A> {
    first: Line<T, A>,
    pitch: u64,
    pub rows: u32,
}

impl<T: Number, A: Address> WorkMatrix<T, A> {
    pub fn new(start: A, pitch: u64, rows: u32) -> Self {
        Self { first: Line::new(start), pitch, rows }
    }

    /// The packs in a column.
    pub fn packs(self) -> u32 {
        self.rows.div_ceil(Pack::<T>::LEN)
    }

    pub fn column(self, j: u32) -> Line<T, A> {
        Line::new(self.first.0.advance(j, self.pitch))
    }

    /// Without its first so many `columns`.
    pub fn after(self, columns: u32) -> Self {
        Self { first: self.column(columns), ..self }
    }

    pub fn get(self, i: u32, j: u32) -> T {
        self.column(j).get(i)
    }

    /// `yes` or `no`, field by field, which keeps both in registers.
    pub fn either(condition: bool, yes: Self, no: Self) -> Self {
        Self {
            first: if condition { yes.first } else { no.first },
            pitch: if condition { yes.pitch } else { no.pitch },
            rows: if condition { yes.rows } else { no.rows },
        }
    }
}

/// Hands `take` what `load` gives for `start`, `start + step` and so on below `end`.
///
/// Several loads are in flight together, so `take` must not write what a later one reads.
pub fn stream<V: Copy>(
    start: u32,
    end: u32,
    step: u32,
    load: impl Fn(u32) -> V,
    mut take: impl FnMut(u32, V),
) {
    const TOGETHER: usize = 4;
    let mut next = start;
    while next + (TOGETHER as u32 - 1) * step < end {
        stay_rolled();
        let loaded: [V; TOGETHER] = array::from_fn(|turn| load(next + turn as u32 * step));
        (0..TOGETHER).for_each(|turn| take(next + turn as u32 * step, loaded[turn]));
        next += TOGETHER as u32 * step;
    }
    while next < end {
        stay_rolled();
        take(next, load(next));
        next += step;
    }
}
