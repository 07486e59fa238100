//! Householder's reductions of a matrix in a block's registers: LAPACK's `hetd2` and `gebd2`.
//!
//! The matrix lies in the tile's last rows and columns. Code is unrolled over *stages*, each of which finishes one of
//! a lane's columns and as many rows, so the work shrinks with the matrix.

use core::array;
use core::marker::PhantomData;

use super::reduced::{Reduced, Reflectors};
use crate::arch::memory::{Chunk, Word};
use crate::arch::shared::dynamic_shared_mem;
use crate::arch::thread::sync_threads;
use crate::arch::warp::{WARP, lane_id, warp_reduce};
use crate::arch::{choose, stay_rolled};
use crate::layout::pack::Pack;
use crate::layout::team::Team;
use crate::layout::work_area::{List, Shared};
use crate::number::Number;
use crate::number::orthogonal::Reflection;

/// A lane's packs of a column: p is pack `L::dealt_row(p)`.
type Column<T, const P: usize> = [Pack<T>; P];

/// Column c is the tile's `L::dealt_column(c)`. What pads the matrix is zero.
pub struct Trailing<T, L, const P: usize, const C: usize> {
    pub columns: [Column<T, P>; C],
    /// What to add to a row or a column of the tile to have the matrix's. It is whole packs, and may be negative.
    pub offset: i32,
    team: PhantomData<L>,
}

/// The lists in shared memory. Each column of lanes has its own one of sums, from the last on.
#[derive(Clone, Copy)]
enum Passed {
    Scalars,
    Vector,
    Product,
    Row,
    NextColumn,
    Sums,
}

impl<T: Number, L: Team, const P: usize, const C: usize> Trailing<T, L, P, C> {
    pub const ORDER: u32 = C as u32 * L::ACROSS;
    const LEN: u32 = Pack::<T>::LEN;
    /// The columns of lanes that share a quarter of a warp find different banks.
    const LIST_BYTES: u32 = Self::ORDER * T::BYTES + L::DOWN * Chunk::BYTES % 128;

    pub const fn shared_bytes(is_hermitian: bool) -> u32 {
        assert!(
            P.is_multiple_of(C) && P as u32 * L::DOWN * Self::LEN == Self::ORDER && Self::ORDER <= L::SIZE
        );
        Self::LIST_BYTES * if is_hermitian { Passed::Row as u32 } else { Passed::Sums as u32 + L::ACROSS }
    }

    /// `element` gets the tile's row and column.
    pub fn from_fn(offset: i32, mut element: impl FnMut(u32, u32) -> T) -> Self {
        let mut pack = |p, c| Pack::zero().map(L::dealt_row(p), |_, i| element(i, L::dealt_column(c)));
        Self { columns: array::from_fn(|c| array::from_fn(|p| pack(p, c))), offset, team: PhantomData }
    }

    /// Steps `first` up to `end` of the tile.
    pub fn tridiagonalise(&mut self, reduced: Reduced<T>, first: u32, end: u32) {
        let product = Self::list(Passed::Product, 0);
        Self::for_each_step(first, end, |stage, k| {
            if Self::is_in_owning_warp(k) {
                let diagonal = Self::element(stage, self.columns[stage], k).re();
                let reflection = self.clear(stage, k, k + 1, k + 1 < end, reduced.right);
                if Self::leads(k) {
                    reduced.keep_diagonal(self.in_matrix(k), diagonal);
                    if k + 1 < end {
                        reduced.keep_right(self.in_matrix(k + 1), reflection);
                    }
                }
            }
            sync_threads();
            // With p = conj(factor) A v, the matrix gains p vᴴ + v pᴴ + factor (vᴴp) v vᴴ.
            let (v, factor) = Self::reflector(stage);
            let own_v =
                Self::in_stage(stage, |c| Self::list(Passed::Vector, 0).get(L::dealt_column(c)).conj());
            let own_p = Self::in_stage(stage, |c| factor * Self::dot(stage, v, self.columns[c]));
            if L::row() == 0 {
                (stage..C).for_each(|c| product.set(L::dealt_column(c), own_p[c].conj()));
            }
            sync_threads();
            let p = Self::load(stage, product);
            let along = T::real((factor * Self::dot(stage, v, p)).re());
            for c in stage..C {
                self.add(stage, c, p, own_v[c]);
                self.add(stage, c, v, along.fma(own_v[c], own_p[c]));
            }
        });
    }

