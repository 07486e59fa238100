//! Partial pivoting without moving rows.
//!
//! A candidate's key is the top bits of its [size](Number::size), with its row's number below them,
//! so one integer maximum gives the pivot and its row. Near ties go to the first row.

use core::marker::PhantomData;

use crate::abi::{NOT_FINITE, SUCCESS, Strided};
use crate::arch::memory::Word;
use crate::arch::{choose, stay_rolled};
use crate::layout::team::Team;
use crate::number::{Divisor, Number, Real};

pub struct Pivot<T, const R: usize> {
    pub row: u32,
    /// This lane's rows of the pivot's column, over the pivot.
    pub quotients: [T; R],
}

/// Which of this lane's rows have been pivots.
pub struct Pivoting<L, const R: usize> {
    /// A candidate has `MAGNITUDE_BITS`, and any other row its step, which masks its magnitude away.
    masks: [u32; R],
    team: PhantomData<L>,
}

impl<L: Team, const R: usize> Pivoting<L, R> {
    const ROW_BITS: u32 = if R as u32 * L::DOWN <= 128 { 0x7f } else { 0xff };
    const MAGNITUDE_BITS: u32 = 0x7fff_ffff & !Self::ROW_BITS;

    pub fn new(n: u32) -> Self {
        let masks =
            core::array::from_fn(
                |r| if L::dealt_row(r) < n { Self::MAGNITUDE_BITS } else { L::dealt_row(r) },
            );
        Self { masks, team: PhantomData }
    }

    /// The pivot's row, if the pivot is a normal number. Otherwise it is any number within `ROW_BITS`.
    pub fn choose<T: Number>(&self, column: [T; R]) -> u32 {
        !self.best_key(column) & Self::ROW_BITS
    }

    /// The pivot of any column. Below a zero pivot all is zero, and stays so.
    ///
    /// `or_none` may replace a row that was found the careful way, as it must if no candidate is left.
    pub fn choose_and_divide<T: Number>(&self, column: [T; R], or_none: impl Fn(u32) -> u32) -> Pivot<T, R> {
        let over = |divisor: Divisor<T>| column.map(|value| divisor.divide(value));
        let (row, value, needs_care) = self.choose_and_fetch(column);
        let quotients = over(Divisor::moderate(value));
        if !L::any_in_step(needs_care) {
            return Pivot { row, quotients };
        }
        let (choice, first_candidate) = (self.choose_exactly(column), self.choose([T::ONE; R]));
        let row = choice.unwrap_or(first_candidate);
        let value = L::from_row(L::in_register_of(column, row), row);
        let divisor = Divisor::new(if choice.is_some() { value } else { T::ONE });
        Pivot { row: or_none(row), quotients: over(divisor) }
    }

    /// The row as for `choose`, the pivot itself, and whether that is too large or too small to divide by unscaled.
    fn choose_and_fetch<T: Number>(&self, column: [T; R]) -> (u32, T, bool) {
        // Each lane picks its own best while the team compares, which keeps that off the longest chain.
        let own_key = |r: usize| {
            column[r].signed_size().high_bits() & self.masks[r]
                | !(r as u32 * L::DOWN) & Self::ROW_BITS & !(L::DOWN - 1)
        };
        let own_best = (0..R).fold(0, |best, r| own_key(r).max(best));
        let own = (1..R).fold(column[0], |own, r| choose(own_key(r) == own_best, column[r], own));
        let (key, unscaled) =
            (self.best_key(column), (T::Real::TINY * T::Real::BOOST).high_bits()..T::Real::HUGE.high_bits());
        (!key & Self::ROW_BITS, L::from_row(own, !key & Self::ROW_BITS), !unscaled.contains(&key))
    }

    /// The pivot's row, however small the pivot, or nothing if all candidates are zero.
    pub fn choose_exactly<T: Number>(&self, column: [T; R]) -> Option<u32> {
        // No branch skips the second search, since ptxas can give a lone `redux` the wrong predicate.
        let is_subnormal = self.best_key(column) < T::Real::TINY.high_bits();
        let boost = if is_subnormal { T::Real::BOOST } else { T::Real::ONE };
        let key = self.best_key(column.map(|value| value.times(boost)));
        (key > Self::ROW_BITS).then_some(!key & Self::ROW_BITS)
    }

    /// Records that row `i` is the pivot of step `k`.
    pub fn retire(&mut self, i: u32, k: u32) {
        for r in 0..R {
            self.masks[r] = if L::dealt_row(r) == i { k } else { self.masks[r] };
        }
    }

    pub fn is_candidate(&self, r: usize) -> bool {
        self.masks[r] == Self::MAGNITUDE_BITS
    }

    /// Each row's step, once all have had one. A padding row has its own number.
    pub fn steps(&self) -> [u32; R] {
        self.masks
    }

    fn best_key<T: Number>(&self, column: [T; R]) -> u32 {
        let register_bits = |r: usize| !(r as u32 * L::DOWN) & Self::ROW_BITS & !(L::DOWN - 1);
        let best = (0..R).fold(0, |best, r| {
            (column[r].signed_size().high_bits() & self.masks[r] | register_bits(r)).max(best)
        });
        let key = best | !L::row() & (L::DOWN - 1);
        L::largest_in_column(key)
    }
}

/// A table in shared memory: the row of A behind each row of L and U.
#[derive(Clone, Copy)]
pub struct RowOrder(pub u32);

impl RowOrder {
    /// The row of A that row `k` of L and U came from.
    pub fn source(self, k: u32) -> u32 {
        u32::load_shared(self.0 + 4 * k)
    }

    pub fn set_source(self, k: u32, i: u32) {
        i.store_shared(self.0 + 4 * k);
    }

    /// Where LAPACK's exchanges have put row `i` of A before step `k`, unless it was an earlier pivot.
    ///
    /// A row in place j moves, at step j, to the place of that step's pivot.
    pub fn place_before_step(self, i: u32, k: u32) -> u32 {
        let mut place = i;
        while place < k {
            stay_rolled();
            place = self.source(place);
        }
        place
    }

    /// The row that LAPACK exchanges with row `k` at step `k`.
    pub fn exchanged_with(self, k: u32) -> u32 {
        self.place_before_step(self.source(k), k)
    }

    /// Writes the exchanges of these `steps`, counted from 1.
    ///
    /// # Safety
    ///
    /// `pivots` must be an output, with a row that has an `i32` for each.
    pub unsafe fn store_exchanges(self, pivots: Strided, steps: impl Iterator<Item = u32>) {
        for k in steps {
            stay_rolled();
            // SAFETY: the caller vouches for the entry.
            unsafe { (self.exchanged_with(k) + 1).store_global(pivots.at(0u32, k)) };
        }
    }
}

/// The status after step `k`, whose pivot was `usable` or not, and `finite` or not.
pub fn first_failure(status: i32, k: u32, usable: bool, finite: bool) -> i32 {
    let step = if usable { if finite { SUCCESS } else { NOT_FINITE } } else { k as i32 + 1 };
    if status == SUCCESS { step } else { status }
}
