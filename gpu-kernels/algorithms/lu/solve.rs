//! A X = B from the factors: LAPACK's `getrs`.
//!
//! Many right-hand sides go a tile at a time. The rest, and any that need scales, go one to each
//! column of lanes.

use core::array;

use super::columns::Columns;
use super::equilibration::{Equilibration, is_small};
use super::factors::Factors;
use super::growth::unshuffle_column;
use crate::abi::scaling::{SafeRange, ZERO_EXPONENT};
use crate::abi::{NOT_FINITE, SUCCESS, Strided};
use crate::arch::warp::{warp_reduce, warp_vote_ballot};
use crate::layout::team::Team;
use crate::number::Number;

/// A tile takes as long as about this many turns of single columns.
const TURNS_A_TILE: u32 = 5;

/// One matrix's B and X, which may be the same memory.
#[derive(Clone, Copy)]
pub struct System {
    pub b: Strided,
    pub x: Strided,
    pub columns: u64,
}

impl<T: Number, L: Team, const R: usize> Factors<T, L, R> {
    /// Solves for the first columns, in tiles of `H` by `W` on the lanes regrouped as `K`. It gives how many.
    ///
    /// # Safety
    ///
    /// B and X must have A's rows and that many columns, and X must be an output.
    pub unsafe fn solve_tiles<K: Team, const H: usize, const W: usize>(&self, system: System) -> u64 {
        let (System { b, x, columns }, width) = (system, W as u32 * K::ACROSS);
        let mut done = 0;
        while columns - done > u64::from((width / 2).min(TURNS_A_TILE * L::ACROSS)) {
            let factors = self.afresh();
            let len = (columns - done).min(width.into()) as u32;
            let tile = Columns::<K, W>::new::<T>(b.from(0, 0, done), x.from(0, 0, done), len);
            let sources = factors.source_rows::<K, H>();
            // SAFETY: the rows are A's, and B has that many columns left.
            let sides: [[T; W]; H] = unsafe { tile.load(sources) };
            let has_small =
                (0..W).fold(false, |any, w| any | is_small::<T, H>(array::from_fn(|r| sides[r][w])));
            // The vote keeps that test here, where it needs no copy of B.
            let has_small = warp_vote_ballot(has_small) != 0;
            let values = factors.substitute::<K, H, W>(sources, sides);
            // Whatever is not finite has reached the first row.
            let finite = (0..W).fold(true, |all, w| all & values[0][w].is_finite()) | (K::row() > 0);
            if warp_vote_ballot(L::any(factors.doubts(has_small, finite))) != 0 {
                break;
            }
            let factors = self.afresh();
            // SAFETY: X has these columns, and A's rows.
            unsafe { tile.store(values, factors.rows, factors.live) };
            done += u64::from(len);
        }
        done
    }

    /// Solves for the columns from `first` on, and gives the status. A failure fills all of X with NaN.
    ///
    /// # Safety
    ///
    /// B and X must have A's rows and that many columns, and X must be an output.
    pub unsafe fn solve_columns(&self, System { b, x, columns }: System, first: u64) -> i32 {
        let for_each_column = |first: u64, body: &mut dyn FnMut(u64, [bool; R])| {
            let mut j = first + u64::from(L::column());
            while warp_vote_ballot(j < columns) != 0 {
                body(j, array::from_fn(|r| self.live & (j < columns) & (L::dealt_row(r) < self.rows)));
                j += u64::from(L::ACROSS);
            }
        };
        let store = |j: u64, exists: [bool; R], values: [T; R]| {
            // SAFETY: each access is to an element that exists.
            (0..R).filter(|&r| exists[r]).for_each(|r| unsafe { x.set(L::dealt_row(r), j, values[r]) })
        };

        let mut finite = true;
        for_each_column(first, &mut |j, exists| {
            // Read in the loop, since all that follows from it would otherwise wait in registers.
            let sources = self.source_rows::<L, R>();
            // SAFETY: each access is to an element that exists.
            let load = |r: usize| if exists[r] { unsafe { b.get(sources[r], j) } } else { T::ZERO };
            let (values, fits) = self.solve_column(sources, || array::from_fn(load));
            finite &= fits;
            store(j, exists, values);
        });
        if Self::CAN_GROW && warp_vote_ballot(self.is_shuffled()) != 0 {
            L::sync();
            let mut j = u64::from(L::lane());
            while j < columns && self.live && self.is_shuffled() {
                // SAFETY: the column is one of X, and now this lane's alone.
                unsafe { unshuffle_column::<T>(self.rows, |i| x.get(i, j), |i, value| x.set(i, j, value)) };
                j += u64::from(L::SIZE);
            }
        }
        let status = if L::any(!finite) && self.status == SUCCESS { NOT_FINITE } else { self.status };
        if warp_vote_ballot(status != SUCCESS) != 0 {
            // Other lanes may have written these elements in a tile.
            L::sync();
            let failed = |exists: bool| exists & (status != SUCCESS);
            for_each_column(0, &mut |j, exists| store(j, exists.map(failed), [T::NAN; R]));
        }
        status
    }

