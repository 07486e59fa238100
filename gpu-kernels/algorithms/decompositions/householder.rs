//! Householder reflections of a work matrix by a group: LAPACK's `larfg`, `larf` and `org2r`.
//!
//! A reflection's vector stays in the column that it cleared, with zeros before its start in its
//! first pack. From the left, a column of lanes takes a column. From the right, a lane takes a pack of rows.

use crate::arch::stay_rolled;
use crate::arch::thread::sync_threads;
use crate::layout::pack::Pack;
use crate::layout::view::strided;
use crate::layout::work_area::{Address, Group, Line, List, WorkMatrix, stream};
use crate::number::Number;
use crate::number::orthogonal::Reflection;

/// I + `factor` v vᴴ, where v is zero before row `start`.
#[derive(Clone, Copy)]
pub struct Reflector<T, A> {
    group: Group,
    v: Line<T, A>,
    start: u32,
    factor: T,
}

/// aᴴ b over packs `first` up to `end`, by a column of lanes. Without `a`, it is zero.
pub fn dot<T: Number, A: Address>(
    group: Group,
    a: Option<Line<T, A>>,
    b: Line<T, A>,
    first: u32,
    end: u32,
) -> T {
    let mut sum = T::ZERO;
    if let Some(a) = a {
        sum = sum_products::<T, A>(first + group.row(), end, group.down, |index| {
            (a.pack(index), b.pack(index))
        });
    }
    group.sum_down(sum)
}

/// The sum of aᴴ b over the packs (a, b) that `load` gives, from `first` on in `step`s up to `end`.
///
/// Only a column in the workspace can be long. Runs of it are added by Kahan's method, so the error does not grow.
fn sum_products<T: Number, A: Address>(
    mut first: u32,
    end: u32,
    step: u32,
    load: impl Fn(u32) -> (Pack<T>, Pack<T>),
) -> T {
    const RUN: u32 = 64;
    let run = |first, end| {
        let mut sums = Pack::zero();
        stream(first, end, step, &load, |_, (a, b)| sums = sums.plus_products(a, b));
        sums.sum()
    };
    if A::IS_ON_CHIP {
        return run(first, end);
    }
    let (mut total, mut lost) = (T::ZERO, T::ZERO);
    while first < end {
        stay_rolled();
        let part = run(first, end.min(first + RUN * step)) + lost;
        let sum = total + part;
        (total, lost, first) = (sum, part - (sum - total), first + RUN * step);
    }
    total
}

/// Pack `index` of the unit vector `j`.
fn unit<T: Number>(j: u32, index: u32) -> Pack<T> {
    Pack::from_fn(|place| if index * Pack::<T>::LEN + place == j { T::ONE } else { T::ZERO })
}

impl<T: Number, A: Address> Reflector<T, A> {
    /// The reflection that clears column `j` below row `start`. Its factor goes to `factors[start]`.
    ///
    /// One lane hands `keep` what the reflection leaves in that row, while the column is still as it was.
    pub fn clearing(
        group: Group,
        work: WorkMatrix<T, A>,
        j: u32,
        start: u32,
        factors: List<T>,
        keep: impl FnOnce(T::Real),
    ) -> Self {
        let (v, first) = (work.column(j), start / Pack::<T>::LEN);
        let row = |place| first * Pack::<T>::LEN + place;
        let mut rest = Pack::zero();
        if group.leads() {
            let pack = v.pack(first);
            rest = Pack::from_fn(|place| if row(place) > start { pack.get(place) } else { T::ZERO });
        }
        let twice = |index| [v.pack(index); 2].into();
        let squares = sum_products::<T, A>(first + 1 + group.lane(), work.packs(), group.size, twice);
        let squares = group.sum((squares + Pack::zero().plus_products(rest, rest).sum()).re());
        if group.leads() {
            let Reflection { head, factor, beta } = Reflection::new(v.get(start), squares);
            keep(beta);
            v.set_pack(
                first,
                Pack::from_fn(|place| if row(place) == start { head } else { rest.get(place) }),
            );
            factors.set(start, factor);
        }
        sync_threads();
        Self { group, v, start, factor: factors.get(start) }
    }

    /// Whether it is the identity, because the column was clear already.
    pub fn is_idle(self) -> bool {
        self.factor == T::ZERO
    }

    fn first_pack(self) -> u32 {
        self.start / Pack::<T>::LEN
    }

