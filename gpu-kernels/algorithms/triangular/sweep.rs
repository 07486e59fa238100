//! One substitution, BLAS's `trsm`. A backward one is a forward one that counts its rows from the last.

use core::array;
use core::marker::PhantomData;
use core::ops::Range;

use super::order::Order;
use super::range::scales_into_range;
use crate::abi::substitution::{Half, Sweep};
use crate::abi::{Format, SUCCESS};
use crate::arch::opaque;
use crate::arch::warp::warp_reduce;
use crate::layout::team::Team;
use crate::layout::view::{SharedView, strided};
use crate::number::{Divisor, Number, Real};

/// A group of right-hand sides in a team's registers, in the order of the sweep.
///
/// Padding repeats the last row and the last column. Where the sweep asks for the conjugate of a
/// triangle, the right-hand sides are conjugated instead.
pub struct Sides<T: Number, L, const R: usize, const C: usize> {
    values: [[T; C]; R],
    /// What each column is multiplied by at the end.
    scales: [T::Real; C],
    n: u32,
    columns: Range<u32>,
    live: bool,
    team: PhantomData<L>,
}

impl<T: Number, L: Team, const R: usize, const C: usize> Sides<T, L, R, C> {
    /// Short steps go several to a turn of their loop, so that their loads overlap. Any beyond the last row
    /// repeat it, and change only padding.
    const STEPS_A_TURN: u32 = if C == 1 && L::DOWN >= 16 { 4 } else { 1 };

    /// For as many of `columns` as it holds.
    pub fn new(n: u32, columns: Range<u32>, live: bool) -> Self {
        Self { values: [[T::ZERO; C]; R], scales: [T::Real::ONE; C], n, columns, live, team: PhantomData }
    }

    /// The matrix's row that register row `r` holds.
    fn row(&self, r: usize, sweep: Sweep) -> u32 {
        let place = L::dealt_row(r).min(self.n - 1);
        if sweep.half == Half::Lower { place } else { self.n - 1 - place }
    }

    /// The addresses of this lane's rows, and the offsets of its columns.
    fn places(&self, view: SharedView, sweep: Sweep, order: Option<Order>) -> ([u32; R], [u32; C]) {
        let mut rows: [u32; R] = array::from_fn(|r| self.row(r, sweep));
        if let Some(order) = order {
            rows = rows.map(|i| order.source(i));
        }
        let columns = view.column_offsets(self.columns.start + L::column(), L::ACROSS, self.columns.end - 1);
        (rows.map(|i| opaque(view.row_address(i))), columns)
    }

    pub fn load(&mut self, view: SharedView, sweep: Sweep, order: Option<Order>) {
        let (rows, columns) = self.places(view, sweep, order);
        self.values = rows
            .map(|row| columns.map(|column| T::load_shared(row + column).conj_if(sweep.conjugated.is_set())));
    }

    /// Other lanes may still be loading before it, and may load after it.
    pub fn store(&self, view: SharedView, sweep: Sweep, order: Option<Order>) {
        let (rows, columns) = self.places(view, sweep, order);
        L::sync();
        for r in 0..R {
            for c in 0..C {
                if self.live
                    & (L::dealt_row(r) < self.n)
                    & (self.columns.start + L::dealt_column(c) < self.columns.end)
                {
                    self.values[r][c].conj_if(sweep.conjugated.is_set()).store_shared(rows[r] + columns[c]);
                }
            }
        }
        L::sync();
    }

    /// Scales a column that is near either end of the range, so that its sums keep their digits.
    pub fn bring_into_range(&mut self) {
        for c in 0..C {
            let own = (0..R).fold(0, |largest, r| largest.max(self.values[r][c].larger_part().high_bits()));
            let [there, back] = scales_into_range(warp_reduce(own, L::DOWN, u32::max));
            (0..R).for_each(|r| self.values[r][c] = self.values[r][c].times(there));
            self.scales[c] = back;
        }
    }

