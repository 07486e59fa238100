//! The threads that share one matrix in memory.

use crate::abi::decomposition::WorkLayout;
use crate::arch::memory::Word;
use crate::arch::shared::dynamic_shared_mem;
use crate::arch::stay_rolled;
use crate::arch::thread::{sync_threads, thread_idx_x};
use crate::arch::warp::{Parts, WARP, lane_id, warp_shuffle_xor};
use crate::layout::view::strided;
use crate::number::{Number, Real};

/// A team whose shape the host chooses for each launch, as no register depends on it.
///
/// Its lanes are numbered down its columns. All groups of a block move in step, between its barriers.
#[derive(Clone, Copy)]
pub struct Group {
    pub size: u32,
    pub down: u32,
}

impl Group {
    pub fn of(layout: &WorkLayout) -> Self {
        Self { size: layout.lanes, down: layout.down }
    }

    /// Its place among the groups of the block.
    pub fn position(self) -> u32 {
        thread_idx_x() >> self.size.trailing_zeros()
    }

    pub fn lane(self) -> u32 {
        thread_idx_x() & (self.size - 1)
    }

    pub fn leads(self) -> bool {
        self.lane() == 0
    }

    /// This lane's place among those that share a column.
    pub fn row(self) -> u32 {
        thread_idx_x() & (self.down - 1)
    }

    /// This lane's share of the numbers from `start` up to `end`.
    pub fn share(self, start: u32, end: u32) -> impl Iterator<Item = u32> {
        strided(start + self.lane(), end, self.size)
    }

    /// This lane's columns from `start` up to `end`.
    ///
    /// All lanes take as many turns, so that they can add up. In a turn past the end they have nothing.
    pub fn columns(self, start: u32, end: u32) -> impl Iterator<Item = Option<u32>> {
        let log_lanes = self.down.trailing_zeros();
        let own = self.lane() >> log_lanes;
        strided(start, end, self.size >> log_lanes)
            .map(move |first| (first + own < end).then_some(first + own))
    }

    #[track_caller]
    pub fn sum<T: Number>(self, value: T) -> T {
        reduce(value, self.size, |a, b| a + b)
    }

    #[track_caller]
    pub fn sum_down<T: Number>(self, value: T) -> T {
        reduce(value, self.down, |a, b| a + b)
    }

    #[track_caller]
    pub fn largest<T: Real>(self, value: T) -> T {
        reduce(value, self.size, T::larger)
    }
}

/// Combines `value` over each run of `width` threads, a power of two, and gives all of them the result.
#[track_caller]
pub fn reduce<V: Parts + Word>(mut value: V, width: u32, combine: impl Fn(V, V) -> V) -> V {
    let mut mask = 1;
    while mask < width.min(WARP) {
        stay_rolled();
        value = combine(value, warp_shuffle_xor(value, mask));
        mask *= 2;
    }
    if width > WARP {
        let slot = |thread: u32| dynamic_shared_mem() + thread / WARP * V::BYTES;
        if lane_id() == 0 {
            value.store_shared(slot(thread_idx_x()));
        }
        sync_threads();
        let first = thread_idx_x() & !(width - 1);
        value = V::load_shared(slot(first));
        for thread in strided(first + WARP, first + width, WARP) {
            stay_rolled();
            value = combine(value, V::load_shared(slot(thread)));
        }
        sync_threads();
    }
    value
}
