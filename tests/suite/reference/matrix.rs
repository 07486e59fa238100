use std::ops::{Index, IndexMut};

use super::Type;

/// One matrix, stored by columns.
#[derive(Clone, Debug, PartialEq)]
pub struct Matrix {
    pub rows: usize,
    pub columns: usize,
    pub values: Vec<f64>,
}

impl Matrix {
    pub fn from_fn(rows: usize, columns: usize, mut element: impl FnMut(usize, usize) -> f64) -> Self {
        let mut values = Vec::with_capacity(rows * columns);
        for j in 0..columns {
            values.extend((0..rows).map(|i| element(i, j)));
        }
        Self { rows, columns, values }
    }

    pub fn from_rows<const C: usize, T: Copy + Into<f64>>(rows: &[[T; C]]) -> Self {
        Self::from_fn(rows.len(), C, |i, j| rows[i][j].into())
    }

    pub fn filled(rows: usize, columns: usize, value: f64) -> Self {
        Self { rows, columns, values: vec![value; rows * columns] }
    }

    pub fn diagonal(values: &[f64]) -> Self {
        Self::from_fn(values.len(), values.len(), |i, j| if i == j { values[i] } else { 0.0 })
    }

    pub fn identity(n: usize) -> Self {
        Self::diagonal(&vec![1.0; n])
    }

    pub fn column(&self, j: usize) -> &[f64] {
        &self.values[j * self.rows..][..self.rows]
    }

    pub fn column_mut(&mut self, j: usize) -> &mut [f64] {
        &mut self.values[j * self.rows..][..self.rows]
    }

    /// Every (row, column), row after row.
    pub fn positions(&self) -> impl Iterator<Item = (usize, usize)> + use<> {
        let columns = self.columns;
        (0..self.rows).flat_map(move |i| (0..columns).map(move |j| (i, j)))
    }

    pub fn transposed(&self) -> Self {
        Self::from_fn(self.columns, self.rows, |i, j| self[(j, i)])
    }

    /// The lower triangle, with zeros above it.
    pub fn lower(&self) -> Self {
        Self::from_fn(self.rows, self.columns, |i, j| if i >= j { self[(i, j)] } else { 0.0 })
    }

    /// The lower triangle, with its mirror image above it.
    pub fn mirrored(&self) -> Self {
        Self::from_fn(self.rows, self.columns, |i, j| self[(i.max(j), i.min(j))])
    }

    pub fn map(&self, f: impl Fn(f64) -> f64) -> Self {
        Self { values: self.values.iter().map(|&value| f(value)).collect(), ..*self }
    }

    pub fn scaled(&self, factor: f64) -> Self {
        self.map(|value| value * factor)
    }

    pub fn rounded(&self, ty: Type) -> Self {
        self.map(|value| ty.round(value))
    }

    /// The 1-norm, which is NaN if any element is.
    pub fn norm(&self) -> f64 {
        let sums = (0..self.columns).map(|j| self.column(j).iter().map(|value| value.abs()).sum::<f64>());
        sums.fold(0.0, |largest, sum| if sum > largest || sum.is_nan() { sum } else { largest })
    }

    pub fn times(&self, right: &Self) -> Self {
        self.times_plus(right, Self::filled(self.rows, right.columns, 0.0))
    }

    /// `self * right + sum`, as if computed in twice the precision and rounded once.
    ///
    /// Zeros of `right` are skipped, which makes triangles and unit vectors cheap.
    pub fn times_plus(&self, right: &Self, mut sum: Self) -> Self {
        assert_eq!((self.columns, self.rows, right.columns), (right.rows, sum.rows, sum.columns));
        for j in 0..right.columns {
            let (high, mut low) = (sum.column_mut(j), vec![0.0; self.rows]);
            for (k, &factor) in right.column(j).iter().enumerate().filter(|&(_, &factor)| factor != 0.0) {
                for ((high, low), &value) in high.iter_mut().zip(&mut low).zip(self.column(k)) {
                    let term = value * factor;
                    let total = *high + term;
                    let added = total - *high;
                    *low += value.mul_add(factor, -term) + ((*high - (total - added)) + (term - added));
                    *high = total;
                }
            }
            high.iter_mut().zip(low).for_each(|(high, low)| *high += low);
        }
        sum
    }
}

impl Index<(usize, usize)> for Matrix {
    type Output = f64;

    fn index(&self, (i, j): (usize, usize)) -> &f64 {
        &self.values[j * self.rows + i]
    }
}

impl IndexMut<(usize, usize)> for Matrix {
    fn index_mut(&mut self, (i, j): (usize, usize)) -> &mut f64 {
        &mut self.values[j * self.rows + i]
    }
}

#[test]
fn a_product_keeps_what_plain_arithmetic_cancels() {
    let d = super::power_of_two(-40);
    let (row, column) = (Matrix::from_rows(&[[1.0 + d, 1.0]]), Matrix::from_rows(&[[1.0 - d], [-1.0]]));
    assert_eq!(row.times(&column).values, [-d * d]);
}
