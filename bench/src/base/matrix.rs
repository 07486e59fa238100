//! Plain matrices on the host, for making inputs and checking results.

use std::cmp::Ordering;
use std::f64::consts::TAU;

use fastrand::Rng;

pub type Number = warpmat::Complex<f64>;

pub const ZERO: Number = Number::new(0.0, 0.0);

/// A row-major matrix, which is real if its imaginary parts are zero.
#[derive(Clone, Debug)]
pub struct Matrix {
    pub rows: usize,
    pub columns: usize,
    pub values: Vec<Number>,
}

impl Matrix {
    pub fn from_fn<T: Into<Number>>(
        rows: usize,
        columns: usize,
        mut element: impl FnMut(usize, usize) -> T,
    ) -> Self {
        let mut values = Vec::with_capacity(rows * columns);
        for row in 0..rows {
            values.extend((0..columns).map(|column| element(row, column).into()));
        }
        Self { rows, columns, values }
    }

    /// Its large elements are in random places, so that elimination has to pivot.
    pub fn random(rows: usize, columns: usize, rng: &mut Rng) -> Self {
        let mut large: Vec<_> = (0..columns).collect();
        rng.shuffle(&mut large);
        Self::noise(rows, &large, rng)
    }

    pub fn random_lower(rows: usize, columns: usize, rng: &mut Rng) -> Self {
        Self::noise(rows, &Vec::from_iter(0..columns), rng).lower()
    }

    pub fn random_positive_definite(rows: usize, columns: usize, rng: &mut Rng) -> Self {
        Self::random_lower(rows, columns, rng).mirrored()
    }

    /// Noise whose 2-norm is near 1.15, with 2 added to each row in the column that `large` names.
    ///
    /// That is well conditioned, so a residual says a lot.
    fn noise(rows: usize, large: &[usize], rng: &mut Rng) -> Self {
        let columns = large.len();
        let scale = (columns as f64).sqrt().recip();
        Self::from_fn(rows, columns, |i, j| {
            (2.0 * rng.f64() - 1.0) * scale + if j == large[i % columns] { 2.0 } else { 0.0 }
        })
    }

    /// With a random phase on each element off the diagonal. What was symmetric becomes Hermitian.
    pub fn twisted(&self, rng: &mut Rng) -> Self {
        let (short, long) = (self.rows.min(self.columns), self.rows.max(self.columns));
        let phases = Self::from_fn(long, short, |_, _| Number::cis(TAU * rng.f64()));
        Self::from_fn(self.rows, self.columns, |i, j| match i.cmp(&j) {
            Ordering::Greater => self.at(i, j) * phases.at(i, j),
            Ordering::Equal => self.at(i, j),
            Ordering::Less => self.at(i, j) * phases.at(j, i).conj(),
        })
    }

    pub fn at(&self, row: usize, column: usize) -> Number {
        self.values[row * self.columns + column]
    }

    pub fn adjoint(&self) -> Self {
        Self::from_fn(self.columns, self.rows, |i, j| self.at(j, i).conj())
    }

    /// The lower triangle, with zeros above it.
    pub fn lower(&self) -> Self {
        Self::from_fn(self.rows, self.columns, |i, j| if j <= i { self.at(i, j) } else { ZERO })
    }

    /// The Hermitian matrix with this lower triangle.
    pub fn mirrored(&self) -> Self {
        Self::from_fn(
            self.rows,
            self.columns,
            |i, j| if j <= i { self.at(i, j) } else { self.at(j, i).conj() },
        )
    }

    pub fn one_norm(&self) -> f64 {
        let mut sums = vec![0.0; self.columns];
        for row in self.values.chunks(self.columns) {
            sums.iter_mut().zip(row).for_each(|(sum, value)| *sum += value.norm());
        }
        sums.into_iter().fold(0.0, f64::max)
    }

    pub fn times(&self, vector: &[Number]) -> Vec<Number> {
        self.values.chunks(self.columns).map(|row| row.iter().zip(vector).map(|(a, b)| a * b).sum()).collect()
    }

    /// The determinant's sign, and the logarithm of its magnitude.
    pub fn slogdet(&self) -> (Number, f64) {
        let mut rows: Vec<_> = self.values.chunks(self.columns).map(<[Number]>::to_vec).collect();
        let (mut sign, mut logarithm) = (Number::ONE, 0.0);
        for k in 0..self.columns {
            let larger = |&i: &usize, &j: &usize| rows[i][k].norm_sqr().total_cmp(&rows[j][k].norm_sqr());
            let place = (0..rows.len()).max_by(larger).expect("the matrix is square");
            let pivot = rows.remove(place);
            sign *= pivot[k] / pivot[k].norm() * if place % 2 == 0 { 1.0 } else { -1.0 };
            logarithm += pivot[k].norm().ln();
            for row in &mut rows {
                let factor = row[k] / pivot[k];
                row[k..].iter_mut().zip(&pivot[k..]).for_each(|(value, above)| *value -= factor * above);
            }
        }
        (sign, logarithm)
    }
}
