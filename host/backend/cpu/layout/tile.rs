//! A group of matrices, laid out for computing.

use std::ops::{Index, IndexMut};

use pulp::Arch;

use super::memory::Block;
use crate::backend::cpu::lanes::{Kernel, Lanes, dispatch};
use crate::backend::cpu::layout::view::{View, ViewMut};
use crate::backend::cpu::number::Number;
use crate::backend::cpu::plan::{MAX_WIDTH, Plan};
use crate::{Fill, Result};

/// One matrix to a lane, column-major: element (i, j) of a lane is at `(j * stride + i) * width + lane`.
///
/// With one lane it is an ordinary matrix. Lanes beyond a short group hold leftovers, which are
/// computed with and never stored.
pub struct Tile<T> {
    values: Block<T>,
    pub rows: usize,
    /// Can be lowered, to leave the last ones out.
    pub columns: usize,
    pub stride: usize,
    pub width: usize,
}

impl<T: Number> Tile<T> {
    pub fn new(plan: &Plan<T>, rows: usize, columns: usize) -> Result<Self> {
        let width = plan.width();
        // An odd number of cache lines a column, so that a row spreads over the cache's sets.
        let stride = match (width, rows) {
            (1, ..32) => rows,
            (1, _) => (rows.div_ceil(16) | 1) * 16,
            _ => rows | 1,
        };
        let values = Block::zeros(stride.saturating_mul(columns).saturating_mul(width))?;
        Ok(Self { values, rows, columns, stride, width })
    }

    /// Every lane's elements, and the zeros that pad the columns.
    #[inline(always)]
    pub fn values(&self) -> &[T] {
        &self.values[..self.columns * self.stride * self.width]
    }

    #[inline(always)]
    pub fn values_mut(&mut self) -> &mut [T] {
        &mut self.values[..self.columns * self.stride * self.width]
    }

    #[inline(always)]
    pub fn get(&self, lane: usize, row: usize, column: usize) -> T {
        self.values[(column * self.stride + row) * self.width + lane]
    }

    #[inline(always)]
    pub fn set(&mut self, lane: usize, row: usize, column: usize, value: T) {
        self.values[(column * self.stride + row) * self.width + lane] = value;
    }

    /// One element of every lane.
    #[inline(always)]
    pub fn across(&self, row: usize, column: usize) -> &[T] {
        &self.values[(column * self.stride + row) * self.width..][..self.width]
    }

    #[inline(always)]
    pub fn across_mut(&mut self, row: usize, column: usize) -> &mut [T] {
        &mut self.values[(column * self.stride + row) * self.width..][..self.width]
    }

    /// The diagonal of every lane, an element at a time.
    pub fn diagonals(&self) -> impl Iterator<Item = &[T]> + Clone {
        (0..self.rows.min(self.columns)).map(|k| self.across(k, k))
    }

    pub fn diagonal(&self, lane: usize) -> impl Iterator<Item = T> {
        (0..self.rows.min(self.columns)).map(move |k| self.get(lane, k, k))
    }

    /// Whether each lane is free of NaN, and the magnitudes of all its parts are below `limit`.
    pub fn lanes_below(&self, limit: f64) -> [bool; MAX_WIDTH] {
        self.lanes_free_of(Large(limit))
    }

    /// Whether each lane has no part below `limit` but zero.
    pub fn lanes_above(&self, limit: f64) -> [bool; MAX_WIDTH] {
        self.lanes_free_of(Small(limit))
    }

    fn lanes_free_of(&self, sought: impl Sought) -> [bool; MAX_WIDTH] {
        let mut free = [true; MAX_WIDTH];
        dispatch(Arch::new(), Search { tile: self, sought, free: &mut free });
        free
    }

    pub fn conjugate_if(&mut self, wanted: bool) {
        if T::COMPLEX && wanted {
            self.values_mut().iter_mut().for_each(|value| *value = value.conj());
        }
    }

    pub fn make_diagonal_real(&mut self) {
        let Self { stride, width, .. } = *self;
        for k in 0..if T::COMPLEX { self.columns } else { 0 } {
            self.values[(k * stride + k) * width..][..width]
                .iter_mut()
                .for_each(|value| *value = T::real(value.re()));
        }
    }

    /// Overwrites what is above the diagonal. A mirror image makes the matrix Hermitian.
    pub fn fill_upper(&mut self, fill: Fill) {
        if fill == Fill::Mirror {
            self.make_diagonal_real();
        }
        let Self { stride, width, .. } = *self;
        let values = &mut *self.values;
        for j in 1..self.columns {
            let (before, column) = values.split_at_mut(j * stride * width);
            let above = &mut column[..j * width];
            match fill {
                Fill::Zero => bytemuck::fill_zeroes(above),
                Fill::Mirror => {
                    for (i, element) in above.chunks_exact_mut(width).enumerate() {
                        element.copy_from_slice(&before[(i * stride + j) * width..][..width]);
                        element.iter_mut().for_each(|value| *value = value.conj());
                    }
                }
            }
        }
    }

