//! eigh: reflections make A tridiagonal, and QL steps with Wilkinson's shift make that diagonal.

use arrayvec::ArrayVec;
use warpmat_kernels::abi::decomposition::STEEP_RISE;

use super::arithmetic::Arithmetic;
use super::reflections::{make_reflection, reflect};
use super::sort::sort_ascending;
use crate::backend::cpu::decompositions::Field;
use crate::backend::cpu::decompositions::condensed::{Condensed, SWEEPS_A_VALUE};
use crate::backend::cpu::lanes::{Kernel, Lanes};
use crate::backend::cpu::layout::tile::{Tile, Vectors};
use crate::backend::cpu::number::Number;
use crate::backend::cpu::plan::LARGEST_IN_LANES;

pub(in crate::backend::cpu::decompositions) struct Diagonalise<'a, T> {
    /// Its lower triangle is read, and used up.
    pub a: &'a mut Tile<T>,
    pub values: &'a mut Tile<T>,
    pub vectors: Option<&'a mut Tile<T>>,
    pub converged: &'a mut [bool],
}

impl<T: Field> Kernel<T> for Diagonalise<'_, T> {
    #[inline(always)]
    fn run<L: Lanes<Number = T>>(self, lanes: L) {
        let (mut a, d) = (self.a.vectors(lanes), bytemuck::cast_slice_mut(self.values.values_mut()));
        let (n, mut e) = (a.rows, [lanes.splat(0.0); LARGEST_IN_LANES]);
        tridiagonalise(lanes, &mut a, d, &mut e[..n]);
        let mut vectors = None;
        if let Some(tile) = self.vectors {
            form_basis(lanes, &mut a, vectors.insert(tile.vectors(lanes)));
        }

        let rises = may_rise(lanes, d, &e[..n]);
        if !lanes.is_clear(rises) {
            turn_rising_blocks::<L>(rises, d, &mut e[..n], &mut vectors);
        }
        // QL steps run upwards, and must start at the large end.
        d.reverse();
        e[..n - 1].reverse();
        let mut matrix = Tridiagonal { lanes, d, e: &mut e[..n] };
        let mut unfinished = lanes.splat(0.0);
        for first in 0..n - 1 {
            let mut steps = 0;
            while steps < SWEEPS_A_VALUE * n && lanes.any(matrix.is_coupled(first)) {
                matrix.step(first, &mut vectors);
                steps += 1;
            }
            unfinished = lanes.select(matrix.is_coupled(first), lanes.splat(1.0), unfinished);
        }
        lanes.find_zeros(unfinished, self.converged);
        d.reverse();
        sort_ascending(lanes, d, vectors.as_mut_slice());
    }
}

/// Gives the diagonal `d` and the elements `e` below it. Each reflection is left below its τ, on A's diagonal.
#[inline(always)]
pub(super) fn tridiagonalise<L: Lanes<Number: Field>>(
    lanes: L,
    a: &mut Vectors<'_, L::Vector>,
    d: &mut [L::Vector],
    e: &mut [L::Vector],
) {
    let n = a.rows;
    for k in 0..n - 1 {
        let tau = make_reflection(lanes, &mut a.column(k)[k + 1..]);
        d[k] = lanes.re(std::mem::replace(&mut a[(k, k)], tau));
        e[k] = std::mem::replace(&mut a[(k + 1, k)], lanes.splat(1.0));

        // With p = -τ A v and w = p - (τ pᴴv / 2) v, A becomes A + v wᴴ + w vᴴ. The rest of `d` holds w.
        let w = &mut *d;
        w[k + 1..].fill(lanes.splat(0.0));
        for j in k + 1..n {
            let [v, column] = a.column_pair(k, j);
            w[j] = lanes.mul(lanes.neg(tau), lanes.add(w[j], lanes.dot(&column[j..], &v[j..])));
            lanes.add_scaled(&mut w[j + 1..], &column[j + 1..], v[j]);
        }
        let v = &a.column(k)[k + 1..];
        let correction = lanes.mul(lanes.mul(lanes.splat(-0.5), tau), lanes.dot(&w[k + 1..], v));
        lanes.add_scaled(&mut w[k + 1..], v, correction);
        for j in k + 1..n {
            let [v, column] = a.column_pair(k, j);
            for ((element, &v_i), &w_i) in column[j..].iter_mut().zip(&v[j..]).zip(&w[j..]) {
                *element =
                    lanes.mul_add(v_i, lanes.conj(w[j]), lanes.mul_add(w_i, lanes.conj(v[j]), *element));
            }
        }
    }
    d[n - 1] = lanes.re(a[(n - 1, n - 1)]);
}

/// The product of the reflections that [`tridiagonalise`] left.
#[inline(always)]
pub(super) fn form_basis<L: Lanes>(
    lanes: L,
    a: &mut Vectors<'_, L::Vector>,
    basis: &mut Vectors<'_, L::Vector>,
) {
    lanes.set_identity(basis);
    // The last one only makes an element real.
    for k in (0..a.rows.saturating_sub(if L::Number::COMPLEX { 1 } else { 2 })).rev() {
        let column = a.column(k);
        for j in k + 1..basis.columns {
            reflect(lanes, &column[k + 2..], column[k], &mut basis.column(j)[k + 1..]);
        }
    }
}