    /// Likewise. The rows are summed before the right reflection is known, as only its head is then missing.
    pub fn bidiagonalise(&mut self, reduced: Reduced<T>, first: u32, end: u32) {
        Self::for_each_step(first, end, |stage, k| {
            if Self::is_in_owning_warp(k) {
                let reflection = self.clear(stage, k, k, true, reduced.left);
                if Self::leads(k) {
                    reduced.keep_left(self.in_matrix(k), reflection);
                }
            }
            sync_threads();
            if k + 1 == end {
                return;
            }
            let (v, factor) = Self::reflector(stage);
            let weights = Self::in_stage(stage, |c| factor * Self::dot(stage, v, self.columns[c]));
            (stage..C).for_each(|c| self.add(stage, c, v, weights[c]));
            let rest = self.sum_rows(stage, k);
            sync_threads();
            if L::lane() < Self::ORDER {
                self.reflect_sums(stage, k, reduced);
            }
            sync_threads();
            let (x, head) =
                (Self::load(stage, Self::list(Passed::Product, 0)), Self::list(Passed::Scalars, 0).get(1));
            for c in stage..C {
                self.add(stage, c, x, if L::dealt_column(c) == k + 1 { head } else { rest[c] }.conj());
            }
        });
    }

    /// Passes on the conjugate of row `k`, column `k` + 1, and the later columns times that row, which it also gives.
    fn sum_rows(&self, stage: usize, k: u32) -> [T; C] {
        let row = Self::in_stage(stage, |c| Self::element(stage, self.columns[c], k).conj());
        let rest = Self::in_stage(stage, |c| if L::dealt_column(c) > k + 1 { row[c] } else { T::ZERO });
        let sums = |p| (stage..C).fold(Pack::zero(), |sums, c| sums.plus(self.columns[c][p], rest[c]));
        Self::store(stage, Self::list(Passed::Sums, L::column()), sums);
        for c in stage..C {
            if L::row() == 0 {
                Self::list(Passed::Row, 0).set(L::dealt_column(c), row[c]);
            }
            if c < stage + 2 && L::dealt_column(c) == k + 1 {
                Self::store(stage, Self::list(Passed::NextColumn, 0), |p| self.columns[c][p]);
            }
        }
        rest
    }

    /// Makes the right reflection of step `k`, and with a lane for each row, what it adds times its vector.
    fn reflect_sums(&self, stage: usize, k: u32, reduced: Reduced<T>) {
        let (row, top) = (Self::list(Passed::Row, 0), stage as u32 * L::ACROSS);
        let rest = |j: u32| if j > k + 1 { row.get(j.max(top)) } else { T::ZERO };
        let own = (top / WARP..Self::ORDER / WARP)
            .fold(T::Real::ZERO, |sum, turn| rest(turn * WARP + lane_id()).square_plus(sum));
        let i = L::lane().max(top);
        let sums = (0..L::ACROSS).fold([T::ZERO; 2], |[sum, other], column| {
            [other, sum + Self::list(Passed::Sums, column).get(i)]
        });
        let reflection @ Reflection { head, factor, .. } =
            Reflection::new(row.get(k + 1), warp_reduce(own, WARP, |a, b| a + b));
        if L::lane() >= top {
            let sum = head.fma(Self::list(Passed::NextColumn, 0).get(i), sums[0] + sums[1]);
            Self::list(Passed::Product, 0).set(i, factor.conj() * sum);
        }
        let (index, start) = (L::lane(), self.in_matrix(k + 1));
        if (index >= (k + 1) / Self::LEN) & (index < Self::ORDER / Self::LEN) {
            let pack = row.pack(index).map(index, |value, j| Self::headed(k + 1, head, value, j));
            reduced.right.keep(start, self.in_matrix(index * Self::LEN) / Self::LEN, pack);
        }
        if L::lane() == 0 {
            Self::list(Passed::Scalars, 0).set(1, head);
            reduced.keep_right(start, reflection);
        }
    }

