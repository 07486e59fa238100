//! A X = B from the factors in the work matrix: LAPACK's `getrs`.
//!
//! Many right-hand sides take the factors' panels as the matrix itself did. A single one, and any that needs
//! scales, has a thread for each row. The bits are the same.

use core::array;

use super::attempts::Outcome;
use crate::abi::delayed::{SidesRoom, pitch_on_chip};
use crate::abi::scaling::{SafeRange, ZERO_EXPONENT};
use crate::abi::{NOT_FINITE, SUCCESS, Strided};
use crate::algorithms::lu::attempt::Attempt;
use crate::algorithms::lu::equilibration::is_small;
use crate::algorithms::lu::growth::unshuffle_column;
use crate::arch::shared::dynamic_shared_mem;
use crate::arch::warp::{WARP, warp_shuffle_idx};
use crate::arch::{choose, stay_rolled};
use crate::layout::delayed::{Delayed, Patch, Product, WorkMatrix, subtract_product};
use crate::layout::line::load_line;
use crate::layout::team::Team;
use crate::layout::view::strided;
use crate::number::{Divisor, Number};

/// Each `unsafe fn` needs B and X, which may be the same memory, to have A's rows and the columns that it is given.
impl<T: Number, L: Team, P: Patch<T>, const W: usize, const ON_CHIP: bool> Delayed<T, L, P, W, ON_CHIP> {
    /// It gives the status, and a failure fills X with NaN. Shared memory may have `room` for many right-hand sides.
    pub unsafe fn solve(
        &self,
        outcome: Outcome,
        [b, x]: [Strided; 2],
        columns: u64,
        room: Option<SidesRoom>,
    ) -> i32 {
        let (Outcome { attempt, mut status }, i, mut done) = (outcome, L::lane(), 0);
        // SAFETY: the columns are below `columns`, and barriers lie between different threads' accesses to X.
        unsafe {
            while done < columns && status == SUCCESS {
                stay_rolled();
                let len = (columns - done).min(room.map_or(1, |room| room.columns).into()) as u32;
                let rest = |j: u32| [b, x].map(|operand| operand.from(0, 0, done + u64::from(j)));
                let is_solved = attempt == Attempt::Plain
                    && room.is_some_and(|room| self.solve_together(rest(0), len, room));
                for j in 0..if is_solved { 0 } else { len } {
                    stay_rolled();
                    status = if self.solve_alone(attempt, rest(j)) { status } else { NOT_FINITE };
                }
                done += u64::from(len);
            }
            L::sync();
            let mut j = u64::from(i);
            while j < columns && (status != SUCCESS || attempt == Attempt::Shuffled) {
                stay_rolled();
                if status == SUCCESS {
                    unshuffle_column::<T>(self.work.rows, |i| x.get(i, j), |i, value| x.set(i, j, value));
                } else {
                    for i in 0..self.work.rows {
                        stay_rolled();
                        x.set(i, j, T::NAN);
                    }
                }
                j += u64::from(L::SIZE);
            }
        }
        status
    }

    /// Solves for one column, scaled into range, and tells whether the solution is finite.
    unsafe fn solve_alone(&self, attempt: Attempt, [b, x]: [Strided; 2]) -> bool {
        let (i, scales) = (L::lane(), self.scales(attempt));
        let (exists, source) = (i < self.work.rows, Self::order().source(i));
        // SAFETY: the row exists.
        let side: T = if exists { unsafe { b.get(source, 0u32) } } else { T::ZERO };
        let exponent = Self::largest((side.exponent() + scales.row(source)).max(ZERO_EXPONENT) as f32) as i32;
        let (mut range, mut is_lowered) = (SafeRange::with_headroom(T::FORMAT, 0), false);
        loop {
            stay_rolled();
            let scale_exponent = range.scale_exponent(exponent);
            let scaled = side.scalbn(scales.row(source) + scale_exponent);
            let solution = self.sweep_alone::<true>(self.sweep_alone::<false>(scaled));
            if is_lowered || !L::any(exists & !solution.is_finite()) {
                let solution = solution.scalbn(scales.column(i) - scale_exponent);
                if exists {
                    // SAFETY: the row exists, and the sweeps' barriers came after all loads of B.
                    unsafe { x.set(i, 0u32, solution) };
                }
                return !L::any(exists & !solution.is_finite());
            }
            (range, is_lowered) = (SafeRange::after_overflow(T::FORMAT), true);
        }
    }

