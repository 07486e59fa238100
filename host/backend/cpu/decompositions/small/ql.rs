//! eigh: reflections make A tridiagonal, and QL steps with Wilkinson's shift make that diagonal.

use super::Arithmetic;
use super::reflections::{make_reflection, reflect};
use super::sort::sort_ascending;
use crate::backend::cpu::decompositions::Field;
use crate::backend::cpu::lanes::{Kernel, Lanes};
use crate::backend::cpu::number::Number;
use crate::backend::cpu::plan::LARGEST_IN_LANES;
use crate::backend::cpu::tile::{Tile, Vectors};

/// For each eigenvalue, as in EISPACK. Two or three are usual.
const MOST_STEPS: usize = 30;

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

        let mut matrix = Tridiagonal::new(lanes, d, &mut e[..n]);
        let mut unfinished = lanes.splat(0.0);
        for first in 0..n - 1 {
            let mut steps = 0;
            while steps < MOST_STEPS && lanes.any(matrix.is_coupled(first)) {
                matrix.step(first, &mut vectors);
                steps += 1;
            }
            unfinished = lanes.select(matrix.is_coupled(first), lanes.splat(1.0), unfinished);
        }
        lanes.find_zeros(unfinished, self.converged);
        sort_ascending(lanes, d, vectors.as_mut_slice());
    }
}

/// Gives the diagonal `d` and the elements `e` below it. Each reflection is left below its τ, on A's diagonal.
#[inline(always)]
fn tridiagonalise<L: Lanes<Number: Field>>(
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
fn form_basis<L: Lanes>(lanes: L, a: &mut Vectors<'_, L::Vector>, basis: &mut Vectors<'_, L::Vector>) {
    lanes.set_identity(basis);
    // The last one only makes an element real.
    for k in (0..a.rows.saturating_sub(if L::Number::COMPLEX { 1 } else { 2 })).rev() {
        let column = a.column(k);
        for j in k + 1..basis.columns {
            reflect(lanes, &column[k + 2..], column[k], &mut basis.column(j)[k + 1..]);
        }
    }
}

struct Tridiagonal<'a, L: Lanes> {
    lanes: L,
    d: &'a mut [L::Vector],
    /// Element i joins rows i and i + 1. The last is zero.
    e: &'a mut [L::Vector],
    /// An element of `e` that is no larger counts as zero.
    negligible: L::Vector,
}

impl<'a, L: Lanes<Number: Field>> Tridiagonal<'a, L> {
    #[inline(always)]
    fn new(lanes: L, d: &'a mut [L::Vector], e: &'a mut [L::Vector]) -> Self {
        let mut largest = lanes.splat(0.0);
        for (&d, &e) in d.iter().zip(&*e) {
            largest = lanes.max(lanes.add(lanes.abs(d), lanes.abs(e)), largest);
        }
        Self { lanes, d, e, negligible: lanes.mul(largest, lanes.splat(L::Number::EPSILON)) }
    }

    #[inline(always)]
    fn is_coupled(&self, i: usize) -> L::Mask {
        self.lanes.greater(self.lanes.abs(self.e[i]), self.negligible)
    }

    /// One implicit step on each lane's unreduced block that starts at row `first`.
    #[inline(always)]
    fn step(&mut self, first: usize, vectors: &mut Option<Vectors<'_, L::Vector>>) {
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
            let turns = lanes.greater(square, lanes.splat(L::Number::TINY / L::Number::EPSILON));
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
                lanes.rotate(vectors.column_pair(i, i + 1), c, s);
            }
        }
        (d[first], e[first]) = (lanes.sub(d[first], moved), pending);
    }
}
