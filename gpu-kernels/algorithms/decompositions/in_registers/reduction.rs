//! Householder's reductions of a tile to tridiagonal or bidiagonal form, as in LAPACK's `hetd2` and `gebd2`.

use core::array;

use super::scratch::Scratch;
use crate::arch::stay_rolled;
use crate::layout::team::Team;
use crate::layout::tile::{Corner, RowTile};
use crate::layout::work_area::List;
use crate::number::orthogonal::Reflection;
use crate::number::{Number, Real};

/// The side of A that a reflection multiplies. Those of a Hermitian matrix count as left.
#[derive(Clone, Copy)]
pub enum Side {
    Left,
    Right,
}

/// I + `factor` v vᴴ, with all of v in the `line`, and the lane's rows of it in `own`.
struct Reflector<T: Number, const R: usize> {
    line: List<T>,
    own: [T; R],
    factor: T,
    beta: T::Real,
}

impl<T: Number, L: Team, const R: usize, const N: usize> RowTile<T, L, R, N> {
    /// The reflection that clears `x` below row `start`. The scratch keeps it as step `k` of its `side`.
    fn reflector(
        corner: Corner,
        x: [T; R],
        start: u32,
        (scratch, side, k): (Scratch<T, N>, Side, u32),
    ) -> Reflector<T, R> {
        let rest = array::from_fn(|r| if L::dealt_row(r) > start { x[r] } else { T::ZERO });
        let Reflection { head, factor, beta } =
            Reflection::new(Self::element(corner, x, start), Self::dot(corner, rest, rest).re());
        let own = array::from_fn(|r| if L::dealt_row(r) == start { head } else { rest[r] });
        if L::lane() == 0 {
            scratch.factors(side).set(k, factor);
        }
        Reflector { line: Self::published(own, scratch.vector(side, k)), own, factor, beta }
    }

    pub(super) fn published(column: [T; R], line: List<T>) -> List<T> {
        (0..R).for_each(|r| line.set(L::dealt_row(r), column[r]));
        L::sync();
        line
    }

    /// Multiplies by the inverse of I + `factor` v vᴴ, from the right.
    fn reflect_rows(&mut self, corner: Corner, v: List<T>, factor: T) {
        self.add(corner, self.times(corner, v).map(|product| factor.conj() * product), v);
    }

    pub(super) fn for_each_step(n: u32, mut step: impl FnMut(Corner, u32)) {
        for index in 0..Corner::COUNT {
            for k in Self::corner(index).steps(n) {
                stay_rolled();
                step(Self::corner(index), k);
            }
        }
    }

    pub fn tridiagonalise(&mut self, scratch: Scratch<T, N>, n: u32) {
        Self::for_each_step(n, |corner, k| {
            let column = self.column(corner, k);
            let diagonal = Self::element(corner, column, k).re();
            let v = Self::reflector(corner, column, k + 1, (scratch, Side::Left, k));
            Self::record(scratch, k, diagonal, v.beta);
            // With p = conj(factor) A v and q = p + conj(factor) (pᴴv) v / 2, the matrix gains q vᴴ + v qᴴ.
            let p = self.times(corner, v.line).map(|product| v.factor.conj() * product);
            let along = T::real((v.factor.conj() * Self::dot(corner, p, v.own)).re() * T::Real::of(0.5));
            let q = array::from_fn(|r| along.fma(v.own[r], p[r]));
            let passed = Self::published(q, scratch.passage());
            self.add(corner, q, v.line);
            self.add(corner, v.own, passed);
        });
    }

    pub fn bidiagonalise(&mut self, scratch: Scratch<T, N>, n: u32) {
        Self::for_each_step(n, |corner, k| {
            let left = Self::reflector(corner, self.column(corner, k), k, (scratch, Side::Left, k));
            self.add_from_left(corner, left.own.map(|element| left.factor * element), left.own);
            let row = self.row(corner, k, scratch.passage());
            let right = Self::reflector(corner, row, k + 1, (scratch, Side::Right, k));
            self.reflect_rows(corner, right.line, right.factor);
            Self::record(scratch, k, left.beta, right.beta);
        });
    }

    /// Row `k` of the condensed form.
    fn record(scratch: Scratch<T, N>, k: u32, diagonal: T::Real, beside: T::Real) {
        if L::lane() == 0 {
            scratch.condensed().set_diagonal(k, diagonal);
            scratch.condensed().set_above(k + 1, beside);
        }
    }

    /// Times the inverses of one side's `n` reflections, from the first to the last.
    pub fn times_reflections(mut self, scratch: Scratch<T, N>, side: Side, n: u32) -> Self {
        Self::for_each_step(n, |corner, k| {
            self.reflect_rows(corner.with_all_rows(), scratch.vector(side, k), scratch.factors(side).get(k));
        });
        self
    }
}