    /// The first column of each panel, in the order of a sweep.
    fn panels<const BACKWARD: bool>(&self) -> impl Iterator<Item = u32> {
        let last = (self.work.rows - 1) / Self::WIDTH * Self::WIDTH;
        let firsts = strided(0, self.work.rows, Self::WIDTH).inspect(|_| stay_rolled());
        firsts.map(move |first| if BACKWARD { last - first } else { first })
    }

    /// L⁻¹ x or, `BACKWARD`, U⁻¹ x. One warp solves for a panel's rows, and the pending warps then take their share.
    fn sweep_alone<const BACKWARD: bool>(&self, mut x: T) -> T {
        let (i, n) = (L::lane(), self.work.rows);
        let diagonal = Divisor::new(Self::pivot(i.min(n - 1)));
        let solution = |x: T| if BACKWARD { choose(i < n, diagonal.divide(x), T::ZERO) } else { x };
        let in_order = |step: usize| if BACKWARD { W - 1 - step } else { step };
        for first in self.panels::<BACKWARD>() {
            let owner = first / WARP;
            let is_pending = if BACKWARD { self.warp < owner } else { self.warp > owner };
            let factors: [T; W] =
                self.work.line(if is_pending | (self.warp == owner) { i } else { n }, first);
            if self.warp == owner {
                for step in 0..W {
                    let k = first + in_order(step) as u32;
                    let known = warp_shuffle_idx(solution(x), k, WARP);
                    let updated = factors[in_order(step)].negated().fma(known, x);
                    x = choose(if BACKWARD { i < k } else { i > k }, updated, x);
                }
                if i.wrapping_sub(first) < Self::WIDTH {
                    x = solution(x);
                    x.store_shared(self.right.address(0, i));
                }
            }
            L::sync();
            if is_pending {
                let known: [T; W] = load_line(self.right.address(0, first), |_| true);
                x = (0..W).fold(x, |x, step| factors[in_order(step)].negated().fma(known[in_order(step)], x));
            }
        }
        L::sync();
        x
    }

    /// Solves for `len` columns in `room`, and tells whether they needed no scales. If they did, X is as it was.
    unsafe fn solve_together(&self, [b, x]: [Strided; 2], len: u32, room: SidesRoom) -> bool {
        let (pitch, mut is_doubtful) = (pitch_on_chip(T::FORMAT, room.columns), false);
        // SAFETY: the room has that shape, and so have B and X.
        unsafe {
            let sides = WorkMatrix::<T, true>::new(
                (dynamic_shared_mem() + room.offset).into(),
                pitch,
                self.work.rows,
                len,
            );
            sides.load::<L, false>(b, |i| Self::order().source(i), |value| is_doubtful |= is_small([value]));
            self.sweep_together::<false>(sides);
            self.sweep_together::<true>(sides);
            // Whatever is not finite has reached the first row.
            is_doubtful |= L::lane() < len && !sides.get::<T>(0, L::lane()).is_finite();
            if L::any(is_doubtful) {
                return false;
            }
            sides.store::<L, false>(x, true, None, |_, _, value| value);
        }
        L::sync();
        true
    }

    fn sweep_together<const BACKWARD: bool>(&self, sides: WorkMatrix<T, true>) {
        let (lane, n) = (L::lane(), self.work.rows);
        let in_order = |line: [T; W]| array::from_fn(|step| line[if BACKWARD { W - 1 - step } else { step }]);
        for first in self.panels::<BACKWARD>() {
            let end = first + Self::WIDTH;
            if if BACKWARD { lane < end } else { (first..n.next_multiple_of(WARP)).contains(&lane) } {
                self.left.set(lane, in_order(self.work.line(lane, first)));
            }
            L::sync();
            if lane < sides.padded_columns() {
                let element = |i: u32| choose(i < n, sides.get(i.min(n - 1), lane), T::ZERO);
                let column =
                    self.substitute::<BACKWARD>(first, array::from_fn(|k| element(first + k as u32)));
                sides.set_column(first, lane, column);
                self.right.set(lane, in_order(column));
            }
            L::sync();
            let product = Product {
                left: self.left,
                right: self.right,
                steps: Self::WIDTH,
                is_hermitian: false,
                goes_up: false,
            };
            subtract_product::<T, L, P::Small, W, true>(
                sides,
                if BACKWARD { 0..first } else { end..n },
                0,
                product,
            );
            L::sync();
        }
    }
}
