//! Whether a result is right. Each identity is tried on a random vector, which takes O(n²).

use anyhow::{Result, ensure};

use crate::cell::{Dtype, Op};
use crate::matrix::Matrix;

/// LAPACK's bound on a residual, in units of n u times the norms of the factors.
const RESIDUAL_BOUND: f64 = 30.0;

/// How a result is to be read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Convention {
    Warpmat,
    /// Column-major and in place: Cholesky leaves the other triangle, a solve is with Aᵀ, and the
    /// determinant is left as LU factors.
    Lapack,
}

/// Checks `x`, the result of `op` on `inputs`.
pub fn result(op: Op, dtype: Dtype, convention: Convention, inputs: &[Matrix], x: &Matrix) -> Result<()> {
    let a = &inputs[0];
    let lapack = convention == Convention::Lapack;
    let n_u = a.columns as f64 * dtype.widened().unit_roundoff();
    let (residual_bound, rounding) = (RESIDUAL_BOUND * n_u, 2.0 * dtype.unit_roundoff());
    match op.unpacked() {
        Op::Cholesky => {
            let l = if lapack { x.transposed().lower() } else { x.clone() };
            ensure!(l.values == l.lower().values, "the factor is not lower triangular");
            let a = a.mirrored();
            agree(&[&l, &l.transposed()], &[&a], residual_bound * a.one_norm())
        }
        Op::Solve => {
            let a = if lapack { &a.transposed() } else { a };
            agree(&[a, x], &[&inputs[1]], residual_bound * norms(&[a, x]))
        }
        Op::Matmul => {
            let factors = [a, &inputs[1]];
            agree(&factors, &[x], 3.0 * n_u * norms(&factors) + rounding * x.one_norm())
        }
        Op::InverseGrad => {
            let y_transposed = a.transposed();
            let factors = [&y_transposed, &inputs[1], &y_transposed];
            let negated = Matrix::from_fn(x.rows, x.columns, |i, j| -x.at(i, j));
            agree(&factors, &[&negated], 3.0 * n_u * norms(&factors) + rounding * x.one_norm())
        }
        Op::Slogdet => {
            let (sign, logarithm) = a.slogdet();
            ensure!(lapack || x.at(0, 0) == sign, "the sign is {}, not {sign}", x.at(0, 0));
            let found = if lapack { (0..x.rows).map(|k| x.at(k, k).abs().ln()).sum() } else { x.at(0, 1) };
            within("the logarithm", (found - logarithm).abs(), residual_bound * logarithm.abs().max(1.0))
        }
        _ => agree(&[x, a], &[], (residual_bound + rounding) * norms(&[x, a])),
    }
}

/// Checks `rcond` against the inverse `x` of `a`.
pub fn rcond(dtype: Dtype, a: &Matrix, x: &Matrix, rcond: f64) -> Result<()> {
    let allowed = RESIDUAL_BOUND * a.rows as f64 * dtype.unit_roundoff();
    within("rcond", (rcond * norms(&[a, x]) - 1.0).abs(), allowed)
}

fn norms(factors: &[&Matrix]) -> f64 {
    factors.iter().map(|factor| factor.one_norm()).product()
}

/// Checks that two products differ by at most `allowed` in the 1-norm, as far as a probe can tell.
fn agree(left: &[&Matrix], right: &[&Matrix], allowed: f64) -> Result<()> {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut element = || (0.5 + 0.5 * rng.f64()) * if rng.bool() { 1.0 } else { -1.0 };
    let probe: Vec<_> = (0..left[left.len() - 1].columns).map(|_| element()).collect();
    let apply =
        |factors: &[&Matrix]| factors.iter().rfold(probe.clone(), |vector, factor| factor.times(&vector));
    let error: f64 = apply(left).iter().zip(apply(right)).map(|(left, right)| (left - right).abs()).sum();
    within("the residual", error / probe.iter().map(|value| value.abs()).sum::<f64>(), allowed)
}

fn within(what: &str, error: f64, allowed: f64) -> Result<()> {
    ensure!(error < allowed, "{what} is off by {error:.2e}, where {allowed:.2e} is allowed");
    Ok(())
}

#[cfg(test)]
mod tests {
    use clap::ValueEnum;

    use super::*;
    use crate::matrix::Kind;

    #[test]
    fn zeros_nan_and_another_matrix_fail_at_every_size_and_precision() {
        let mut rng = fastrand::Rng::with_seed(7);
        for (n, dtype) in [(1, Dtype::F64), (5, Dtype::Bf16), (128, Dtype::Bf16), (1024, Dtype::F32)] {
            let mut random = || Matrix::random(Kind::General, n, n, &mut rng);
            let inputs = [random(), random()];
            let wrong = [Matrix::from_fn(n, n, |_, _| 0.0), Matrix::from_fn(n, n, |_, _| f64::NAN), random()];
            for &op in Op::value_variants().iter().filter(|&&op| op != Op::Slogdet || n == 5) {
                for x in &wrong {
                    assert!(result(op, dtype, Convention::Warpmat, &inputs, x).is_err(), "{op} at {n}");
                }
            }
        }
    }

    #[test]
    fn one_element_off_by_a_thousandth_fails() {
        let matrix = |values: [f64; 4]| Matrix { rows: 2, columns: 2, values: values.to_vec() };
        let check =
            |x| result(Op::Inverse, Dtype::F32, Convention::Warpmat, &[matrix([0.0, 2.0, 4.0, 1.0])], &x);
        assert!(check(matrix([-0.125, 0.25, 0.5, 0.0])).is_ok());
        assert!(check(matrix([-0.125, 0.25, 0.5, 0.001])).is_err());
    }
}
