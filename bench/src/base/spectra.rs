//! Inputs for the decompositions, whose time depends on the spectrum.

use fastrand::Rng;

use super::matrix::Matrix;

impl Matrix {
    /// Elements uniform in (-1, 1).
    pub fn uniform(rows: usize, columns: usize, rng: &mut Rng) -> Self {
        Self::from_fn(rows, columns, |_, _| 2.0 * rng.f64() - 1.0)
    }

    pub fn uniform_symmetric(rows: usize, columns: usize, rng: &mut Rng) -> Self {
        Self::uniform(rows, columns, rng).mirrored()
    }

    /// A square with these singular values, between random orthogonal matrices.
    pub fn with_spectrum(values: &[f64], is_symmetric: bool, rng: &mut Rng) -> Self {
        let diagonal = Self::from_fn(values.len(), values.len(), |i, j| if i == j { values[i] } else { 0.0 });
        let mut first = if is_symmetric { rng.clone() } else { rng.fork() };
        let mixed = diagonal.with_rows_mixed(&mut first).adjoint().with_rows_mixed(rng);
        if is_symmetric { mixed.mirrored() } else { mixed }
    }

    /// Reflects each row in the same n random planes.
    fn with_rows_mixed(mut self, rng: &mut Rng) -> Self {
        for _ in 0..self.columns {
            let normal = Self::uniform(1, self.columns, rng);
            let square = normal.times(&normal.values)[0];
            for row in self.values.chunks_mut(self.columns) {
                let factor = 2.0 * normal.times(row)[0] / square;
                row.iter_mut().zip(&normal.values).for_each(|(value, normal)| *value -= factor * normal);
            }
        }
        self
    }
}

/// Geometric, from 1 down to `least`.
pub fn graded(n: usize, least: f64) -> Vec<f64> {
    (0..n).map(|i| least.powf(i as f64 / (n - 1).max(1) as f64)).collect()
}

/// The larger half is random, and the rest is zero.
pub fn deficient(n: usize, rng: &mut Rng) -> Vec<f64> {
    (0..n).map(|i| if i < n.div_ceil(2) { 1.0 - 0.9 * rng.f64() } else { 0.0 }).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn mixing_keeps_the_spectrum_and_fills_the_matrix() {
        for is_symmetric in [false, true] {
            let a = Matrix::with_spectrum(&graded(3, 0.25), is_symmetric, &mut Rng::with_seed(0));
            let squares: f64 = a.values.iter().map(|value| value.norm_sqr()).sum();
            assert!((squares - 1.3125).abs() < 1e-14 && (a.slogdet().1 - 0.125f64.ln()).abs() < 1e-14);
            assert!(a.values.iter().all(|value| value.norm() > 1e-4));
            assert_eq!(a.values == a.adjoint().values, is_symmetric);
        }
    }
}
