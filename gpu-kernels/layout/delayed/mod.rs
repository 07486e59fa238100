//! A matrix that one block factors where it lies, a panel of columns at a time.
//!
//! A thread holds one row of the panel in its registers. The rest of the matrix then takes all the panel's
//! steps at once, as a product of two [buffers](PanelBuffer).

mod buffer;
mod matrix;
mod transfer;
mod update;

use core::marker::PhantomData;

pub use self::buffer::PanelBuffer;
pub use self::matrix::WorkMatrix;
pub use self::update::{InRegisters, OnTensorCores, Patch, Product, subtract_product};
use crate::abi::Geometry;
use crate::abi::delayed::DelayedLayout;
use crate::arch::memory::{Chunk, Word};
use crate::arch::shared::dynamic_shared_mem;
use crate::arch::thread::{block_idx_x, thread_idx_x};
use crate::arch::warp::{WARP, warp_reduce_max};
use crate::layout::team::{Relay, Team};
use crate::number::{Number, Real};

/// The block `L` has a thread for each row. Panels are `W` wide, and updates go by patches `P`.
pub struct Delayed<T, L, P, const W: usize, const ON_CHIP: bool> {
    pub work: WorkMatrix<T, ON_CHIP>,
    /// The panel's multipliers, for each row.
    pub left: PanelBuffer<T, W>,
    /// Its pivots' rows, for each column.
    pub right: PanelBuffer<T, W>,
    /// The warp's number in the block.
    pub warp: u32,
    shape: PhantomData<(L, P)>,
}

/// The scratch holds these, in this order.
impl<T: Number, L: Team, P: Patch<T>, const W: usize, const ON_CHIP: bool> Delayed<T, L, P, W, ON_CHIP> {
    pub const WARPS: u32 = L::SIZE / WARP;
    pub const WIDTH: u32 = W as u32;

    /// Twice, for steps in turn: a key from each warp, and then a slot for each, with a row of the panel and a word.
    pub const KEYS_BYTES: u32 = (4 * Self::WARPS).next_multiple_of(Chunk::BYTES);
    pub const SLOT_BYTES: u32 = Self::WIDTH * T::BYTES + Chunk::BYTES;
    pub const STEP_BYTES: u32 = Self::KEYS_BYTES + Self::WARPS * Self::SLOT_BYTES;
    /// Two words for each of the panel's steps.
    pub const MOVES: u32 = 2 * Self::STEP_BYTES;
    const RELAY: u32 = Self::MOVES + 8 * Self::WIDTH;
    /// Three tables with a word for each row, and one with an element.
    pub const TABLES: u32 = Self::RELAY + Relay::bytes::<f64, L>(1);

    pub const GEOMETRY: Geometry = {
        assert!(L::DOWN == WARP && !L::IN_ONE_WARP && W.is_multiple_of(8) && WARP.is_multiple_of(W as u32));
        Geometry {
            rows: L::SIZE,
            columns: Self::WIDTH,
            team: L::SIZE,
            scratch: Self::TABLES + L::SIZE * (12 + T::BYTES),
            ..Geometry::unbounded(T::FORMAT)
        }
    };

    /// # Safety
    ///
    /// `layout` must be the launch's, and have room for this shape.
    pub unsafe fn of_block(layout: &DelayedLayout, rows: u32, columns: u32) -> Self {
        let start =
            if ON_CHIP { dynamic_shared_mem().into() } else { u64::from(block_idx_x()) * layout.stride };
        Self {
            // SAFETY: each block has a work matrix of its own.
            work: unsafe { WorkMatrix::new(start + layout.work, layout.pitch, rows, columns) },
            left: PanelBuffer::at(dynamic_shared_mem() + layout.left),
            right: PanelBuffer::at(dynamic_shared_mem() + layout.right),
            // The reduction tells ptxas that the warp stays together.
            warp: warp_reduce_max(thread_idx_x() / WARP),
            shape: PhantomData,
        }
    }

    /// Which way the panel that starts at column `first` updates the rows. The load went down them.
    pub fn goes_up(first: u32) -> bool {
        !ON_CHIP && first.is_multiple_of(2 * Self::WIDTH)
    }

    /// The largest `value` in the block, none of which is NaN.
    pub fn largest<V: Real>(value: V) -> V {
        let largest = Relay::new::<f64, L>(dynamic_shared_mem() + Self::RELAY, 1).largest::<V, L>(value);
        L::sync();
        largest
    }
}