    /// The solution for the right-hand side that `load` gives, and whether this lane's part is finite.
    fn solve_column(&self, sources: [u32; R], load: impl Fn() -> [T; R]) -> ([T; R], bool) {
        let substitute = |b: [T; R]| self.substitute::<L, R, 1>(sources, b.map(|b| [b])).map(|[x]| x);
        let b = load();
        let (has_small, x) = (is_small(b), substitute(b));
        if !Self::ELIMINATES {
            return (x, self.is_finite::<L, R>(x));
        }
        if warp_vote_ballot(self.doubts(has_small, self.is_finite::<L, R>(x))) == 0 {
            return (x, true);
        }

        // The warp's other columns get no scales, and so the same bits again.
        let (scales, mut range, mut lowered) = (self.scales(), SafeRange::with_headroom(T::FORMAT, 0), false);
        loop {
            let (b, scale_exponent) = Self::scale_right_hand_side(&scales, sources, load(), range);
            let x = substitute(b);
            let overflowed = warp_reduce(u32::from(!self.is_finite::<L, R>(x)), L::DOWN, u32::max) != 0;
            if lowered || warp_vote_ballot(overflowed) == 0 {
                let x = array::from_fn(|r| x[r].scalbn(scales.column(L::dealt_row(r)) - scale_exponent));
                return (x, self.is_finite::<L, R>(x));
            }
            (range, lowered) = (if overflowed { SafeRange::after_overflow(T::FORMAT) } else { range }, true);
        }
    }

    /// Whether a solution found without scales must be found again with them.
    fn doubts(&self, has_small: bool, finite: bool) -> bool {
        (has_small | !finite | self.is_scaled()) & (self.status == SUCCESS)
    }

    /// Whether this lane's rows of a column are finite, padding aside.
    fn is_finite<K: Team, const H: usize>(&self, x: [T; H]) -> bool {
        (0..H).fold(true, |all, r| all & ((K::dealt_row(r) >= self.rows) | x[r].is_finite()))
    }

    /// `b` with the scales of A's rows, and with a scale of its own into `range`, which it also gives.
    fn scale_right_hand_side(
        scales: &Equilibration<L>,
        sources: [u32; R],
        b: [T; R],
        range: SafeRange,
    ) -> ([T; R], i32) {
        let row_scales: [i32; R] = array::from_fn(|r| scales.row(sources[r]));
        let own = (0..R).map(|r| b[r].exponent() + row_scales[r]).fold(ZERO_EXPONENT, i32::max);
        let scale_exponent = range
            .scale_exponent(warp_reduce(own as u32, L::DOWN, |a, b| (a as i32).max(b as i32) as u32) as i32);
        (array::from_fn(|r| b[r].scalbn(row_scales[r] + scale_exponent)), scale_exponent)
    }
}