    /// The warp that owns column `k` makes the reflection that clears it below row `start`, and passes that on.
    fn clear(&self, stage: usize, k: u32, start: u32, is_kept: bool, kept: Reflectors<T>) -> Reflection<T> {
        let (x, mut first) = (self.columns[stage], T::ZERO);
        // The start lies in this stage's rows, or is the next one's first.
        let near = |p: usize| p <= Self::first_pack(stage + 1);
        let rest: Column<T, P> = array::from_fn(|p| {
            x[p].map(L::dealt_row(p), |value, i| {
                if p >= Self::first_pack(stage) && near(p) {
                    first = choose(i == start, value, first);
                }
                if !near(p) || i > start { value } else { T::ZERO }
            })
        });
        let first = L::from_row(first, start / Self::LEN);
        let reflection = Reflection::new(first, Self::dot(stage, rest, rest).re());
        if L::column() == k % L::ACROSS {
            let headed = |p| move |value, i| if near(p) && i == start { reflection.head } else { value };
            let v: Column<T, P> = array::from_fn(|p| rest[p].map(L::dealt_row(p), headed(p)));
            Self::store(stage, Self::list(Passed::Vector, 0), |p| v[p]);
            if L::row() == 0 {
                Self::list(Passed::Scalars, 0).set(0, reflection.factor);
            }
            for p in Self::first_pack(stage)..P {
                if is_kept & (L::dealt_row(p) >= start / Self::LEN) {
                    kept.keep(
                        self.in_matrix(start),
                        self.in_matrix(L::dealt_row(p) * Self::LEN) / Self::LEN,
                        v[p],
                    );
                }
            }
        }
        reflection
    }

    fn headed(start: u32, head: T, value: T, i: u32) -> T {
        if i > start { value } else { choose(i == start, head, T::ZERO) }
    }

    /// The vector and the factor that [`Self::clear`] passed on.
    fn reflector(stage: usize) -> (Column<T, P>, T) {
        (Self::load(stage, Self::list(Passed::Vector, 0)), Self::list(Passed::Scalars, 0).get(0))
    }

    fn for_each_step(first: u32, end: u32, mut step: impl FnMut(usize, u32)) {
        for stage in 0..C {
            for k in first.max(stage as u32 * L::ACROSS)..end.min((stage as u32 + 1) * L::ACROSS) {
                stay_rolled();
                step(stage, k);
            }
        }
    }

    fn in_matrix(&self, index: u32) -> u32 {
        index.wrapping_add_signed(self.offset)
    }

    fn is_in_owning_warp(k: u32) -> bool {
        L::lane() / WARP == k % L::ACROSS * L::DOWN / WARP
    }

    fn leads(k: u32) -> bool {
        L::lane() == k % L::ACROSS * L::DOWN
    }

    fn first_pack(stage: usize) -> usize {
        stage * P / C
    }

    fn in_stage(stage: usize, element: impl Fn(usize) -> T) -> [T; C] {
        array::from_fn(|c| if c < stage { T::ZERO } else { element(c) })
    }

    fn list(list: Passed, later: u32) -> List<T> {
        List::new(Shared(dynamic_shared_mem() + (list as u32 + later) * Self::LIST_BYTES))
    }

    fn load(stage: usize, list: List<T>) -> Column<T, P> {
        array::from_fn(
            |p| if p < Self::first_pack(stage) { Pack::zero() } else { list.pack(L::dealt_row(p)) },
        )
    }

    fn store(stage: usize, list: List<T>, pack: impl Fn(usize) -> Pack<T>) {
        (Self::first_pack(stage)..P).for_each(|p| list.set_pack(L::dealt_row(p), pack(p)));
    }

    /// Row `i` of a column, which is one of the stage's rows.
    #[track_caller]
    fn element(stage: usize, column: Column<T, P>, i: u32) -> T {
        let mut own = T::ZERO;
        for p in Self::first_pack(stage)..Self::first_pack(stage + 1) {
            for place in 0..Self::LEN {
                own = choose(L::dealt_row(p) * Self::LEN + place == i, column[p].get(place), own);
            }
        }
        L::from_row(own, i / Self::LEN)
    }

    /// aᴴ b.
    #[track_caller]
    fn dot(stage: usize, a: Column<T, P>, b: Column<T, P>) -> T {
        let mut sums = [T::ZERO; 2];
        for index in Self::first_pack(stage) as u32 * Self::LEN..P as u32 * Self::LEN {
            let (p, place) = ((index / Self::LEN) as usize, index % Self::LEN);
            sums = [sums[1], a[p].get(place).conj().fma(b[p].get(place), sums[0])];
        }
        warp_reduce(sums[0] + sums[1], L::DOWN, |a, b| a + b)
    }

    fn add(&mut self, stage: usize, c: usize, vector: Column<T, P>, weight: T) {
        for p in Self::first_pack(stage)..P {
            self.columns[c][p] = self.columns[c][p].plus(vector[p], weight);
        }
    }
}
