//! The singular value decomposition, and from it least squares, the pseudoinverse and the polar factors.
//!
//! The main sheet becomes U, and the side sheet V. The values keep their signs until they are stored.

use core::marker::PhantomData;

use super::fit::solve_each;
use super::householder::{Reflector, multiply_out, set_row_aside};
use super::lists::{LEFT_FACTORS, RIGHT_FACTORS, WEIGHTS};
use super::spectrum::status;
use crate::Program;
use crate::abi::Geometry;
use crate::abi::decomposition::SvdArgs;
use crate::arch::stay_rolled;
use crate::layout::desk::{Address, Desk, Results, Sheet, reduce};
use crate::number::real::with_sign_of;
use crate::number::{Divisor, Number, Real};

pub struct Svd<T, A>(PhantomData<(T, A)>);

impl<T: Number, A: Address> Program for Svd<T, A> {
    type Args = SvdArgs;
    const GEOMETRY: Geometry = Geometry::unbounded(T::FORMAT);

    unsafe fn run(args: &SvdArgs) {
        // SAFETY: the desks are the launch's, with room for U, V and any right-hand side.
        let desk = unsafe { Desk::<T, A>::new(&args.desks) };
        if desk.is_settled() {
            return;
        }
        // SAFETY: `a` is an operand, with the shape of the main sheet.
        let shift = unsafe { desk.load(&args.a, false, Desk::main) };
        let mirrors = Self::bidiagonalise(desk);
        let has_converged = desk.diagonalise::<false>();
        let (mut is_finite, shift, mut rank) = (shift.is_some(), shift.unwrap_or(0), 0);
        let (mut results, fit) = (Results::new(desk), &args.fit);
        // The singular vectors of the matrix as the caller has it.
        let left = |desk: Desk<T, A>| Sheet::either(args.transposed, desk.side(), desk.main());
        let right = |desk: Desk<T, A>| Sheet::either(args.transposed, desk.main(), desk.side());
        // SAFETY: these are the outputs.
        unsafe {
            if fit.ranks.is_given() {
                rank = Self::invert_values(desk, shift, T::Real::of(fit.cutoff));
                results.store(&args.pinv, |desk, i, j| desk.weighted(desk.side(), i, desk.main(), j));
                let project = |b| desk.project(left(desk), b, |l| desk.list(WEIGHTS).get(l));
                let element = |desk: Desk<T, A>, i| desk.combined(right(desk), i);
                is_finite &= solve_each(desk, &mut results, fit, shift, project, element);
            } else if args.isometry.is_given() {
                let sign = Self::polar_signs(desk, args.proper, mirrors);
                desk.weigh(0, &sign);
                results.store(&args.isometry, |desk, i, j| desk.weighted(desk.main(), i, desk.side(), j));
                desk.weigh(-shift, |l| sign(l) * Self::value(desk, l));
                results.store(&args.stretch, |desk, i, j| desk.weighted(right(desk), i, right(desk), j));
            } else {
                desk.sort(-shift, |l| -Self::value(desk, l).size());
                let value = |desk: Desk<T, A>, j| Self::value(desk, desk.sorted(j));
                results.store(&args.values, |desk, _, j| desk.unscaled(value(desk, j).size()));
                results.store(&args.u, |desk, i, j| desk.main().get(i, desk.sorted(j)));
                let sign = |desk, j| with_sign_of(T::Real::ONE, value(desk, j));
                results.store(&args.v, |desk, i, j| desk.side().get(i, desk.sorted(j)).times(sign(desk, j)));
            }
            let outputs = [&args.values, &args.u, &args.v, &fit.x, &args.pinv, &args.isometry, &args.stretch];
            results.finish((&args.status, status(is_finite, has_converged)), (&fit.ranks, rank), outputs);
        }
    }
}

impl<T: Number, A: Address> Svd<T, A> {
    fn value(desk: Desk<T, A>, l: u32) -> T::Real {
        desk.band(SvdArgs::SHEETS).diagonal(l)
    }

    /// A = U B Vᴴ, with B in the band. It tells whether the reflections, less the idle ones, are odd in number.
    fn bidiagonalise(desk: Desk<T, A>) -> bool {
        let (group, a, side, n) = (desk.group(), desk.main(), desk.side(), desk.order());
        let (left_factors, right_factors) = (desk.list(LEFT_FACTORS), desk.list(RIGHT_FACTORS));
        let (band, mut mirrors) = (desk.band(SvdArgs::SHEETS), false);
        if group.leads() {
            band.set_ends(n);
            right_factors.set(0, T::ZERO);
        }
        for k in 0..n {
            stay_rolled();
            let left = Reflector::clearing(group, a, k, k, left_factors, |value| band.set_diagonal(k, value));
            left.reflect_columns(a, k + 1, n);
            mirrors ^= !left.is_idle();
            set_row_aside(group, a, side, k, T::ZERO);
            if k + 1 < n {
                let keep = |value| band.set_above(k + 1, value);
                let right = Reflector::clearing(group, side, k, k + 1, right_factors, keep);
                right.reflect_rows(a, k + 1, n);
                mirrors ^= !right.is_idle();
            }
        }
        if desk.basis() != 0 {
            multiply_out(group, a, left_factors, n, desk.basis(), 0);
            multiply_out(group, side, right_factors, n, n, 1);
        }
        mirrors
    }

    /// Weighs each pair of vectors by its value's reciprocal, or by zero up to the `cutoff`. It gives the rank.
    fn invert_values(desk: Desk<T, A>, shift: i32, cutoff: T::Real) -> u32 {
        let (floor, mut rank) = (cutoff * desk.largest(|l| Self::value(desk, l).size()), 0);
        desk.weigh(shift, |l| {
            let value = Self::value(desk, l);
            rank += u32::from(value.size() > floor);
            if value.size() > floor { Divisor::new(value).divide(T::Real::ONE) } else { T::Real::ZERO }
        });
        reduce(rank, desk.group().size, |a, b| a + b)
    }

    /// The signs that make the values positive, but for the smallest if the isometry must be `proper` and is not.
    fn polar_signs(desk: Desk<T, A>, proper: bool, mut mirrors: bool) -> impl Fn(u32) -> T::Real {
        let is_negative = move |l| Self::value(desk, l) < T::Real::ZERO;
        let mut smallest = 0;
        for l in 0..if proper { desk.order() } else { 0 } {
            stay_rolled();
            mirrors ^= is_negative(l);
            if Self::value(desk, l).size() <= Self::value(desk, smallest).size() {
                smallest = l;
            }
        }
        move |l| {
            if is_negative(l) ^ (proper && mirrors && l == smallest) { -T::Real::ONE } else { T::Real::ONE }
        }
    }
}
