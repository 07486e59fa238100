//! Householder QR, and least squares of full rank from it: LAPACK's `geqr2` and `gels`.
//!
//! The main matrix becomes Q, and the side matrix takes the adjoint of R's leading square.

use core::marker::PhantomData;

use super::householder::{Reflector, set_row_aside};
use super::lists::{COEFFICIENTS, LEFT_FACTORS, LIFTS};
use crate::abi::SUCCESS;
use crate::abi::decomposition::{LEVEL, is_certainly_full};
use crate::arch::stay_rolled;
use crate::arch::thread::sync_threads;
use crate::arch::warp::Shuffled;
use crate::layout::pack::Pack;
use crate::layout::work_area::{Address, WorkArea, magnitude_of, reduce, stream};
use crate::number::orthogonal::negligible;
use crate::number::scale::{Scale, scale_exponent_for};
use crate::number::{Divisor, Number, Real};

pub struct Qr<T, A>(PhantomData<(T, A)>);

impl<T: Number, A: Address> Qr<T, A> {
    /// Puts R aside. The reflections reach the main matrix's first `width` columns.
    pub fn factor(area: WorkArea<T, A>, width: u32) {
        let (group, a, factors) = (area.group(), area.main(), area.list(LEFT_FACTORS));
        for k in 0..area.order() {
            stay_rolled();
            let mut diagonal = T::ZERO;
            let reflector = Reflector::clearing(group, a, k, k, factors, |beta| diagonal = T::real(beta));
            reflector.reflect_columns(a, k + 1, width);
            set_row_aside(group, a, area.side(), k, diagonal);
        }
    }

    /// Multiplies each column that is far smaller than the matrix by a power of two, its *lift*.
    pub fn lift_columns(area: WorkArea<T, A>) {
        let (group, a) = (area.group(), area.main());
        for j in group.columns(0, area.order()) {
            stay_rolled();
            let (column, mut largest) = (a.column(j.unwrap_or(0)), 0);
            let (end, load) = (if j.is_some() { a.packs() } else { 0 }, |index| column.pack(index));
            stream(group.row(), end, group.down, load, |_, pack| largest = largest.max(magnitude_of(pack)));
            let scale_exponent =
                scale_exponent_for::<T::Real>(reduce(largest, group.down, u32::max)).unwrap_or(0);
            // A right-hand side or a solution must have room for it.
            let most = if T::Real::WIDE { 900 } else { 80 };
            let lift = Scale::new(if scale_exponent > LEVEL { scale_exponent.min(most) } else { 0 })
                .apply(T::Real::ONE);
            stream(
                group.row(),
                if scale_exponent > LEVEL { end } else { 0 },
                group.down,
                load,
                |index, pack| {
                    column.set_pack(index, Pack::from_fn(|place| pack.get(place).times(lift)));
                },
            );
            if let (Some(j), 0) = (j, group.row()) {
                area.list(LIFTS).set(j, lift);
            }
        }
        sync_threads();
    }

    /// The number, from 1, of the first diagonal element that is at most `cutoff` times the largest in its column.
    pub fn check_rank(area: WorkArea<T, A>, cutoff: T::Real) -> i32 {
        let (group, r, n) = (area.group(), area.side(), area.order());
        let largest_above =
            |j| (0..j).fold(T::Real::ZERO, |largest, i| largest.larger(r.get(j, i).modulus()));
        let is_dependent = |&j: &u32| r.get(j, j).size() <= cutoff.fma(largest_above(j), negligible());
        let own = group.share(0, n).find(is_dependent).unwrap_or(n);
        let first = reduce(own, group.size, u32::min);
        if first < n { first as i32 + 1 } else { SUCCESS }
    }

    /// Puts R⁻¹ in the side matrix's upper triangle, and tells whether the rank [`is_certainly_full`].
    pub fn invert(area: WorkArea<T, A>, cutoff: f64) -> bool {
        let (group, side, n) = (area.group(), area.side(), area.order());
        let (mut squares, mut inverse_squares) = (T::Real::ZERO, T::Real::ZERO);
        sync_threads();
        for j in group.share(0, n) {
            stay_rolled();
            squares = (j..n).fold(squares, |sum, i| side.get(i, j).square_plus(sum));
            let reciprocal = Divisor::new(side.get(j, j).re()).divide(T::Real::ONE);
            side.column(j).set(j, T::real(reciprocal));
            inverse_squares = reciprocal.square_plus(inverse_squares);
        }
        sync_threads();
        for j in group.share(0, n) {
            for i in (0..j).rev() {
                stay_rolled();
                let sum =
                    (i + 1..j + 1).fold(T::ZERO, |sum, l| side.get(l, i).conj().fma(side.get(l, j), sum));
                let element = sum.times(-side.get(i, i).re());
                side.column(j).set(i, element);
                inverse_squares = element.square_plus(inverse_squares);
            }
        }
        is_certainly_full(group.sum(squares).to_f64(), group.sum(inverse_squares).to_f64(), cutoff)
    }

    /// An element of R⁻¹ Qᴴ, once R has been inverted.
    pub fn pseudoinverse(area: WorkArea<T, A>, i: u32, j: u32) -> T {
        let term = |sum, l| area.side().get(i, l).fma(area.main().get(j, l).conj(), sum);
        area.unscaled((i..area.order()).fold(T::ZERO, term))
    }

    /// Multiplies the coefficients by R⁻¹ or, where the `transposed` matrix was factored, by R⁻ᴴ.
    pub fn substitute(area: WorkArea<T, A>, transposed: bool) {
        let (group, r, n, x) = (area.group(), area.side(), area.order(), area.list::<T>(COEFFICIENTS));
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
