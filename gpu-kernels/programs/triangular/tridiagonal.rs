//! Tridiagonal systems, by elimination with partial pivoting, as in LAPACK's `gtsv`.
//!
//! A thread takes one right-hand side, and a block is one warp. The rows pass through a ring of tiles in shared
//! memory, which is filled well ahead of the elimination. U takes their place, and goes to the workspace only where
//! the ring has no room for it.

use core::array;
use core::marker::PhantomData;

use crate::Program;
use crate::abi::substitution::TridiagonalArgs;
use crate::abi::{Geometry, NOT_FINITE, SUCCESS, Strided};
use crate::arch::shared::{commit_copies, copy_async, dynamic_shared_mem, wait_for_copies};
use crate::arch::thread::{block_idx_x, index};
use crate::arch::warp::{WARP, lane_id, sync_warp, warp_shuffle_xor};
use crate::arch::{choose, stay_rolled};
use crate::layout::view::strided;
use crate::number::{Divisor, Number};

const KEPT: usize = TridiagonalArgs::KEPT;
const RING: u32 = TridiagonalArgs::RING;

/// A *group* of so many rows is loaded at once, as each step waits for the one before.
const TOGETHER: usize = 4;

/// Three neighbouring elements, and the right-hand side.
type Row<T> = [T; KEPT];

pub struct Tridiagonal<T>(PhantomData<T>);

/// One right-hand side of one system. Either may be past the end, and is then zero.
struct Column<'a, T> {
    args: &'a TridiagonalArgs,
    m: u64,
    j: u32,
    element: PhantomData<T>,
}

