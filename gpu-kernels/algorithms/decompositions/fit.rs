//! Least squares from a factorisation, a right-hand side at a time.

use super::householder::dot;
use super::lists::COEFFICIENTS;
use crate::abi::decomposition::Fit;
use crate::arch::stay_rolled;
use crate::arch::thread::sync_threads;
use crate::layout::work_area::{Address, Results, WorkArea, WorkMatrix};
use crate::number::Number;

/// Solves for each column of B, and tells whether all were finite. A was scaled by 2^`scale_exponent`.
///
/// `solve` gets the scaled column. After it, `element` must give the solution's elements.
///
/// # Safety
///
/// `fit` must be the launch's, for which the work areas have a right-hand side.
pub unsafe fn solve_each<'a, T: Number, A: Address>(
    area: WorkArea<'a, T, A>,
    results: &mut Results<'a, T, A>,
    fit: &Fit,
    scale_exponent: i32,
    solve: impl Fn(WorkMatrix<T, A>),
    element: impl Fn(WorkArea<'a, T, A>, u32) -> T,
) -> bool {
    let mut is_finite = true;
    for j in 0..fit.b.columns {
        stay_rolled();
        // SAFETY: B is an operand, and its columns are no longer than the main matrix's.
        let own_scale =
            unsafe { area.load(&fit.b.column(j), false, |area| area.right_hand_side(fit.b.rows)) };
        is_finite &= own_scale.is_some();
        solve(area.right_hand_side(fit.b.rows));
        area.publish(scale_exponent - own_scale.unwrap_or(0));
        // SAFETY: X is an output, with as many columns as B.
        unsafe { results.store(&fit.x.column(j), |area, i, _| area.unscaled(element(area, i))) };
        sync_threads();
    }
    is_finite
}

impl<T: Number, A: Address> WorkArea<'_, T, A> {
    /// Makes each coefficient the product of `b` with a column of `basis`, times its `weight`.
    pub fn project(self, basis: WorkMatrix<T, A>, b: WorkMatrix<T, A>, weight: impl Fn(u32) -> T::Real) {
        let group = self.group();
        for l in group.columns(0, self.order()) {
            stay_rolled();
            let product = dot(group, l.map(|l| basis.column(l)), b.column(0), 0, b.packs());
            if let (Some(l), 0) = (l, group.row()) {
                self.list(COEFFICIENTS).set(l, product.times(weight(l)));
            }
        }
    }

    /// Element `i` of `basis` times the coefficients.
    pub fn combined(self, basis: WorkMatrix<T, A>, i: u32) -> T {
        (0..self.order()).fold(T::ZERO, |sum, l| basis.get(i, l).fma(self.list(COEFFICIENTS).get(l), sum))
    }
}
