//! Textbook elimination, by columns.

use super::Matrix;

/// Brings the top square of `m` to lower triangular form with partial pivoting, and gives the sign
/// of the permutation.
fn triangulate(m: &mut Matrix) -> f64 {
    let mut sign = 1.0;
    for k in 0..m.columns {
        let pivot = (k..m.columns).max_by(|&p, &q| m[(k, p)].abs().total_cmp(&m[(k, q)].abs())).unwrap();
        if pivot != k {
            (0..m.rows).for_each(|i| m.values.swap(k * m.rows + i, pivot * m.rows + i));
            sign = -sign;
        }
        clear_row(m, k, k + 1..m.columns);
    }
    sign
}

/// Subtracts multiples of column `k` from `columns`, to make them zero in row `k`.
fn clear_row(m: &mut Matrix, k: usize, columns: std::ops::Range<usize>) {
    let pivot = m.column(k)[k..].to_vec();
    for j in columns {
        let column = &mut m.column_mut(j)[k..];
        let multiplier = column[0] / pivot[0];
        column.iter_mut().zip(&pivot).for_each(|(value, pivot)| *value -= multiplier * pivot);
    }
}

pub fn inverse(a: &Matrix) -> Matrix {
    let n = a.rows;
    let mut stacked = Matrix::from_fn(2 * n, n, |i, j| if i < n { a[(i, j)] } else { f64::from(i - n == j) });
    triangulate(&mut stacked);
    (0..n).rev().for_each(|k| clear_row(&mut stacked, k, 0..k));
    Matrix::from_fn(n, n, |i, j| stacked[(n + i, j)] / stacked[(j, j)])
}

/// The sign of a regular matrix's determinant, and the logarithm of its magnitude.
pub fn slogdet(a: &Matrix) -> (f64, f64) {
    let mut m = a.clone();
    let sign = triangulate(&mut m);
    (0..a.rows).fold((sign, 0.0), |(sign, log), k| (sign * m[(k, k)].signum(), log + m[(k, k)].abs().ln()))
}

#[test]
fn elimination_gives_the_known_answers() {
    let a = Matrix::from_rows(&[[0, 2], [4, 1]]);
    assert_eq!(inverse(&a), Matrix::from_rows(&[[-0.125, 0.25], [0.5, 0.0]]));
    assert_eq!(slogdet(&a), (-1.0, 2f64.ln() + 4f64.ln()));
}
