//! One pass over the matrix. For each panel, threads factor its rows, then exchange and substitute in each
//! column, and then update the rest.

use core::array;
use core::cmp::Ordering;

use crate::arch::memory::{Chunk, Word};
use crate::arch::shared::dynamic_shared_mem;
use crate::arch::warp::{WARP, lane_id, warp_reduce_max, warp_vote_ballot};
use crate::arch::{choose, stay_rolled};
use crate::layout::delayed::{Delayed, Patch, Product, subtract_product};
use crate::layout::line::load_line;
use crate::layout::team::Team;
use crate::layout::view::strided;
use crate::number::{Divisor, Number, Real, chunk_of};

/// What an elimination leaves in the work matrix.
#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    /// L and U, as LAPACK has them.
    Factors,
    /// U, and L without the exchanges of later panels.
    Upper,
    /// The inverse of P A, with each row times its pivot. Steps also clear the rows above them, and each finished
    /// column gives way to the identity's.
    Inverse,
}

/// The columns from `first` on, of which so many are `steps`.
#[derive(Clone, Copy)]
struct Panel {
    first: u32,
    steps: u32,
    is_jordan: bool,
}

/// Up to so many rows, the pivots are just those of the kernels that hold a matrix in registers.
const ROWS_IN_REGISTERS: u32 = 128;

/// What orders sizes by their top bits, with NaN the largest. Small ones are boosted, so that subnormals keep their digits.
fn key<T: Real>(size: T) -> u32 {
    (size * T::BOOST).high_bits().min(T::BOOST.high_bits()) + size.high_bits().max(T::ONE.high_bits())
}

/// How a row breaks near ties, in the low bits of its key. The first row wins.
#[derive(Clone, Copy)]
struct Rank {
    bits: u32,
    own: u32,
    /// Those of the bits that also count between warps.
    between_warps: u32,
}

impl Rank {
    /// Few rows count in A's order, and more by their threads, which leaves the size more digits.
    fn new(rows: u32, source: u32) -> Self {
        let (bits, number) =
            if rows <= ROWS_IN_REGISTERS { (ROWS_IN_REGISTERS - 1, source) } else { (WARP - 1, lane_id()) };
        Self { bits, own: !number & bits, between_warps: if rows <= ROWS_IN_REGISTERS { bits } else { 0 } }
    }
}

impl<T: Number, L: Team, P: Patch<T>, const W: usize, const ON_CHIP: bool> Delayed<T, L, P, W, ON_CHIP> {
    /// Fills the tables, and tells whether U stayed below `bound`.
    pub(super) fn eliminate(&self, form: Form, bound: T::Real) -> bool {
        let (rows, is_jordan, mut is_bounded) = (self.work.rows, form == Form::Inverse, true);
        Self::order().set_source(L::lane(), L::lane());
        for first in strided(0, self.steps(), Self::WIDTH) {
            stay_rolled();
            let panel = Panel { first, steps: (self.steps() - first).min(Self::WIDTH), is_jordan };
            let mut watch = |in_u: T| is_bounded &= in_u.is_below(bound);
            self.factor_panel(panel, &mut watch);
            L::sync();
            let j = L::lane() + if form == Form::Upper { first } else { 0 };
            if j < self.work.padded_columns() {
                self.advance_column(panel, j, &mut watch);
            }
            L::sync();
            let corner = if is_jordan { 0 } else { first + Self::WIDTH };
            let (left, right, goes_up) = (self.left, self.right, Self::goes_up(first));
            let product = Product { left, right, steps: panel.steps, is_hermitian: false, goes_up };
            subtract_product::<T, L, P, W, ON_CHIP>(self.work, corner..rows, corner, product);
            L::sync();
        }
        !L::any(!is_bounded)
    }

