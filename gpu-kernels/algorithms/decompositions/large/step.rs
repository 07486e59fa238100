//! One step of Householder's reduction of a matrix in the workspace, by a block for each few columns.
//!
//! A step is one pass. It completes the last step's update of a column, and adds the column's share to the products
//! with the next reflection. The next launch adds those shares up. A thread has a pack of rows, and every block works
//! the reflections out for itself, so no block waits for another.

use core::array;

use super::reduced::{Reduced, Reflectors};
use crate::abi::large_spectrum::{STEP_COLUMNS, STEP_LISTS};
use crate::arch::memory::{Chunk, Word};
use crate::arch::shared::dynamic_shared_mem;
use crate::arch::stay_rolled;
use crate::arch::thread::{block_dim_x, sync_threads, thread_idx_x};
use crate::arch::warp::{WARP, lane_id, warp_reduce};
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
        let (mut v, mut p, mut factor) = (Pack::zero(), Pack::zero(), T::ZERO);
        if k > 0 {
            (v, factor) = (self.own(self.earlier, 0), self.earlier.get(a.packs() * Self::LEN, 0));
            let product = self.added_shares(self.index() * Self::LEN / STEP_COLUMNS + 1);
            p = self.masked(product, |value, i| if i >= k { factor.conj() * value } else { T::ZERO });
        }
        let mut column = self.own(a, k);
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
        let corner = self.part * STEP_COLUMNS;
        let (is_live, is_below) = (self.row() >= corner, self.row() >= corner + STEP_COLUMNS);
        let mut share = Pack::zero();
        self.for_each_group(is_live, |turn, first, mut columns| {
            for g in 0..G {
                let j = first + g as u32;
                if is_live & self.is_updated(j) {
                    columns[g] = updated(columns[g], j);
                    self.set_own(a, j, columns[g]);
                    share = share.plus(columns[g], if j == k + 1 { reflection.head } else { all.get(j) });
                }
            }
            // The columns below the square stand for the rows beside it.
            Self::pass_on(
                turn,
                columns.map(|column| if is_below { Self::dot(column, new) } else { T::ZERO }),
            );
            sync_threads();
            if self.row().wrapping_sub(first) < G as u32 {
                share = self.masked(share, |own, i| own + Self::total(Self::totals(turn, i - first)));
            }
        });
        if is_live {
            self.set_own(self.later, 1 + self.part, share);
        }
    }

    /// The rows are summed before the right reflection is known, as only its head is then missing.
    pub fn bidiagonalise(self, hands_over: bool) {
        let Self { a, k, reduced, .. } = self;
        let (n, mut column) = (reduced.record.n, self.own(a, k));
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
        self.for_each_group(true, |turn, first, mut columns| {
            // The first thread has row k.
            let tops = |g: u32| Self::list(2).at((turn % 2 * G as u32 + g) * Self::LEN);
            for g in 0..G {
                columns[g] = updated(columns[g], (first + g as u32).max(k).min(n - 1));
                if thread_idx_x() == 0 {
                    List::new(tops(g as u32)).set_pack(0, columns[g]);
                }
            }
            Self::pass_on(turn, columns.map(|column| Self::dot(v, column)));
            sync_threads();
            for g in 0..G {
                let j = first + g as u32;
                if self.is_updated(j) {
                    let weight = left.factor * Self::total(Self::totals(turn, g as u32));
                    let column = columns[g].plus(v, weight);
                    self.set_own(a, j, column);
                    let top = left.head.fma(weight, List::new(tops(g as u32)).get(k % Self::LEN)).conj();
                    share = share.plus(column, if j > k + 1 { top } else { T::ZERO });
                    if thread_idx_x() == 0 {
                        self.later.column(0).set(j, top);
                    }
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
        let (mut sum, load) = (Pack::zero(), |part| self.own(self.earlier, 1 + part));
        stream(self.k / STEP_COLUMNS, end, 1, load, |_, share| sum = sum.plus(share, T::ONE));
        sum
    }

    /// Hands `visit` the part's columns, `G` at a time, with the number of the turn and of the first.
    fn for_each_group(self, is_live: bool, mut visit: impl FnMut(u32, u32, [Pack<T>; G])) {
        let (start, group) = ((self.k + 1).max(self.part * STEP_COLUMNS), G as u32);
        for turn in start / group..self.reduced.record.n.min((self.part + 1) * STEP_COLUMNS).div_ceil(group) {
            stay_rolled();
            let load = |j| if is_live & self.is_updated(j) { self.own(self.a, j) } else { Pack::zero() };
            visit(turn, turn * group, array::from_fn(|g| load(turn * group + g as u32)));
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

    /// The sum over the block. Each use has its own `slot`.
    #[track_caller]
    fn sum(slot: u32, value: T) -> T {
        Self::pass_on_one(slot, value);
        sync_threads();
        Self::total(slot)
    }

    /// The slot of a group's column. Two sets take turns, so that one barrier a group is enough.
    fn totals(turn: u32, g: u32) -> u32 {
        STEP_LISTS + turn % 2 * G as u32 + g
    }

    fn pass_on(turn: u32, values: [T; G]) {
        (0..G).for_each(|g| Self::pass_on_one(Self::totals(turn, g as u32), values[g]));
    }

    fn pass_on_one(slot: u32, value: T) {
        let sum = warp_reduce(value, WARP, |a, b| a + b);
        if lane_id() == 0 {
            Self::list(STEP_LISTS).set((slot * block_dim_x() + thread_idx_x()) / WARP, sum);
        }
    }

    fn total(slot: u32) -> T {
        let warps = block_dim_x() / WARP;
        strided(slot * warps, (slot + 1) * warps, 1).fold(T::ZERO, |sum, index| {
            stay_rolled();
            sum + Self::list(STEP_LISTS).get(index)
        })
    }
}
