//! The scales of a matrix on chip, by the rules of [`scaling`](crate::abi::scaling).
//!
//! Few matrices need them, so these are rolled loops over shared memory, which take few registers.

use core::array;
use core::marker::PhantomData;

use crate::abi::scaling::{INFINITE_EXPONENT, SafeRange, ZERO_EXPONENT};
use crate::arch::math::Instructions;
use crate::arch::memory::Word;
use crate::arch::stay_rolled;
use crate::arch::warp::{WARP, lane_id, warp_shuffle_idx};
use crate::layout::team::Team;
use crate::layout::view::{SharedView, strided};
use crate::number::{Number, Real};

/// `start`, `start + step` and so on below `end`, in a loop that ptxas leaves rolled.
fn rolled(start: u32, end: u32, step: u32) -> impl Iterator<Item = u32> {
    strided(start, end, step).inspect(|_| stay_rolled())
}

/// A team's table in shared memory. Word k holds the exponent of column k, and the scale of row k.
///
/// With an `n` of 0, nothing is scaled, and the team only keeps its warp in step.
pub struct Equilibration<L> {
    table: u32,
    n: u32,
    range: SafeRange,
    team: PhantomData<L>,
}

impl<L: Team> Equilibration<L> {
    /// The whole warp must call this together.
    pub fn new(table: u32, n: u32, range: SafeRange) -> Self {
        // What follows from a shuffle cannot be computed early, and held in the registers of the fast path.
        let late = |value: u32| warp_shuffle_idx(value, lane_id(), WARP);
        let range =
            SafeRange { floor: late(range.floor as u32) as i32, ceiling: late(range.ceiling as u32) as i32 };
        Self { table: late(table), n: late(n), range, team: PhantomData }
    }

    /// Fills the table from a matrix, and tells whether that is finite.
    pub fn measure<T: Number>(&self, a: impl Fn(u32, u32) -> T) -> bool {
        let exponent_at = |i, j| a(i, j).exponent();
        let mut finite = true;
        for j in self.own() {
            let largest = self.all().map(|i| exponent_at(i, j)).fold(ZERO_EXPONENT, i32::max);
            finite &= largest != INFINITE_EXPONENT;
            (largest as u16).store_shared(self.table + 4 * j);
        }
        L::sync();
        for i in self.own() {
            let relative = self.all().map(|j| exponent_at(i, j) - self.column_exponent(j));
            let scale_exponent = self.range.scale_exponent(relative.fold(ZERO_EXPONENT, i32::max));
            (scale_exponent as u16).store_shared(self.table + 4 * i + 2);
        }
        L::sync();
        !L::any(!finite)
    }

    /// Writes the scaled `a` to `target`, which may be where it lies.
    pub fn apply<T: Number>(&self, a: impl Fn(u32, u32) -> T, target: SharedView) {
        for j in self.own() {
            for i in self.all() {
                target.set(i, j, a(i, j).scalbn(self.row(i) + self.column(j)));
            }
        }
        L::sync();
    }

    /// Makes the inverse of A times 2 to the `lift` of the scaled matrix's. It tells whether this lane's columns fit.
    pub fn undo_in_inverse<T: Number>(&self, y: SharedView, lift: i32) -> bool {
        let mut fits = true;
        for j in self.own() {
            for i in self.all() {
                let value = y.get::<T>(i, j).scalbn(self.column(i) + self.row(j) - lift);
                y.set(i, j, value);
                fits &= value.is_below(T::overflow(y.format));
            }
        }
        L::sync();
        fits
    }

    /// The largest mean magnitude among this lane's columns of `a`.
    pub fn largest_mean<T: Number>(&self, a: impl Fn(u32, u32) -> T) -> T::Real {
        let weight = T::Real::of_f32(self.n as f32).rough_reciprocal();
        let mean = |j| self.all().fold(T::Real::ZERO, |mean, i| a(i, j).modulus_times_plus(weight, mean));
        self.own().map(mean).fold(T::Real::ZERO, T::Real::larger)
    }

    /// Runs `body`, which uses the table's memory, while each lane keeps the words of its `R` rows.
    pub fn lend_table<const R: usize, V>(&self, body: impl FnOnce() -> V) -> V {
        let keeps = |r: usize| (L::column() == 0) & (L::dealt_row(r) < self.n);
        let address = |r: usize| self.table + 4 * L::dealt_row(r);
        let words: [u32; R] = array::from_fn(|r| if keeps(r) { u32::load_shared(address(r)) } else { 0 });
        L::sync();
        let result = body();
        (0..R).filter(|&r| keeps(r)).for_each(|r| words[r].store_shared(address(r)));
        L::sync();
        result
    }

    pub fn row(&self, i: u32) -> i32 {
        if i < self.n { (u16::load_shared(self.table + 4 * i + 2) as i16).into() } else { 0 }
    }

    pub fn column(&self, j: u32) -> i32 {
        if j < self.n { self.range.scale_exponent(self.column_exponent(j)) } else { 0 }
    }

    /// What every column is raised by, at least.
    pub fn common(&self) -> i32 {
        self.all().map(|j| self.column(j)).fold(i32::MAX, i32::min).max(0)
    }

    /// The determinant's scale.
    pub fn total(&self) -> i32 {
        self.all().map(|k| self.row(k) + self.column(k)).sum()
    }

    fn column_exponent(&self, j: u32) -> i32 {
        (u16::load_shared(self.table + 4 * j) as i16).into()
    }

    fn all(&self) -> impl Iterator<Item = u32> {
        rolled(0, self.n, 1)
    }

    /// This lane's share of the rows, or of the columns.
    fn own(&self) -> impl Iterator<Item = u32> {
        rolled(L::lane(), self.n, L::SIZE)
    }
}

/// Whether this lane's rows of a right-hand side are all below its safe range, and not all zero.
#[cfg(any(lu, delayed))]
pub fn is_small<T: Number, const H: usize>(b: [T; H]) -> bool {
    let largest = (1..H).fold(b[0].larger_part(), |largest, r| largest.larger(b[r].larger_part()));
    (largest
        < T::Real::of(crate::abi::scaling::power_of_two(SafeRange::with_headroom(T::FORMAT, 0).floor - 1)))
        & (largest != T::Real::ZERO)
}