    /// LAPACK's `getf2`, a thread a row. A row stays in its thread, which follows the place that exchanges give it.
    fn factor_panel(&self, Panel { first, steps, is_jordan }: Panel, mut watch: impl FnMut(T)) {
        let (rows, top) = (self.work.rows, if is_jordan { 0 } else { first });
        let (row, warps) = (top + L::lane(), (rows - top).div_ceil(WARP));
        let (exists, has_rows) = (row < rows, self.warp < warps);
        let mut values = self.work.line::<W>(row, first);
        let source = if row < L::SIZE { Self::order().source(row) } else { row };
        let rank = Rank::new(rows, source);
        // Places count from the panel's first row, and so a candidate's is the step's or a later one.
        let mut place = if exists { row as i32 - first as i32 } else { i32::MIN };
        if (warps..Self::KEYS_BYTES / 4).contains(&L::lane()) {
            (0..2).for_each(|step| 0u32.store_shared(Self::keys(step) + 4 * L::lane()));
        }
        if has_rows {
            self.offer(0, values, place, rank);
        }
        for step in 0..W {
            let k = step as i32;
            if step as u32 >= steps {
                break;
            }
            L::sync();
            if has_rows {
                let (slot, best) = Self::best_slot(step, row);
                let in_u: [T; W] = load_line(slot, |c| c >= step);
                let exchanged = i32::load_shared(slot + Self::WIDTH * T::BYTES);
                watch(T::load_shared(
                    slot + (lane_id() % Self::WIDTH * T::BYTES).max(step as u32 * T::BYTES),
                ));
                let (pivot, is_pivot) = (in_u[step], place == exchanged);
                place = if place == k { exchanged } else { place };
                if is_pivot {
                    place = k;
                    (first + exchanged as u32).store_shared(Self::exchange_at(first) + 4 * step as u32);
                    pivot.store_shared(Self::pivot_at(first) + step as u32 * T::BYTES);
                }
                // Below a zero pivot all is zero, and stays so.
                let is_cleared = if is_jordan { !is_pivot } else { place > k };
                // The key comes sooner than the pivot.
                let is_tiny = best < key(T::Real::TINY * T::Real::BOOST);
                let divisor = Divisor::knowing(pivot, is_tiny, best >= key(T::Real::HUGE));
                let quotient = divisor.divide(values[step]);
                let multiplier = choose(is_cleared & (pivot != T::ZERO), quotient, T::ZERO);
                values = array::from_fn(|c| match c.cmp(&step) {
                    Ordering::Less => values[c],
                    Ordering::Equal => {
                        if is_jordan {
                            multiplier
                        } else {
                            choose(is_cleared, multiplier, values[c])
                        }
                    }
                    Ordering::Greater => multiplier.negated().fma(in_u[c], values[c]),
                });
                if step + 1 < W {
                    self.offer(step + 1, values, place, rank);
                }
            }
        }

        let place = if exists { first.wrapping_add_signed(place) } else { row };
        if has_rows & (row < rows.next_multiple_of(WARP)) {
            self.left.set(place, values);
            let unit = |c: usize| if place == first + c as u32 { T::ONE } else { T::ZERO };
            self.work.set_line(row, first, if is_jordan { array::from_fn(unit) } else { values });
            Self::order().set_source(place, source);
            let (is_in_panel, row_or_last) =
                (|i: u32| i.wrapping_sub(first) < Self::WIDTH, row.min(rows - 1));
            if is_in_panel(place) {
                row_or_last.store_shared(Self::arrivals() + 4 * (place - first));
            }
            if is_in_panel(row) {
                let target = if is_in_panel(place) { row_or_last } else { place };
                target.store_shared(Self::departures() + 4 * (row - first));
            }
        }
    }

    /// For each of the panel's top rows, the row that comes to it.
    fn arrivals() -> u32 {
        dynamic_shared_mem() + Self::MOVES
    }

    /// For each of them, the row further down that it goes to, or else its own number.
    fn departures() -> u32 {
        Self::arrivals() + 4 * Self::WIDTH
    }

    fn keys(step: usize) -> u32 {
        dynamic_shared_mem() + step as u32 % 2 * Self::STEP_BYTES
    }

    fn slot(step: usize, warp: u32) -> u32 {
        Self::keys(step) + Self::KEYS_BYTES + warp * Self::SLOT_BYTES
    }

