//! The Golub-Kahan SVD, as in LAPACK's `gesvd`, and from it least squares, the pseudoinverse and the polar factors.
//!
//! The main matrix becomes U, and the side matrix V. The values keep their signs until they are stored.

use core::marker::PhantomData;

use super::householder::{Reflector, multiply_out, set_row_aside};
use super::lists::{LEFT_FACTORS, RIGHT_FACTORS};
use crate::abi::decomposition::SVD_BASES;
use crate::arch::stay_rolled;
use crate::layout::record::{Listed, Record};
use crate::layout::work_area::{Address, WorkArea, reduce};
use crate::number::{Divisor, Number};

pub struct Svd<T, A>(PhantomData<(T, A)>);

impl<T: Number, A: Address> Svd<T, A> {
    pub fn value(area: WorkArea<T, A>, l: u32) -> T::Real {
        area.condensed(SVD_BASES).diagonal(l)
    }

    /// A = U B Vᴴ, with B in the condensed form. It tells whether the reflections, less the idle ones, are odd in number.
    pub fn bidiagonalise(area: WorkArea<T, A>) -> bool {
        let (group, a, side, n) = (area.group(), area.main(), area.side(), area.order());
        let (left_factors, right_factors) = (area.list(LEFT_FACTORS), area.list(RIGHT_FACTORS));
        let (condensed, mut mirrors) = (area.condensed(SVD_BASES), false);
        if group.leads() {
            condensed.set_ends(n);
            right_factors.set(0, T::ZERO);
        }
        for k in 0..n {
            stay_rolled();
            let left =
                Reflector::clearing(group, a, k, k, left_factors, |value| condensed.set_diagonal(k, value));
            left.reflect_columns(a, k + 1, n);
            mirrors ^= !left.is_idle();
            set_row_aside(group, a, side, k, T::ZERO);
            if k + 1 < n {
                let keep = |value| condensed.set_above(k + 1, value);
                let right = Reflector::clearing(group, side, k, k + 1, right_factors, keep);
                right.reflect_rows(a, k + 1, n);
                mirrors ^= !right.is_idle();
            }
        }
        if area.basis() != 0 {
            multiply_out(group, a, left_factors, n, area.basis(), 0);
            multiply_out(group, side, right_factors, n, n, 1);
        }
        mirrors
    }

    /// For a matrix that other kernels have decomposed.
    pub fn take_values(area: WorkArea<T, A>, record: Record<T::Real>) {
        for l in area.group().share(0, area.order()) {
            stay_rolled();
            area.condensed(SVD_BASES).set_diagonal(l, record.list(Listed::Values).get(l));
        }
    }

    /// Weighs each pair of vectors by its value's reciprocal, or by zero up to the `cutoff`. It gives the rank.
    pub fn invert_values(area: WorkArea<T, A>, scale_exponent: i32, cutoff: T::Real) -> u32 {
        let (floor, mut rank) = (cutoff * area.largest(|l| Self::value(area, l).size()), 0);
        area.weigh(scale_exponent, |l| {
            let value = Self::value(area, l);
            rank += u32::from(value.size() > floor);
            if value.size() > floor { Divisor::new(value).divide(T::Real::ONE) } else { T::Real::ZERO }
        });
        reduce(rank, area.group().size, |a, b| a + b)
    }

    /// The signs that make the values positive, but for the smallest if the isometry must be `proper` and is not.
    pub fn polar_signs(area: WorkArea<T, A>, proper: bool, mut mirrors: bool) -> impl Fn(u32) -> T::Real {
        let is_negative = move |l| Self::value(area, l) < T::Real::ZERO;
        let mut smallest = 0;
        for l in 0..if proper { area.order() } else { 0 } {
            stay_rolled();
            mirrors ^= is_negative(l);
            if Self::value(area, l).size() <= Self::value(area, smallest).size() {
                smallest = l;
            }
        }
        move |l| {
            if is_negative(l) ^ (proper && mirrors && l == smallest) { -T::Real::ONE } else { T::Real::ONE }
        }
    }
}
