//! eigh and the SVD: reflections leave condensed form, and sweeps make that diagonal.

use super::columns::Side;
use super::reflections::{Reflections, column_from};
use super::rotations::Rotated;
use crate::backend::cpu::decompositions::Field;
use crate::backend::cpu::decompositions::condensed::Condensed;
use crate::backend::cpu::decompositions::householder::Product;
use crate::backend::cpu::decompositions::tiles::set_identity;
use crate::backend::cpu::layout::memory::Block;
use crate::backend::cpu::layout::tile::Tile;
use crate::backend::cpu::plan::Plan;
use crate::{Fill, Result};

/// A = Q T Qᴴ.
pub(in crate::backend::cpu::decompositions) struct Tridiagonalisation<T> {
    q: Reflections<T>,
    /// The diagonal, and then what lies beside it.
    condensed: Block<f64>,
}

impl<T: Field> Tridiagonalisation<T> {
    pub fn new(plan: &Plan<T>, n: usize) -> Result<Self> {
        Ok(Self { q: Reflections::new(plan, n, n, n)?, condensed: Block::zeros(2 * n)? })
    }

    /// Uses up A, whose lower triangle it reads, and says whether it converged.
    pub fn eigh(&mut self, a: &mut Tile<T>, values: &mut Tile<T>, vectors: Option<&mut Tile<T>>) -> bool {
        let (n, (d, e)) = (a.rows, self.condensed.split_at_mut(a.rows));
        a.fill_upper(Fill::Mirror);
        for k in 0..n {
            d[k] = a.get(0, k, k).re();
            if k + 1 < n {
                e[k] = self.q.make(k + 1, column_from(a, k + 1, k));
                self.q.get(k + 1).apply(Side::Both(values.values_mut()), a);
            }
        }
        let (mut condensed, mut vectors) = (Condensed::new::<T>(d, e), multiplied_out(&mut self.q, vectors));
        condensed.turn_rising_blocks(|p, q| vectors.swap(p, q));
        let has_converged = condensed.diagonalise_tridiagonal(|k, rotation| vectors.rotate(k, rotation));
        sort(d, |value| value, &mut [&mut vectors]);
        values.values_mut().iter_mut().zip(d).for_each(|(value, d)| *value = T::real(*d));
        has_converged
    }
}

/// A = U B Vᴴ, for a square A.
pub(in crate::backend::cpu::decompositions) struct Bidiagonalisation<T> {
    u: Reflections<T>,
    v: Reflections<T>,
    /// The diagonal, and then what lies above it.
    condensed: Block<f64>,
}

impl<T: Field> Bidiagonalisation<T> {
    pub fn new(plan: &Plan<T>, n: usize) -> Result<Self> {
        let reflections = || Reflections::new(plan, n, n, n);
        Ok(Self { u: reflections()?, v: reflections()?, condensed: Block::zeros(2 * n)? })
    }

    /// Uses up A, gives U and V, and says whether it converged.
    pub fn svd(&mut self, a: &mut Tile<T>, values: &mut Tile<T>, vectors: Option<&mut [Tile<T>; 2]>) -> bool {
        let (n, (d, e)) = (a.rows, self.condensed.split_at_mut(a.rows));
        for k in 0..n {
            d[k] = self.u.make(k, column_from(a, k, k));
            if k + 1 < n {
                self.u.get(k).adjoint().apply(Side::Left(k + 1..n), a);
                e[k] = self.v.make(k + 1, (k + 1..n).map(|j| a.get(0, k, j).conj()));
                self.v.get(k + 1).apply(Side::Right(values.values_mut()), a);
            }
        }
        let (u, v) = vectors.map(|[u, v]| (u, v)).unzip();
        let (mut u, mut v) = (multiplied_out(&mut self.u, u), multiplied_out(&mut self.v, v));
        let has_converged = Condensed::new::<T>(d, e).diagonalise_bidiagonal(|k, [left, right]| {
            u.rotate(k, left);
            v.rotate(k, right);
        });
        sort(d, |value| -value.abs(), &mut [&mut u, &mut v]);
        if let Some(v) = v.catch_up() {
            for j in (0..n).filter(|&j| d[j] < 0.0) {
                (0..n).for_each(|i| v.set(0, i, j, -v.get(0, i, j)));
            }
        }
        values.values_mut().iter_mut().zip(d).for_each(|(value, d)| *value = T::real(d.abs()));
        has_converged
    }
}

/// Writes the product of the `reflections` to the `vectors`.
fn multiplied_out<'a, T: Field>(
    reflections: &mut Reflections<T>,
    mut vectors: Option<&'a mut Tile<T>>,
) -> Rotated<'a, T> {
    if let Some(vectors) = &mut vectors {
        set_identity(vectors);
        reflections.multiply(Product::OfIdentity, vectors);
    }
    Rotated::new(vectors)
}

/// By ascending `key`, and by selection, which moves few columns. It leaves no rotation pending.
fn sort<T: Field>(values: &mut [f64], key: impl Fn(f64) -> f64, bases: &mut [&mut Rotated<'_, T>]) {
    for k in 0..values.len() {
        let least =
            (k..values.len()).fold(k, |least, j| if key(values[j]) < key(values[least]) { j } else { least });
        values.swap(k, least);
        bases.iter_mut().for_each(|basis| basis.swap(k, least));
    }
}
