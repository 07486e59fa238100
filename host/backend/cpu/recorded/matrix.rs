//! A matrix in a thread's registers.

use std::ops::Index;

use super::recorder::Symbol;
use crate::backend::cpu::layout::tile::Vectors;

#[derive(Clone)]
pub struct Matrix {
    pub rows: usize,
    /// By columns.
    pub elements: Vec<Symbol>,
}

impl Matrix {
    pub fn new(rows: usize, columns: usize, element: impl Fn(usize, usize) -> Symbol) -> Self {
        Self {
            rows,
            elements: (0..rows * columns).map(|index| element(index % rows, index / rows)).collect(),
        }
    }

    /// The square whose upper triangle is the mirror image of this one's lower.
    pub fn mirrored(&self) -> Self {
        Self::new(self.rows, self.rows, |i, j| self[(i.max(j), i.min(j))])
    }

    pub fn diagonal(&self) -> Vec<Symbol> {
        (0..self.rows).map(|k| self[(k, k)]).collect()
    }

    pub fn columns(&self) -> impl Iterator<Item = &[Symbol]> {
        self.elements.chunks(self.rows)
    }

    /// As the algorithms take it.
    pub fn vectors(&mut self) -> Vectors<'_, Symbol> {
        Vectors::column_major(&mut self.elements, self.rows)
    }
}

impl Index<(usize, usize)> for Matrix {
    type Output = Symbol;

    fn index(&self, (i, j): (usize, usize)) -> &Symbol {
        &self.elements[j * self.rows + i]
    }
}
