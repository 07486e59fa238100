//! Errors as multiples of what rounding explains, after LAPACK's tests.

use fastrand::Rng;

use super::{Matrix, Type};

pub const BOUND: f64 = 30.0;

/// What is wrong with a result, if anything.
pub type Verdict = Result<(), String>;

/// NaN is below no bound.
pub fn below(what: &str, ratio: f64, bound: f64) -> Verdict {
    if ratio < bound { Ok(()) } else { Err(format!("{what}: ratio {ratio:.3e} is not below {bound}")) }
}

/// Each element is within `allowed(i, j)` of the expected one.
pub fn close(found: &Matrix, expected: &Matrix, allowed: impl Fn(usize, usize) -> f64) -> Verdict {
    assert_eq!((found.rows, found.columns), (expected.rows, expected.columns));
    let agrees = |at| found[at] == expected[at] || (found[at] - expected[at]).abs() <= allowed(at.0, at.1);
    let mut wrong = found.positions().filter(|&at| !agrees(at));
    let Some(at) = wrong.next() else { return Ok(()) };
    let (found, expected, others) = (found[at], expected[at], wrong.count());
    let ratio = (found - expected).abs() / allowed(at.0, at.1);
    Err(format!("element {at:?} is {found:e}, not {expected:e}: ratio {ratio:.3e}; {others} more are wrong"))
}

pub fn equal(found: &Matrix, expected: &Matrix) -> Verdict {
    close(found, expected, |_, _| 0.0)
}

/// A 16-bit inverse of a well-conditioned matrix is off by one rounding, and by `f32`'s own error.
/// The residual's ratio cannot tell: with so large a u, almost anything passes it.
pub fn rounded_once(found: &Matrix, expected: &Matrix, ty: Type) -> Verdict {
    let largest = expected.values.iter().fold(0.0, |largest, value| value.abs().max(largest));
    let computing = (BOUND + 4.0 * found.rows as f64) * Type::F32.roundoff() * largest;
    close(found, expected, |i, j| ty.rounding_error(expected[(i, j)]) + computing)
}

/// The vectors, each of norm 1, on which a matrix with `n` columns is checked.
///
/// These are all the unit vectors while n³ is cheap. Beyond that they are some of them, and two
/// dense vectors, which an error in any column moves.
pub fn probes(n: usize) -> Matrix {
    const SAMPLED: usize = 14;
    if n <= 129 {
        return Matrix::identity(n);
    }
    let mut rng = Rng::with_seed(n as u64);
    Matrix::from_fn(n, SAMPLED + 2, |i, j| match j {
        ..SAMPLED => f64::from(i == j * (n - 1) / (SAMPLED - 1)),
        _ => (if rng.bool() { 1.0 } else { -1.0 }) / n as f64,
    })
}

/// ‖left right − target‖₁.
pub fn residual(left: &Matrix, right: &Matrix, target: &Matrix) -> f64 {
    let probes = probes(right.columns);
    left.times_plus(&right.times(&probes), target.times(&probes).scaled(-1.0)).norm()
}

/// ‖left right − I‖ / (n ‖left‖ ‖right‖ u).
pub fn inverse_ratio(left: &Matrix, right: &Matrix, ty: Type) -> f64 {
    let n = left.rows;
    residual(left, right, &Matrix::identity(n)) / (left.norm() * right.norm()) / (n as f64 * ty.roundoff())
}

#[test]
fn one_wrong_element_fails_the_residual() {
    for n in [5, 200] {
        let (a, mut x) = (Matrix::identity(n), Matrix::identity(n));
        assert_eq!(below("residual", inverse_ratio(&x, &a, Type::F64), BOUND), Ok(()));
        for wrong in [1e-8, f64::NAN] {
            x[(3, 1)] = wrong;
            assert!(below("residual", inverse_ratio(&x, &a, Type::F64), BOUND).is_err());
        }
    }
}