    /// Undoes that, and tells whether the whole group is finite.
    pub fn restore_range(&mut self) -> bool {
        let mut finite = true;
        for r in 0..R {
            self.values[r] = array::from_fn(|c| self.values[r][c].times(self.scales[c]));
            finite &=
                (L::dealt_row(r) >= self.n) | (0..C).fold(true, |all, c| all & self.values[r][c].is_finite());
        }
        !L::any(!finite)
    }

    /// Solves with a triangle of `a`, and gives the number of the first zero on its diagonal, if any.
    pub fn solve(&mut self, a: SharedView, sweep: Sweep) -> i32 {
        let (n, mirror) = (self.n, sweep.half == Half::Mirror);
        let rows: [u32; R] = array::from_fn(|r| self.row(r, sweep));
        let lines = rows.map(|i| opaque(if mirror { a.at(0, i) } else { a.row_address(i) }));
        let (mut column, mut first_zero) = (Column::first(a, n, sweep.half), 0);
        for current in 0..R {
            let first = current as u32 * L::DOWN;
            if first >= n {
                continue;
            }
            let diagonal = if sweep.unit { T::ONE } else { a.get(rows[current], rows[current]) };
            // The complement makes the first row's key the largest.
            first_zero = first_zero.max(if diagonal == T::ZERO { !rows[current] } else { 0 });
            // The rows are scaled once, rather than each quotient.
            let (scale, divisor) = Divisor::scale_apart(diagonal);
            self.values[current] = self.values[current].map(|value| value.times(scale));
            let mut step = |k: u32| {
                // Other lanes' rows make do with a quotient that may be an ulp off, which shortens the chain.
                let divide =
                    |value| if L::DOWN > 1 { divisor.estimate(value) } else { divisor.divide(value) };
                let x_k = self.values[current].map(|value| {
                    L::from_row(divide(value), if Self::STEPS_A_TURN == 1 { k } else { k.min(n - 1) })
                });
                for r in 0..R {
                    if r > current || (r == current && L::DOWN > 1) {
                        let element = T::load_shared(lines[r].wrapping_add(column.offset));
                        let l = if r > current { element } else { element.times(scale) };
                        // A factor of zero would carry NaN back to the rows that are solved.
                        let (is_pending, old) = (r > current || L::dealt_row(r) > k, self.values[r]);
                        let updated = |c| (-l).fma(x_k[c], old[c]);
                        // Selecting halves of an `f64` costs more than a branch.
                        if T::FORMAT != Format::F64 {
                            self.values[r] = array::from_fn(|c| if is_pending { updated(c) } else { old[c] });
                        } else if is_pending {
                            self.values[r] = array::from_fn(updated);
                        }
                    }
                }
                column.advance_if(Self::STEPS_A_TURN == 1 || k + 1 < n);
            };
            if L::DOWN == 1 {
                step(first);
            } else {
                for turn in strided(opaque(first), n.min(first + L::DOWN), Self::STEPS_A_TURN) {
                    (0..Self::STEPS_A_TURN).for_each(|k| step(turn + k));
                }
            }
            self.values[current] = self.values[current].map(|value| divisor.divide(value));
        }
        match warp_reduce(first_zero, L::DOWN, u32::max) {
            0 => SUCCESS,
            key => !key as i32 + 1,
        }
    }
}

/// What the step's column adds to the address of each lane's line of the triangle.
struct Column {
    offset: u32,
    stride: u32,
    /// The rows of a packed triangle get shorter from the last to the first.
    change: u32,
}

impl Column {
    fn first(a: SharedView, n: u32, half: Half) -> Self {
        let last = n - 1;
        let (offset, stride, change) = match half {
            Half::Lower => (0, a.column, 0),
            Half::Upper => (last * a.column, a.column.wrapping_neg(), 0),
            Half::Mirror if a.packed => {
                (a.row_address(last) - a.address, (last * a.column).wrapping_neg(), a.column)
            }
            Half::Mirror => (last * a.row, a.row.wrapping_neg(), 0),
        };
        Self { offset, stride, change }
    }

    fn advance_if(&mut self, wanted: bool) {
        self.offset = self.offset.wrapping_add(if wanted { self.stride } else { 0 });
        self.stride = self.stride.wrapping_add(self.change);
    }
}
