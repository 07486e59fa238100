//! Householder QR, and least squares of full rank from it.
//!
//! The main sheet becomes Q, and the side sheet takes the adjoint of R's leading square.

use core::marker::PhantomData;

use super::fit::solve_each;
use super::householder::{Reflector, multiply_out, set_row_aside};
use super::lists::{COEFFICIENTS, LEFT_FACTORS};
use crate::Program;
use crate::abi::decomposition::QrArgs;
use crate::abi::{Geometry, NOT_FINITE, SUCCESS};
use crate::arch::stay_rolled;
use crate::arch::thread::sync_threads;
use crate::layout::desk::{Address, Desk, Results, Sheet, reduce};
use crate::number::{Divisor, Number, Real};

pub struct Qr<T, A>(PhantomData<(T, A)>);

impl<T: Number, A: Address> Program for Qr<T, A> {
    type Args = QrArgs;
    const GEOMETRY: Geometry = Geometry::unbounded(T::FORMAT);

    unsafe fn run(args: &QrArgs) {
        // SAFETY: the desks are the launch's, with room for Q, R and any right-hand side.
        let desk = unsafe { Desk::<T, A>::new(&args.desks) };
        if desk.is_settled() {
            return;
        }
        // SAFETY: `a` is an operand, with the shape of the main sheet.
        let shift = unsafe { desk.load(&args.a, false, Desk::main) };
        let (&QrArgs { transposed, .. }, fit, n) = (args, &args.fit, desk.order());
        // A single right-hand side is reflected along with A, so that Q is never formed.
        let carries = fit.ranks.is_given() && fit.b.columns == 1 && !transposed;
        if !carries {
            Self::factor(desk, n);
            if desk.basis() != 0 {
                multiply_out(desk.group(), desk.main(), desk.list(LEFT_FACTORS), n, desk.basis(), 0);
            }
        }
        let (mut is_finite, shift, mut status) = (shift.is_some(), shift.unwrap_or(0), SUCCESS);
        let mut results = Results::new(desk);
        // SAFETY: these are the outputs, and A has the columns of R.
        unsafe {
            if fit.ranks.is_given() {
                let element = |desk: Desk<T, A>, i| match transposed {
                    true => desk.combined(desk.main(), i),
                    false => desk.list(COEFFICIENTS).get(i),
                };
                let solve = |b: Sheet<T, A>| {
                    if carries {
                        Self::factor(desk, n + 1);
                    }
                    if carries || transposed {
                        desk.group().share(0, n).for_each(|l| desk.list(COEFFICIENTS).set(l, b.get(l, 0)));
                    } else {
                        desk.project(desk.main(), b, |_| T::Real::ONE);
                    }
                    Self::substitute(desk, transposed);
                };
                is_finite &= solve_each(desk, &mut results, fit, shift, solve, element);
                status = Self::check_rank(desk, T::Real::of(fit.cutoff));
            } else {
                desk.publish(-shift);
                results.store(&args.q, |desk, i, j| desk.main().get(i, j));
                results.store(&args.r, |desk, i, j| {
                    if j >= desk.order() {
                        // The rest of a wide matrix never enters a sheet: its part of R is Qᴴ A.
                        let a = args.a.matrices.holding(T::FORMAT).only(desk.index());
                        (0..desk.order())
                            .fold(T::ZERO, |sum, l| desk.main().get(l, i).conj().fma(a.get(l, j), sum))
                    } else if i <= j {
                        desk.unscaled(desk.side().get(j, i).conj())
                    } else {
                        T::ZERO
                    }
                });
            }
            let status = if is_finite { status } else { NOT_FINITE };
            results.finish((&args.status, status), (&fit.ranks, desk.order()), [&args.q, &args.r, &fit.x]);
        }
    }
}

impl<T: Number, A: Address> Qr<T, A> {
    /// Puts R aside. The reflections reach the main sheet's first `width` columns.
    fn factor(desk: Desk<T, A>, width: u32) {
        let (group, a, factors) = (desk.group(), desk.main(), desk.list(LEFT_FACTORS));
        for k in 0..desk.order() {
            stay_rolled();
            let mut diagonal = T::ZERO;
            let reflector = Reflector::clearing(group, a, k, k, factors, |image| diagonal = T::real(image));
            reflector.reflect_columns(a, k + 1, width);
            set_row_aside(group, a, desk.side(), k, diagonal);
        }
    }

    /// The number, from 1, of the first diagonal element that is at most `cutoff` times R's largest.
    fn check_rank(desk: Desk<T, A>, cutoff: T::Real) -> i32 {
        let (group, r, n) = (desk.group(), desk.side(), desk.order());
        let largest_in_row =
            |i| (i..n).fold(T::Real::ZERO, |largest, j| largest.larger(r.get(j, i).modulus()));
        let floor = cutoff * desk.largest(largest_in_row);
        let own = group.share(0, n).find(|&k| r.get(k, k).size() <= floor).unwrap_or(n);
        let first = reduce(own, group.size, u32::min);
        if first < n { first as i32 + 1 } else { SUCCESS }
    }

    /// Multiplies the coefficients by R⁻¹ or, where the `transposed` matrix was factored, by R⁻ᴴ.
    fn substitute(desk: Desk<T, A>, transposed: bool) {
        let (group, r, n, x) = (desk.group(), desk.side(), desk.order(), desk.list::<T>(COEFFICIENTS));
        let solved = |l| Divisor::new(r.get(l, l)).divide(x.get(l));
        for step in 0..n {
            stay_rolled();
            sync_threads();
            let (l, start, end) =
                if transposed { (step, step + 1, n) } else { (n - 1 - step, 0, n - 1 - step) };
            let known = solved(l);
            for i in group.share(start, end) {
                stay_rolled();
                x.set(i, (-r.get(i.max(l), i.min(l)).conj_if(!transposed)).fma(known, x.get(i)));
            }
        }
        sync_threads();
        group.share(0, n).for_each(|l| x.set(l, solved(l)));
    }
}