    /// The warp puts forward its best candidate for a step's pivot, with the rest of its row and its place.
    fn offer(&self, step: usize, values: [T; W], place: i32, rank: Rank) {
        let size = key(values[step].size()) & if place >= step as i32 { !rank.bits } else { 0 };
        // Only a candidate is sure of a rank of its own, but a warp with none still needs a lane to say so.
        let own = size | if place >= step as i32 { rank.own } else { lane_id() };
        if own == warp_reduce_max(own) {
            let (slot, each) = (Self::slot(step, self.warp), T::IN_A_CHUNK);
            (size | own & rank.between_warps).store_shared(Self::keys(step) + 4 * self.warp);
            for index in 0..W / each {
                if index >= step / each {
                    chunk_of(|c| values[index * each + c]).store_shared(slot + index as u32 * Chunk::BYTES);
                }
            }
            place.store_shared(slot + Self::WIDTH * T::BYTES);
        }
    }

    /// The slot of the first warp with the largest key, and that key.
    fn best_slot(step: usize, row: u32) -> (u32, u32) {
        if Self::KEYS_BYTES > Chunk::BYTES {
            let own = u32::load_shared(Self::keys(step) + 4 * lane_id().min(Self::WARPS - 1));
            let best = warp_reduce_max(own);
            return (Self::slot(step, warp_vote_ballot(own == best).trailing_zeros()), best);
        }
        // It adds zero, but keeps ptxas from the uniform registers, whose arithmetic takes far longer.
        let keys = Chunk::load_shared(Self::keys(step) + (row >> 31 << 4));
        let best = (1..Self::WARPS as usize).fold(keys[0], |best, warp| best.max(keys[warp % keys.len()]));
        let earlier = |later: u32, warp: u32| {
            choose(keys[warp as usize % keys.len()] == best, Self::slot(step, warp), later)
        };
        ((0..Self::WARPS - 1).rfold(Self::slot(step, Self::WARPS - 1), earlier), best)
    }

    /// Makes the panel's exchanges in column `j` (`laswp`), and brings each pivot's row to its own step (`trsm`).
    fn advance_column(&self, Panel { first, is_jordan, .. }: Panel, j: u32, mut watch: impl FnMut(T)) {
        /// The rows whose loads are in flight together.
        const ABREAST: usize = 8;
        let rows_in = |table: u32, group: usize| {
            load_line::<f32, ABREAST>(table + 4 * (group * ABREAST) as u32, |_| true).map(f32::to_bits)
        };
        let mut column = [T::ZERO; W];
        for group in 0..W / ABREAST {
            let arrivals = rows_in(Self::arrivals(), group);
            (0..ABREAST)
                .for_each(|index| column[group * ABREAST + index] = self.work.get(arrivals[index], j));
        }
        for group in 0..W / ABREAST {
            let top = |index: usize| (first + (group * ABREAST + index) as u32).min(self.work.rows - 1);
            let leaving: [T; ABREAST] = array::from_fn(|index| self.work.get(top(index), j));
            let departures = rows_in(Self::departures(), group);
            (0..ABREAST).for_each(|index| self.work.set(departures[index], j, leaving[index]));
        }
        // Gauss-Jordan updates these rows with all the others.
        if is_jordan {
            self.work.set_column(first, j, column);
        }
        let is_later = j >= first + Self::WIDTH;
        if is_jordan | is_later {
            column = self.substitute::<false>(first, column);
            self.right.set(j, column);
        }
        if is_later {
            (0..W).for_each(|step| watch(column[step]));
        }
        if !is_jordan {
            self.work.set_column(first, j, column);
        }
    }

    /// Solves with the triangle that the left buffer has from row `first` on: a unit lower one or, `BACKWARD`,
    /// one of U's. Going backward, the buffer has its steps from the last to the first.
    pub(super) fn substitute<const BACKWARD: bool>(&self, first: u32, mut x: [T; W]) -> [T; W] {
        for step in 0..W {
            let k = if BACKWARD { W - 1 - step } else { step };
            let is_pending = |i: usize| if BACKWARD { i < k } else { i > k };
            if BACKWARD {
                x[k] = Divisor::new(Self::pivot((first + k as u32).min(self.work.rows - 1))).divide(x[k]);
            }
            let factors: [T; W] = load_line(self.left.address(step as u32, first), is_pending);
            x = array::from_fn(|i| if is_pending(i) { factors[i].negated().fma(x[k], x[i]) } else { x[i] });
        }
        x
    }
}
