//! Partial pivoting without moving rows.
//!
//! A candidate's key is the top bits of its [size](Number::size), with its row's number below them,
//! so one integer maximum gives the pivot and its row. Near ties go to the first row.

use core::marker::PhantomData;

use crate::abi::{NOT_FINITE, SUCCESS};
use crate::arch::choose;
use crate::layout::team::Team;
use crate::number::{Number, Real};

const ROW_BITS: u32 = 0x7f;
const MAGNITUDE_BITS: u32 = 0x7fff_ffff & !ROW_BITS;

/// Which of this lane's rows have been pivots.
pub struct Pivoting<L, const R: usize> {
    /// A candidate has `MAGNITUDE_BITS`, and any other row its step, which masks its magnitude away.
    masks: [u32; R],
    team: PhantomData<L>,
}

impl<L: Team, const R: usize> Pivoting<L, R> {
    pub fn new(n: u32) -> Self {
        let masks =
            core::array::from_fn(|r| if L::dealt_row(r) < n { MAGNITUDE_BITS } else { L::dealt_row(r) });
        Self { masks, team: PhantomData }
    }

    /// The pivot's row, if the pivot is a normal number. Otherwise it is any number below 128.
    pub fn choose<T: Number>(&self, column: [T; R]) -> u32 {
        !self.best_key(column) & ROW_BITS
    }

    /// The same, the pivot itself, and whether that is too large or too small to divide by unscaled.
    pub fn choose_and_fetch<T: Number>(&self, column: [T; R]) -> (u32, T, bool) {
        // Each lane picks its own best while the team compares, which keeps that off the longest chain.
        let own_key = |r: usize| {
            column[r].signed_size().high_bits() & self.masks[r]
                | !(r as u32 * L::DOWN) & ROW_BITS & !(L::DOWN - 1)
        };
        let own_best = (0..R).fold(0, |best, r| own_key(r).max(best));
        let own = (1..R).fold(column[0], |own, r| choose(own_key(r) == own_best, column[r], own));
        let (key, unscaled) =
            (self.best_key(column), (T::Real::TINY * T::Real::BOOST).high_bits()..T::Real::HUGE.high_bits());
        (!key & ROW_BITS, L::from_row(own, !key & ROW_BITS), !unscaled.contains(&key))
    }

    /// The pivot's row, however small the pivot, or nothing if all candidates are zero.
    pub fn choose_exactly<T: Number>(&self, column: [T; R]) -> Option<u32> {
        let mut key = self.best_key(column);
        let subnormal = key < T::Real::TINY.high_bits();
        if L::any_in_step(subnormal) {
            let boosted = self.best_key(column.map(|value| value.times(T::Real::BOOST)));
            key = if subnormal { boosted } else { key };
        }
        (key > ROW_BITS).then_some(!key & ROW_BITS)
    }

    /// Records that row `i` is the pivot of step `k`.
    pub fn retire(&mut self, i: u32, k: u32) {
        for r in 0..R {
            self.masks[r] = if L::dealt_row(r) == i { k } else { self.masks[r] };
        }
    }

    pub fn is_candidate(&self, r: usize) -> bool {
        self.masks[r] == MAGNITUDE_BITS
    }

    /// Each row's step, once all have had one. A padding row has its own number.
    pub fn steps(&self) -> [u32; R] {
        self.masks
    }

    fn best_key<T: Number>(&self, column: [T; R]) -> u32 {
        let register_bits = |r: usize| !(r as u32 * L::DOWN) & ROW_BITS & !(L::DOWN - 1);
        let best = (0..R).fold(0, |best, r| {
            (column[r].signed_size().high_bits() & self.masks[r] | register_bits(r)).max(best)
        });
        let key = best | !L::row() & (L::DOWN - 1);
        L::largest_in_column(key)
    }
}

/// The status after step `k`, whose pivot was `usable` or not, and `finite` or not.
pub fn first_failure(status: i32, k: u32, usable: bool, finite: bool) -> i32 {
    let step = if usable { if finite { SUCCESS } else { NOT_FINITE } } else { k as i32 + 1 };
    if status == SUCCESS { step } else { status }
}
