//! A thread's status.

use warpmat_kernels::abi::{NOT_FINITE, SUCCESS};

use super::recorder::{Recorder, Symbol};
use crate::backend::cpu::lanes::Lanes;
use crate::backend::cpu::number::Number;

/// The results' elements, each by columns, and then the status, as a float.
pub type Outcome = Vec<Symbol>;

/// The status so far. The first failure stands.
#[derive(Clone, Copy)]
pub struct Verdict<'a, T> {
    lanes: Recorder<'a, T>,
    pub status: Symbol,
}

impl<'a, T: Number> Recorder<'a, T> {
    pub fn verdict(self) -> Verdict<'a, T> {
        Verdict { lanes: self, status: self.splat(SUCCESS.into()) }
    }

    /// A sum of zeros stays one unless a term is not finite.
    pub fn are_finite(self, elements: &[Symbol]) -> Symbol {
        let zero = self.splat(0.0);
        self.equal(elements.iter().fold(zero, |sum, &element| self.mul_add(element, zero, sum)), zero)
    }

    /// Success with the `quick` results, if they are finite and the `conditions` hold. Otherwise the `careful` outcome.
    pub fn or_carefully(
        self,
        quick: &[Symbol],
        conditions: &[Symbol],
        careful: impl FnOnce(Self) -> Outcome,
    ) -> Outcome {
        let is_sound = self.all(conditions.iter().copied().chain([self.are_finite(quick)]));
        self.unless(is_sound, &[quick, &[self.verdict().status]].concat(), careful)
    }
}

impl<T: Number> Verdict<'_, T> {
    pub fn has_succeeded(self) -> Symbol {
        self.lanes.equal(self.status, self.lanes.verdict().status)
    }

    /// Fails with `status` unless the `condition` holds.
    pub fn require(self, condition: Symbol, status: i32) -> Self {
        let lanes = self.lanes;
        let own = lanes.select(condition, lanes.verdict().status, lanes.splat(status.into()));
        Self { lanes, status: lanes.select(self.has_succeeded(), own, self.status) }
    }

    pub fn finite(self, elements: &[Symbol]) -> Self {
        self.require(self.lanes.are_finite(elements), NOT_FINITE)
    }

    /// Fails at the first pivot that is zero, or not finite.
    pub fn pivots(self, pivots: &[Symbol]) -> Self {
        let lanes = self.lanes;
        pivots.iter().zip(1..).fold(self, |verdict, (&pivot, k)| {
            verdict.finite(&[pivot]).require(lanes.greater(lanes.abs(pivot), lanes.splat(0.0)), k)
        })
    }

    /// Fails at the first element of a Cholesky factor's diagonal that is not positive. The root of a negative pivot is NaN.
    pub fn roots(self, roots: &[Symbol]) -> Self {
        let lanes = self.lanes;
        let positive = |verdict: Self, (&root, k)| verdict.require(lanes.greater(root, lanes.splat(0.0)), k);
        roots.iter().zip(1..).fold(self, positive).finite(roots)
    }

    /// Fails `results` that are not finite, and replaces failed ones by NaN.
    pub fn report(self, results: &[Symbol]) -> Outcome {
        let (lanes, verdict) = (self.lanes, self.finite(results));
        let checked =
            results.iter().map(|&x| lanes.select(verdict.has_succeeded(), x, lanes.splat(f64::NAN)));
        checked.chain([verdict.status]).collect()
    }
}
