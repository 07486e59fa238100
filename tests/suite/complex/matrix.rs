//! What only complex matrices need of the reference.

use std::ops::{Mul, Sub};

use warpmat::{Complex, Diagonal, Triangle};

use crate::reference;

pub type Number = Complex<f64>;

pub const ZERO: Number = Number::new(0.0, 0.0);
pub const ONE: Number = Number::new(1.0, 0.0);

pub type Matrix = reference::Matrix<Number>;

pub fn identity(n: usize) -> Matrix {
    Matrix::from_fn(n, n, |i, j| f64::from(i == j).into())
}

impl Matrix {
    pub fn transposed_if(&self, wanted: bool) -> Self {
        if wanted { self.transposed() } else { self.clone() }
    }

    pub fn adjoint(&self) -> Self {
        self.transposed_if(true).map(|value| value.conj())
    }

    /// With zeros in the other triangle.
    pub fn triangle(&self, triangle: Triangle, diagonal: Diagonal) -> Self {
        let is_kept = |i, j| i == j || (i > j) == (triangle == Triangle::Lower);
        let kept = self.map_at(|value, i, j| if is_kept(i, j) { value } else { ZERO });
        kept.map_at(|value, i, j| if i == j && diagonal == Diagonal::Unit { ONE } else { value })
    }

    /// The matrix that its lower triangle stands for.
    pub fn hermitian(&self) -> Self {
        self.map_at(|value, i, j| {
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

    pub fn exchange_rows(&mut self, first: usize, second: usize) {
        (0..self.columns).for_each(|j| self.column_mut(j).swap(first, second));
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
        let (n, mut a, mut y, mut determinant) = (self.rows, self.clone(), identity(self.rows), ONE);
        for k in 0..n {
            let chosen = (k..n).max_by(|&i, &j| a[(i, k)].norm().total_cmp(&a[(j, k)].norm())).unwrap();
            let pivot = a[(chosen, k)];
            determinant *= if chosen == k { pivot } else { -pivot };
            a.exchange_rows(k, chosen);
            y.exchange_rows(k, chosen);
            let factors: Vec<_> = (0..n).map(|i| a[(i, k)]).collect();
            for matrix in [&mut a, &mut y] {
                let row: Vec<_> = (0..n).map(|j| matrix[(k, j)] / pivot).collect();
                *matrix =
                    matrix.map_at(|value, i, j| if i == k { row[j] } else { value - factors[i] * row[j] });
            }
        }
        (determinant, y)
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
        self.map_at(|value, i, j| value - other[(i, j)])
    }
}
