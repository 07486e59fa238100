//! What checks are made of. Each identity is tried on a random vector, which takes O(n²).

use anyhow::{Result, ensure};

use super::cell::Dtype;
use super::matrix::{Matrix, Number};

/// LAPACK's bound on a residual, in units of n u times the norms of the factors.
pub const RESIDUAL_BOUND: f64 = 30.0;

/// Refuses a sample whose outputs are wrong.
pub type Check = fn(&Sample) -> Result<()>;

/// The matrices at one place in a batch.
#[derive(Clone)]
pub struct Sample {
    pub dtype: Dtype,
    pub inputs: Vec<Matrix>,
    pub outputs: Vec<Matrix>,
}

impl Sample {
    /// The inputs and the outputs, for a pattern that names them.
    pub fn matrices<const I: usize, const O: usize>(&self) -> (&[Matrix; I], &[Matrix; O]) {
        self.inputs.as_array().zip(self.outputs.as_array()).expect("a check names every operand of its task")
    }

    /// The residual that is allowed, relative to the norms of its factors.
    pub fn residual_bound(&self) -> f64 {
        RESIDUAL_BOUND * self.n_u()
    }

    /// Checks that `y` is the inverse of `a`.
    pub fn is_inverse(&self, a: &Matrix, y: &Matrix) -> Result<()> {
        agree(&[y, a], &[], (self.residual_bound() + self.rounding()) * norms(&[y, a]))
    }

    /// Checks that A X = B, where A is the product of `factors`.
    pub fn is_solution(&self, factors: &[&Matrix], b: &Matrix, x: &Matrix) -> Result<()> {
        let left = [factors, &[x]].concat();
        // A product of norms would be so far above the product's norm that a wrong X could pass.
        let largest = factors.iter().map(|factor| factor.one_norm()).fold(0.0, f64::max);
        agree(&left, &[b], self.residual_bound() * largest * x.one_norm())
    }

    /// Checks that `c` is the product of `factors`.
    pub fn is_product(&self, factors: &[&Matrix], c: &Matrix) -> Result<()> {
        agree(factors, &[c], 3.0 * self.n_u() * norms(factors) + self.rounding() * c.one_norm())
    }

    /// The length of the sums, times the unit roundoff of the arithmetic.
    fn n_u(&self) -> f64 {
        self.inputs[0].columns as f64 * self.dtype.widened().unit_roundoff()
    }

    /// What storing a result may add to its error.
    fn rounding(&self) -> f64 {
        2.0 * self.dtype.unit_roundoff()
    }
}

pub fn norms(factors: &[&Matrix]) -> f64 {
    factors.iter().map(|factor| factor.one_norm()).product()
}

/// Checks that two products differ by at most `allowed` in the 1-norm, as far as a probe can tell.
pub fn agree(left: &[&Matrix], right: &[&Matrix], allowed: f64) -> Result<()> {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut element = || (0.5 + 0.5 * rng.f64()) * if rng.bool() { 1.0 } else { -1.0 };
    let probe: Vec<_> = (0..left[left.len() - 1].columns).map(|_| Number::from(element())).collect();
    let apply =
        |factors: &[&Matrix]| factors.iter().rfold(probe.clone(), |vector, factor| factor.times(&vector));
    let error: f64 = apply(left).iter().zip(apply(right)).map(|(left, right)| (left - right).norm()).sum();
    within("the residual", error / probe.iter().map(|value| value.norm()).sum::<f64>(), allowed)
}

pub fn within(what: &str, error: f64, allowed: f64) -> Result<()> {
    ensure!(error < allowed, "{what} is off by {error:.2e}, where {allowed:.2e} is allowed");
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_element_off_by_a_thousandth_fails() {
        let matrix =
            |values: [f64; 4]| Matrix { rows: 2, columns: 2, values: values.map(Number::from).to_vec() };
        let sample =
            Sample { dtype: Dtype::F32, inputs: vec![matrix([0.0, 2.0, 4.0, 1.0])], outputs: vec![] };
        assert!(sample.is_inverse(&sample.inputs[0], &matrix([-0.125, 0.25, 0.5, 0.0])).is_ok());
        assert!(sample.is_inverse(&sample.inputs[0], &matrix([-0.125, 0.25, 0.5, 0.001])).is_err());
    }
}