    /// Multiplies columns `from` up to `end` by it, from the left.
    pub fn reflect_columns(self, work: WorkMatrix<T, A>, from: u32, end: u32) {
        let Self { group, v, factor, .. } = self;
        for j in group.columns(from, end) {
            stay_rolled();
            let column = j.map(|j| work.column(j));
            let weight = factor * dot(group, column, v, self.first_pack(), work.packs()).conj();
            if let Some(column) = column {
                let load = |index| (column.pack(index), v.pack(index));
                let update = |index, (old, v): (Pack<T>, _)| column.set_pack(index, old.plus(v, weight));
                stream(self.first_pack() + group.row(), work.packs(), group.down, load, update);
            }
        }
        sync_threads();
    }

    /// Multiplies the rows from `from` on by its inverse, from the right. The work matrix has `end` columns.
    pub fn reflect_rows(self, work: WorkMatrix<T, A>, from: u32, end: u32) {
        let Self { group, v, start, factor } = self;
        for index in group.share(from / Pack::<T>::LEN, work.packs()) {
            stay_rolled();
            let (load, mut sums) = (|j| (work.column(j).pack(index), v.get(j)), Pack::zero());
            stream(start, end, 1, load, |_, (pack, v)| sums = sums.plus(pack, v));
            let weights = Pack::from_fn(|place| factor.conj() * sums.get(place));
            stream(start, end, 1, load, |j, (old, v)| {
                work.column(j).set_pack(index, old.plus(weights, v.conj()))
            });
        }
        sync_threads();
    }

    /// Multiplies the Hermitian square from `start` on by it from the left, and by its inverse from the right.
    ///
    /// `product` must end in zeros.
    pub fn reflect_hermitian(self, work: WorkMatrix<T, A>, product: List<T>) {
        // With p = conj(factor) A v, the square gains p vᴴ + v pᴴ + factor (vᴴp) v vᴴ.
        let (Self { group, v, start, factor }, mut along) = (self, T::ZERO);
        for j in group.columns(start, work.rows) {
            stay_rolled();
            let p = factor.conj() * dot(group, j.map(|j| work.column(j)), v, self.first_pack(), work.packs());
            if let (Some(j), 0) = (j, group.row()) {
                product.set(j, p);
                along = p.fma(v.get(j).conj(), along);
            }
        }
        let along = T::real((factor * group.sum(along)).re());
        sync_threads();
        for j in group.columns(start, work.rows).flatten() {
            stay_rolled();
            let (column, of_p) = (work.column(j), v.get(j).conj());
            let of_v = along.fma(of_p, product.get(j).conj());
            let load = |index| (column.pack(index), product.pack(index), v.pack(index));
            stream(self.first_pack() + group.row(), work.packs(), group.down, load, |index, (old, p, v)| {
                column.set_pack(index, old.plus(p, of_p).plus(v, of_v));
            });
        }
        sync_threads();
    }
}

/// Replaces the vectors of `count` reflections by the first `width` columns of their inverses' product.
///
/// The one that starts in row j lies in column j - `lag`. With a lag, `factors[0]` must be zero.
pub fn multiply_out<T: Number, A: Address>(
    group: Group,
    work: WorkMatrix<T, A>,
    factors: List<T>,
    count: u32,
    width: u32,
    lag: u32,
) {
    for j in group.columns(count, width).flatten() {
        stay_rolled();
        for index in strided(group.row(), work.packs(), group.down) {
            stay_rolled();
            work.column(j).set_pack(index, unit(j, index));
        }
    }
    sync_threads();
    for j in (0..count).rev() {
        stay_rolled();
        let reflector = Reflector {
            group,
            v: work.column(j.saturating_sub(lag)),
            start: j,
            factor: factors.get(j).conj(),
        };
        let weight = reflector.factor * reflector.v.get(j).conj();
        reflector.reflect_columns(work, j + 1, width);
        for index in group.share(0, work.packs()) {
            stay_rolled();
            let v = if index >= reflector.first_pack() { reflector.v.pack(index) } else { Pack::zero() };
            work.column(j).set_pack(index, unit(j, index).plus(v, weight));
        }
        sync_threads();
    }
}

/// Copies the conjugate of what row `k` has beyond the diagonal to column `k` of the square `side`, below the diagonal.
///
/// The first lane's `diagonal` goes on the diagonal.
pub fn set_row_aside<T: Number, A: Address>(
    group: Group,
    main: WorkMatrix<T, A>,
    side: WorkMatrix<T, A>,
    k: u32,
    diagonal: T,
) {
    let len = Pack::<T>::LEN;
    for j in group.share(k / len * len, side.packs() * len).filter(|&j| j != k) {
        stay_rolled();
        side.column(k).set(j, if k < j && j < side.rows { main.get(k, j).conj() } else { T::ZERO });
    }
    if group.leads() {
        side.column(k).set(k, diagonal);
    }
    sync_threads();
}
