//! The ratios that the decompositions share.

use crate::reference::{BOUND, Matrix, Type, Verdict, below, equal, power_of_two, residual};

/// The power of two that brings the largest element of `a` near 1, so that a check cannot overflow.
pub fn normaliser(a: &Matrix) -> f64 {
    match a.values.iter().fold(0.0, |largest, value| value.abs().max(largest)) {
        0.0 => 1.0,
        largest => power_of_two((-largest.log2().round() as i32).min(1023)),
    }
}

/// `error` is explained by `steps` roundings of `size`. Nothing is explained where the size is 0.
pub fn within(what: &str, error: f64, size: f64, steps: usize, ty: Type) -> Verdict {
    if error == 0.0 { Ok(()) } else { below(what, error / size / (steps as f64 * ty.roundoff()), BOUND) }
}

/// ‖I − QᵀQ‖ / (steps u).
pub fn orthonormal_columns(name: &str, q: &Matrix, steps: usize, ty: Type) -> Verdict {
    let error = residual(&q.transposed(), q, &Matrix::identity(q.columns));
    within(&format!("the orthogonality of {name}"), error, 1.0, steps, ty)
}

/// ‖A − left right‖ / (steps ‖A‖ u), where `right` carries A's scale.
pub fn rebuilds(a: &Matrix, left: &Matrix, right: &Matrix, steps: usize, ty: Type) -> Verdict {
    let (right, a) = (right.scaled(normaliser(a)), a.scaled(normaliser(a)));
    within("the residual", residual(left, &right, &a), a.norm(), steps, ty)
}

/// diag(`values`) times `a`, with `rows` rows.
pub fn weighted_rows(values: &[f64], a: &Matrix, rows: usize) -> Matrix {
    Matrix::from_fn(rows, a.columns, |i, j| values.get(i).map_or(0.0, |value| value * a[(i, j)]))
}

/// The ascending `values` are those that `a` was made from, if known, and their squares add up to its elements'.
pub fn is_spectrum(values: &[f64], a: &Matrix, known: Option<Vec<f64>>, ty: Type) -> Verdict {
    if !values.is_sorted() {
        return Err(format!("the values are out of order: {values:?}"));
    }
    let (factor, steps) = (normaliser(a), a.rows.max(a.columns));
    let length = |values: &[f64]| {
        let row = Matrix { rows: 1, columns: values.len(), values: values.to_vec() }.scaled(factor);
        row.times(&row.transposed()).values[0].sqrt()
    };
    within("the sum of squares", (length(values) - length(&a.values)).abs(), length(&a.values), steps, ty)?;
    let Some(mut known) = known else { return Ok(()) };
    known.sort_by(f64::total_cmp);
    let largest = known[0].abs().max(known[known.len() - 1].abs());
    let mut pairs = values.iter().zip(known);
    pairs.try_for_each(|(found, known)| within("a value", (found - known).abs(), largest, steps, ty))
}

pub fn symmetric(a: &Matrix) -> Verdict {
    equal(a, &a.transposed()).map_err(|message| format!("it is not symmetric: {message}"))
}

/// No eigenvalue of the symmetric `a` is further below 0 than `steps` roundings explain.
pub fn semidefinite(a: &Matrix, steps: usize, ty: Type) -> Verdict {
    let mut a = a.scaled(normaliser(a));
    let shift = BOUND * steps as f64 * ty.roundoff() * a.norm().max(1.0);
    for k in 0..a.rows {
        let (pivot, column) = (a[(k, k)] + shift, a.column(k).to_vec());
        if pivot <= 0.0 {
            return Err(format!("it is not semidefinite: pivot {k} is {pivot:e}"));
        }
        for j in k + 1..a.rows {
            let factor = column[j] / pivot;
            a.column_mut(j).iter_mut().zip(&column).skip(j).for_each(|(value, by)| *value -= by * factor);
        }
    }
    Ok(())
}

#[test]
fn each_check_refuses_a_small_fault() {
    let (ty, right) = (Type::F32, Matrix::identity(3));
    let wrong = Matrix::diagonal(&[1.0, 1.0001, 1.0]);
    let verdicts = |found: &Matrix| {
        let values = [1.0, 1.0, found[(1, 1)]];
        [
            orthonormal_columns("q", found, 3, ty),
            rebuilds(&right, found, &right, 3, ty),
            is_spectrum(&values, &right, None, ty),
            semidefinite(&Matrix::diagonal(&[1.0, 1.0 - found[(1, 1)]]), 3, ty),
        ]
    };
    assert!(verdicts(&right).iter().all(Result::is_ok) && verdicts(&wrong).iter().all(Result::is_err));
}
