//! The reduction to Hessenberg form (`gehd2`), and the QR iteration that follows (`lahqr`).

use super::balance::Active;
use super::blocks::Block;
use super::{Array, Eig, Team, Value, sum};
use crate::abi::decomposition::LEVEL;
use crate::arch::stay_rolled;
use crate::number::orthogonal::{Reflection, negligible};
use crate::number::scale::{Scale, epsilon};
use crate::number::{Divisor, Number, Real};

/// After each so many sweeps without a deflation, one takes shifts that have nothing to do with convergence.
const EXCEPTIONAL: u32 = 10;
/// After so many, an element counts as zero beside the whole matrix, and not only beside its neighbours.
const PATIENCE: u32 = 30;

impl<T: Number, W: Team<T::Real>> Eig<T, W> {
    pub(super) fn reduce_to_hessenberg(self, [start, end]: Active) {
        let h = self.h();
        for k in start..end.saturating_sub(2) {
            let rest = (k + 2..end).fold(T::Real::ZERO, |sum, i| h.get(i, k).square_plus(sum));
            let Reflection { head, factor, beta } = Reflection::new(h.get(k + 1, k), rest);
            let v = |i| if i == k + 1 { head } else { h.get(i, k) };
            self.team.sync();
            for j in self.share(k + 1, self.n()) {
                let step = factor * sum((k + 1..end).map(|i| v(i).conj() * h.get(i, j)));
                (k + 1..end).for_each(|i| h.change(i, j, |x| x + v(i) * step));
            }
            self.team.sync();
            let from_the_right = |matrix: Array<T, W>, rows| {
                for i in self.share(0, rows) {
                    let step = factor.conj() * sum((k + 1..end).map(|j| matrix.get(i, j) * v(j)));
                    (k + 1..end).for_each(|j| matrix.change(i, j, |x| x + step * v(j).conj()));
                }
            };
            from_the_right(h, end);
            from_the_right(self.q(), self.rows_of_q());
            self.team.sync();
            self.share(k + 1, end)
                .for_each(|i| h.set(i, k, if i == k + 1 { T::real(beta) } else { T::ZERO }));
            self.team.sync();
        }
    }

    /// Leaves no two neighbours on the subdiagonal that are not zero, and tells whether that was reached.
    pub(super) fn iterate(self) -> bool {
        let (mut end, mut fruitless) = (self.n(), 0);
        for _ in 0..30 * self.n().max(10) {
            stay_rolled();
            let mut start = self.split(end, fruitless);
            while end > 0 && end - start <= 2 {
                (end, fruitless) = (start, 0);
                start = self.split(end, fruitless);
            }
            if end == 0 {
                return true;
            }
            fruitless += 1;
            self.sweep([start, end], self.shifts([start, end], fruitless));
        }
        false
    }

    /// Eigenvalue `j`, once the iteration has ended.
    pub(super) fn value(self, j: u32) -> Value<T> {
        match self.block_of(j) {
            [top, bottom] if top == bottom => self.h().get(j, j).cast(),
            [top, _] => {
                let [first, second] = self.block(top).values();
                if j == top { first } else { second }
            }
        }
    }

    /// The first and the last row of the block that has row `j`.
    pub(super) fn block_of(self, j: u32) -> [u32; 2] {
        let is_joined = |i| i > 0 && i < self.n() && self.h().get(i, i - 1) != T::ZERO;
        [j - u32::from(is_joined(j)), j + u32::from(is_joined(j + 1))]
    }

    pub(super) fn block(self, top: u32) -> Block<T> {
        Block([[0, 0], [0, 1], [1, 0], [1, 1]].map(|[i, j]| self.h().get(top + i, top + j)))
    }

    /// Zeroes the last small element of the subdiagonal before `end`, and gives the row that it is in.
    fn split(self, end: u32, fruitless: u32) -> u32 {
        let floor =
            if fruitless < PATIENCE { negligible() } else { Scale::new(LEVEL).apply(epsilon::<T::Real>()) };
        let Some(start) = (1..end).rev().find(|&k| self.separates(k, floor)) else { return 0 };
        self.team.sync();
        if self.leads() {
            self.h().set(start, start - 1, T::ZERO);
        }
        self.team.sync();
        start
    }

