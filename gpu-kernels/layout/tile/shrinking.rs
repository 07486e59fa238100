use core::array;
use core::marker::PhantomData;

use crate::arch::memory::{Chunk, Word};
use crate::arch::warp::{WARP, warp_vote_ballot};
use crate::arch::{opaque, stay_rolled};
use crate::layout::team::Team;
use crate::layout::view::SharedView;
use crate::number::{Number, Peak};

/// The columns that an elimination has yet to finish.
///
/// Columns are dealt out in turn. Once every lane has finished its first, all move one register down,
/// so column k is in register 0 at step k. The steps come in stages, each a loop over fewer registers.
pub struct ShrinkingTile<T, L, const R: usize, const C: usize> {
    values: [[T; C]; R],
    team: PhantomData<L>,
}

impl<T: Number, L: Team, const R: usize, const C: usize> ShrinkingTile<T, L, R, C> {
    /// Padding repeats the last row and the last columns.
    pub fn load(view: SharedView, rows: u32, columns: u32) -> Self {
        let starts: [u32; R] = array::from_fn(|r| opaque(view.row_address(L::dealt_row(r).min(rows - 1))));
        let (mut values, len) = ([[T::ZERO; C]; R], T::IN_A_CHUNK);
        if L::ACROSS == 1 && C.is_multiple_of(len) && view.has_chunks(columns, T::BYTES) {
            let offsets: [u32; C] = view.column_offsets(0, len as u32, columns - len as u32);
            for index in 0..C / len {
                for r in 0..R {
                    let chunk = Chunk::load_shared(starts[r] + offsets[index]);
                    (0..len).for_each(|c| values[r][index * len + c] = T::of_chunk(chunk, c));
                }
            }
        } else {
            let offsets: [u32; C] = view.column_offsets(L::column(), L::ACROSS, columns - 1);
            (0..C).for_each(|c| (0..R).for_each(|r| values[r][c] = T::load_shared(starts[r] + offsets[c])));
        }
        Self { values, team: PhantomData }
    }

    pub fn into_values(self) -> [[T; C]; R] {
        self.values
    }

    /// Runs `step` on each column's number, and on a constant that bounds the registers still in use.
    pub fn for_each_column(columns: u32, mut step: impl FnMut(u32, usize)) {
        // More stages spare arithmetic, but take more of the instruction cache, which only long ones repay.
        let stages = if L::ACROSS == 1 { C.min(4) } else { (C / 4).max(4) };
        let width = |stage: usize| (C * (stages - stage)).div_ceil(stages);
        let mut k = 0;
        for stage in 0..stages {
            let shed = columns.div_ceil(L::ACROSS).saturating_sub(width(stage + 1) as u32);
            while k < columns.min(shed * L::ACROSS) {
                stay_rolled();
                step(k, width(stage));
                k += 1;
            }
        }
    }

    /// Whether this lane has column `k`.
    pub fn holds_column(k: u32) -> bool {
        L::column() == k % L::ACROSS
    }

    /// At step k, this lane's rows of column k if it holds that.
    pub fn first_column(&self) -> [T; R] {
        array::from_fn(|r| self.values[r][0])
    }

    /// Ends step `k`: subtracts `multipliers` times row `i` from the first `width` registers.
    ///
    /// `flushes` is that of [`Number::less_product`].
    pub fn eliminate(&mut self, k: u32, width: usize, i: u32, multipliers: [T; R], flushes: bool) {
        let row = self.row(i, width);
        let mut subtract = |roll: usize| {
            for c in roll..C {
                for r in 0..R {
                    if c < width {
                        self.values[r][c - roll] =
                            self.values[r][c].less_product(multipliers[r], row[c], flushes);
                    }
                }
            }
        };
        if (k + 1).is_multiple_of(L::ACROSS) { subtract(1) } else { subtract(0) }
    }

    /// This lane's columns of row `i`, in the first `width` registers.
    ///
    /// Registers cannot be indexed, so a team that shares its warp chooses for each element. A whole warp
    /// branches instead, by votes, which tell ptxas that it stays together.
    fn row(&self, i: u32, width: usize) -> [T; C] {
        let needed = |c: usize| c < width && (c > 0 || L::ACROSS > 1);
        let fetch = |own: &dyn Fn(usize) -> T| {
            array::from_fn(|c| if needed(c) { L::from_row(own(c), i) } else { T::ZERO })
        };
        if L::SIZE < WARP {
            return fetch(&|c| L::in_register_of::<T, R>(array::from_fn(|r| self.values[r][c]), i));
        }
        let votes: [bool; R] = array::from_fn(|r| r > 0 && warp_vote_ballot(i < r as u32 * L::DOWN) != 0);
        let is_before = |r: usize| r >= R || votes[r];
        let of_register = |r: usize| fetch(&|c| self.values[r.min(R - 1)][c]);
        if is_before(2) {
            if is_before(1) { of_register(0) } else { of_register(1) }
        } else if is_before(3) {
            of_register(2)
        } else if is_before(4) {
            of_register(3)
        } else {
            of_register(4)
        }
    }

    pub fn peak(&self) -> Peak<T> {
        Peak::of(&self.values)
    }
}
