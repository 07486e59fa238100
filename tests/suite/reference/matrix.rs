use std::ops::{Index, IndexMut};

use num_complex::Complex;

use super::Type;

/// One matrix, stored by columns.
#[derive(Clone, Debug, PartialEq)]
pub struct Matrix<T = f64> {
    pub rows: usize,
    pub columns: usize,
    pub values: Vec<T>,
}

impl<T: Copy + Default + Into<Complex<f64>>> Matrix<T> {
    pub fn from_fn(rows: usize, columns: usize, mut element: impl FnMut(usize, usize) -> T) -> Self {
        let mut values = Vec::with_capacity(rows * columns);
        for j in 0..columns {
            values.extend((0..rows).map(|i| element(i, j)));
        }
        Self { rows, columns, values }
    }

    pub fn column(&self, j: usize) -> &[T] {
        &self.values[j * self.rows..][..self.rows]
    }

    pub fn column_mut(&mut self, j: usize) -> &mut [T] {
        &mut self.values[j * self.rows..][..self.rows]
    }

    /// Every (row, column), row after row.
    pub fn positions(&self) -> impl Iterator<Item = (usize, usize)> + use<T> {
        let columns = self.columns;
        (0..self.rows).flat_map(move |i| (0..columns).map(move |j| (i, j)))
    }

    pub fn transposed(&self) -> Self {
        Self::from_fn(self.columns, self.rows, |i, j| self[(j, i)])
    }

    pub fn map(&self, f: impl Fn(T) -> T) -> Self {
        Self { values: self.values.iter().map(|&value| f(value)).collect(), ..*self }
    }

    /// The 1-norm, which is NaN if any element is.
    pub fn norm(&self) -> f64 {
        let sums =
            (0..self.columns).map(|j| self.column(j).iter().map(|&value| value.into().norm()).sum::<f64>());
        sums.fold(0.0, |largest, sum| if sum > largest || sum.is_nan() { sum } else { largest })
    }

    #[cfg_attr(not(feature = "complex"), expect(dead_code, reason = "only the complex tests need it"))]
    pub fn map_at(&self, mut change: impl FnMut(T, usize, usize) -> T) -> Self {
        Self::from_fn(self.rows, self.columns, |i, j| change(self[(i, j)], i, j))
    }

    /// The lower triangle, row after row, as one row.
    pub fn packed(&self) -> Self {
        let values: Vec<_> = self.positions().filter(|(i, j)| i >= j).map(|at| self[at]).collect();
        Self { rows: 1, columns: values.len(), values }
    }

    /// Undoes that, with zeros above the diagonal.
    pub fn unpacked(&self) -> Self {
        let n = (2 * self.columns).isqrt();
        Self::from_fn(n, n, |i, j| if i >= j { self[(0, i * (i + 1) / 2 + j)] } else { T::default() })
    }
}

impl Matrix {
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

    /// The lower triangle, with zeros above it.
    pub fn lower(&self) -> Self {
        Self::from_fn(self.rows, self.columns, |i, j| if i >= j { self[(i, j)] } else { 0.0 })
    }

    /// The lower triangle, with its mirror image above it.
    pub fn mirrored(&self) -> Self {
        Self::from_fn(self.rows, self.columns, |i, j| self[(i.max(j), i.min(j))])
    }

    pub fn scaled(&self, factor: f64) -> Self {
        self.map(|value| value * factor)
    }

    pub fn rounded(&self, ty: Type) -> Self {
        self.map(|value| ty.round(value))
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

impl<T> Index<(usize, usize)> for Matrix<T> {
    type Output = T;

    fn index(&self, (i, j): (usize, usize)) -> &T {
        &self.values[j * self.rows + i]
    }
}

impl<T> IndexMut<(usize, usize)> for Matrix<T> {
    fn index_mut(&mut self, (i, j): (usize, usize)) -> &mut T {
        &mut self.values[j * self.rows + i]
    }
}

#[test]
fn a_product_keeps_what_plain_arithmetic_cancels() {
    let d = super::power_of_two(-40);
    let (row, column) = (Matrix::from_rows(&[[1.0 + d, 1.0]]), Matrix::from_rows(&[[1.0 - d], [-1.0]]));
    assert_eq!(row.times(&column).values, [-d * d]);
}