impl<T: Number> Column<'_, T> {
    const ROWS: u32 = TridiagonalArgs::rows_of_a_tile(T::FORMAT);

    fn is_live(&self) -> bool {
        self.m < self.args.count
    }

    /// Where a `lane` has element `place` of row `i`.
    fn in_ring(lane: u32, i: u32, place: usize) -> u32 {
        let line = (i / Self::ROWS % RING * KEPT as u32 + place as u32) * WARP + lane;
        dynamic_shared_mem() + (line * (Self::ROWS + 1) + i % Self::ROWS) * T::BYTES
    }

    /// The first row of each group in a `tile`.
    fn groups(tile: u32, n: u32) -> impl DoubleEndedIterator<Item = u32> {
        let together = TOGETHER as u32;
        (tile * Self::ROWS / together..n.min((tile + 1) * Self::ROWS).div_ceil(together))
            .map(move |group| group * together)
    }

    fn in_group(first: u32, i: u32, place: usize) -> u32 {
        Self::in_ring(lane_id(), first, place) + (i - first) * T::BYTES
    }

    fn load_group(first: u32) -> [Row<T>; TOGETHER] {
        array::from_fn(|turn| {
            array::from_fn(|place| T::load_shared(Self::in_group(first, first + turn as u32, place)))
        })
    }

    /// Visits the elements of a `tile` that this thread moves, with their addresses in the ring and in an `operand`, and whether they exist.
    ///
    /// That is its own vector, down the first column, with `len` elements. Where each system has one thread, and its
    /// vector no gaps, the threads take runs of each other's instead.
    fn for_each_moved(
        &self,
        (operand, len): (Strided, u32),
        tile: u32,
        place: usize,
        visit: impl Fn(u32, u64, bool),
    ) {
        let (lane, top) = (lane_id(), tile * Self::ROWS);
        let in_runs = self.args.log_lanes == 0 && operand.row == T::BYTES.into();
        let (first, [down, across]) = if in_runs {
            ([lane % Self::ROWS, lane / Self::ROWS], [0, WARP / Self::ROWS])
        } else {
            ([0, lane], [1, 0])
        };
        let lanes = (self.args.count << self.args.log_lanes)
            .saturating_sub(index() - u64::from(lane))
            .min(WARP.into()) as u32;
        let mut address =
            operand.from(u64::from(first[1]).wrapping_sub(lane.into()), (top + first[0]).into(), 0).address;
        let (mut target, step) =
            (Self::in_ring(first[1], top + first[0], place), (across * (Self::ROWS + 1) + down) * T::BYTES);
        let stride = (i64::from(across) * operand.matrix + i64::from(down) * operand.row) as u64;
        for turn in 0..Self::ROWS {
            let exists = (top + first[0] + turn * down < len) & (first[1] + turn * across < lanes);
            visit(target, address, exists);
            (target, address) = (target + step, address.wrapping_add(stride));
        }
    }

    /// Starts to fill a `tile` from these vectors, unless it is past the end.
    unsafe fn fetch(&self, vectors: [(Strided, u32); KEPT], tile: u32) {
        for place in 0..KEPT {
            if tile < self.args.n.div_ceil(Self::ROWS) {
                self.for_each_moved(vectors[place], tile, place, |target, source, exists| {
                    let (source, valid) =
                        if exists { (source, T::BYTES) } else { (self.args.diagonal.address, 0) };
                    // SAFETY: what is read is an element of an operand, or of the thread's part of the workspace.
                    unsafe { copy_async::<T>(target, source, valid) }
                });
            }
        }
        commit_copies();
    }

    /// Writes one `place` of a `tile` to a vector.
    unsafe fn store(&self, vector: (Strided, u32), tile: u32, place: usize) {
        self.for_each_moved(vector, tile, place, |source, target, exists| {
            let value = T::load_shared(source);
            if exists {
                // SAFETY: the caller vouches for the vector.
                unsafe { value.store_global(target) };
            }
        });
    }

    /// The thread's vector of B or X, with its length.
    fn side(&self, operand: Strided) -> (Strided, u32) {
        (
            operand.holding(T::FORMAT).from(self.m, 0, self.j.into()),
            if self.j < self.args.sides { self.args.n } else { 0 },
        )
    }

    /// Element `place` of U's rows in the workspace. Neighbouring threads' are neighbours.
    fn kept(&self, place: usize) -> Strided {
        let line = (self.args.count << self.args.log_lanes) * u64::from(T::BYTES);
        let address = self.args.workspace + place as u64 * line + index() * u64::from(T::BYTES);
        Strided { address, row: KEPT as i64 * line as i64, format: T::FORMAT, ..Strided::ABSENT }
    }

    /// Gives the status so far. Step i takes A's row i + 1 from the ring, and leaves U's row i.
    unsafe fn eliminate(&self) -> i32 {
        let TridiagonalArgs { n, lower, diagonal, upper, b, .. } = *self.args;
        let band = |operand: Strided, len| (operand.holding(T::FORMAT).only(self.m).transposed(), len);
        let whole = [band(lower, n - 1), band(diagonal, n), band(upper, n - 1), self.side(b)];
        let later = |(vector, len): (Strided, u32)| (vector.from(0, 1, 0), len.saturating_sub(1));
        let vectors = [whole[0], later(whole[1]), later(whole[2]), later(whole[3])];
        // SAFETY: each access keeps within its vector's length, and the workspace has those rows for each live thread.
        unsafe {
            let first = |place: usize| {
                if self.is_live() && whole[place].1 > 0 { whole[place].0.get(0u32, 0u32) } else { T::ZERO }
            };
            let (mut last, mut status) = ([first(1), first(2), T::ZERO, first(3)], SUCCESS);
            let tiles = n.div_ceil(Self::ROWS);
            for ahead in 0..tiles + RING {
                stay_rolled();
                if let Some(tile) = ahead.checked_sub(RING) {
                    wait_for_copies::<{ RING as usize - 1 }>();
                    sync_warp();
                    for first in Self::groups(tile, n) {
                        stay_rolled();
                        let given = Self::load_group(first);
                        for (i, row) in (0..TOGETHER).map(|turn| (first + turn as u32, given[turn])) {
                            let next = array::from_fn(|place| {
                                row[place].conj_if(vectors[place].0.conjugated.is_set())
                            });
                            let (pivot, is_finite) = Self::step(&mut last, next);
                            let fails = (status == SUCCESS) & (i < n) & (!is_finite | (pivot[0] == T::ZERO));
                            status = if !fails {
                                status
                            } else if is_finite {
                                i as i32 + 1
                            } else {
                                NOT_FINITE
                            };
                            (0..KEPT)
                                .for_each(|place| pivot[place].store_shared(Self::in_group(first, i, place)));
                        }
                    }
                    if ahead < tiles {
                        (0..KEPT).for_each(|place| self.store((self.kept(place), n), tile, place));
                    }
                    sync_warp();
                }
                self.fetch(vectors, ahead);
            }
            status
        }
    }

    /// Gives the pivot's row, and whether both were finite. What is left of the other one becomes the `last`.
    fn step(last: &mut Row<T>, next: Row<T>) -> (Row<T>, bool) {
        let exchanges = next[0].size() > last[0].size();
        let pivot: Row<T> = array::from_fn(|place| choose(exchanges, next[place], last[place]));
        let other: Row<T> = array::from_fn(|place| choose(exchanges, last[place], next[place]));
        let is_finite =
            (0..KEPT).fold(true, |all, place| all & last[place].is_finite() & next[place].is_finite());
        let multiplier = -Divisor::new(pivot[0]).divide(other[0]);
        let [d, u, y] = [1, 2, 3].map(|place| multiplier.fma(pivot[place], other[place]));
        *last = [d, u, T::ZERO, y];
        (pivot, is_finite)
    }

    /// Writes the solution, and tells whether it is finite.
    unsafe fn substitute(&self) -> bool {
        let (n, mut later, mut is_finite) = (self.args.n, [T::ZERO; 2], true);
        let (x, place_of_x) = (self.side(self.args.x), KEPT - 1);
        for tile in (0..n.div_ceil(Self::ROWS)).rev() {
            stay_rolled();
            wait_for_copies::<{ RING as usize - 1 }>();
            for first in Self::groups(tile, n).rev() {
                stay_rolled();
                let rows = Self::load_group(first);
                for (i, [d, u, fill, y]) in (0..TOGETHER).rev().map(|turn| (first + turn as u32, rows[turn]))
                {
                    let found = Divisor::new(d).divide((-u).fma(later[0], (-fill).fma(later[1], y)));
                    let found = if i < n { found } else { T::ZERO };
                    (later, is_finite) = ([found, later[0]], is_finite & found.is_finite());
                    found.conj_if(x.0.conjugated.is_set()).store_shared(Self::in_group(first, i, place_of_x));
                }
            }
            sync_warp();
            // SAFETY: the element is one of X, and the elimination has left the earlier tiles in the workspace.
            unsafe {
                self.store(x, tile, place_of_x);
                sync_warp();
                self.fetch(array::from_fn(|place| (self.kept(place), n)), tile.wrapping_sub(RING));
            }
        }
        is_finite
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
        // It comes from the block, so that ptxas sees the warp stay together.
        let first_of_the_warp = block_idx_x().wrapping_mul(WARP) & (lanes - 1);
        // As an unsigned number, no status is above that of NaN, and none below that of success.
        let mut status = SUCCESS as u32;
        // SAFETY: a column that is not one of the launch is never read or written.
        unsafe {
            for first in strided(first_of_the_warp, args.sides.max(1), lanes) {
                let j = first + lane % WARP;
                let (found, fits) = (column(j).eliminate(), column(j).substitute());
                let fails = found == SUCCESS && j < args.sides && !fits;
                status = status.max(if fails { NOT_FINITE } else { found } as u32);
            }
            for step in 0..args.log_lanes.min(WARP.ilog2()) {
                status = status.max(warp_shuffle_xor(status, 1 << step));
            }
            for j in strided(lane, if is_live && status != SUCCESS as u32 { args.sides } else { 0 }, lanes) {
                (0..args.n).for_each(|i| column(j).side(args.x).0.set(i, 0u32, T::NAN));
            }
            if lane.is_multiple_of(WARP) && is_live && (!args.is_later || status == NOT_FINITE as u32) {
                args.status.write(m, status as i32);
            }
        }
    }
}
