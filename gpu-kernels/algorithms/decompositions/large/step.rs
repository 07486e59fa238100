//! One step of Householder's reduction of a matrix in the workspace, by a block for each few columns.
//!
//! A step is one pass. It completes the last step's update of a column, and adds the column's share to the products
//! with the next reflection. The next launch adds those shares up. A thread has a pack of rows, and every block works
//! the reflections out for itself, so no block waits for another.

use core::array;
use core::ops::Range;

use super::reduced::{Reduced, Reflectors};
use crate::abi::large_spectrum::{STEP_COLUMNS, STEP_LISTS, STEP_TOTALS};
use crate::arch::memory::{Chunk, Word, prefetch};
use crate::arch::shared::dynamic_shared_mem;
use crate::arch::thread::{block_dim_x, sync_threads, thread_idx_x};
use crate::arch::warp::{WARP, lane_id, warp_reduce, warp_shuffle_idx, warp_shuffle_xor};
use crate::arch::{choose, stay_rolled};
use crate::layout::pack::Pack;
use crate::layout::view::strided;
use crate::layout::work_area::{Global, List, Shared, WorkMatrix, stream};
use crate::number::Number;
use crate::number::orthogonal::Reflection;

/// Step `k`, for the columns of one `part`, of which `G` are in flight together.
#[derive(Clone, Copy)]
pub struct Step<T: Number, const G: usize> {
    pub a: WorkMatrix<T, Global>,
    pub reduced: Reduced<T>,
    /// From the last step, and for the next: a vector with a factor after it, and then each part's share of a product.
    pub earlier: WorkMatrix<T, Global>,
    pub later: WorkMatrix<T, Global>,
    pub k: u32,
    pub part: u32,
    /// Whether this block keeps what all of them work out.
    pub keeps: bool,
}

/// A vector that all threads can read. It starts with the pack that holds the step's row.
#[derive(Clone, Copy)]
struct Published<T> {
    list: List<T>,
    top: u32,
}

impl<T: Number> Published<T> {
    fn get(self, i: u32) -> T {
        self.list.get(i - self.top)
    }
}

impl<T: Number, const G: usize> Step<T, G> {
    const LEN: u32 = Pack::<T>::LEN;

    /// Only the lower triangle, and the parts' squares on the diagonal, are kept up to date.
    pub fn tridiagonalise(self, hands_over: bool) {
        let Self { a, k, reduced, .. } = self;
        let corner = self.part * STEP_COLUMNS;
        let (is_live, mut column) = (self.row() >= corner, self.own(a, k));
        self.prefetch(is_live, self.groups().start);
        let (mut v, mut p, mut factor) = (Pack::zero(), Pack::zero(), T::ZERO);
        if k > 0 {
            (v, factor) = (self.own(self.earlier, 0), self.earlier.get(a.packs() * Self::LEN, 0));
            let product = self.added_shares(self.index() * Self::LEN / STEP_COLUMNS + 1);
            p = self.masked(product, |value, i| if i >= k { factor.conj() * value } else { T::ZERO });
        }
        // With p = conj(factor) A v, the matrix gains p vᴴ + v pᴴ + factor (vᴴp) v vᴴ.
        let (all_v, all_p) = (self.publish(0, v), self.publish(1, p));
        let along = T::real((factor * Self::sum(0, Self::dot(v, p))).re());
        let updated = |old: Pack<T>, j| {
            let of_p = all_v.get(j).conj();
            old.plus(p, of_p).plus(v, along.fma(of_p, all_p.get(j).conj()))
        };
        if hands_over {
            return self.update_all(updated);
        }
        column = updated(column, k);
        let (new, reflection, all) = self.clear(2, column, k + 1, reduced.right);
        if self.keeps {
            self.set_own(self.later, 0, new);
            if thread_idx_x() == 0 {
                self.later.column(0).set(a.packs() * Self::LEN, reflection.factor);
                reduced.keep_diagonal(k, all.get(k).re());
                reduced.keep_right(k + 1, reflection);
            }
        }
        let mut share = Pack::zero();
        if warp_shuffle_idx(self.row(), WARP - 1, WARP) >= corner {
            self.for_each_group(is_live, |first, mut columns| {
                for g in 0..G {
                    let j = first + g as u32;
                    if is_live & self.is_updated(j) {
                        columns[g] = updated(columns[g], j);
                        self.set_own(a, j, columns[g]);
                        share = share.plus(columns[g], if j == k + 1 { reflection.head } else { all.get(j) });
                    }
                }
                // The columns below the square stand for the rows beside it.
                let is_below = self.row() >= corner + STEP_COLUMNS;
                Self::pass_on(
                    first,
                    columns.map(|column| if is_below { Self::dot(column, new) } else { T::ZERO }),
                );
            });
        }
        sync_threads();
        if self.row().wrapping_sub(corner) < STEP_COLUMNS && self.groups().contains(&(self.row() / G as u32))
        {
            for warp in thread_idx_x() / WARP..block_dim_x() / WARP {
                share = share.plus(Self::totals(warp).pack((self.row() - corner) / Self::LEN), T::ONE);
            }
        }
        if is_live {
            self.set_own(self.later, 1 + self.part, share);
        }
    }

