//! Eigenvalues and singular values by Jacobi's method, with twice the digits of `f64`.

use std::ops::{Add, Mul};

use crate::reference::Matrix;

/// The sum of a number and its rounding error.
#[derive(Clone, Copy)]
struct Double(f64, f64);

impl Double {
    fn of(value: f64) -> Self {
        Self(value, 0.0)
    }

    fn sum(a: f64, b: f64) -> Self {
        let from_b = (a + b) - a;
        Self(a + b, (a - (a + b - from_b)) + (b - from_b))
    }
}

impl Add for Double {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        let Self(high, low) = Self::sum(self.0, other.0);
        Self::sum(high, low + self.1 + other.1)
    }
}

impl Mul for Double {
    type Output = Self;
    fn mul(self, other: Self) -> Self {
        let high = self.0 * other.0;
        Self::sum(high, self.0.mul_add(other.0, -high) + self.0 * other.1 + self.1 * other.0)
    }
}

/// Ascending, of a symmetric matrix.
pub fn eigenvalues(a: &Matrix) -> Vec<f64> {
    diagonalise((0..a.rows).map(|j| a.column(j).iter().copied().map(Double::of).collect()).collect())
}

/// Descending. They come from AᵀA, so A must be of moderate condition but for its columns' scales.
pub fn singular_values(a: &Matrix) -> Vec<f64> {
    let dot = |i, j| {
        let terms = a.column(i).iter().zip(a.column(j)).map(|(&x, &y)| Double::of(x) * Double::of(y));
        terms.fold(Double::of(0.0), Double::add)
    };
    let gram = (0..a.columns).map(|i| (0..a.columns).map(|j| dot(i, j)).collect()).collect();
    diagonalise(gram).into_iter().rev().map(f64::sqrt).collect()
}

fn diagonalise(mut a: Vec<Vec<Double>>) -> Vec<f64> {
    let (n, mut has_turned) = (a.len(), true);
    while std::mem::take(&mut has_turned) {
        for (p, q) in (0..n).flat_map(|p| (p + 1..n).map(move |q| (p, q))) {
            let (gap, twice) = (a[p][p].0 - a[q][q].0, 2.0 * a[p][q].0);
            if twice.abs() <= 1e-18 * (a[p][p].0 * a[q][q].0).abs().sqrt() {
                continue;
            }
            // The angle may be rough, but a Newton step must make the rotation orthogonal.
            let tangent = Double::of(twice / (gap + gap.hypot(twice).copysign(gap)));
            let rough = Double::of(tangent.0.hypot(1.0).recip());
            let squares = (Double::of(1.0) + tangent * tangent) * rough * rough;
            let c = rough * (Double::of(1.5) + Double::of(-0.5) * squares);
            let s = tangent * c;
            let turn = |x, y| (c * x + s * y, c * y + Double(-s.0, -s.1) * x);
            a.iter_mut().for_each(|row| (row[p], row[q]) = turn(row[p], row[q]));
            for k in [p, q] {
                (a[p][k], a[q][k]) = turn(a[p][k], a[q][k]);
            }
            (0..n).for_each(|k| (a[p][k], a[q][k]) = (a[k][p], a[k][q]));
            has_turned = true;
        }
    }
    let mut values: Vec<_> = (0..n).map(|k| a[k][k].0).collect();
    values.sort_by(f64::total_cmp);
    values
}

#[test]
fn it_finds_a_value_far_below_the_rounding_of_the_largest() {
    let large = 2f64.powi(26);
    // The determinant is 1, and the sum of the squares is nearly 4 large².
    let a = Matrix::from_rows(&[[large, large - 1.0], [large + 1.0, large]]);
    let values = eigenvalues(&Matrix::from_rows(&[[large * large + 1.0, large], [large, 1.0]]));
    assert!((values[0] * values[1] - 1.0).abs() < 1e-15, "{values:?}");
    assert!((singular_values(&a)[0] / large - 2.0).abs() < 1e-15);
}
