//! A sequence of Householder reflections, whose product Q multiplies a block at a time.

use std::ops::Range;

use super::columns::{Reflection, Side, sum_of_squares};
use crate::Result;
use crate::backend::cpu::decompositions::Field;
use crate::backend::cpu::decompositions::householder::Product;
use crate::backend::cpu::layout::memory::Block;
use crate::backend::cpu::layout::tile::Tile;
use crate::backend::cpu::layout::view::View;
use crate::backend::cpu::matmul::blocked::{Sign, accumulate};
use crate::backend::cpu::plan::Plan;

/// The reflections in a block.
const BLOCK: usize = 16;

/// So many columns repay making a block's triangle.
const COLUMNS_FOR_A_BLOCK: usize = 24;

/// A product sums so many rows at a time. These runs are added by Kahan's method, so its error does not grow.
const RUN: usize = 256;

/// Reflection k starts in row k. It is the identity until it is made.
pub(in crate::backend::cpu::decompositions) struct Reflections<T> {
    vectors: Tile<T>,
    taus: Block<T>,
    /// A block's product is I − V T Vᴴ, with this upper triangle T.
    triangle: Tile<T>,
    /// Two matrices with a block's rows.
    spare: [Tile<T>; 2],
}

impl<T: Field> Reflections<T> {
    /// Q can then multiply matrices of up to `most_columns`.
    pub fn new(plan: &Plan<T>, rows: usize, count: usize, most_columns: usize) -> Result<Self> {
        let spare = || Tile::new(plan, BLOCK, most_columns.max(BLOCK));
        Ok(Self {
            vectors: Tile::new(plan, rows, count)?,
            taus: Block::zeros(count)?,
            triangle: Tile::new(plan, BLOCK, BLOCK)?,
            spare: [spare()?, spare()?],
        })
    }

    /// Makes reflection `k`, whose adjoint clears `x` but for its first element, and gives that, with LAPACK's sign.
    pub(super) fn make(&mut self, k: usize, x: impl Iterator<Item = T>) -> f64 {
        let Tile { rows, stride, .. } = self.vectors;
        let v = &mut self.vectors.values_mut()[k * stride..][k..rows];
        v.iter_mut().zip(x).for_each(|(v, x)| *v = x);
        let (head, tail) = (std::mem::replace(&mut v[0], T::real(1.0)), &mut v[1..]);
        let below = sum_of_squares(tail);
        let squares = head.re() * head.re() + head.im() * head.im() + below;
        if below == 0.0 && head.im() == 0.0 || squares <= T::SIGNIFICANT {
            self.taus[k] = T::real(0.0);
            return head.re();
        }
        let length = if head.re() < 0.0 { -squares.sqrt() } else { squares.sqrt() };
        let first = head + T::real(length);
        let factor = T::real(1.0) / first;
        tail.iter_mut().for_each(|element| *element = *element * factor);
        self.taus[k] = first.map(|part| part / length);
        -length
    }

    pub(super) fn get(&self, k: usize) -> Reflection<'_, T> {
        let v = &self.vectors.values()[k * self.vectors.stride..][..self.vectors.rows];
        Reflection { v, start: k, tau: self.taus[k] }
    }

    /// Makes them those of A = Q R, and leaves R in the upper triangle.
    pub fn factor(&mut self, a: &mut Tile<T>) {
        for first in (0..self.taus.len()).step_by(BLOCK) {
            let block = self.block_from(first);
            for k in block.clone() {
                let diagonal = self.make(k, column_from(a, k, k));
                a.set(0, k, k, T::real(diagonal));
                self.get(k).adjoint().apply(Side::Left(k + 1..block.end), a);
            }
            self.multiply_by_block(block.clone(), Product::Adjoint, a, block.end);
        }
    }

    pub fn multiply(&mut self, product: Product, target: &mut Tile<T>) {
        for first in product.order(self.taus.len().div_ceil(BLOCK)).map(|index| index * BLOCK) {
            self.multiply_by_block(self.block_from(first), product, target, product.first_column(first));
        }
    }

    fn block_from(&self, first: usize) -> Range<usize> {
        first..self.taus.len().min(first + BLOCK)
    }

    /// Of the `target`'s columns from `first` on.
    fn multiply_by_block(
        &mut self,
        block: Range<usize>,
        product: Product,
        target: &mut Tile<T>,
        first: usize,
    ) {
        let (rows, columns, len) = (block.start..target.rows, first..target.columns, block.len());
        let is_adjoint = product == Product::Adjoint;
        if columns.len() < COLUMNS_FOR_A_BLOCK || len < BLOCK / 2 {
            for reflection in product.order(len).map(|k| self.get(block.start + k)) {
                let reflection = if is_adjoint { reflection.adjoint() } else { reflection };
                reflection.apply(Side::Left(columns.clone()), target);
            }
            return;
        }
        let Self { vectors, taus, triangle, spare } = self;
        let v = vectors.matrix().block(rows.clone(), block.clone());
        project(v, v, spare);
        for (k, &tau) in taus[block].iter().enumerate() {
            for i in 0..k {
                let terms = (i..k).map(|l| triangle.get(0, i, l) * spare[0].get(0, l, k));
                triangle.set(0, i, k, -tau * terms.fold(T::real(0.0), |sum, term| sum + term));
            }
            triangle.set(0, k, k, tau);
        }
        project(v, target.matrix().block(rows.clone(), columns.clone()), spare);

        let ([projected, weights], triangle) = (spare, triangle.matrix().block(0..len, 0..len));
        let (own, all) = (0..len, 0..columns.len());
        bytemuck::fill_zeroes(weights.values_mut());
        accumulate(
            weights.matrix_mut().block(own.clone(), all.clone()),
            Sign::Plus,
            if is_adjoint { triangle.adjoint() } else { triangle },
            projected.matrix().block(own.clone(), all.clone()),
        );
        accumulate(
            target.matrix_mut().block(rows, columns),
            Sign::Minus,
            v,
            weights.matrix().block(own, all),
        );
    }
}

/// Column `j` of a tile with one lane, from row `first` on.
pub(super) fn column_from<T: Field>(a: &Tile<T>, first: usize, j: usize) -> impl Iterator<Item = T> {
    a.values()[j * a.stride..][first..a.rows].iter().copied()
}

/// `total` = Vᴴ C. Both tiles get the columns of C.
fn project<T: Field>(v: View<'_, T>, c: View<'_, T>, [total, part]: &mut [Tile<T>; 2]) {
    let ((rows, len), columns) = (v.size(), c.size().1);
    for tile in [&mut *total, &mut *part] {
        tile.columns = columns;
        bytemuck::fill_zeroes(tile.values_mut());
    }
    for run in (0..rows).step_by(RUN).map(|first| first..rows.min(first + RUN)) {
        let (v, c) = (v.block(run.clone(), 0..len), c.block(run, 0..columns));
        accumulate(part.matrix_mut().block(0..len, 0..columns), Sign::Plus, v.adjoint(), c);
        // What the addition loses starts the next run.
        for (total, part) in total.values_mut().iter_mut().zip(part.values_mut()) {
            let sum = *total + *part;
            (*total, *part) = (sum, *part + (*total + -sum));
        }
    }
}