    /// The rows are summed before the right reflection is known, as only its head is then missing.
    pub fn bidiagonalise(self, hands_over: bool) {
        let Self { a, k, reduced, .. } = self;
        let (n, mut column) = (reduced.record.n, self.own(a, k));
        self.prefetch(true, self.groups().start);
        let (mut row, mut product) = (Pack::zero(), Pack::zero());
        if k > 0 {
            row = self.masked(self.own(self.earlier, 0), |value, j| if j < n { value } else { T::ZERO });
            product = self.added_shares(n.div_ceil(STEP_COLUMNS));
        }
        let kept = Reflectors { are_kept: reduced.right.are_kept & (k > 0), ..reduced.right };
        let (_, right, all_u) = self.clear(0, row, k, kept);
        if self.keeps & (thread_idx_x() == 0) & (k > 0) {
            reduced.keep_right(k, right);
        }
        let x = Pack::zero().plus(product.plus(column, right.head), right.factor.conj());
        let updated = |old: Pack<T>, j| old.plus(x, if j == k { right.head } else { all_u.get(j) }.conj());
        if hands_over {
            return self.update_all(updated);
        }
        column = updated(column, k);
        let (v, left, _) = self.clear(1, column, k, reduced.left);
        if self.keeps & (thread_idx_x() == 0) {
            reduced.keep_left(k, left);
        }
        let mut share = Pack::zero();
        self.for_each_group(true, |first, mut columns| {
            // The first thread has row k.
            let tops = |g: usize| List::new(Self::list(2).at((first % STEP_COLUMNS + g as u32) * Self::LEN));
            for g in 0..G {
                columns[g] = updated(columns[g], (first + g as u32).max(k).min(n - 1));
                if thread_idx_x() == 0 {
                    tops(g).set_pack(0, columns[g]);
                }
            }
            Self::pass_on(first, columns.map(|column| Self::dot(v, column)));
            sync_threads();
            // Each lane finishes one column's sum, and its element of the row.
            let (g, own) = (lane_id() % G as u32, first + lane_id() % G as u32);
            let weight = left.factor * Self::total(own % STEP_COLUMNS);
            let top = left.head.fma(weight, tops(g as usize).get(k % Self::LEN)).conj();
            if (thread_idx_x() < G as u32) & self.is_updated(own) {
                self.later.column(0).set(own, top);
            }
            let rest = if (own > k + 1) & (own < n) { top } else { T::ZERO };
            for g in 0..G {
                let (j, [weight, rest]) =
                    (first + g as u32, [weight, rest].map(|own| warp_shuffle_idx(own, g as u32, WARP)));
                let column = columns[g].plus(v, weight);
                share = share.plus(column, rest);
                if self.is_updated(j) {
                    self.set_own(a, j, column);
                }
            }
        });
        self.set_own(self.later, 1 + self.part, share);
    }

    /// The reflection that clears `x` below row `start`, with the thread's pack of its vector, and all of `x`.
    fn clear(
        self,
        list: u32,
        x: Pack<T>,
        start: u32,
        kept: Reflectors<T>,
    ) -> (Pack<T>, Reflection<T>, Published<T>) {
        let (all, rest) =
            (self.publish(list, x), self.masked(x, |value, i| if i > start { value } else { T::ZERO }));
        let squares = Self::sum(list, Self::dot(rest, rest)).re();
        let reflection = Reflection::new(all.get(start), squares);
        let v = self.masked(rest, |value, i| if i == start { reflection.head } else { value });
        if self.keeps {
            kept.keep(start, self.index(), v);
        }
        (v, reflection, all)
    }

    /// The sum of the shares that the last step's parts before `end` left.
    fn added_shares(self, end: u32) -> Pack<T> {
        let mut sum = Pack::zero();
        for first in strided(self.k / STEP_COLUMNS, end, G as u32) {
            stay_rolled();
            let load = |part| if part < end { self.own(self.earlier, 1 + part) } else { Pack::zero() };
            let shares: [_; G] = array::from_fn(|g| load(first + g as u32));
            sum = (0..G).fold(sum, |sum, g| sum.plus(shares[g], T::ONE));
        }
        sum
    }