/// Gives 1 in the lanes where a row is far larger than an earlier one. That is rare, and quick to see.
#[inline(always)]
fn may_rise<L: Lanes>(lanes: L, d: &[L::Vector], e: &[L::Vector]) -> L::Vector {
    let (mut least, mut rises) = (lanes.splat(f64::INFINITY), lanes.splat(0.0));
    for k in 1..d.len() {
        let beside = lanes.abs(e[k - 1]);
        let first = lanes.mul(lanes.add(lanes.abs(d[k - 1]), beside), lanes.splat(0.99 * STEEP_RISE));
        least = lanes.select(lanes.greater(least, first), first, least);
        rises =
            lanes.select(lanes.greater(lanes.add(lanes.abs(d[k]), beside), least), lanes.splat(1.0), rises);
    }
    rises
}

/// Turns over the blocks that rise in those lanes, with their vectors.
#[inline(always)]
fn turn_rising_blocks<L: Lanes<Number: Field>>(
    rises: L::Vector,
    d: &mut [L::Vector],
    e: &mut [L::Vector],
    vectors: &mut Option<Vectors<'_, L::Vector>>,
) {
    let n = d.len();
    let [d, e] = [d, e].map(bytemuck::cast_slice_mut::<_, L::Number>);
    let rises = bytemuck::cast_slice::<_, L::Number>(std::slice::from_ref(&rises));
    for lane in (0..L::WIDTH).filter(|&lane| rises[lane].re() != 0.0) {
        let [mut own_d, mut own_e] = [&d, &e].map(|all| {
            all[lane..]
                .iter()
                .step_by(L::WIDTH)
                .map(|value| value.re())
                .collect::<ArrayVec<_, LARGEST_IN_LANES>>()
        });
        Condensed::new::<L::Number>(&mut own_d, &mut own_e).turn_rising_blocks(|p, q| {
            let Some(vectors) = vectors else { return };
            let [x, y] = vectors.column_pair(p, q).map(bytemuck::cast_slice_mut::<_, L::Number>);
            (lane..x.len()).step_by(L::WIDTH).for_each(|i| std::mem::swap(&mut x[i], &mut y[i]));
        });
        for k in 0..n {
            (d[k * L::WIDTH + lane], e[k * L::WIDTH + lane]) =
                (Number::real(own_d[k]), Number::real(own_e[k]));
        }
    }
}

/// Its rows are in reverse order, and the vectors are not.
pub(super) struct Tridiagonal<'a, L: Lanes> {
    pub lanes: L,
    pub d: &'a mut [L::Vector],
    /// Element i joins rows i and i + 1. The last is zero.
    pub e: &'a mut [L::Vector],
}

impl<L: Lanes<Number: Field>> Tridiagonal<'_, L> {
    /// Whether `e[i]` is more than a rounding error of its neighbours' geometric mean.
    #[inline(always)]
    pub fn is_coupled(&self, i: usize) -> L::Mask {
        let (Self { lanes, d, e }, epsilon, negligible) = (self, L::Number::EPSILON, L::Number::NEGLIGIBLE);
        let (product, least) = (lanes.abs(lanes.mul(d[i], d[i + 1])), lanes.splat(negligible * negligible));
        lanes.greater(lanes.mul(e[i], e[i]), lanes.mul_add(product, lanes.splat(epsilon * epsilon), least))
    }

    /// One implicit step on each lane's unreduced block that starts at row `first`.
    #[inline(always)]
    pub fn step(&mut self, first: usize, vectors: &mut Option<Vectors<'_, L::Vector>>) {
        let (lanes, n) = (self.lanes, self.d.len());
        let (zero, one) = (lanes.splat(0.0), lanes.splat(1.0));
        let mut last = lanes.splat((n - 1) as f64);
        for i in (first..n - 1).rev() {
            last = lanes.select(self.is_coupled(i), last, lanes.splat(i as f64));
        }
        let Self { d, e, .. } = self;
        let gap = lanes.mul(lanes.sub(d[first + 1], d[first]), lanes.splat(0.5));
        let further = lanes.add(gap, lanes.signed(lanes.sqrt(lanes.squares(gap, e[first])), gap));
        let shift = lanes.sub(d[first], lanes.div_by_real(lanes.mul(e[first], e[first]), further));

        // Below its block a lane has no bulge, so its rotations are the identity.
        let (mut c, mut s, mut moved, mut pending) = (one, zero, zero, zero);
        for i in (first..n - 1).rev() {
            let starts = lanes.equal(last, lanes.splat((i + 1) as f64));
            let bulge = lanes.select(starts, e[i], lanes.mul(s, e[i]));
            let pivot = lanes.select(starts, lanes.sub(d[i + 1], shift), pending);
            let coupling = lanes.mul(c, e[i]);

            let square = lanes.only(lanes.greater(lanes.abs(bulge), zero), lanes.squares(bulge, pivot));
            let turns = lanes.greater(square, lanes.splat(L::Number::SIGNIFICANT));
            let length = lanes.sqrt(square);
            (c, s) = (
                lanes.select(turns, lanes.div_by_real(pivot, length), one),
                lanes.only(turns, lanes.div_by_real(bulge, length)),
            );
            e[i + 1] = lanes.select(starts, zero, lanes.select(turns, length, pivot));

            let lower = lanes.sub(d[i + 1], moved);
            let mixed = lanes.mul_add(lanes.sub(d[i], lower), s, lanes.mul(lanes.add(coupling, coupling), c));
            moved = lanes.mul(s, mixed);
            d[i + 1] = lanes.add(lower, moved);
            pending = lanes.mul_add(c, mixed, lanes.neg(coupling));
            if let Some(vectors) = vectors {
                lanes.rotate(vectors.column_pair(n - 1 - i, n - 2 - i), c, s);
            }
        }
        (d[first], e[first]) = (lanes.sub(d[first], moved), pending);
    }
}
