//! A X = B from the factors, a right-hand side to each column of lanes.

use core::array;
use core::ops::Range;

use super::{Attempt, Factors};
use crate::abi::scaling::{Band, ZERO_EXPONENT, exponent, power_of_two, shifted};
use crate::abi::{NOT_FINITE, SUCCESS, Strided};
use crate::algorithms::shifts::Shifts;
use crate::arch::opaque;
use crate::arch::warp::{warp_reduce, warp_vote_ballot};
use crate::layout::team::Team;
use crate::number::real::{Divisor, Real};

/// The right-hand sides and their solutions, of which a team takes a group of `L::ACROSS` at a time.
#[derive(Clone, Copy)]
struct Sides {
    b: Strided,
    x: Strided,
    n: u32,
    columns: u64,
    live: bool,
}

impl Sides {
    /// This lane's column of a group, and which of its rows exist.
    fn locate<L: Team, const R: usize>(self, group: u64) -> (u64, [bool; R]) {
        let j = group * u64::from(L::ACROSS) + u64::from(L::column());
        (j, array::from_fn(|r| self.live & (j < self.columns) & (L::dealt_row(r) < self.n)))
    }

    fn load<T: Real, L: Team, const R: usize>(self, group: u64, rows: [u32; R]) -> [T; R] {
        let (j, exists) = self.locate::<L, R>(group);
        // SAFETY: the caller of `solve` vouches for the elements that exist, and `rows` are below n.
        array::from_fn(|r| if exists[r] { unsafe { self.b.get(rows[r], j) } } else { T::ZERO })
    }

    fn store<T: Real, L: Team, const R: usize>(self, group: u64, values: [T; R]) {
        let (j, exists) = self.locate::<L, R>(group);
        // SAFETY: the caller of `solve` vouches for the elements that exist.
        (0..R).filter(|&r| exists[r]).for_each(|r| unsafe { self.x.set(L::dealt_row(r), j, values[r]) })
    }

    fn is_finite<T: Real, L: Team, const R: usize>(self, group: u64, values: [T; R]) -> bool {
        let (_, exists) = self.locate::<L, R>(group);
        (0..R).fold(true, |all, r| all & (!exists[r] | values[r].is_finite()))
    }
}

impl<T: Real, L: Team, const R: usize> Factors<T, L, R> {
    /// Writes X, and gives the status.
    ///
    /// # Safety
    ///
    /// If `live`, `b` and `x` must have n rows and `columns` columns.
    pub(super) unsafe fn solve(&self, b: Strided, x: Strided, columns: u64, live: bool) -> i32 {
        let (sides, groups) = (Sides { b, x, n: self.n, columns, live }, columns.div_ceil(L::ACROSS.into()));
        let rows: [u32; R] = array::from_fn(|r| self.pivot_row(L::dealt_row(r)));
        let small = T::of(power_of_two(Band::of_matrix(T::FORMAT).floor - 1));
        let (mut group, mut finite) = (0, true);
        while group < groups {
            let b: [T; R] = sides.load::<T, L, R>(group, rows);
            let largest = (1..R).fold(b[0].abs(), |largest, r| largest.larger(b[r].abs()));
            let needs_shifts = (largest < small) & (largest != T::ZERO) | (self.attempt != Attempt::Plain);
            let x = self.substitute(rows, b);
            let fits = sides.is_finite::<T, L, R>(group, x);
            if !Self::ELIMINATES {
                finite &= fits;
            } else if warp_vote_ballot((needs_shifts | !fits) & (self.status == SUCCESS)) != 0 {
                break;
            }
            sides.store::<T, L, R>(group, x);
            group += 1;
        }
        if Self::ELIMINATES && group < groups {
            // With n hidden, the loop above does not share its addresses with this one.
            let n = opaque(self.n);
            finite = Self { n, ..*self }.solve_shifted(Sides { n, ..sides }, group..groups);
        }
        let status = if L::any(!finite) && self.status == SUCCESS { NOT_FINITE } else { self.status };
        if status != SUCCESS {
            (0..groups).for_each(|group| sides.store::<T, L, R>(group, [T::NAN; R]));
        }
        status
    }

    /// Writes the solutions of `groups`, and tells whether this lane's parts are finite.
    ///
    /// A right-hand side is shifted down only once it has overflowed. One that needs no shift gets none,
    /// and so the bits that it would get in other company.
    fn solve_shifted(&self, sides: Sides, groups: Range<u64>) -> bool {
        let (shifts, mut finite) = (self.shifts(), true);
        let (mut group, mut again, mut overflowed) = (groups.start, false, false);
        while group < groups.end {
            let rows: [u32; R] = array::from_fn(|r| self.pivot_row(L::dealt_row(r)));
            let band =
                if overflowed { Band::after_overflow(T::FORMAT) } else { Band::with_room(T::FORMAT, 0) };
            let (b, shift) =
                Self::shift_right_hand_side(&shifts, rows, sides.load::<T, L, R>(group, rows), band);
            let x = self.substitute(rows, b);
            let fits = sides.is_finite::<T, L, R>(group, x);
            overflowed = (warp_reduce(u32::from(!fits), L::DOWN, u32::max) != 0) & !again;
            again = warp_vote_ballot(overflowed) != 0;
            if !again {
                let x =
                    array::from_fn(|r| T::of(shifted(x[r].to_f64(), shifts.column(L::dealt_row(r)) - shift)));
                finite &= sides.is_finite::<T, L, R>(group, x);
                sides.store::<T, L, R>(group, x);
                group += 1;
            }
        }
        finite
    }

    /// `b` with the shifts of A's rows, and with a shift of its own into `band`, which it also gives.
    fn shift_right_hand_side(shifts: &Shifts<L>, rows: [u32; R], b: [T; R], band: Band) -> ([T; R], i32) {
        let row_shifts: [i32; R] = array::from_fn(|r| shifts.row(rows[r]));
        let own = (0..R).map(|r| exponent(b[r].to_f64()) + row_shifts[r]).fold(ZERO_EXPONENT, i32::max);
        let shift =
            band.shift(warp_reduce(own as u32, L::DOWN, |a, b| (a as i32).max(b as i32) as u32) as i32);
        (array::from_fn(|r| T::of(shifted(b[r].to_f64(), row_shifts[r] + shift))), shift)
    }

    /// U⁻¹ L⁻¹ x, for a vector dealt out down a column of lanes. `rows` are its rows of the image.
    fn substitute(&self, rows: [u32; R], mut x: [T; R]) -> [T; R] {
        let steps = |register: usize| register as u32 * L::DOWN..self.n.min((register as u32 + 1) * L::DOWN);
        let subtract = |x: &mut [T; R], r: usize, k: u32, x_k: T| {
            x[r] = (-self.image.get::<T>(rows[r], k)).fma(x_k, x[r])
        };
        for register in 0..R {
            for k in steps(register) {
                let x_k = L::from_row(x[register], k);
                for r in 0..R {
                    if r > register || (r == register && L::dealt_row(r) > k) {
                        subtract(&mut x, r, k, x_k);
                    }
                }
            }
        }
        for register in (0..R).rev() {
            let diagonal =
                Divisor::new(self.image.get(rows[register], L::dealt_row(register).min(self.n - 1)));
            for k in steps(register).rev() {
                let x_k = L::from_row(diagonal.divide(x[register]), k);
                for r in 0..R {
                    if r < register || (r == register && L::dealt_row(r) < k) {
                        subtract(&mut x, r, k, x_k);
                    }
                }
                x[register] = if L::dealt_row(register) == k { x_k } else { x[register] };
            }
        }
        x
    }
}
