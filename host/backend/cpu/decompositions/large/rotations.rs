//! Rotations of neighbouring columns. They are put off, so that a few rows can take many while in the cache.

use arrayvec::ArrayVec;
use pulp::Arch;

use crate::backend::cpu::decompositions::condensed::Rotation;
use crate::backend::cpu::lanes::{Kernel, Lanes, dispatch};
use crate::backend::cpu::layout::tile::Tile;
use crate::backend::cpu::number::Number;

const MOST_PENDING: usize = 2048;

/// So many vectors of a column turn together.
const ABREAST: usize = 4;

/// The vectors of a decomposition, if they are wanted.
pub(super) struct Rotated<'a, T: Number> {
    vectors: Option<&'a mut Tile<T>>,
    pending: ArrayVec<(u32, [T::Part; 2]), MOST_PENDING>,
}

impl<'a, T: Number> Rotated<'a, T> {
    pub fn new(vectors: Option<&'a mut Tile<T>>) -> Self {
        Self { vectors, pending: ArrayVec::new() }
    }

    /// Of columns `k` and `k` + 1.
    #[inline]
    pub fn rotate(&mut self, k: usize, rotation: Rotation) {
        if self.pending.is_full() {
            self.catch_up();
        }
        self.pending.push((k as u32, rotation.map(T::Part::real)));
    }

    pub fn swap(&mut self, p: usize, q: usize) {
        if let Some(vectors) = self.catch_up().filter(|_| p != q) {
            let columns = [p, q].map(|j| j * vectors.stride..(j + 1) * vectors.stride);
            let [x, y] = vectors.values_mut().get_disjoint_mut(columns).expect("two different columns");
            x.swap_with_slice(y);
        }
    }

    /// Gives the vectors, with every rotation so far.
    pub fn catch_up(&mut self) -> Option<&mut Tile<T>> {
        if let Some(vectors) = self.vectors.as_mut().filter(|_| !self.pending.is_empty()) {
            let (rows, stride) = (vectors.rows * T::PARTS, vectors.stride * T::PARTS);
            let values = bytemuck::cast_slice_mut(vectors.values_mut());
            dispatch(Arch::new(), Turn { values, rows, stride, rotations: &self.pending });
        }
        self.pending.clear();
        self.vectors.as_deref_mut()
    }
}

/// A complex matrix turns as a real one with twice the rows.
struct Turn<'a, T> {
    values: &'a mut [T],
    rows: usize,
    stride: usize,
    rotations: &'a [(u32, [T; 2])],
}

impl<T: Number> Kernel<T> for Turn<'_, T> {
    #[inline(always)]
    fn run<L: Lanes<Number = T>>(mut self, lanes: L) {
        // The zeros that pad a column stay zeros.
        let (rows, mut top) = (self.rows.next_multiple_of(L::WIDTH).min(self.stride), 0);
        while top + ABREAST * L::WIDTH <= rows {
            self.turn_rows::<L, ABREAST>(lanes, top, L::WIDTH);
            top += ABREAST * L::WIDTH;
        }
        for top in (top..rows).step_by(L::WIDTH) {
            self.turn_rows::<L, 1>(lanes, top, L::WIDTH.min(rows - top));
        }
    }
}

impl<T: Number> Turn<'_, T> {
    /// `N` vectors of `len` rows each, from `top` on. Along a sweep, one column stays in the registers.
    #[inline(always)]
    fn turn_rows<L: Lanes<Number = T>, const N: usize>(&mut self, lanes: L, top: usize, len: usize) {
        let (mut carried, stride) = ([lanes.splat(0.0); N], self.stride);
        for sweep in self.rotations.chunk_by(|before, after| before.0 + 1 == after.0) {
            let mut at = sweep[0].0 as usize * stride + top;
            for (i, carried) in carried.iter_mut().enumerate() {
                *carried = lanes.load(&self.values[at + i * len..][..len]);
            }
            for &(_, [cosine, sine]) in sweep {
                let (x, y) = self.values[at..].split_at_mut(stride);
                let (x, y, c, s) =
                    (&mut x[..N * len], &y[..N * len], lanes.repeat(cosine), lanes.repeat(sine));
                for (i, carried) in carried.iter_mut().enumerate() {
                    let next = lanes.load(&y[i * len..][..len]);
                    lanes.store(&mut x[i * len..][..len], lanes.mul_add(c, *carried, lanes.mul(s, next)));
                    *carried = lanes.mul_add(lanes.neg(s), *carried, lanes.mul(c, next));
                }
                at += stride;
            }
            for (i, &carried) in carried.iter().enumerate() {
                lanes.store(&mut self.values[at + i * len..][..len], carried);
            }
        }
    }
}
