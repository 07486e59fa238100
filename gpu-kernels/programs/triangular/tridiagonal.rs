//! Tridiagonal systems, by elimination with partial pivoting, as in LAPACK's `gtsv`.
//!
//! A thread takes one right-hand side, and keeps each row of U with it in the workspace.

use core::array;
use core::marker::PhantomData;

use crate::Program;
use crate::abi::substitution::TridiagonalArgs;
use crate::abi::{Geometry, NOT_FINITE, SUCCESS, Strided};
use crate::arch::thread::index;
use crate::arch::warp::warp_shuffle_xor;
use crate::arch::{choose, stay_rolled};
use crate::layout::view::strided;
use crate::number::{Divisor, Number};

/// So many rows are loaded at once, as each step waits for the one before.
const TOGETHER: usize = 4;

/// Three neighbouring elements, and the right-hand side.
type Row<T> = [T; TridiagonalArgs::KEPT];

pub struct Tridiagonal<T>(PhantomData<T>);

/// One right-hand side of one system, with its place in the workspace.
struct Column<'a, T> {
    args: &'a TridiagonalArgs,
    m: u64,
    j: u32,
    element: PhantomData<T>,
}

impl<T: Number> Column<'_, T> {
    /// Row `i` of A, from its element left of the diagonal. Past the end it is zero.
    unsafe fn given(&self, i: u32) -> Row<T> {
        let TridiagonalArgs { n, sides, lower, diagonal, upper, b, .. } = *self.args;
        // SAFETY: each condition keeps within its operand.
        let get = |operand: Strided, exists: bool, i: u32, j: u32| unsafe {
            if exists { operand.holding(T::FORMAT).only(self.m).get(i, j) } else { T::ZERO }
        };
        [
            get(lower, i > 0 && i < n, 0, i.wrapping_sub(1)),
            get(diagonal, i < n, 0, i),
            get(upper, i + 1 < n, 0, i),
            get(b, i < n && self.j < sides, i, self.j),
        ]
    }

    /// Where element `place` of U's row `i` is kept. Neighbouring threads' are neighbours.
    fn kept(&self, i: u32, place: usize) -> u64 {
        let threads = self.args.count << self.args.log_lanes;
        let line = u64::from(i) * TridiagonalArgs::KEPT as u64 + place as u64;
        self.args.workspace + (line * threads + index()) * u64::from(T::BYTES)
    }

    /// Gives the status so far.
    unsafe fn eliminate(&self) -> i32 {
        // SAFETY: the system is one of the launch.
        let [_, d, u, y] = unsafe { self.given(0) };
        let (mut last, mut status) = ([d, u, T::ZERO, y], SUCCESS);
        for first in strided(0, self.args.n, TOGETHER as u32) {
            stay_rolled();
            // SAFETY: as above.
            let rows: [_; TOGETHER] = array::from_fn(|turn| unsafe { self.given(first + turn as u32 + 1) });
            for turn in 0..TOGETHER {
                let (i, next) = (first + turn as u32, rows[turn]);
                if i == self.args.n {
                    break;
                }
                let exchanges = next[0].size() > last[0].size();
                let pivot: Row<T> = array::from_fn(|place| choose(exchanges, next[place], last[place]));
                let other: Row<T> = array::from_fn(|place| choose(exchanges, last[place], next[place]));
                let is_finite = (0..next.len())
                    .fold(true, |all, place| all & last[place].is_finite() & next[place].is_finite());
                if status == SUCCESS && (!is_finite || pivot[0] == T::ZERO) {
                    status = if is_finite { i as i32 + 1 } else { NOT_FINITE };
                }
                let multiplier = -Divisor::new(pivot[0]).divide(other[0]);
                let [d, u, y] = [1, 2, 3].map(|place| multiplier.fma(pivot[place], other[place]));
                last = [d, u, T::ZERO, y];
                // SAFETY: the workspace has n rows for each thread of a system.
                (0..pivot.len()).for_each(|place| unsafe { pivot[place].store_global(self.kept(i, place)) });
            }
        }
        status
    }

    /// Writes the solution, and tells whether it is finite.
    unsafe fn substitute(&self) -> bool {
        let (n, mut later, mut is_finite) = (self.args.n, [T::ZERO; 2], true);
        for done in strided(0, n, TOGETHER as u32) {
            stay_rolled();
            let row = |turn: usize| (n - 1).saturating_sub(done + turn as u32);
            // SAFETY: the elimination has written these.
            let load = |turn| array::from_fn(|place| unsafe { T::load_global(self.kept(row(turn), place)) });
            let rows: [Row<T>; TOGETHER] = array::from_fn(load);
            for turn in 0..TOGETHER {
                if done + turn as u32 == n {
                    break;
                }
                let [d, u, fill, y] = rows[turn];
                let x = Divisor::new(d).divide((-u).fma(later[0], (-fill).fma(later[1], y)));
                (later, is_finite) = ([x, later[0]], is_finite & x.is_finite());
                // SAFETY: X has this row and column.
                unsafe { self.set(row(turn), x) };
            }
        }
        is_finite
    }

    unsafe fn set(&self, i: u32, x: T) {
        // SAFETY: the caller vouches for the element.
        unsafe { self.args.x.holding(T::FORMAT).only(self.m).set(i, self.j, x) }
    }
}

impl<T: Number> Program for Tridiagonal<T> {
    type Args = TridiagonalArgs;
    const GEOMETRY: Geometry = Geometry::unbounded(T::FORMAT);

    unsafe fn run(args: &TridiagonalArgs) {
        let (m, lanes) = (index() >> args.log_lanes, 1 << args.log_lanes);
        let lane = index() as u32 & (lanes - 1);
        let column = |j| Column::<T> { args, m, j, element: PhantomData };
        let is_live = m < args.count;
        // As an unsigned number, no status is above that of NaN, and none below that of success.
        let mut status = SUCCESS as u32;
        // SAFETY: each column is one of the launch, or with no right-hand sides is never read or written.
        unsafe {
            for j in strided(lane, if is_live { args.sides.max(1) } else { 0 }, lanes) {
                let found = column(j).eliminate();
                let fails = found == SUCCESS && args.sides > 0 && !column(j).substitute();
                status = status.max(if fails { NOT_FINITE } else { found } as u32);
            }
            for step in 0..args.log_lanes {
                status = status.max(warp_shuffle_xor(status, 1 << step));
            }
            for j in strided(lane, if is_live && status != SUCCESS as u32 { args.sides } else { 0 }, lanes) {
                (0..args.n).for_each(|i| column(j).set(i, T::NAN));
            }
            if lane == 0 && is_live {
                args.status.write(m, status as i32);
            }
        }
    }
}
