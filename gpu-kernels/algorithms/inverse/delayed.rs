//! The inverse by Gauss-Jordan elimination with delayed updates: the result of LAPACK's `getri`.

use core::array;

use super::gauss_jordan::Verdict;
use crate::abi::{NOT_FINITE, SUCCESS, Strided};
use crate::algorithms::lu::attempt::Attempt;
use crate::algorithms::lu::delayed::{Form, Outcome};
use crate::algorithms::lu::equilibration::Equilibration;
use crate::algorithms::lu::growth::unshuffle_column;
use crate::arch::math::Instructions;
use crate::arch::memory::Word;
use crate::arch::stay_rolled;
use crate::layout::delayed::{Delayed, Patch};
use crate::layout::team::Team;
use crate::layout::view::strided;
use crate::number::{Divisor, Number, Real, chunk_of};

impl<T: Number, L: Team, P: Patch<T>, const W: usize, const ON_CHIP: bool> Delayed<T, L, P, W, ON_CHIP> {
    /// Writes `y`, if that is given, and takes the norms if they are `measured`. Without `y`, only their product is right.
    ///
    /// # Safety
    ///
    /// Both must have the work matrix's shape, and `y`, which may be `a`, must be an output.
    pub unsafe fn invert(&self, a: Strided, y: Strided, measured: bool) -> Verdict<T::Real> {
        let (work, lane, mut norms) = (self.work, L::lane(), [T::Real::ZERO; 2]);
        // A multiple of A has the same rcond, and an inverse that fits.
        let lift = |scales: &Equilibration<L>| if y.is_given() { 0 } else { scales.common() };
        let inspect = || norms[0] = if measured { self.mean_norm() } else { T::Real::ZERO };
        let finish = |attempt| self.finish_inverse(attempt, T::overflow(a.format), lift);
        // SAFETY: the caller vouches for A.
        let Outcome { attempt, status } = unsafe { self.factor(a, Form::Inverse, true, inspect, finish) };
        if measured && status == SUCCESS {
            norms[1] = self.mean_norm();
            if attempt != Attempt::Plain {
                let scales = self.scales(attempt);
                let lift = lift(&scales);
                // SAFETY: these are A's elements, which Y has yet to replace.
                norms[0] =
                    Self::largest(scales.largest_mean(|i, j| unsafe { a.get::<T>(i, j) }.scalbn(lift)));
            }
        }
        if y.is_given() {
            // Column k of the work matrix belongs to the row of A that became row k.
            lane.store_shared(Self::exchange_at(Self::order().source(lane)));
            if attempt == Attempt::Shuffled && lane < work.rows {
                unshuffle_column::<T>(work.rows, |i| work.get(i, lane), |i, value| work.set(i, lane, value));
            }
            L::sync();
            let replace = |_, _, value| if status == SUCCESS { value } else { T::NAN };
            // SAFETY: the caller vouches for Y.
            unsafe { work.store::<L, false>(y, true, Some(Self::exchange_at(0)), replace) };
        }
        Verdict { status, norms }
    }

    /// Divides each row by its pivot and undoes the scales. It gives the status, by whether all is below `limit`.
    fn finish_inverse(
        &self,
        attempt: Attempt,
        limit: T::Real,
        lift: impl Fn(&Equilibration<L>) -> i32,
    ) -> i32 {
        let (work, mut fits) = (self.work, true);
        if attempt == Attempt::Plain {
            if L::lane() < work.rows {
                Divisor::new(Self::pivot(L::lane())).divide(T::ONE).store_shared(Self::pivot_at(L::lane()));
            }
            L::sync();
            work.move_chunks::<L>(
                |i, j| work.get(i, j),
                |i, j, chunk| {
                    let reciprocal = Self::pivot(i);
                    let element = |c: usize| T::of_chunk(chunk, c) * reciprocal;
                    (0..T::IN_A_CHUNK).for_each(|c| fits &= element(c).is_below(limit));
                    work.set(i, j, chunk_of(element));
                },
            );
        } else {
            let scales = self.scales(attempt);
            let lift = lift(&scales);
            work.for_each_slowly::<L>(|i, k, value| {
                let scale_exponent = scales.column(i) + scales.row(Self::order().source(k)) - lift;
                let value = Divisor::new(Self::pivot(i)).divide(value).scalbn(scale_exponent);
                fits &= value.is_below(limit);
                work.set(i, k, value);
            });
        }
        if L::any(!fits) { NOT_FINITE } else { SUCCESS }
    }

    /// The work matrix's 1-norm over n, which cannot overflow.
    fn mean_norm(&self) -> T::Real {
        /// The rows whose loads are in flight together.
        const ABREAST: usize = 8;
        let (n, mut mean) = (self.work.rows, T::Real::ZERO);
        let weight = T::Real::of_f32(n as f32).rough_reciprocal();
        for first in strided(0, if L::lane() < n { n } else { 0 }, ABREAST as u32) {
            stay_rolled();
            let row = |index: usize| first + index as u32;
            let values: [T; ABREAST] =
                array::from_fn(|index| self.work.get(row(index).min(n - 1), L::lane()));
            for index in 0..ABREAST {
                mean = if row(index) < n { values[index].modulus_times_plus(weight, mean) } else { mean };
            }
        }
        Self::largest(if mean.is_finite() { mean } else { T::Real::INFINITY })
    }
}
