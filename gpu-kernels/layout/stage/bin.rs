//! The matrices of a mixed batch that one block takes.

use core::mem::offset_of;

use super::transfer::Direction;
use crate::abi::mixed::{MixedInverseArgs, Place, SizeBin, SizeBins};
use crate::abi::{Format, Modulus, Strided};
use crate::arch::memory::Word;
use crate::arch::shared::{commit_copies, wait_for_copies};
use crate::arch::thread::{block_dim_x, block_idx_x, sync_threads, thread_idx_x};
use crate::arch::warp::{WARP, lane_id, warp_shuffle_idx};
use crate::arch::{choose, stay_rolled};
use crate::layout::view::{SharedView, strided};
use crate::number::Number;

/// `len` matrices of order `n`, which lie anywhere in the flat data.
#[derive(Clone, Copy)]
pub struct BinSlice {
    pub n: u32,
    pub len: u32,
    places: u64,
}

/// A slice's matrices in shared memory.
#[derive(Clone, Copy)]
pub struct BinViews {
    pub slice: BinSlice,
    first: SharedView,
    pitch: u32,
}

impl Place {
    /// # Safety
    ///
    /// `places` must have an entry `m`.
    pub(crate) unsafe fn load(places: u64, m: u64) -> Self {
        let entry = places + m * size_of::<Self>() as u64;
        // SAFETY: the caller vouches for the entry.
        let field = |offset: usize| unsafe { u64::load_global(entry + offset as u64) };
        Self {
            offset: field(offset_of!(Self, offset)),
            index: field(offset_of!(Self, index)),
            first_row: field(offset_of!(Self, first_row)),
        }
    }
}

impl BinSlice {
    /// The block's slice, which has a matrix for each `team(n)` threads.
    ///
    /// # Safety
    ///
    /// `bins` must be the launch's, and made for such teams.
    pub unsafe fn of_block(bins: &SizeBins, team: impl Fn(u32) -> u32) -> Self {
        let SizeBin { n, first_block, places, count } = bins[1..].iter().fold(bins[0], |earlier, bin| {
            let has_begun = bin.first_block <= block_idx_x();
            SizeBin {
                n: choose(has_begun, bin.n, earlier.n),
                first_block: choose(has_begun, bin.first_block, earlier.first_block),
                places: choose(has_begun, bin.places, earlier.places),
                count: choose(has_begun, bin.count, earlier.count),
            }
        });
        let most = u64::from(block_dim_x() >> team(n).trailing_zeros());
        let first = u64::from(block_idx_x() - first_block) * most;
        // No order is 0, but the compiler must know that to divide by it.
        Self {
            n: n.max(1),
            len: (count - first).min(most) as u32,
            places: places + first * size_of::<Place>() as u64,
        }
    }

    /// Past the slice's end, it is that of the last matrix.
    pub fn place(self, position: u32) -> Place {
        // SAFETY: the table has the slice's places, as whoever called `of_block` vouches.
        unsafe { Place::load(self.places, position.min(self.len - 1).into()) }
    }
}

impl BinViews {
    /// From `address` on, for teams of so many lanes. The slice must have no more matrices than a warp has lanes.
    pub fn new<T: Number>(slice: BinSlice, address: u32, format: Format, team: u32) -> Self {
        let (row, matrix) = MixedInverseArgs::pitches(slice.n, team);
        let bytes = if T::widens(format) { u16::BYTES } else { T::BYTES };
        Self { slice, first: SharedView::new(address, row * bytes, bytes, format), pitch: matrix * bytes }
    }

    /// Past the slice's end, it is that of the last matrix.
    pub fn view(self, position: u32) -> SharedView {
        SharedView {
            address: self.first.address + position.min(self.slice.len - 1) * self.pitch,
            ..self.first
        }
    }

    /// # Safety
    ///
    /// `flat` must be an operand that the table is for.
    pub unsafe fn load<T: Number>(self, flat: &Strided) {
        // SAFETY: the caller vouches for the operand.
        unsafe { self.transfer::<T>(flat, Direction::In) };
        commit_copies();
        wait_for_copies::<0>();
        self.settle::<T>(flat);
    }

    /// # Safety
    ///
    /// `flat` must be an output that the table is for.
    pub unsafe fn store<T: Number>(self, flat: &Strided) {
        self.settle::<T>(flat);
        // SAFETY: the caller vouches for the output.
        unsafe { self.transfer::<T>(flat, Direction::Out) };
    }

    /// Waits for the block, and conjugates the views if `flat` holds conjugates.
    fn settle<T: Number>(self, flat: &Strided) {
        sync_threads();
        if T::COMPLEX && flat.conjugated.is_set() {
            let n = Modulus::new(self.slice.n);
            for position in 0..self.slice.len {
                stay_rolled();
                for index in strided(thread_idx_x(), n.get() * n.get(), block_dim_x()) {
                    stay_rolled();
                    let address = Self::element(self.view(position), n, index);
                    T::load_shared(address).conj().store_shared(address);
                }
            }
            sync_threads();
        }
    }

    unsafe fn transfer<T: Number>(self, flat: &Strided, direction: Direction) {
        // SAFETY: the words are elements of the format.
        unsafe {
            match T::widens(self.first.format) {
                true => self.transfer_words::<u16>(flat, direction),
                false => self.transfer_words::<T>(flat, direction),
            }
        }
    }

    unsafe fn transfer_words<W: Word>(self, flat: &Strided, direction: Direction) {
        // Lane p has the start of matrix p.
        let starts = flat.address + self.slice.place(lane_id()).offset * u64::from(W::BYTES);
        let n = Modulus::new(self.slice.n);
        for position in 0..self.slice.len {
            stay_rolled();
            let start = warp_shuffle_idx(starts, position, WARP);
            let view = SharedView { column: W::BYTES, ..self.view(position) };
            let addresses = |index| (Self::element(view, n, index), start + u64::from(index * W::BYTES));
            // SAFETY: these are the elements of the matrix at that place.
            unsafe { direction.move_all::<W>(thread_idx_x(), n.get() * n.get(), false, addresses) };
        }
    }

    /// The address of element `index`, counted along the rows.
    fn element(view: SharedView, n: Modulus, index: u32) -> u32 {
        view.address + index * view.column + n.divide(index) * (view.row - n.get() * view.column)
    }
}
