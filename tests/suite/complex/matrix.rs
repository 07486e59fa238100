//! Plain complex matrices in `f64`.

use std::ops::{Index, IndexMut, Mul, Sub};

use warpmat::{Complex, Diagonal, Triangle};

pub type Number = Complex<f64>;

pub const ZERO: Number = Number::new(0.0, 0.0);
pub const ONE: Number = Number::new(1.0, 0.0);

#[derive(Clone, Debug, PartialEq)]
pub struct Matrix {
    pub rows: usize,
    pub columns: usize,
    /// Row-major.
    pub values: Vec<Number>,
}

impl Matrix {
    pub fn from_fn(rows: usize, columns: usize, mut element: impl FnMut(usize, usize) -> Number) -> Self {
        let values = (0..rows * columns).map(|index| element(index / columns, index % columns)).collect();
        Self { rows, columns, values }
    }

    pub fn identity(n: usize) -> Self {
        Self::from_fn(n, n, |i, j| if i == j { ONE } else { ZERO })
    }

    pub fn map(&self, mut change: impl FnMut(Number, usize, usize) -> Number) -> Self {
        Self::from_fn(self.rows, self.columns, |i, j| change(self[(i, j)], i, j))
    }

    pub fn transposed_if(&self, wanted: bool) -> Self {
        if wanted { Self::from_fn(self.columns, self.rows, |i, j| self[(j, i)]) } else { self.clone() }
    }

    pub fn adjoint(&self) -> Self {
        self.transposed_if(true).map(|value, _, _| value.conj())
    }

    /// With zeros in the other triangle.
    pub fn triangle(&self, triangle: Triangle, diagonal: Diagonal) -> Self {
        self.map(|value, i, j| match (i == j, triangle) {
            (true, _) if diagonal == Diagonal::Unit => ONE,
            (true, _) => value,
            (false, Triangle::Lower) => {
                if i > j {
                    value
                } else {
                    ZERO
                }
            }
            (false, Triangle::Upper) => {
                if i < j {
                    value
                } else {
                    ZERO
                }
            }
        })
    }

    /// The matrix that its lower triangle stands for.
    pub fn hermitian(&self) -> Self {
        self.map(|value, i, j| {
            if i == j {
                value.re.into()
            } else if i > j {
                value
            } else {
                self[(j, i)].conj()
            }
        })
    }

    /// A row of `values` on the diagonal of a matrix.
    pub fn on_diagonal(values: &Self, rows: usize, columns: usize) -> Self {
        Self::from_fn(rows, columns, |i, j| if i == j { values[(0, i)] } else { ZERO })
    }

    /// The 1-norm, which is NaN if any element is.
    pub fn norm(&self) -> f64 {
        let sums = (0..self.columns).map(|j| (0..self.rows).map(|i| self[(i, j)].norm()).sum::<f64>());
        sums.fold(0.0, |largest, sum| if sum > largest || sum.is_nan() { sum } else { largest })
    }

    pub fn exchange_rows(&mut self, first: usize, second: usize) {
        (0..self.columns).for_each(|j| self.values.swap(first * self.columns + j, second * self.columns + j));
    }

    /// The matrix that LAPACK's factors and row of `pivots` stand for.
    pub fn from_lu(factors: &Self, pivots: &Self) -> Self {
        let (steps, lower) = (pivots.columns, factors.triangle(Triangle::Lower, Diagonal::Unit));
        let upper = factors.triangle(Triangle::Upper, Diagonal::NonUnit);
        let mut a = &Self::from_fn(factors.rows, steps, |i, j| lower[(i, j)])
            * &Self::from_fn(steps, factors.columns, |i, j| upper[(i, j)]);
        (0..steps).rev().for_each(|k| a.exchange_rows(k, pivots[(0, k)].re as usize - 1));
        a
    }

    /// The determinant and the inverse, by Gauss-Jordan.
    pub fn eliminated(&self) -> (Number, Self) {
        let (n, mut a, mut y, mut determinant) = (self.rows, self.clone(), Self::identity(self.rows), ONE);
        for k in 0..n {
            let chosen = (k..n).max_by(|&i, &j| a[(i, k)].norm().total_cmp(&a[(j, k)].norm())).unwrap();
            let pivot = a[(chosen, k)];
            determinant *= if chosen == k { pivot } else { -pivot };
            a.exchange_rows(k, chosen);
            y.exchange_rows(k, chosen);
            let factors: Vec<_> = (0..n).map(|i| a[(i, k)]).collect();
            for matrix in [&mut a, &mut y] {
                let row: Vec<_> = (0..n).map(|j| matrix[(k, j)] / pivot).collect();
                *matrix = matrix.map(|value, i, j| if i == k { row[j] } else { value - factors[i] * row[j] });
            }
        }
        (determinant, y)
    }
}

impl Index<(usize, usize)> for Matrix {
    type Output = Number;

    fn index(&self, (i, j): (usize, usize)) -> &Number {
        &self.values[i * self.columns + j]
    }
}

impl IndexMut<(usize, usize)> for Matrix {
    fn index_mut(&mut self, (i, j): (usize, usize)) -> &mut Number {
        &mut self.values[i * self.columns + j]
    }
}

impl Mul for &Matrix {
    type Output = Matrix;

    fn mul(self, other: Self) -> Matrix {
        assert_eq!(self.columns, other.rows);
        Matrix::from_fn(self.rows, other.columns, |i, j| {
            (0..self.columns).map(|k| self[(i, k)] * other[(k, j)]).sum()
        })
    }
}

impl Sub for &Matrix {
    type Output = Matrix;

    fn sub(self, other: Self) -> Matrix {
        assert_eq!((self.rows, self.columns), (other.rows, other.columns));
        self.map(|value, i, j| value - other[(i, j)])
    }
}