    /// The groups of `G` columns in which the part has any to update.
    fn groups(self) -> Range<u32> {
        let (start, end) = (self.part * STEP_COLUMNS, (self.part + 1) * STEP_COLUMNS);
        (self.k + 1).max(start) / G as u32..self.reduced.record.n.min(end).div_ceil(G as u32)
    }

    /// Hands `visit` each of them, with the number of its first column.
    fn for_each_group(self, is_live: bool, mut visit: impl FnMut(u32, [Pack<T>; G])) {
        for group in self.groups() {
            stay_rolled();
            let load = |j| if is_live & self.is_updated(j) { self.own(self.a, j) } else { Pack::zero() };
            let columns = array::from_fn(|g| load(group * G as u32 + g as u32));
            self.prefetch(is_live, group + 1);
            visit(group * G as u32, columns);
        }
    }

    fn prefetch(self, is_live: bool, group: u32) {
        if is_live & (self.index() < self.a.packs()) & (group < self.groups().end) {
            (0..G as u32)
                .for_each(|g| prefetch(self.a.column(group * G as u32 + g).at(self.row()).address()));
        }
    }

    fn update_all(self, updated: impl Fn(Pack<T>, u32) -> Pack<T>) {
        let store = |j, old| self.set_own(self.a, j, updated(old, j));
        stream(self.k, self.reduced.record.n, 1, |j| self.own(self.a, j), store);
    }

    fn is_updated(self, j: u32) -> bool {
        (j > self.k) & (j < self.reduced.record.n)
    }

    /// The thread's pack, and its first row.
    fn index(self) -> u32 {
        self.k / Self::LEN + thread_idx_x()
    }

    fn row(self) -> u32 {
        self.index() * Self::LEN
    }

    fn own(self, matrix: WorkMatrix<T, Global>, j: u32) -> Pack<T> {
        if self.index() < matrix.packs() { matrix.column(j).pack(self.index()) } else { Pack::zero() }
    }

    fn set_own(self, matrix: WorkMatrix<T, Global>, j: u32, pack: Pack<T>) {
        if self.index() < matrix.packs() {
            matrix.column(j).set_pack(self.index(), pack);
        }
    }

    fn masked(self, pack: Pack<T>, change: impl FnMut(T, u32) -> T) -> Pack<T> {
        pack.map(self.index(), change)
    }

    fn dot(a: Pack<T>, b: Pack<T>) -> T {
        Pack::zero().plus_products(a, b).sum()
    }

    fn list(index: u32) -> List<T> {
        List::new(Shared(dynamic_shared_mem() + index * block_dim_x() * Chunk::BYTES))
    }

    /// It can be read after the next barrier.
    fn publish(self, list: u32, pack: Pack<T>) -> Published<T> {
        Self::list(list).set_pack(thread_idx_x(), pack);
        Published { list: Self::list(list), top: self.k / Self::LEN * Self::LEN }
    }

    /// A warp's part of the sum down each of the block's columns, and then of a few other sums.
    fn totals(warp: u32) -> List<T> {
        List::new(Self::list(STEP_LISTS).at(warp * STEP_TOTALS))
    }

    fn total(slot: u32) -> T {
        (0..block_dim_x() / WARP).fold(T::ZERO, |sum, warp| sum + Self::totals(warp).get(slot))
    }

    /// The sum over the block. Each use has its own `number`.
    #[track_caller]
    fn sum(number: u32, value: T) -> T {
        let own = warp_reduce(value, WARP, |a, b| a + b);
        if lane_id() == 0 {
            Self::totals(thread_idx_x() / WARP).set(STEP_COLUMNS + number, own);
        }
        sync_threads();
        Self::total(STEP_COLUMNS + number)
    }

    /// Adds the warp's `values` up for each column of a group. In each round a lane hands half of them to its partner.
    fn pass_on(first: u32, mut values: [T; G]) {
        for round in 0..G.ilog2() {
            let is_upper = lane_id() >> round & 1 == 1;
            for g in 0..G / 2 {
                if g < G >> (round + 1) {
                    let (low, high) = (values[2 * g], values[2 * g + 1]);
                    values[g] = choose(is_upper, high, low)
                        + warp_shuffle_xor(choose(is_upper, low, high), 1 << round);
                }
            }
        }
        let sum =
            (G.ilog2()..WARP.ilog2()).fold(values[0], |sum, round| sum + warp_shuffle_xor(sum, 1 << round));
        if lane_id() < G as u32 {
            Self::totals(thread_idx_x() / WARP).set(first % STEP_COLUMNS + lane_id(), sum);
        }
    }
}
