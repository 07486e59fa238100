//! Householder QR, and least squares of full rank from it.
//!
//! The main sheet becomes Q, and the side sheet takes the adjoint of R's leading square.

use core::marker::PhantomData;

use super::fit::solve_each;
use super::householder::{Reflector, multiply_out, set_row_aside};
use super::lists::{COEFFICIENTS, LEFT_FACTORS, LIFTS};
use crate::Program;
use crate::abi::decomposition::{LEVEL, QrArgs};
use crate::abi::{Geometry, NOT_FINITE, SUCCESS};
use crate::arch::stay_rolled;
use crate::arch::thread::sync_threads;
use crate::arch::warp::Shuffled;
use crate::layout::desk::{Address, Desk, Results, Sheet, magnitude_of, reduce, stream};
use crate::layout::pack::Pack;
use crate::number::orthogonal::negligible;
use crate::number::scale::{Scale, shift_for};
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
        if fit.ranks.is_given() {
            Self::lift_columns(desk);
        }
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
                    false => desk.list::<T>(COEFFICIENTS).get(i).times(desk.list(LIFTS).get(i)),
                };
                let solve = |b: Sheet<T, A>| {
                    if carries {
                        Self::factor(desk, n + 1);
                    }
                    if carries || transposed {
                        let lift = |l| if transposed { desk.list(LIFTS).get(l) } else { T::Real::ONE };
                        let copy = |l| desk.list(COEFFICIENTS).set(l, b.get(l, 0).times(lift(l)));
                        desk.group().share(0, n).for_each(copy);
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

    /// Multiplies each column that is far smaller than the matrix by a power of two, its *lift*.
    fn lift_columns(desk: Desk<T, A>) {
        let (group, a) = (desk.group(), desk.main());
        for j in group.columns(0, desk.order()) {
            stay_rolled();
            let (column, mut largest) = (a.column(j.unwrap_or(0)), 0);
            let (end, load) = (if j.is_some() { a.packs() } else { 0 }, |index| column.pack(index));
            stream(group.row(), end, group.down, load, |_, pack| largest = largest.max(magnitude_of(pack)));
            let shift = shift_for::<T::Real>(reduce(largest, group.down, u32::max)).unwrap_or(0);
            // A right-hand side or a solution must have room for it.
            let most = if T::Real::WIDE { 900 } else { 80 };
            let lift = Scale::new(if shift > LEVEL { shift.min(most) } else { 0 }).apply(T::Real::ONE);
            stream(group.row(), if shift > LEVEL { end } else { 0 }, group.down, load, |index, pack| {
                column.set_pack(index, Pack::from_fn(|place| pack.get(place).times(lift)));
            });
            if let (Some(j), 0) = (j, group.row()) {
                desk.list(LIFTS).set(j, lift);
            }
        }
        sync_threads();
    }

    /// The number, from 1, of the first diagonal element that is at most `cutoff` times the largest in its column.
    fn check_rank(desk: Desk<T, A>, cutoff: T::Real) -> i32 {
        let (group, r, n) = (desk.group(), desk.side(), desk.order());
        let largest_above =
            |j| (0..j).fold(T::Real::ZERO, |largest, i| largest.larger(r.get(j, i).modulus()));
        let is_dependent = |&j: &u32| r.get(j, j).size() <= cutoff.fma(largest_above(j), negligible());
        let own = group.share(0, n).find(is_dependent).unwrap_or(n);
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
