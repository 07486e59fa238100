//! Right-looking LU in registers, as in LAPACK's `getf2`. Rows never move, and each finished column goes to shared memory.

use core::array;

use super::factors::Factors;
use super::growth::bound;
use super::pivot::{Pivot, Pivoting};
use crate::arch::warp::{WARP, warp_vote_ballot};
use crate::layout::team::Team;
use crate::layout::tile::ShrinkingTile;
use crate::layout::view::SharedView;
use crate::number::{Number, Real};

/// The pivot of a wide matrix's last columns, for which no row is left.
const NO_ROW: u32 = 128;

/// What an elimination saw of its elements.
pub struct Magnitudes {
    /// One of A's was large, or NaN.
    pub has_large: bool,
    /// One of U's passed the limit on growth, among the columns of its lanes.
    pub has_grown: bool,
}

impl<T: Number, L: Team, const R: usize> Factors<T, L, R> {
    /// Replaces the view `a` by its factors.
    pub fn eliminate<const C: usize>(&self, a: SharedView) -> Magnitudes {
        let mut tile = ShrinkingTile::<T, L, R, C>::load(a, self.rows, self.columns);
        let mut pivoting = Pivoting::<L, R>::new(self.rows);
        let largest = if Self::CAN_GROW { tile.peak().over(L::DOWN) } else { tile.peak() }.get();
        let has_large = L::any(!largest.is_below(T::Real::LARGE));
        let (bound, mut is_bounded) = (bound(largest, self.rows), true);
        L::sync();
        ShrinkingTile::<T, L, R, C>::for_each_column(self.columns, |k, width| {
            let holds = ShrinkingTile::<T, L, R, C>::holds_column(k);
            let (mut i, mut multipliers) = (NO_ROW, [T::ZERO; R]);
            if L::IN_ONE_WARP || warp_vote_ballot(holds) != 0 {
                // The search spans the warp, so any other columns in it count as zeros.
                let column = tile.first_column().map(|v| if holds || L::DOWN == WARP { v } else { T::ZERO });
                (0..R).for_each(|r| is_bounded &= column[r].is_below(bound));
                let Pivot { row, quotients } =
                    pivoting.choose_and_divide(column, |row| if k < self.rows { row } else { NO_ROW });
                i = row;
                pivoting.retire(i, k);
                multipliers = Self::in_candidates(&pivoting, quotients, [T::ZERO; R]);
                self.keep_column(k, i, Self::in_candidates(&pivoting, quotients, column), holds);
            }
            if L::ACROSS > 1 {
                L::sync();
                let exists = |r: usize| L::dealt_row(r) < self.rows;
                let kept: [T; R] =
                    array::from_fn(|r| if exists(r) { self.get(L::dealt_row(r), k) } else { T::ZERO });
                if !L::IN_ONE_WARP {
                    i = self.order().source(k);
                    pivoting.retire(i, k);
                }
                multipliers = Self::in_candidates(&pivoting, kept, [T::ZERO; R]);
            }
            tile.eliminate(k, width, i, multipliers, Self::IS_TINY);
        });
        L::sync();
        if self.rows > self.columns {
            self.order_the_rest(&pivoting);
        }
        Magnitudes { has_large, has_grown: Self::CAN_GROW && L::any(!is_bounded & bound.is_finite()) }
    }

    /// Records column `k` of L and U, and that row `i` was its pivot, if this lane `holds` that column.
    fn keep_column(&self, k: u32, i: u32, column: [T; R], holds: bool) {
        for r in 0..R {
            if self.live & holds & (L::dealt_row(r) < self.rows) {
                column[r].store_shared(self.at(L::dealt_row(r), k));
            }
        }
        if holds & (L::row() == 0) {
            self.order().set_source(k, i);
        }
    }

    /// Places the rows of a tall matrix that were never pivots, where LAPACK's exchanges leave them.
    fn order_the_rest(&self, pivoting: &Pivoting<L, R>) {
        for r in 0..R {
            if (L::column() == 0) & pivoting.is_candidate(r) {
                self.order().set_source(
                    self.order().place_before_step(L::dealt_row(r), self.columns),
                    L::dealt_row(r),
                );
            }
        }
        L::sync();
    }

    /// `values` in the rows that have not been pivots, and `others` in the rest.
    fn in_candidates(pivoting: &Pivoting<L, R>, values: [T; R], others: [T; R]) -> [T; R] {
        array::from_fn(|r| if pivoting.is_candidate(r) { values[r] } else { others[r] })
    }
}
