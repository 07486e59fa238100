//! One reflection of a matrix, a column at a time.

use std::ops::Range;

use pulp::Arch;

use crate::backend::cpu::decompositions::small::Arithmetic;
use crate::backend::cpu::lanes::{Kernel, Lanes, dispatch};
use crate::backend::cpu::layout::tile::Tile;
use crate::backend::cpu::number::Number;

/// A long sum is cut into runs of so many vectors, which are added by Kahan's method. So its error does not grow.
const RUN: usize = 64;

/// I − `tau` v vᴴ, where v is a whole column, and zero before row `start`.
#[derive(Clone, Copy)]
pub(super) struct Reflection<'a, T> {
    pub v: &'a [T],
    pub start: usize,
    pub tau: T,
}

/// Where a reflection acts. Rows before its start may be changed, except from the left.
pub(super) enum Side<'a, T> {
    /// On some columns.
    Left(Range<usize>),
    /// With a spare column.
    Right(&'a mut [T]),
    /// Of a whole Hermitian matrix, with the adjoint on the left, and a spare column.
    Both(&'a mut [T]),
}

impl<T: Number> Reflection<'_, T> {
    pub fn adjoint(self) -> Self {
        Self { tau: self.tau.conj(), ..self }
    }

    pub fn apply(self, side: Side<'_, T>, a: &mut Tile<T>) {
        if self.tau != T::real(0.0) {
            dispatch(Arch::new(), Apply { reflection: self, side, a });
        }
    }
}

struct Apply<'a, T> {
    reflection: Reflection<'a, T>,
    side: Side<'a, T>,
    a: &'a mut Tile<T>,
}

impl<T: Number> Kernel<T> for Apply<'_, T> {
    #[inline(always)]
    fn run<L: Lanes<Number = T>>(self, lanes: L) {
        let Self { reflection: Reflection { v, start, tau }, side, a } = self;
        let (rows, later) = (start - start % L::WIDTH..a.rows, start..a.columns);
        let (own, stride, a) = (&v[rows.clone()], a.stride, a.values_mut());
        let column = |j: usize| j * stride + rows.start..j * stride + rows.end;
        match side {
            Side::Left(columns) => {
                for j in columns {
                    let weight = -tau * dot(lanes, own, &a[column(j)]);
                    add_scaled(lanes, &mut a[column(j)], [(own, weight)]);
                }
            }
            Side::Right(spare) => {
                let product = &mut spare[rows.clone()];
                bytemuck::fill_zeroes(product);
                for j in later.clone() {
                    add_scaled(lanes, product, [(&a[column(j)], v[j])]);
                }
                for j in later {
                    add_scaled(lanes, &mut a[column(j)], [(product, -tau * v[j].conj())]);
                }
            }
            // With p = -τ A v and w = p - (τ pᴴv / 2) v, A becomes A + v wᴴ + w vᴴ.
            Side::Both(w) => {
                bytemuck::fill_zeroes(&mut w[rows.start..start]);
                for j in later.clone() {
                    w[j] = -tau * dot(lanes, &a[column(j)], own);
                }
                let correction = T::real(-0.5 * (tau * dot(lanes, &w[rows.clone()], own)).re());
                add_scaled(lanes, &mut w[rows.clone()], [(own, correction)]);
                for j in later {
                    add_scaled(
                        lanes,
                        &mut a[column(j)],
                        [(own, w[j].conj()), (&w[rows.clone()], v[j].conj())],
                    );
                }
            }
        }
    }
}

pub(super) fn sum_of_squares<T: Number>(x: &[T]) -> f64 {
    struct Squares<'a, T>(&'a [T], &'a mut f64);
    impl<T: Number> Kernel<T> for Squares<'_, T> {
        #[inline(always)]
        fn run<L: Lanes<Number = T>>(self, lanes: L) {
            *self.1 = dot(lanes, self.0, self.0).re();
        }
    }
    let mut sum = 0.0;
    dispatch(Arch::new(), Squares(x, &mut sum));
    sum
}

/// aᴴ b.
#[inline(always)]
fn dot<L: Lanes>(lanes: L, mut a: &[L::Number], mut b: &[L::Number]) -> L::Number {
    let (mut total, mut lost, run) = (lanes.splat(0.0), lanes.splat(0.0), RUN * L::WIDTH);
    while a.len() > run {
        let part = add_products(lanes, lost, &a[..run], &b[..run]);
        let sum = lanes.add(total, part);
        (total, lost, a, b) = (sum, lanes.sub(part, lanes.sub(sum, total)), &a[run..], &b[run..]);
    }
    let mut total = [lanes.add(total, add_products(lanes, lost, a, b))];
    let sums = bytemuck::cast_slice_mut::<_, L::Number>(&mut total);
    for level in (0..L::WIDTH.ilog2()).rev() {
        for lane in 0..1 << level {
            sums[lane] += sums[lane + (1 << level)];
        }
    }
    sums[0]
}

/// `start` plus the terms of aᴴ b, lane by lane. Two sums hide each other's latency.
#[inline(always)]
fn add_products<L: Lanes>(lanes: L, start: L::Vector, a: &[L::Number], b: &[L::Number]) -> L::Vector {
    let (mut a, mut b) = (a.chunks_exact(L::WIDTH), b[..a.len()].chunks_exact(L::WIDTH));
    let (mut even, mut odd) = (start, lanes.splat(0.0));
    for (a, b) in (&mut a).zip(&mut b) {
        (even, odd) = (odd, lanes.mul_add(lanes.conj(lanes.load(a)), lanes.load(b), even));
    }
    if !a.remainder().is_empty() {
        even = lanes.mul_add(lanes.conj(lanes.load(a.remainder())), lanes.load(b.remainder()), even);
    }
    lanes.add(even, odd)
}

/// Adds each of the `terms`' columns, times its factor.
#[inline(always)]
fn add_scaled<L: Lanes, const N: usize>(
    lanes: L,
    target: &mut [L::Number],
    terms: [(&[L::Number], L::Number); N],
) {
    let (mut chunks, mut first) = (target.chunks_exact_mut(L::WIDTH), 0);
    for chunk in &mut chunks {
        add_to_chunk(lanes, chunk, first, terms);
        first += L::WIDTH;
    }
    if let rest @ [_, ..] = chunks.into_remainder() {
        add_to_chunk(lanes, rest, first, terms);
    }
}

#[inline(always)]
fn add_to_chunk<L: Lanes, const N: usize>(
    lanes: L,
    chunk: &mut [L::Number],
    first: usize,
    terms: [(&[L::Number], L::Number); N],
) {
    let mut sum = lanes.load(chunk);
    for (column, factor) in terms {
        sum = lanes.mul_add(lanes.load(&column[first..first + chunk.len()]), lanes.repeat(factor), sum);
    }
    lanes.store(chunk, sum);
}