    /// The only matrix of a tile with one lane.
    pub fn matrix(&self) -> View<'_, T> {
        View::column_major(self.values(), self.rows, self.columns, self.stride)
    }

    pub fn matrix_mut(&mut self) -> ViewMut<'_, T> {
        let Self { rows, columns, stride, .. } = *self;
        ViewMut::column_major(self.values_mut(), rows, columns, stride)
    }

    /// The group as one matrix of vectors.
    #[inline(always)]
    pub fn vectors<L: Lanes<Number = T>>(&mut self, _: L) -> Vectors<'_, L::Vector> {
        debug_assert_eq!(self.width, L::WIDTH);
        let Self { rows, columns, stride, .. } = *self;
        Vectors { values: bytemuck::cast_slice_mut(self.values_mut()), rows, columns, stride }
    }
}

/// A kind of element to search for. Zero is never one, as it pads tiles and vectors.
trait Sought: Copy {
    /// `found`, or something that is not zero in the lanes whose `magnitude` is of the kind.
    fn mark<L: Lanes>(self, lanes: L, magnitude: L::Vector, found: L::Vector) -> L::Vector;
}

/// Not below this magnitude, or NaN.
#[derive(Clone, Copy)]
struct Large(f64);

impl Sought for Large {
    #[inline(always)]
    fn mark<L: Lanes>(self, lanes: L, magnitude: L::Vector, found: L::Vector) -> L::Vector {
        lanes.select(lanes.greater(lanes.splat(self.0), magnitude), found, magnitude)
    }
}

/// Below this magnitude.
#[derive(Clone, Copy)]
struct Small(f64);

impl Sought for Small {
    #[inline(always)]
    fn mark<L: Lanes>(self, lanes: L, magnitude: L::Vector, found: L::Vector) -> L::Vector {
        let small = lanes.select(lanes.greater(lanes.splat(self.0), magnitude), magnitude, lanes.splat(0.0));
        lanes.select(lanes.greater(small, found), small, found)
    }
}

struct Search<'a, T, S> {
    tile: &'a Tile<T>,
    sought: S,
    free: &'a mut [bool; MAX_WIDTH],
}

impl<T: Number, S: Sought> Kernel<T::Part> for Search<'_, T, S> {
    #[inline(always)]
    fn run<L: Lanes<Number = T::Part>>(self, lanes: L) {
        // Four searches hide each other's latency.
        let mut marks = [lanes.splat(0.0); 4];
        let mut chunks = bytemuck::cast_slice(self.tile.values()).chunks_exact(marks.len() * L::WIDTH);
        for chunk in &mut chunks {
            for (mark, values) in marks.iter_mut().zip(chunk.chunks_exact(L::WIDTH)) {
                *mark = self.sought.mark(lanes, lanes.abs(lanes.load(values)), *mark);
            }
        }
        let mut total = lanes.splat(0.0);
        for values in chunks.remainder().chunks(L::WIDTH) {
            total = self.sought.mark(lanes, lanes.abs(lanes.load(values)), total);
        }
        for mark in marks {
            total = self.sought.mark(lanes, mark, total);
        }
        if lanes.is_clear(total) {
            return;
        }
        // A tile is as wide as a vector, or has one lane.
        for (i, total) in bytemuck::cast_slice::<_, T::Part>(&[total]).iter().enumerate() {
            if total.re() != 0.0 {
                self.free[i / T::PARTS % self.tile.width] = false;
            }
        }
    }
}

/// A matrix of vectors, indexed by (row, column).
pub struct Vectors<'a, V> {
    values: &'a mut [V],
    pub rows: usize,
    pub columns: usize,
    stride: usize,
}

impl<'a, V> Vectors<'a, V> {
    pub fn column_major(values: &'a mut [V], rows: usize) -> Self {
        Self { rows, columns: values.len() / rows, stride: rows, values }
    }

    #[inline(always)]
    pub fn of_columns<const ROWS: usize>(columns: &'a mut [[V; ROWS]]) -> Self {
        Self { rows: ROWS, columns: columns.len(), stride: ROWS, values: columns.as_flattened_mut() }
    }

    #[inline(always)]
    pub fn column(&mut self, j: usize) -> &mut [V] {
        &mut self.values[j * self.stride..][..self.rows]
    }

    /// Each with its padding.
    #[inline(always)]
    pub fn each_column(&mut self) -> impl Iterator<Item = &mut [V]> {
        self.values.chunks_mut(self.stride)
    }

    /// Two different columns.
    #[inline(always)]
    pub fn column_pair(&mut self, first: usize, second: usize) -> [&mut [V]; 2] {
        let (first, second) = (first * self.stride, second * self.stride);
        let columns = [first..first + self.rows, second..second + self.rows];
        self.values.get_disjoint_mut(columns).expect("two different columns")
    }
}

impl<V> Index<(usize, usize)> for Vectors<'_, V> {
    type Output = V;

    #[inline(always)]
    fn index(&self, (row, column): (usize, usize)) -> &V {
        &self.values[column * self.stride + row]
    }
}

impl<V> IndexMut<(usize, usize)> for Vectors<'_, V> {
    #[inline(always)]
    fn index_mut(&mut self, (row, column): (usize, usize)) -> &mut V {
        &mut self.values[column * self.stride + row]
    }
}
