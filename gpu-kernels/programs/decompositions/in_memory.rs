//! QR, eigh and the SVD in a work area, and what follows from them.

use crate::Program;
use crate::abi::decomposition::{EighArgs, QrArgs, SvdArgs};
use crate::abi::{Geometry, NOT_DEFINITE, NOT_FINITE, SUCCESS, Strided};
use crate::algorithms::decompositions::eigh::Eigh;
use crate::algorithms::decompositions::fit::solve_each;
use crate::algorithms::decompositions::householder::multiply_out;
use crate::algorithms::decompositions::lists::{COEFFICIENTS, LEFT_FACTORS, LIFTS, WEIGHTS};
use crate::algorithms::decompositions::qr::Qr;
use crate::algorithms::decompositions::spectrum::status;
use crate::algorithms::decompositions::svd::Svd;
use crate::layout::record::Record;
use crate::layout::strided::status_of;
use crate::layout::work_area::{Address, Results, WorkArea, WorkMatrix};
use crate::number::real::with_sign_of;
use crate::number::{Number, Real};

impl<T: Number, A: Address> Program for Eigh<T, A> {
    type Args = EighArgs;
    const GEOMETRY: Geometry = Geometry::unbounded(T::FORMAT);

    unsafe fn run(args: &EighArgs) {
        // SAFETY: the work areas are the launch's, and only the square main matrix is used.
        let area = unsafe { WorkArea::<T, A>::new(&args.layout) };
        // SAFETY: `a` is an operand, with the shape of that work matrix.
        let scale_exponent = unsafe { area.load(&args.a, true, WorkArea::main) };
        Self::tridiagonalise(area);
        let mut status = status(scale_exponent.is_some(), area.diagonalise::<true>());
        let (scale_exponent, mut results) = (-scale_exponent.unwrap_or(0), Results::new(area));
        // SAFETY: these are the outputs.
        unsafe {
            if args.power.is_given() {
                if !Self::raise(area, scale_exponent, &args.raising) && status == SUCCESS {
                    status = NOT_DEFINITE;
                }
                results.store(&args.power, |area, i, j| area.weighted(area.main(), i, area.main(), j));
            } else {
                area.sort(scale_exponent, |l| Self::value(area, l));
                results.store(&args.values, |area, _, j| area.unscaled(Self::value(area, area.sorted(j))));
                results.store(&args.vectors, |area, i, j| area.main().get(i, area.sorted(j)));
            }
            let outputs = [&args.values, &args.vectors, &args.power];
            results.finish((&args.status, status), (&Strided::ABSENT, 0), outputs);
        }
    }
}

impl<T: Number, A: Address> Program for Qr<T, A> {
    type Args = QrArgs;
    const GEOMETRY: Geometry = Geometry::unbounded(T::FORMAT);

    unsafe fn run(args: &QrArgs) {
        // SAFETY: the work areas are the launch's, with room for Q, R and any right-hand side.
        let area = unsafe { WorkArea::<T, A>::new(&args.layout) };
        let unsettled = area.unsettled();
        if unsettled == 0 {
            return;
        }
        // SAFETY: `a` is an operand, with the shape of the main matrix.
        let scale_exponent = unsafe { area.load(&args.a, false, WorkArea::main) };
        let (&QrArgs { transposed, .. }, fit, n) = (args, &args.fit, area.order());
        if args.is_attempt {
            area.group().share(0, n).for_each(|l| area.list(LIFTS).set(l, T::Real::ONE));
        } else if fit.ranks.is_given() {
            Self::lift_columns(area);
        }
        // A single right-hand side is reflected along with A, so that Q is never formed.
        let carries = fit.ranks.is_given() && fit.b.columns == 1 && !transposed;
        if !carries {
            Self::factor(area, n);
            if area.basis() != 0 {
                multiply_out(area.group(), area.main(), area.list(LEFT_FACTORS), n, area.basis(), 0);
            }
        }
        let (mut is_finite, scale_exponent, mut status) =
            (scale_exponent.is_some(), scale_exponent.unwrap_or(0), SUCCESS);
        let mut results = Results::new(area).only(unsettled);
        // SAFETY: these are the outputs, and A has the columns of R.
        unsafe {
            if fit.ranks.is_given() {
                let element = |area: WorkArea<T, A>, i| match transposed {
                    true => area.combined(area.main(), i),
                    false => area.list::<T>(COEFFICIENTS).get(i).times(area.list(LIFTS).get(i)),
                };
                let solve = |b: WorkMatrix<T, A>| {
                    if carries {
                        Self::factor(area, n + 1);
                    }
                    if carries || transposed {
                        let lift = |l| if transposed { area.list(LIFTS).get(l) } else { T::Real::ONE };
                        let copy = |l| area.list(COEFFICIENTS).set(l, b.get(l, 0).times(lift(l)));
                        area.group().share(0, n).for_each(copy);
                    } else {
                        area.project(area.main(), b, |_| T::Real::ONE);
                    }
                    Self::substitute(area, transposed);
                };
                is_finite &= solve_each(area, &mut results, fit, scale_exponent, solve, element);
                if args.is_attempt {
                    is_finite &= Self::invert(area, fit.cutoff);
                    area.publish(scale_exponent);
                    results.store(&args.pinv, Self::pseudoinverse);
                } else {
                    status = Self::check_rank(area, T::Real::of(fit.cutoff));
                }
            } else {
                area.publish(-scale_exponent);
                results.store(&args.q, |area, i, j| area.main().get(i, j));
                results.store(&args.r, |area, i, j| {
                    if j >= area.order() {
                        // The rest of a wide matrix never enters a work matrix: its part of R is Qᴴ A.
                        let a = args.a.matrices.holding(T::FORMAT).only(area.index());
                        (0..area.order())
                            .fold(T::ZERO, |sum, l| area.main().get(l, i).conj().fma(a.get(l, j), sum))
                    } else if i <= j {
                        area.unscaled(area.side().get(j, i).conj())
                    } else {
                        T::ZERO
                    }
                });
            }
            let status = if is_finite { status } else { NOT_FINITE };
            // The next try writes what an attempt has not.
            let x = if args.is_attempt { &args.q } else { &fit.x };
            results.finish((&args.status, status), (&fit.ranks, area.order()), [&args.q, &args.r, x]);
        }
    }
}

