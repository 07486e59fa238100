//! The threads that share one matrix.

use crate::arch::choose;
use crate::arch::thread::{sync_threads, sync_threads_or, thread_idx_x};
use crate::arch::warp::{
    WARP, lane_id, sync_warp, warp_reduce, warp_reduce_max, warp_shuffle_idx, warp_shuffle_xor,
    warp_vote_ballot,
};
use crate::number::{Number, Real};

/// A grid of `DOWN` by `ACROSS` lanes, numbered down its columns; both are powers of two.
///
/// A column of lanes never leaves its warp. Small teams share a warp and move in step with each
/// other, and a team of more than a warp is the whole block.
pub trait Team {
    const DOWN: u32;
    const ACROSS: u32;
    const SIZE: u32 = Self::DOWN * Self::ACROSS;
    const IN_ONE_WARP: bool = Self::SIZE <= WARP;

    fn lane() -> u32 {
        thread_idx_x() % Self::SIZE
    }

    fn row() -> u32 {
        thread_idx_x() % Self::DOWN
    }

    fn column() -> u32 {
        Self::lane() / Self::DOWN
    }

    /// Row `r` of this lane, when a matrix's rows are dealt out in turn.
    fn dealt_row(r: usize) -> u32 {
        r as u32 * Self::DOWN + Self::row()
    }

    /// Column `c` of this lane, when a matrix's columns are dealt out in turn.
    fn dealt_column(c: usize) -> u32 {
        c as u32 * Self::ACROSS + Self::column()
    }

    /// Waits for the team, and orders its memory accesses.
    #[track_caller]
    fn sync() {
        if Self::IN_ONE_WARP { sync_warp() } else { sync_threads() }
    }

    /// Whether any lane of the team has `flag` set.
    #[track_caller]
    fn any(flag: bool) -> bool {
        match Self::SIZE {
            1 => flag,
            2..=WARP => warp_vote_ballot(flag) >> (lane_id() - Self::lane()) << (WARP - Self::SIZE) != 0,
            _ => sync_threads_or(flag),
        }
    }

    /// Whether any team that moves in step with this one has `flag` set, which is the same in all its lanes.
    #[track_caller]
    fn any_in_step(flag: bool) -> bool {
        if Self::SIZE < WARP { warp_vote_ballot(flag) != 0 } else { flag }
    }

    /// The largest `key` in a column of lanes, where all the team's columns have the same keys.
    #[track_caller]
    fn largest_in_column(key: u32) -> u32 {
        if Self::SIZE >= WARP {
            warp_reduce_max(key)
        } else if Self::DOWN == WARP / 2 {
            let in_first = lane_id() < Self::DOWN;
            let first = warp_reduce_max(if in_first { key } else { 0 });
            let second = warp_reduce_max(if in_first { 0 } else { key });
            if in_first { first } else { second }
        } else {
            warp_reduce(key, Self::DOWN, u32::max)
        }
    }

    /// Adds each of `values` up over a column of lanes, shares the totals out, and gives this lane's largest.
    fn largest_total<T: Real, const C: usize>(mut values: [T; C]) -> T {
        for round in 0..Self::DOWN.ilog2() {
            // Each lane keeps one half, and hands the other to its partner.
            let (len, is_upper) = (C.div_ceil(1 << round), Self::row() >> round & 1 == 1);
            for c in 0..C {
                if c < len.div_ceil(2) {
                    let (low, high) = (values[c], values[(c + len.div_ceil(2)).min(len - 1)]);
                    values[c] = choose(is_upper, high, low)
                        + warp_shuffle_xor(choose(is_upper, low, high), 1 << round);
                }
            }
        }
        (1..C.div_ceil(Self::DOWN as usize)).fold(values[0], |largest, c| largest.larger(values[c]))
    }

    /// Of a lane's rows of a column, the one in the same register as row `i`.
    fn in_register_of<T: Number, const R: usize>(column: [T; R], i: u32) -> T {
        (1..R).fold(column[0], |chosen, r| choose(i / Self::DOWN == r as u32, column[r], chosen))
    }

    /// The `value` of the lane in this column that was dealt row `i`.
    #[track_caller]
    fn from_row<T: Number>(value: T, i: u32) -> T {
        warp_shuffle_idx(value, i, Self::DOWN)
    }
}

pub struct Lanes<const DOWN: u32, const ACROSS: u32>;

impl<const DOWN: u32, const ACROSS: u32> Team for Lanes<DOWN, ACROSS> {
    const DOWN: u32 = DOWN;
    const ACROSS: u32 = ACROSS;
}

/// Carries values across the team: by shuffles within a warp, otherwise through shared memory.
///
/// It writes two buffers in turn, so that one barrier a use is enough.
pub struct Relay {
    buffers: [u32; 2],
}

impl Relay {
    /// The shared memory that it needs when each lane has `rows` rows.
    pub const fn bytes<T: Number, L: Team>(rows: usize) -> u32 {
        if L::IN_ONE_WARP { 0 } else { 2 * rows as u32 * L::DOWN * T::BYTES }
    }

    pub fn new<T: Number, L: Team>(scratch: u32, rows: usize) -> Self {
        Self { buffers: [scratch, scratch + Self::bytes::<T, L>(rows) / 2] }
    }

    /// Gives every lane the `values` from `first` on of the lane in its row and in column `owner`.
    pub fn column<T: Number, L: Team, const R: usize>(
        &mut self,
        mut values: [T; R],
        first: usize,
        owner: u32,
    ) -> [T; R] {
        let rows = || (0..R).filter(move |&r| r >= first);
        if L::ACROSS == 1 {
        } else if L::IN_ONE_WARP {
            rows().for_each(|r| values[r] = warp_shuffle_idx(values[r], owner * L::DOWN + L::row(), L::SIZE));
        } else {
            let buffer = self.next_buffer();
            if L::column() == owner {
                rows().for_each(|r| values[r].store_shared(buffer + L::dealt_row(r) * T::BYTES));
            }
            sync_threads();
            rows().for_each(|r| values[r] = T::load_shared(buffer + L::dealt_row(r) * T::BYTES));
        }
        values
    }

    /// The largest `value` in the team.
    pub fn largest<T: Real, L: Team>(&mut self, value: T) -> T {
        let value = warp_reduce(value, L::SIZE, T::larger);
        if L::IN_ONE_WARP {
            return value;
        }
        let buffer = self.next_buffer();
        if lane_id() == 0 {
            value.store_shared(buffer + L::lane() / WARP * T::BYTES);
        }
        sync_threads();
        (0..L::SIZE / WARP)
            .fold(value, |largest, warp| largest.larger(T::load_shared(buffer + warp * T::BYTES)))
    }

    fn next_buffer(&mut self) -> u32 {
        self.buffers = [self.buffers[1], self.buffers[0]];
        self.buffers[0]
    }
}