    /// Whether the element left of row `k`'s diagonal is small, and moves no eigenvalue by Ahues and Tisseur's test.
    fn separates(self, k: u32, floor: T::Real) -> bool {
        let (Block([a, b, c, d]), epsilon) = (self.block(k - 1), epsilon::<T::Real>());
        let is_small = c.size() <= epsilon * (a.size() + d.size());
        c.size() <= floor || is_small && b.size() * c.size() <= epsilon * d.size() * (a - d).size()
    }

    /// A real matrix's conjugate pair, or else twice the nearer eigenvalue of the last block.
    fn shifts(self, [start, end]: Active, fruitless: u32) -> [Value<T>; 2] {
        let (h, mut block) = (self.h(), self.block(end - 2));
        if fruitless.is_multiple_of(EXCEPTIONAL) {
            let is_at_the_end = fruitless.is_multiple_of(2 * EXCEPTIONAL);
            let (corner, k) = if is_at_the_end { (end - 1, end - 2) } else { (start, start + 1) };
            let size = T::real(h.get(k, k - 1).size() + h.get(k + 1, k).size());
            let centre = h.get(corner, corner) + size.times(T::Real::of(0.75));
            block = Block([centre, size.times(T::Real::of(-0.4375)), size, centre]);
        }
        let [far, near] = block.values();
        if !T::COMPLEX && near.im() != T::Real::ZERO { [far, near] } else { [near, near] }
    }

    /// The first column of (H − s₁)(H − s₂), in some scale.
    fn first_column(self, start: u32, [first, second]: [Value<T>; 2]) -> [T; 3] {
        let Block([a, b, c, d]) = self.block(start).less(second);
        let other = self.h().get(start, start).cast::<Value<T>>() - first;
        let divisor = Divisor::new(a.size() + c.size());
        let [a, c] = [a, c].map(|x| x.map::<Value<T>>(|part| divisor.estimate(part)));
        let below = self.h().get(start + 2, start + 1).cast::<Value<T>>();
        [c * b + other * a, c * (other + d), c * below].map(Number::cast)
    }

    /// Makes a bulge at the top, and chases it off the bottom with reflections of three rows.
    fn sweep(self, [start, end]: Active, shifts: [Value<T>; 2]) {
        let (h, mut x) = (self.h(), self.first_column(start, shifts));
        // The eigenvalues alone need nothing outside the block.
        let [top, right] = if self.has_vectors() { [0, self.n()] } else { [start, end] };
        self.team.sync();
        for k in start..end - 1 {
            stay_rolled();
            let has_third = k + 2 < end;
            let third = |element: &dyn Fn() -> T| if has_third { element() } else { T::ZERO };
            if k > start {
                x = [h.get(k, k - 1), h.get(k + 1, k - 1), third(&|| h.get(k + 2, k - 1))];
            }
            let size = sum(x.into_iter().map(T::size)).larger(T::Real::TINY);
            let [first, v1, v2] = x.map(|x| x.map::<T>(|part| Divisor::moderate(size).estimate(part)));
            let Reflection { head, factor, beta } =
                Reflection::new(first, v1.square_plus(v2.square_plus(T::Real::ZERO)));
            let reflect =
                |matrix: Array<T, W>, [i, j]: [u32; 2], [di, dj]: [u32; 2], factor: T, v: [T; 3]| {
                    let y = [
                        matrix.get(i, j),
                        matrix.get(i + di, j + dj),
                        third(&|| matrix.get(i + 2 * di, j + 2 * dj)),
                    ];
                    let step = factor * (v[0].conj() * y[0] + v[1].conj() * y[1] + v[2].conj() * y[2]);
                    matrix.set(i, j, y[0] + v[0] * step);
                    matrix.set(i + di, j + dj, y[1] + v[1] * step);
                    if has_third {
                        matrix.set(i + 2 * di, j + 2 * dj, y[2] + v[2] * step);
                    }
                };
            let (v, conjugate) = ([head, v1, v2], [head, v1, v2].map(T::conj));
            self.share(k, right).for_each(|j| reflect(h, [k, j], [1, 0], factor, v));
            self.team.sync();
            self.share(top, end.min(k + 4))
                .for_each(|i| reflect(h, [i, k], [0, 1], factor.conj(), conjugate));
            self.share(0, self.rows_of_q())
                .for_each(|i| reflect(self.q(), [i, k], [0, 1], factor.conj(), conjugate));
            if k > start && self.leads() {
                h.set(k, k - 1, T::real(beta * size));
                (k + 1..end.min(k + 3)).for_each(|i| h.set(i, k - 1, T::ZERO));
            }
            self.team.sync();
        }
    }
}