impl<T: Number, A: Address> Program for Svd<T, A> {
    type Args = SvdArgs;
    const GEOMETRY: Geometry = Geometry::unbounded(T::FORMAT);

    unsafe fn run(args: &SvdArgs) {
        // SAFETY: the work areas are the launch's, with room for U, V and any right-hand side.
        let area = unsafe { WorkArea::<T, A>::new(&args.layout) };
        let unsettled = area.unsettled();
        if unsettled == 0 {
            return;
        }
        let (scale_exponent, mirrors, has_converged);
        if !A::IS_ON_CHIP && args.found.n != 0 {
            // SAFETY: the block's matrix has a record and a status, which it writes only after a barrier.
            let (record, status) = unsafe {
                (Record::new(&args.found, area.index() as u32), status_of(args.status.address, area.index()))
            };
            if record.is_skipped() {
                return;
            }
            Self::take_values(area, record);
            (scale_exponent, mirrors, has_converged) =
                (Some(record.scale_exponent()), false, status == SUCCESS);
        } else {
            // SAFETY: `a` is an operand, with the shape of the main matrix.
            scale_exponent = unsafe { area.load(&args.a, false, WorkArea::main) };
            mirrors = Self::bidiagonalise(area);
            has_converged = area.diagonalise::<false>();
        }
        let (mut is_finite, scale_exponent, mut rank) =
            (scale_exponent.is_some(), scale_exponent.unwrap_or(0), 0);
        let (mut results, fit) = (Results::new(area).only(unsettled), &args.fit);
        // The singular vectors of the matrix as the caller has it.
        let left = |area: WorkArea<T, A>| WorkMatrix::either(args.transposed, area.side(), area.main());
        let right = |area: WorkArea<T, A>| WorkMatrix::either(args.transposed, area.main(), area.side());
        // SAFETY: these are the outputs.
        unsafe {
            if fit.ranks.is_given() {
                rank = Self::invert_values(area, scale_exponent, T::Real::of(fit.cutoff));
                results.store(&args.pinv, |area, i, j| area.weighted(area.side(), i, area.main(), j));
                let project = |b| area.project(left(area), b, |l| area.list(WEIGHTS).get(l));
                let element = |area: WorkArea<T, A>, i| area.combined(right(area), i);
                is_finite &= solve_each(area, &mut results, fit, scale_exponent, project, element);
            } else if args.isometry.is_given() {
                let sign = Self::polar_signs(area, args.proper, mirrors);
                area.weigh(0, &sign);
                results.store(&args.isometry, |area, i, j| area.weighted(area.main(), i, area.side(), j));
                area.weigh(-scale_exponent, |l| sign(l) * Self::value(area, l));
                results.store(&args.stretch, |area, i, j| area.weighted(right(area), i, right(area), j));
            } else {
                area.sort(-scale_exponent, |l| -Self::value(area, l).size());
                let value = |area: WorkArea<T, A>, j| Self::value(area, area.sorted(j));
                results.store(&args.values, |area, _, j| area.unscaled(value(area, j).size()));
                results.store(&args.u, |area, i, j| area.main().get(i, area.sorted(j)));
                let sign = |area, j| with_sign_of(T::Real::ONE, value(area, j));
                results.store(&args.v, |area, i, j| area.side().get(i, area.sorted(j)).times(sign(area, j)));
            }
            let outputs = [&args.values, &args.u, &args.v, &fit.x, &args.pinv, &args.isometry, &args.stretch];
            results.finish((&args.status, status(is_finite, has_converged)), (&fit.ranks, rank), outputs);
        }
    }
}
